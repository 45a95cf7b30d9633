"""The forms that a column of a batch can take."""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, Protocol, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from evalregistry.data.labels import is_missing

Array: TypeAlias = NDArray[Any]
Rows: TypeAlias = slice | NDArray[np.intp]

EXACT = 2**53  # Below this, a float holds every whole number.

ColumnType: TypeAlias = Literal[
    "number", "float", "label", "text", "id", "group", "raw",
    "list[number]", "list[label]", "list[text]", "list[id]", "list[raw]",
    "number?", "label?", "list[label]?", "number|list",
]  # fmt: skip


class CustomColumn(Protocol):
    """A column that an adapter keeps in a form of its own, such as images not yet decoded."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: Rows) -> Self: ...

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        """What a function of plain columns receives."""

    def copy(self) -> Self:
        """The same column, sharing no buffer with the user."""

    @classmethod
    def concatenate(cls, columns: Sequence[Self]) -> Self: ...


class Coded:
    """A column held as small integers into a list of values. Some values may be unused."""

    __slots__ = ("codes", "values")

    def __init__(self, codes: Array, values: Sequence[Any]) -> None:
        self.codes, self.values = codes, values

    @property
    def shape(self) -> tuple[int, ...]:
        return self.codes.shape

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> "Coded":
        return Coded(self.codes[rows], self.values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        used = self.compact()
        numeric = all(isinstance(value, int | float) for value in used.values)
        return (np.array(used.values) if numeric else objects(used.values)).take(used.codes)

    def copy(self) -> "Coded":
        return Coded(self.codes.copy(), self.values)

    def compact(self) -> "Coded":
        """The same column without the values that no row has."""
        if len(self.values) > 4 * self.codes.size + 256:
            kept, codes = np.unique(self.codes, return_inverse=True)
        else:
            used = np.zeros(len(self.values), bool)
            used[self.codes] = True
            if np.count_nonzero(used) == len(used):
                return self
            kept, codes = np.flatnonzero(used), (used.cumsum() - 1).take(self.codes)
        return Coded(codes, list(map(self.values.__getitem__, kept.tolist())))

    def map(self, function: Callable[[Any], Any]) -> "Coded":
        """Apply a function to each value, and join the values that become equal."""
        column = self.compact() if len(self.values) > self.codes.size else self
        values = list(map(function, column.values))
        if len(set(values)) == len(values):
            return Coded(column.codes, values)
        mapped = encode_objects(values)
        return Coded(mapped.codes.take(column.codes), mapped.values)

    @classmethod
    def concatenate(cls, columns: Sequence["Coded"]) -> "Coded":
        values = columns[0].values
        if all(column.values is values or column.values == values for column in columns):
            return cls(np.concatenate([column.codes for column in columns], dtype=np.intp), values)
        index = _numbering()
        parts = [
            np.fromiter(map(index.__getitem__, column.values), np.intp).take(column.codes)
            for column in columns
        ]
        return cls(np.concatenate(parts), list(index))


Column: TypeAlias = Array | Coded | range | CustomColumn


def objects(items: Iterable[object]) -> Array:
    """A flat object array, even of lists."""
    return np.fromiter(items, object)


def all_text(items: Iterable[Any]) -> bool:
    """Whether every item is a ``str``, three times as fast as a look at each one's type."""
    # Given a tuple, startswith tries each item and raises on one that is not text. Starting past
    # the end of the string makes sure that no item matches, so that all are tried.
    try:
        return not "".startswith(tuple(items), 1)
    except TypeError:
        return False


def take(column: Column, rows: Rows) -> Column:
    if isinstance(rows, slice):
        return column[rows]
    if isinstance(column, range):
        return column.start + rows * column.step
    return column.take(rows, axis=0) if isinstance(column, np.ndarray) else column[rows]


def concatenate(columns: Sequence[Any]) -> Column:
    if all(isinstance(column, range) for column in columns):
        if all(a.stop == b.start for a, b in itertools.pairwise(columns)):
            return range(columns[0].start, columns[-1].stop)
    elif any(isinstance(column, Coded) for column in columns):
        return Coded.concatenate([encode(column) for column in columns])
    elif not isinstance(columns[0], np.ndarray | range):
        return type(columns[0]).concatenate(columns)  # type: ignore[no-any-return]
    return np.concatenate([as_array(column) for column in columns])


def stack(columns: Sequence[Any]) -> Column:
    """Several columns side by side, as one."""
    if len(columns) == 1:
        return columns[0]  # type: ignore[no-any-return]
    if all(isinstance(column, np.ndarray) and column.dtype.kind in "biuf" for column in columns):
        return np.stack(columns).T
    joined = Coded.concatenate([encode(column) for column in columns])
    return Coded(joined.codes.reshape(len(columns), -1).T, joined.values)


def as_array(column: Column) -> Array:
    if isinstance(column, range):
        return np.arange(column.start, column.stop, column.step)
    return np.asarray(column)


def as_written(floats: Array) -> Array:
    """Narrow floats as the shortest decimals that give them: 0.1, and not 0.10000000149."""
    written = wide = floats.astype(np.float64)
    fewest_digits = np.finfo(floats.dtype).precision
    with np.errstate(all="ignore"):
        magnitudes = np.floor(np.log10(np.abs(wide)))
        for digits in range(fewest_digits + 3, fewest_digits - 1, -1):
            scales = 10 ** np.maximum(digits - 1 - magnitudes, 0)
            rounded = np.rint(wide * scales) / scales
            written = np.where(rounded.astype(floats.dtype) == floats, rounded, written)
    return written


def all_finite(floats: Array) -> bool:
    """Whether no value is NaN or infinite. A finite sum proves that in one pass."""
    # Unlike sum and dot, einsum neither warns nor starts BLAS threads. It is slow across gaps.
    is_packed = floats.itemsize in floats.strides
    if is_packed and math.isfinite(np.einsum(floats, range(floats.ndim), ())):
        return True
    return bool(np.isfinite(floats).all())


def encode(column: Column) -> Coded:
    """Number a column's distinct values. Small whole numbers are their own codes."""
    if isinstance(column, Coded):
        return column
    values = as_array(column)
    kind = values.dtype.kind
    if kind == "b":
        return Coded(values.view(np.uint8), range(2))
    if kind in "iu" and values.size:
        return _encode_integers(values)
    if kind == "f":
        with np.errstate(invalid="ignore"):
            whole = values.astype(np.int64)
        if (whole == values).all():
            return encode(whole)
    if kind == "O":
        flat = encode_objects(values.ravel().tolist())
    else:
        flat = _encode_fixed_width(values.ravel().astype(str) if kind == "M" else values.ravel())
    return Coded(flat.codes.reshape(values.shape), flat.values)


def _numbering() -> defaultdict[Any, int]:
    return defaultdict(itertools.count().__next__)


def encode_objects(items: Sequence[object]) -> Coded:
    index = _numbering()
    try:  # Python packs bytes faster than NumPy reads integers.
        codes = np.frombuffer(bytearray(map(index.__getitem__, items)), np.uint8).astype(np.intp)
    except ValueError:  # There are more than 256 values.
        codes = np.fromiter(map(index.__getitem__, items), np.intp, len(items))
    if set(map(type, index)) <= {str, int}:
        return Coded(codes, list(index))
    return Coded(codes, [None if is_missing(value) else value for value in index])


@functools.cache
def _unsigned(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(dtype.str.replace("i", "u"))


def _encode_integers(values: Array) -> Coded:
    span = max(2 * values.size, 256)
    # Read as unsigned, a negative number is huge. So one maximum shows if all are small.
    unsigned = values.view(_unsigned(values.dtype))
    bits = int(np.maximum.reduce(unsigned, axis=None)).bit_length()
    if 1 << bits <= span and bits < 8 * values.itemsize:
        # Two labels become bytes, as booleans do, while they are still in cache.
        dtype = np.uint8 if bits == 1 else np.intp if values.dtype == np.uint64 else values.dtype
        codes = values.astype(dtype, copy=False)
        return Coded(codes, range(1 << bits))  # A power of 2, which most chunks will share.
    low, high = int(values.min()), int(values.max())
    if high - low < span and high < 2**63:
        return Coded(np.subtract(values, low, dtype=np.intp), range(low, high + 1))
    flat = _encode_fixed_width(values.ravel())
    return Coded(flat.codes.reshape(values.shape), flat.values)


def _encode_fixed_width(values: Array) -> Coded:
    """A vectorised hash table, many times faster than sorting. Colliding values go round again."""
    if values.dtype.kind == "T" or not values.size:
        return encode_objects(values.tolist())
    word = np.gcd(values.itemsize, 8)
    words = np.ascontiguousarray(values).view(f"u{word}").reshape(len(values), -1)
    codes, distinct = np.empty(len(values), np.intp), list[object]()
    left: Rows = slice(None)
    multipliers = np.full(words.shape[1], 0x9E3779B97F4A7C15, np.uint64).cumprod()
    while len(keys := words[left]):
        bits = len(keys).bit_length()
        multipliers *= np.uint64(0xD1B54A32D192ED03)
        slots = (np.einsum("ij,j", keys, multipliers) >> np.uint64(64 - bits)).view(np.int64)
        owners = np.full(1 << bits, -1)
        owners[slots] = np.arange(len(keys))
        taken = np.flatnonzero(owners >= 0)
        chosen = owners[taken]
        owners[taken] = np.arange(len(taken))
        found = owners.take(slots)
        codes[left] = found + len(distinct)
        distinct += values[left][chosen].tolist()
        differs = keys != keys[chosen].take(found, axis=0)
        if not differs.any():
            break
        left = np.arange(len(values))[left][differs.any(axis=1)]
    return Coded(codes, distinct)
