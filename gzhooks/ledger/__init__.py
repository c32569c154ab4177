"""The ledger's files: reading, appending, checking and mending."""
