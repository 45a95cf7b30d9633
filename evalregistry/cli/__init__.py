"""The command line. It exits with 0 when done, 1 if a requirement fails and 2 on any error."""

import os
import traceback
import warnings
from collections.abc import Sequence

from evalregistry.errors import Error

INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        status = _status(arguments)
    except KeyboardInterrupt:
        status = INTERRUPTED
    if status == INTERRUPTED and arguments is None:
        os._exit(status)  # An ordinary exit would wait for the threads to finish their work.
    return status


def _status(arguments: Sequence[str] | None) -> int:
    from evalregistry.cli.commands import app
    from evalregistry.cli.streams import tell

    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: tell("note", message)
            app(arguments, prog_name="evalregistry")
    except SystemExit as exit:
        return int(exit.code or 0)
    except Exception as error:  # Python's own status, 1, would pass for a failed requirement.
        if os.environ.get("EVALREGISTRY_TRACEBACK"):
            traceback.print_exc()
        tell("error", _message(error))
        return 2
    return 0


def _message(error: Exception) -> str:
    if isinstance(error, Error):
        return str(error)
    if isinstance(error, MemoryError):
        return "Out of memory. Curves, intervals, comparisons and samples keep every row."
    return (
        f"Unexpected {type(error).__name__}: {error}. "
        "Set EVALREGISTRY_TRACEBACK=1 to see where it happened."
    )
