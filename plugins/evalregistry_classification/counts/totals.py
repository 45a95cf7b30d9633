"""Sums by key, in memory that follows the keys seen rather than their possible combinations."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_classification.arrays import changes

_MOST_PARTS = 16
_SMALL_PART = 1 << 13


class _Part(NamedTuple):
    values: tuple[Sequence[Any], ...]  # What each key can be.
    cells: er.Array  # Ascending, into the flattened grid of those values.
    sums: er.Array

    def keys(self) -> list[er.Coded]:
        keys, rest = [], self.cells
        for values in self.values[:0:-1]:
            rest, codes = np.divmod(rest, len(values))
            keys.append(er.Coded(codes, values))
        return [key.compact() for key in (er.Coded(rest, self.values[0]), *keys[::-1])]


@attrs.frozen(eq=False, slots=False)
class Totals:
    """The combinations of ``keys`` whose sum is not 0, and their ``sums``. Two add with ``+``."""

    _parts: tuple[_Part, ...] = ()

    @classmethod
    def of(cls, keys: Sequence[er.Coded], weights: er.Array | None = None) -> "Totals":
        """Add up the weights, or count the rows. The keys' codes broadcast together."""
        return cls((_sum_by_keys(keys, weights),))

    @classmethod
    def by_group(
        cls, keys: Sequence[er.Coded], weights: er.Array | None, groups: er.Array, count: int
    ) -> Iterator["Totals"]:
        (_, *values), cells, sums = _sum_by_keys([er.Coded(groups, range(count)), *keys], weights)
        groups, cells = np.divmod(cells, math.prod(map(len, values)))
        ends = groups.searchsorted(np.arange(count), "right").tolist()
        for rows in map(slice, [0, *ends], ends):
            yield cls((_Part(tuple(values), cells[rows], sums[rows]),))

    def __add__(self, other: "Totals") -> "Totals":
        if not (parts := self._parts + other._parts):
            return self
        first, *others = parts
        # Join the parts only when the later ones are as large as the first: the work stays linear.
        waiting = sum(max(len(part.cells), _SMALL_PART) for part in others)
        due = waiting >= max(len(first.cells), _MOST_PARTS * _SMALL_PART)
        return Totals((_join(parts),) if due else parts)

    def __bool__(self) -> bool:
        return bool(self._parts)

    @functools.cached_property
    def _whole(self) -> _Part:
        return _join(self._parts)

    @functools.cached_property
    def keys(self) -> list[er.Coded]:
        return self._whole.keys()

    @property
    def sums(self) -> er.Array:
        return self._whole.sums

    def places(self, keys: Sequence[er.Coded]) -> er.Array:
        """The index in `sums` of each row. ``keys`` must be those that were passed to `of`."""
        return self._whole.cells.searchsorted(_flatten(keys))


def used(column: er.Coded) -> Sequence[Any]:
    """The values that occur."""
    if len(column.values) == 2:
        ones = np.count_nonzero(column.codes)
        return column.values[int(ones == column.codes.size) : 2 if ones else 1]
    return column.compact().values


def _flatten(keys: Sequence[er.Coded]) -> er.Array:
    cells = keys[0].codes
    for key in keys[1:]:
        cells = np.multiply(cells, len(key.values), dtype=np.intp)
        cells = np.add(cells, key.codes, out=cells if cells.shape == key.shape else None)
    return cells.ravel()


def _sum_by_keys(keys: Sequence[er.Coded], weights: er.Array | None) -> _Part:
    values = tuple([key.values for key in keys])
    weights = None if weights is None else weights.ravel()
    if [len(known) for known in values] == [2, 2] and keys[0].shape == keys[1].shape:
        first, second = [key.codes.astype(np.uint8, copy=False).ravel() for key in keys]
        sums = _two_by_two(first, second, weights)
        (cells,) = sums.nonzero()
        return _Part(values, cells, sums.take(cells))
    return _add_up(values, _flatten(keys), weights)


def _two_by_two(first: er.Array, second: er.Array, weights: er.Array | None) -> er.Array:
    """Working on bits is faster than ``bincount``, and leaves other threads free to run."""
    if weights is not None:
        masks = first + first + second == np.arange(4, dtype=np.uint8)[:, None]
        return np.einsum("i,ki->k", weights, masks.view(np.uint8))  # type: ignore[no-any-return]
    a, b, both = np.count_nonzero(first), np.count_nonzero(second), np.count_nonzero(first & second)
    return np.array([first.size - a - b + both, b - both, a - both, both], np.float64)


def _add_up(values: tuple[Sequence[Any], ...], cells: er.Array, weights: er.Array | None) -> _Part:
    if math.prod(map(len, values)) <= 8 * len(cells) + 1024:
        grid = np.bincount(cells, weights)
        cells = (grid != 0).nonzero()[0]
        return _Part(values, cells, grid.take(cells).astype(np.float64, copy=False))
    if weights is None:
        cells, counts = np.unique(cells, return_counts=True)
        return _Part(values, cells, counts.astype(np.float64))
    order = cells.argsort()
    cells = cells.take(order)
    starts = changes(cells).nonzero()[0][:-1]
    sums = np.add.reduceat(weights.take(order), starts, dtype=np.float64)
    return _Part(values, cells.take(starts[sums != 0]), sums[sums != 0])


def _join(parts: Sequence[_Part]) -> _Part:
    if len(parts) == 1:
        return parts[0]
    sums = np.concatenate([part.sums for part in parts])
    if all(part.values == parts[0].values for part in parts):
        return _add_up(parts[0].values, np.concatenate([part.cells for part in parts]), sums)
    columns = zip(*(part.keys() for part in parts), strict=True)
    return _sum_by_keys([er.Coded.concatenate(column) for column in columns], sums)
