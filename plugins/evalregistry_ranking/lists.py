"""A column with a list of any length in each row."""

import functools
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

import evalregistry as er
from evalregistry_ranking import ids

#: The entries that one task handles, so that its temporary arrays stay in the cache.
ENTRIES = 1 << 17


# With slots, attrs caches properties itself. Those of Python 3.11 hold one lock for all threads.
@attrs.frozen(eq=False)
class Lists:
    """Each row is a stretch of some flat fields, most often ``document`` and ``value``."""

    starts: er.Array
    lengths: er.Array
    fields: Mapping[str, er.Array]
    #: Whether the rows are known to fill the fields, in order.
    _is_packed: bool = False

    @classmethod
    def of(cls, lengths: er.Array, **fields: er.Array) -> "Lists":
        """Rows that follow each other in the fields."""
        return cls(lengths.cumsum() - lengths, lengths, fields, is_packed=True)

    @classmethod
    def singles(cls, **fields: er.Array) -> "Lists":
        """A row for each entry."""
        size = len(next(iter(fields.values())))
        return cls(np.arange(size), np.broadcast_to(np.intp(1), size), fields, is_packed=True)

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, rows: slice | er.Array) -> "Lists":
        if isinstance(rows, slice) and rows.indices(len(self)) == (0, len(self), 1):
            return self._uncached()
        return Lists(self.starts[rows], self.lengths[rows], self.fields)

    def _uncached(self) -> "Lists":
        """The same lists, so that what is cached for one use is freed with it."""
        return Lists(self.starts, self.lengths, self.fields, self._is_packed)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> er.Array:
        stretches = map(slice, self.starts, self.starts + self.lengths)
        return er.objects({name: self.fields[name][at] for name in self.fields} for at in stretches)

    @functools.cached_property
    def flat(self) -> Mapping[str, er.Array]:
        """Each field's entries, row after row."""
        if self._is_packed:
            return self.fields
        stops = self.lengths.cumsum()
        size, shifts = stops[-1] if len(stops) else 0, self.starts + self.lengths - stops
        shift = shifts[self.lengths.argmax()] if size else 0
        if ((shifts != shift) & (self.lengths > 0)).any():
            places = shifts.repeat(self.lengths) + np.arange(size)
            return {name: field.take(places) for name, field in self.fields.items()}
        return {name: field[shift : shift + size] for name, field in self.fields.items()}

    @functools.cached_property
    def owners(self) -> er.Array:
        """The row of each entry of `flat`."""
        return np.arange(len(self)).repeat(self.lengths)

    @property
    def offsets(self) -> er.Array:
        """The place of each entry of `flat` in its row."""
        starts = (self.lengths.cumsum() - self.lengths).repeat(self.lengths)
        return np.asarray(np.arange(len(starts)) - starts)

    def count(self, places: er.Array) -> er.Array:
        """How many of these rising places in `flat` each row has."""
        return steps(places.searchsorted(self.lengths.cumsum()))

    def where(self, kept: er.Array) -> "Lists":
        """Only the marked entries of `flat`."""
        (places,) = kept.nonzero()
        fields = {name: field[places] for name, field in self.flat.items()}
        return Lists.of(self.count(places), **fields)

    def spread(self, rows: slice | er.Array, size: int) -> "Lists":
        """The lists moved to these rows of a longer column, whose other rows are empty."""
        starts, lengths = np.zeros((2, size), np.intp)
        starts[rows], lengths[rows] = self.starts, self.lengths
        return Lists(starts, lengths, self.fields)

    def copy(self) -> "Lists":
        return _packed([self])

    @classmethod
    def concatenate(cls, columns: Sequence["Lists"]) -> "Lists":
        return columns[0] if len(columns) == 1 else _packed(columns)


def _packed(columns: Sequence[Lists]) -> Lists:
    flats = [column._uncached().flat for column in columns]
    pieces = {name: [flat[name] for flat in flats] for name in flats[0]}
    fields = {
        name: ids.joined(arrays) if name == "document" else np.concatenate(arrays)
        for name, arrays in pieces.items()
    }
    return Lists.of(np.concatenate([column.lengths for column in columns]), **fields)


def parts(lengths: er.Array, entries: int = ENTRIES) -> Iterator[slice]:
    """All rows, in stretches of about so many entries."""
    if (size := lengths.sum()) <= entries:
        return iter([slice(0, len(lengths))])
    cuts = lengths.cumsum().searchsorted(np.arange(entries, size, entries), "right")
    edges = dict.fromkeys([0, *cuts.tolist(), len(lengths)])
    return itertools.starmap(slice, itertools.pairwise(edges))


def grouping(keys: er.Array) -> tuple[er.Array, Callable[[Lists], Lists]]:
    """The first row with each key, and a function that joins the lists of rows with equal keys."""
    rows = heads = ids.stretch_starts(keys)
    earlier, later = ids.equal_pairs(keys[heads])
    order: slice | er.Array = slice(None)
    if len(later):
        groups = np.arange(len(heads))
        is_root = np.append(True, earlier[1:] != later[:-1])
        groups[later] = earlier[is_root][is_root.cumsum() - 1]
        groups = groups.repeat(np.diff(heads, append=len(keys)))
        order, rows = stable_order(groups), np.delete(heads, later)
        heads = ids.stretch_starts(groups[order])
    elif len(rows) == len(keys):
        return rows, lambda lists: lists

    def join(lists: Lists) -> Lists:
        ordered = lists[order]
        return Lists.of(np.add.reduceat(ordered.lengths, heads), **ordered.flat)

    return rows, join


def steps(stops: er.Array) -> er.Array:
    """The inverse of ``cumsum``, without the fixed cost of ``diff``."""
    lengths = stops.copy()
    lengths[1:] -= stops[:-1]
    return lengths


def stable_order(numbers: er.Array) -> er.Array:
    """A stable ``argsort`` by the several times faster ``sort``: number and index share 63 bits."""
    index_bits = len(numbers).bit_length()
    keys: er.Array = numbers << index_bits
    keys |= np.arange(len(numbers))
    keys.sort()
    keys &= (1 << index_bits) - 1
    return keys
