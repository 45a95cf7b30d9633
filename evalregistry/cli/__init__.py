"""The command line. It exits with 0 when done, 1 if a requirement fails and 2 on any error."""

import gc
import os
import sys
import traceback
import warnings
from collections.abc import Sequence
from pathlib import Path

import click

from evalregistry.cli.commands import app
from evalregistry.cli.streams import tell
from evalregistry.errors import Error

INTERRUPTED = 130


def main() -> int:
    """Run the command line as a process of its own, and return its exit status."""
    # Imports create many objects but no garbage. Collecting would take a tenth of a short run.
    gc.set_threshold(20_000)
    for name in ("stdout", "stderr"):  # Python sets a closed stream to None.
        setattr(sys, name, getattr(sys, name) or Path(os.devnull).open("w"))  # noqa: SIM115
    status = status_of(None)
    if status == INTERRUPTED:
        os._exit(status)  # An ordinary exit would wait for the threads to finish their work.
    gc.freeze()  # Skip the collection at exit.
    return status


def status_of(arguments: Sequence[str] | None) -> int:
    """Run a command, report any error, and return the exit status."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: tell("note", message)
            return app.main(arguments, "evalregistry", standalone_mode=False) or 0
    except (KeyboardInterrupt, click.Abort):
        return INTERRUPTED
    except click.ClickException as error:
        error.show()
    except Exception as error:  # Uncaught, it would exit with 1, like a failed requirement.
        if os.environ.get("EVALREGISTRY_TRACEBACK"):
            traceback.print_exc()
        tell("error", _message(error))
    return 2


def _message(error: Exception) -> str:
    if isinstance(error, Error):
        return str(error)
    if isinstance(error, MemoryError):
        return "Out of memory. Curves, intervals, comparisons and samples keep every row."
    return (
        f"Unexpected {type(error).__name__}: {error}. "
        "Set EVALREGISTRY_TRACEBACK=1 to see where it happened."
    )
