"""The `gz` commands: arguments in, text or JSON out."""

from gzhooks.shortcuts import import_msgspec

# Every command needs msgspec, and this is the quickest way to load it.
import_msgspec()
