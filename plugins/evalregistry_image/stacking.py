"""Compares and stacks the arrays in a list. Importing this module imports Numba.

For a thumbnail, asking Python for its shape and type, and NumPy to stack it, each cost more than
scoring it. So kernels read the fields of NumPy's C structures, which its binary interface fixes.
"""

from typing import Any

import numpy as np
from numba.np.numpy_support import carray

import evalregistry as er
from evalregistry.kernels import kernel
from evalregistry_image.memory import pointer

# The words of an array, and of its dtype, from the end of the header that every object has.
_CLASS, _DATA, _AXES, _SHAPE, _DTYPE, _FLAGS = -1, 0, 1, 2, 5, 6
_KIND_AND_ORDER = 1
_HEADER, _WORD, _C_CONTIGUOUS = object.__basicsize__, np.intp().itemsize, 1
_view: Any = carray


def run_starts(items: er.Array) -> er.Array:
    """Which of some objects are not arrays of the shape and type of the one before."""
    return _scan(np.frombuffer(items.data, np.intp), id(np.ndarray))[0]


def stack(images: er.Array) -> er.Array:
    """An object array of images as one array."""
    starts, addresses = _scan(np.frombuffer(images.data, np.intp), id(np.ndarray))
    if np.count_nonzero(starts) > 1 or np.count_nonzero(addresses) < len(images):
        return np.array(images.tolist())
    stacked = np.empty((len(images), *images[0].shape), images[0].dtype)
    _copy(addresses, stacked.reshape(len(images), -1).view(np.uint8))
    return stacked


@kernel(forceinline=True)
def _field(item: int, word: int, number: Any = np.intp) -> Any:
    return _view(pointer(item + _HEADER + word * _WORD), 1, number)[0]


@kernel(forceinline=True)
def _alike(a: int, b: int) -> bool:
    axes = _field(a, _AXES, np.intc)
    if axes != _field(b, _AXES, np.intc):
        return False
    ours = _view(pointer(_field(a, _SHAPE)), axes, np.intp)
    theirs = _view(pointer(_field(b, _SHAPE)), axes, np.intp)
    for axis in range(axes):
        if ours[axis] != theirs[axis]:
            return False
    kind = _field(_field(a, _DTYPE), _KIND_AND_ORDER, np.int32)
    return bool(kind == _field(_field(b, _DTYPE), _KIND_AND_ORDER, np.int32))


@kernel(nogil=False)
def _scan(items: er.Array, ndarray: int) -> tuple[er.Array, er.Array]:
    """The starts of runs, and the address of each array's pixels if they are contiguous, or 0."""
    starts, addresses = np.ones(len(items), np.bool_), np.zeros(len(items), np.intp)
    for at, item in enumerate(items):
        if _field(item, _CLASS) == ndarray:
            if _field(item, _FLAGS, np.intc) & _C_CONTIGUOUS:
                addresses[at] = _field(item, _DATA)
            if at and _field(items[at - 1], _CLASS) == ndarray:
                starts[at] = not _alike(item, items[at - 1])
    return starts, addresses


@kernel()
def _copy(addresses: er.Array, rows: er.Array) -> None:
    for image, address in enumerate(addresses):
        source, row = _view(pointer(address), rows.shape[1], np.uint8), rows[image]
        for at in range(len(row)):
            row[at] = source[at]
