"""The one thread pool that all evaluations share, and what is unsafe after a fork."""

import functools
import itertools
import os
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np

from evalregistry.errors import UsageError

Item = TypeVar("Item")
Output = TypeVar("Output")
Lock = TypeVar("Lock")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

# A thread of the pool sees the default of 1, so it does nested work itself. If it waited for the
# pool instead, all threads could end up waiting for one another.
_allowed = ContextVar("threads", default=1)


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(CORES, thread_name_prefix="evalregistry")


@functools.cache
def _recycle_temporaries() -> None:
    """Allocate and free one large array, so that later temporary arrays reuse their memory.

    glibc returns large blocks to the system until it has seen a larger one freed. Until then each
    chunk's temporary arrays are fresh pages, which makes a pass four times as slow.
    """
    np.empty(30 << 20, np.uint8)


class Threads:
    """Within this context, `parallel_map` may use ``count`` threads, or all cores if None."""

    def __init__(self, count: int | None) -> None:
        self.count = min(count or CORES, CORES)

    def __enter__(self) -> None:
        _recycle_temporaries()
        self.token = _allowed.set(self.count)

    def __exit__(self, *exception: object) -> None:
        _allowed.reset(self.token)


def threads() -> int:
    """How many threads `parallel_map` would use here: 1 inside work that is already parallel."""
    return _allowed.get()


def parallel_map(function: Callable[[Item], Output], items: Iterable[Item]) -> Iterator[Output]:
    """Like ``map``, but on the threads of the evaluation that is running.

    :param function: Called with each item, on several threads at once.
    :param items: Read lazily, only a few ahead of the results, which come in the items' order.

    >>> list(er.parallel_map(len, ["a", "bc"]))
    [1, 2]
    """
    items = iter(items)
    head = list(itertools.islice(items, 2 if threads() > 1 else 0))
    items = itertools.chain(head, items)
    return _pooled(function, items) if len(head) > 1 else map(function, items)


def _pooled(function: Callable[[Item], Output], items: Iterator[Item]) -> Iterator[Output]:
    # A queue of waiting tasks keeps the pool busy. But every idle thread would take one, so where
    # fewer threads are allowed than the pool has, submit only that many tasks.
    ahead = 2 * CORES if threads() == CORES else threads()
    running: deque[Future[Output]] = deque()
    try:
        for item in items:
            running.append(_pool().submit(function, item))
            if len(running) >= ahead:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for future in running:
            future.cancel()


# A forked child has only the thread that forked. Whatever another thread had locked at that moment
# would stay locked in the child for ever, so a fork first waits for such work to end.

_MOST_SECONDS_BEFORE_FORK = 30
_LOCKING = {"_find_and_load", "cached_property.__get__"}
_locks: list[Any] = []
_forking = threading.local()
_inherited_polars = False


def finish_before_fork(lock: Lock) -> Lock:
    """Make every fork wait until no other thread holds this reentrant lock, and return it."""
    _locks.append(lock)
    return lock


def _before_fork() -> None:
    deadline = time.monotonic() + _MOST_SECONDS_BEFORE_FORK
    while True:
        _forking.held = list(_locks)
        for lock in _forking.held:
            lock.acquire()
        if time.monotonic() > deadline or not _python_holds_a_lock():
            return
        _release_locks()
        time.sleep(0.01)


def _python_holds_a_lock() -> bool:
    """Whether our code, on another thread, is within an import or a cached property.

    Python locks a module while it is imported, and before 3.12 a property while it is computed.
    """
    for thread, innermost in sys._current_frames().items():
        frames = [frame for frame, _ in traceback.walk_stack(innermost)]
        modules = [str(frame.f_globals.get("__name__")) for frame in frames]
        is_ours = any(module.startswith("evalregistry") for module in modules)
        is_locking = any(frame.f_code.co_qualname in _LOCKING for frame in frames)
        if is_ours and is_locking and thread != threading.get_ident():
            return True
    return False


def _release_locks() -> None:
    while _forking.held:
        _forking.held.pop().release()


def _after_fork_in_child() -> None:
    global _inherited_polars
    _release_locks()
    _pool.cache_clear()  # The child inherits the pool, but not its threads.
    _inherited_polars = "polars" in sys.modules


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_release_locks, after_in_child=_after_fork_in_child
    )


def import_polars() -> Any:
    """Return the module ``polars``. Use this in place of ``import polars``.

    :raises UsageError: In a forked process, where Polars has lost its threads and would hang.
    """
    if _inherited_polars:
        raise UsageError(
            "Files and frames are read with Polars, which hangs in a process forked from one that "
            "has used it. Start the process with multiprocessing's 'spawn' method, or pass arrays."
        )
    import polars

    return polars
