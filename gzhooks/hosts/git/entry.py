"""A git hook's process: imports that hook alone, and turns whatever it raises into an exit code."""

import gc
import os
import sys
from importlib import import_module

from gzhooks.errors import GzError
from gzhooks.text import inert


def main(name: str) -> None:
    """`name` is the hook's module in this package."""
    # The process is short. Collecting garbage and tearing the interpreter down would be a tenth of it.
    gc.disable()
    status = run(name)
    sys.stderr.flush()
    os._exit(status)


def run(name: str) -> int:
    try:
        status: int = import_module(f"gzhooks.hosts.git.{name}").main()
        return status
    except (GzError, OSError) as error:
        tell(error)
        return 1
    except Exception as error:
        from gzhooks import crash

        tell(crash.report(error))
        return 3


def tell(what: object) -> None:
    print(inert(str(what)), file=sys.stderr)
