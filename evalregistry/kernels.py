"""The decorator for plugins' Numba kernels. Importing this module imports Numba."""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(**flags: Any) -> Callable[[Function], Function]:
    """Compile a function as ``numba.njit`` does, without the GIL, on its first call.

    The machine code is cached on disk, wherever a cache folder can be written.

    Args:
        flags: Passed to ``numba.njit``, as in ``@kernel(fastmath=True)``.

    >>> @kernel()
    ... def double(number):
    ...     return 2 * number
    """

    def compile_lazily(function: Function) -> Function:
        compiled = numba.njit(**{"nogil": True, **flags})(function)
        with contextlib.suppress(RuntimeError):  # A read-only install with a read-only home.
            compiled.enable_caching()
        return cast(Function, compiled)

    return compile_lazily
