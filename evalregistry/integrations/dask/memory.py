"""Lets a task reuse the memory that it frees, which a Dask worker by default gives back at once."""

import contextlib
import ctypes
import functools
import os
import platform
import re
import threading
from collections.abc import Iterator
from pathlib import Path

_TRIM, _MMAP = -1, -3  # mallopt's numbers for its two thresholds.
_MMAP_DEFAULT = 128 << 10
_REUSED = 32 << 20

_lock = threading.Lock()
_tasks = 0  # The thresholds hold for the whole process, so the last task to end restores them.


@contextlib.contextmanager
def reusing_memory() -> Iterator[None]:
    """Dask sets MALLOC_TRIM_THRESHOLD_, under which glibc maps every temporary array afresh.

    The page faults double a task's time. Afterwards the worker has its own thresholds again.
    """
    global _tasks
    if (trim := _trim_threshold()) is None:
        yield
        return
    libc = ctypes.CDLL(None)
    with _lock:
        _tasks += 1
        libc.mallopt(_MMAP, _REUSED)
        libc.mallopt(_TRIM, 2 * _REUSED)
    try:
        yield
    finally:
        with _lock:
            _tasks -= 1
            if not _tasks:
                libc.mallopt(_MMAP, _MMAP_DEFAULT)
                libc.mallopt(_TRIM, trim)
                libc.malloc_trim(0)


@functools.cache
def _trim_threshold() -> int | None:
    """As glibc read it at the start. Dask also puts it into the ``os.environ`` of its client."""
    path = Path("/proc/self/environ")
    if platform.libc_ver()[0] != "glibc" or not os.access(path, os.R_OK):
        return None
    environment = path.read_bytes()
    found = re.search(rb"MALLOC_TRIM_THRESHOLD_=(\d{1,9})\0", environment)
    return int(found[1]) if found and b"MALLOC_MMAP_THRESHOLD_=" not in environment else None
