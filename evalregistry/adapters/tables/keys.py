"""Compares the columns of two tables, to see whether they name the same rows."""

import contextlib
import re
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from evalregistry.concurrency import import_polars
from evalregistry.data.columns import EXACT, Array, Coded
from evalregistry.data.labels import as_id

#: Among so many rows, it is no chance if two columns share most of their values.
MANY = 20

# Its groups hold what counts in a timestamp: not the T, the zeros at the end, or a mark for UTC.
_TIMESTAMP = re.compile(r"^(\d{4}-\d\d-\d\d)[T ]([\d:.]*?)[0:.]*(?:Z|\+00:?00|([+-][\d:]+))?$")

#: A column of each of two tables, as `marks` gives it.
Marks: TypeAlias = tuple[Array, Array]


def is_series(column: Any) -> bool:
    """Whether a column is still in Polars, as the ids of a file are."""
    return not isinstance(column, np.ndarray | Coded) and hasattr(column, "to_list")


def plain_ids(series: Any) -> Any:
    """A Polars series as `as_id` spells each of its cells."""
    text = series.cast(str).str.strip_chars().rechunk()
    text = text.str.normalize("NFC") if text.str.contains(r"[^\x00-\x7f]").any() else text
    return text.replace("", None)


def marks(column: Any, in_polars: bool = False) -> Array:
    """A number for each cell, which is the same for 7, 7.0 and "07". A gap or a list gives NaN.

    A text gives its hash, which is the same for a timestamp's usual spellings. ``in_polars`` is
    many times as fast, but columns can be compared only if they were marked in the same way.
    """
    if len(column.shape) != 1:
        return np.full(len(column), np.nan)
    if isinstance(column, Coded):
        used = column.compact()
        return marks(np.fromiter(used.values, object), in_polars).take(used.codes)
    if not isinstance(column, np.ndarray):
        return _series_marks(column) if in_polars else marks(np.array(column.to_list(), object))
    if column.dtype.kind == "f" or (column.dtype.kind in "biu" and abs(column).max() < EXACT):
        return np.asarray(column, float)
    texts = list(map(as_id, column.tolist()))
    if in_polars:
        return _series_marks(import_polars().Series(texts, dtype=str))
    return np.fromiter(map(_mark, texts), float)


def _mark(text: str | None) -> float:
    if text is None:
        return np.nan
    with contextlib.suppress(ValueError):
        if abs(number := float(text)) < EXACT:
            return number
    timestamp = _TIMESTAMP.match(text)
    return hash("".join(timestamp.groups("")) if timestamp else text)


def _series_marks(series: Any) -> Array:
    numbers: Array = series.cast(float, strict=False).to_numpy()
    if np.count_nonzero(abs(numbers) < EXACT) + series.null_count() == len(series):
        return numbers
    text = plain_ids(series)
    numbers = text.cast(float, strict=False).to_numpy()
    is_marked = (abs(numbers) < EXACT) | text.is_null().to_numpy()
    hashes: Array = text.str.replace(_TIMESTAMP.pattern, "${1}${2}${3}").hash().to_numpy()
    return np.where(is_marked, numbers, hashes)


def are_equal(a: Any, b: Any) -> bool:
    """A quick test. Columns that fail it may still have equal marks."""
    if is_series(a) and is_series(b):
        return a.dtype == b.dtype and bool(a.equals(b))
    return isinstance(a, np.ndarray) and a.dtype != object and np.array_equal(a, b)


def has_repeats(values: Array) -> bool:
    ordered = np.sort(values)
    return bool((ordered[1:] == ordered[:-1]).any())


def shared_part(ours: Array, theirs: Array) -> float:
    """The share of our values that they have too, or 0 if either side has repeats."""
    ours, theirs = np.sort(ours), np.sort(theirs)
    if (ours[1:] == ours[:-1]).any() or (theirs[1:] == theirs[:-1]).any():
        return 0
    return float(np.mean(theirs.take(theirs.searchsorted(ours), mode="clip") == ours))


def checksum(values: Array) -> int:
    """A number that does not depend on the values' order."""
    bits = np.where(np.isnan(values), np.inf, values + 0.0).view(np.uint64)  # -0 + 0 is 0.
    for _ in range(3):  # Mix the bits, or 4 and 7 would sum as 5 and 6 do.
        bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return int(bits.sum())


def same_values(columns: Mapping[Any, Marks]) -> dict[Any, Marks]:
    """The columns in which both tables have the same values, in any order."""
    return {name: both for name, both in columns.items() if _are_same_set(*both)}


def key_among(columns: Mapping[Any, Marks]) -> list[Any]:
    """The names of columns that together tell the rows apart alike in two tables, if any do."""
    # The columns with the most values come first, so that few are needed.
    names = sorted(columns, key=lambda name: -len(np.unique(columns[name][0])))
    key: list[Any] = []
    groups, count = np.zeros(1, np.intp), 1
    for name in names:
        both = columns[name]
        values, codes = np.unique(np.concatenate(both), return_inverse=True)
        finer, finer_groups = np.unique(groups * len(values) + codes, return_inverse=True)
        if len(finer) > count and _are_same_set(*np.split(finer_groups, 2)):
            key, groups, count = [*key, name], finer_groups, len(finer)
            if count == len(both[0]):
                return key
    return []


def _are_same_set(a: Array, b: Array) -> bool:
    return len(a) == len(b) and a.max() == b.max() and np.array_equal(np.sort(a), np.sort(b))
