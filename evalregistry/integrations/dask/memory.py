"""Lets a task reuse the memory that it frees, which a Dask worker by default gives back at once."""

import contextlib
import ctypes
import os
import platform
from collections.abc import Iterator

_TRIM, _MMAP = -1, -3  # mallopt's numbers for its two thresholds.
_MMAP_DEFAULT = 128 << 10
_REUSED = 32 << 20


@contextlib.contextmanager
def reusing_memory() -> Iterator[None]:
    """Dask sets MALLOC_TRIM_THRESHOLD_, under which glibc maps every temporary array afresh.

    The page faults double a task's time. Afterwards the worker has its own thresholds again.
    """
    trim = os.environ.get("MALLOC_TRIM_THRESHOLD_", "")
    is_dasks = trim.isdecimal() and "MALLOC_MMAP_THRESHOLD_" not in os.environ
    if not is_dasks or platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_MMAP, _REUSED)
    libc.mallopt(_TRIM, 2 * _REUSED)
    try:
        yield
    finally:
        libc.mallopt(_MMAP, _MMAP_DEFAULT)
        libc.mallopt(_TRIM, int(trim))
        libc.malloc_trim(0)
