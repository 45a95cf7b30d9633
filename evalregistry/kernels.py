"""The decorator for plugins' Numba kernels. Importing this module imports Numba."""

import contextlib
import pickle
import zlib
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar, cast

import numba
from numba.core import compiler_lock, serialize

from evalregistry.concurrency import finish_before_fork
from evalregistry.errors import UsageError

Function = TypeVar("Function", bound=Callable[..., Any])

finish_before_fork(compiler_lock.global_compiler_lock)


def kernel(**flags: Any) -> Callable[[Function], Function]:
    """Compile a function as ``numba.njit`` does, without the GIL, on its first call.

    The machine code is cached on disk, wherever a cache folder can be written. A damaged cache is
    rebuilt. Under ``NUMBA_DISABLE_JIT``, a call is refused.

    :param flags: Passed to ``numba.njit``, as in ``@kernel(fastmath=True)``.

    >>> @kernel()
    ... def double(number):
    ...     return 2 * number
    """

    def compile_lazily(function: Function) -> Function:
        if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
            return cast(Function, _refuse)
        compiled = numba.njit(**{"nogil": True, **flags})(function)
        with contextlib.suppress(RuntimeError):  # A read-only install with a read-only home.
            compiled.enable_caching()
            compiled._cache._cache_file = _CheckedCache(compiled._cache._cache_file)
        return cast(Function, compiled)

    return compile_lazily


def _refuse(*arguments: object, **keywords: object) -> NoReturn:
    # As plain Python, a kernel's integers would not wrap around, and its values could be wrong.
    raise UsageError(
        "This needs code that Numba compiles, but NUMBA_DISABLE_JIT is set. Unset that variable."
    )


class _CheckedCache:
    """Wraps the files of Numba's cache, so that a damaged one is rebuilt.

    Numba itself fails on every run until the file is deleted, or even runs the damaged code.
    """

    def __init__(self, files: Any) -> None:
        self._files = files

    def load(self, key: object) -> Any:
        try:
            saved = self._files.load(key)
            if saved is None:
                return None
            checksum, code = saved
            if checksum == zlib.crc32(code):
                return pickle.loads(code)
        except Exception:  # A damaged pickle can raise anything.
            self.flush()
        return None

    def save(self, key: object, compiled: object) -> None:
        code = serialize.dumps(compiled)  # type: ignore[no-untyped-call]
        with contextlib.suppress(Exception):  # As on a full disk. The kernel runs all the same.
            self._files.save(key, (zlib.crc32(code), code))

    def flush(self) -> None:
        with contextlib.suppress(OSError):
            self._files.flush()
