"""Ranks, and counts of the pairs of rows that two columns put in the same order, in O(n log n)."""

import abc
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import attrs
import numpy as np

import evalregistry as er

Value = TypeVar("Value")


@attrs.frozen
class SortedOnce(er.KeepParts[er.Batch, Value]):
    """A base for statistics that keep their rows, and sort them once for all resamples."""

    @abc.abstractmethod
    def prepare(self, rows: er.Batch) -> Callable[[er.Array | None], Value]:
        """Sort the rows, and return a function from their weights to the finished value."""

    def finish(self, state: list[er.Batch]) -> Value:
        rows = er.Batch.concatenate(state)
        return self.prepare(rows)(_scaled(rows["weight"]) if "weight" in rows else None)

    def resampler(self, batch: er.Batch) -> er.Resampler[Value]:
        finish, weight = self.prepare(batch), _scaled(batch.weights())
        return lambda counts: (finish(drawn * weight) for drawn in counts)


def _scaled(weight: er.Array) -> er.Array:
    """So that the product of two weights does not overflow."""
    return np.asarray(weight / weight.max())


class Ranking(NamedTuple):
    """A column's rows in rising order."""

    order: er.Array
    #: In that order, the number of each row's value among the distinct ones, from 0.
    levels: er.Array

    @classmethod
    def of(cls, values: er.Array) -> "Ranking":
        order = values.argsort()
        ordered = values.take(order)
        levels = np.zeros(len(values), np.int32 if len(values) < 2**31 else np.int64)
        np.cumsum(ordered[1:] != ordered[:-1], out=levels[1:])
        return cls(order, levels)

    def by_row(self) -> er.Array:
        """Each row's level."""
        levels = np.empty_like(self.levels)
        levels[self.order] = self.levels
        return levels

    def mid_ranks(self, weight: er.Array) -> er.Array:
        """Each row's rank, as `centred_ranks` gives it."""
        levels = self.by_row()
        return centred_ranks(np.bincount(levels, weight)).take(levels)


def centred_ranks(masses: er.Array) -> er.Array:
    """The mid-rank of each level, from the weight at each. They are scaled to lie from -1 to 1."""
    ends = masses.cumsum()
    total = ends[-1]
    ends *= 2
    ends -= masses
    ends -= total
    ends /= total
    return ends


class PairCounts(NamedTuple):
    """The pairs of rows whose first values differ, by what their second values do."""

    agreeing: float
    tied: float
    opposed: float


@attrs.frozen(eq=False)
class Pairs:
    """Two columns, sorted once, whose pairs can then be counted under any weights.

    >>> Pairs.of(np.array([1, 2, 2, 3]), np.array([1, 2, 3, 3])).count()
    PairCounts(agreeing=4.0, tied=1.0, opposed=0.0)
    """

    first: Ranking
    #: The levels of the second column, in the order of the first.
    second: er.Array

    @classmethod
    def of(cls, first: er.Array, second: er.Array) -> "Pairs":
        run = er.parallel_map if len(first) > 10_000 else map
        leading, following = run(Ranking.of, [first, second])
        return cls(leading, following.by_row().take(leading.order))

    def count(self, weight: er.Array | None = None, factor: er.Array | None = None) -> PairCounts:
        """A pair counts as the product of its rows' weights.

        :param weight: Each row's weight, in the order of ``first``.
        :param factor: In that order too, a further factor for the pairs in which the row has the
            lower first value.
        """
        from evalregistry_regression.kernels import BEFORE, sweep

        # Counts in 32 bits are exact, and keep twice as much of the tree in the cache.
        weight = np.ones(len(self.second), self.second.dtype) if weight is None else weight
        factor = np.ones(len(self.second), bool) if factor is None else factor
        first, size = self.first.levels, int(self.second.max()) + 1
        agreeing, tied, total = sweep(first, self.second, weight, factor, size, BEFORE)
        return PairCounts(agreeing, tied, max(total - agreeing - tied, 0))
