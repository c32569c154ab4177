"""The programs that several benchmarks measure against."""

# msgspec loads typing_extensions if it is installed, as it is for httpx. That would
# slow the baseline and flatter the gate, so it is hidden.
IMPORT_MSGSPEC = "import sys; sys.modules['typing_extensions'] = None; import msgspec"
