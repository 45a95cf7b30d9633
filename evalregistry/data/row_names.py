"""The ids of many rows, held without a Python object for each.

Such ids are all different, so coding them saves nothing. They are mostly only sorted.
"""

import functools
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from evalregistry.data.columns import Array, Coded, Rows, all_text, objects

_FEWEST_ROWS = 10_000
_MOST_CHARACTERS = 64
_POWERS_OF_TEN = 10 ** np.arange(17)


@attrs.frozen(eq=False, slots=False)
class RowNames:
    """A column of ids. As an array, it holds their text, just as `as_id` would spell it."""

    #: Whole numbers from 0, or ASCII text as bytes.
    cells: Array

    @classmethod
    def of(cls, column: Array | Coded) -> "RowNames | None":
        """None unless there are many ids, and all are spelled as they should be."""
        if len(column.shape) != 1 or len(column) < _FEWEST_ROWS:
            return None
        if isinstance(column, Coded):
            column = objects(column.values).take(column.codes)
        if column.dtype.kind in "iu":
            is_plain = column.min() >= 0 and column.max() < _POWERS_OF_TEN[-1]
            return cls(column.astype(np.int64, copy=False)) if is_plain else None
        if column.dtype.kind not in "OUT":
            return None
        texts = column.tolist()
        if not all_text(texts) or not _is_plain("".join(texts)):
            return None
        lengths = np.fromiter(map(len, texts), np.intp, len(texts))
        if not 0 < lengths.min() <= lengths.max() <= _MOST_CHARACTERS:
            return None
        return cls(np.array(texts, f"S{lengths.max()}"))

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, rows: Rows) -> "RowNames":
        return RowNames(self.cells[rows])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return self.cells.astype(str).astype(object)

    def copy(self) -> "RowNames":
        return RowNames(self.cells.copy())

    @classmethod
    def concatenate(cls, columns: Sequence["RowNames"]) -> "RowNames":
        parts = [column.cells for column in columns]
        if len({part.dtype.kind for part in parts}) > 1:
            parts = [part.astype("S") for part in parts]
        return cls(np.concatenate(parts))

    @functools.cached_property
    def order(self) -> Array | None:
        """The rows in the order of their ids as text, or None if an id repeats."""
        keys = _digit_keys(self.cells) if self.cells.dtype.kind == "i" else _byte_keys(self.cells)
        order = np.arange(len(self)) if (np.diff(keys[0]) > 0).all() else keys[0].argsort()
        if np.diff(keys[0].take(order)).all():
            return order
        order = np.lexsort(keys[::-1])
        return order if np.diff(keys.take(order, axis=1)).any(axis=0).all() else None


def _is_plain(text: str) -> bool:
    return text.isascii() and text.isprintable() and " " not in text


def _digit_keys(numbers: Array) -> Array:
    """One row of keys that sort as the numbers' text does: 1, 10, 2."""
    further_digits = _POWERS_OF_TEN[1:].searchsorted(numbers, "right")
    padded = numbers * _POWERS_OF_TEN[-2::-1].take(further_digits)
    return np.asarray(padded * len(_POWERS_OF_TEN) + further_digits)[None]


def _byte_keys(texts: Array) -> Array:
    """Rows of keys, each made of eight characters, leaving out those that all ids share."""
    characters = np.ascontiguousarray(texts).view(np.uint8).reshape(len(texts), -1)
    varying = characters.compress((characters != characters[0]).any(axis=0), axis=1)
    padded = np.zeros((len(texts), max(-(-varying.shape[1] // 8), 1) * 8), np.uint8)
    padded[:, : varying.shape[1]] = varying
    return padded.view(">i8").T.astype(np.int64, order="C")
