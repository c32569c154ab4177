"""A git hook's process: imports that hook alone, and turns errors into exit codes."""

import gc
import sys
from importlib import import_module

from gzhooks.errors import GzError
from gzhooks.shortcuts import exit_at_once
from gzhooks.streams import prepare_streams
from gzhooks.text import inert


def main(name: str) -> None:
    """`name` is the hook's module in this package."""
    # The process is short, and collecting its garbage would only slow it.
    gc.disable()
    prepare_streams()
    exit_at_once(run(name))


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
