"""The decorator for plugins' Numba kernels. Importing this module imports Numba."""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(**flags: Any) -> Callable[[Function], Function]:
    """``numba.njit`` without the GIL, cached on disk wherever a cache folder can be written."""

    def compile_lazily(function: Function) -> Function:
        compiled = numba.njit(**{"nogil": True, **flags})(function)
        with contextlib.suppress(RuntimeError):  # A read-only install with a read-only home.
            compiled.enable_caching()
        return cast(Function, compiled)

    return compile_lazily
