"""Reads a list of strings, given as its ``id``, through Python's stable C interface.

That needs the GIL, but holds it for a third of the time that ``len`` and ``join`` would.
"""

from typing import Any

from numba import types

from evalregistry import Array
from evalregistry.kernels import kernel

_declare: Any = types.ExternalFunction
_ADDRESS = _SIZE = types.intp
_item = _declare("PyList_GetItem", _ADDRESS(_ADDRESS, _SIZE))
_length = _declare("PyUnicode_GetLength", _SIZE(_ADDRESS))
_copy = _declare("PyUnicode_AsUCS4", _ADDRESS(_ADDRESS, _ADDRESS, _SIZE, types.intc))


@kernel(nogil=False)
def find_offsets(strings: int, offsets: Array) -> None:
    for text in range(len(offsets) - 1):
        offsets[text + 1] = offsets[text] + _length(_item(strings, text))


@kernel(nogil=False)
def copy_codes(strings: int, offsets: Array, address: int) -> None:
    for text in range(len(offsets) - 1):
        start, end = offsets[text], offsets[text + 1]
        _copy(_item(strings, text), address + 4 * start, end - start, 0)
