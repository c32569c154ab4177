"""Reads, appends to, validates and repairs the ledger's files."""
