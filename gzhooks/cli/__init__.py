"""The `gz` commands: arguments in, text or JSON out."""
