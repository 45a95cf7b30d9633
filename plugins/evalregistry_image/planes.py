"""Pixels in the few forms that kernels are compiled for, and kernels spread over the cores."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import evalregistry as er

MOST_INTERLEAVED = 4
_TYPES = frozenset(map(np.dtype, ("uint8", "uint16", "float32", "float64")))


class Planes(NamedTuple):
    """Two contiguous (plane, row, value) arrays of one type, with ``step`` channels interleaved."""

    x: er.Array
    y: er.Array
    step: int

    @classmethod
    def of(cls, target: er.Array, prediction: er.Array) -> "Planes":
        """From (N, H, W, C) arrays, without a copy if both lie in memory as NHWC or as NCHW."""
        _, height, width, step = target.shape
        if step > MOST_INTERLEAVED or prediction.strides[3] > prediction.strides[2]:
            target, prediction = target.transpose(0, 3, 1, 2), prediction.transpose(0, 3, 1, 2)
            step = 1
        common = np.promote_types(target.dtype, prediction.dtype)
        x, y = (
            np.ascontiguousarray(side, computable(common)).reshape(-1, height, width * step)
            for side in (target, prediction)
        )
        return cls(read_only(x), read_only(y), step)


def computable(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return dtype if dtype in _TYPES else np.dtype(np.float64)


def read_only(array: er.Array) -> er.Array:
    """A read-only view, as Numba would compile a kernel a second time for writable arrays."""
    view = array.view()
    view.setflags(write=False)
    return view


def spread(kernel: Callable[..., None], arguments: tuple[Any, ...], pieces: int, cost: int) -> None:
    """Run a kernel on ranges of pieces. Each piece has its own output, so threads change nothing.

    ``cost`` is the whole job's time in about nanoseconds: a short one is not worth waking a thread.
    """
    parts = min(er.threads(), pieces, 1 + cost // 300_000)
    ranges = [(pieces * part // parts, pieces * (part + 1) // parts) for part in range(parts)]
    list(er.parallel_map(lambda span: kernel(*arguments, *span), ranges))
