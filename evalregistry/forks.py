"""Keeps Polars from hanging a forked process."""

import os
import sys
from typing import Any

from evalregistry.errors import UsageError

_inherited_polars = False


def _after_fork() -> None:
    global _inherited_polars
    _inherited_polars = "polars" in sys.modules


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def import_polars() -> Any:
    """Import Polars, or refuse where its threads were lost in a fork and it would hang."""
    if _inherited_polars:
        raise UsageError(
            "Files and frames are read with Polars, which hangs in a process forked from one that "
            "has used it. Start the process with multiprocessing's 'spawn' method, or pass arrays."
        )
    import polars

    return polars
