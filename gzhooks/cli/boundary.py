"""The one place where whatever a command raises becomes an error and an exit code."""

from collections.abc import Callable

from gzhooks.errors import GzError
from gzhooks.streams import drop_unwritten_output

# Shows the error, and returns the exit code. It is given the code that is usual.
ShowError = Callable[[GzError, int], int]


class UsageError(GzError):
    """The command line itself is wrong."""


def run_command(command: Callable[[], int], show: ShowError) -> int:
    try:
        return _run(command, show)
    except OSError:
        # The reader has gone or the output is full, so there is no way to say more.
        return 1
    finally:
        drop_unwritten_output()


def _run(command: Callable[[], int], show: ShowError) -> int:
    try:
        return command()
    except UsageError as error:
        return show(error, 2)
    except GzError as error:
        return show(error, 1)
    except KeyboardInterrupt:
        hint = "Run the same command to go on."
        return show(GzError("INTERRUPTED", "Interrupted.", hint), 130)
    except BrokenPipeError:
        raise
    except OSError as error:
        return show(_io_error(error), 1)
    except Exception as error:
        from gzhooks import crash

        return show(GzError("INTERNAL_ERROR", crash.report(error), ""), 3)


def _io_error(error: OSError) -> GzError:
    message = f"{error.strerror or error}."
    if error.filename:
        message = f"{error.filename}: {message}"
    hint = (
        "Check the path, its permissions and the free space, "
        "then run the command again."
    )
    return GzError("IO_ERROR", message, hint)
