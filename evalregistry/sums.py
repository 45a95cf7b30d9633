"""The statistic of metrics that add up a few numbers for each unit."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import attrs
import numpy as np

from evalregistry.batch import Batch
from evalregistry.columns import Array
from evalregistry.statistic import Resampler, Statistic, Value


class Sums(NamedTuple):
    """The weighted sum of the units' rows, and the sum of the weights."""

    total: Any
    weight: float

    @classmethod
    def of(cls, rows: Array, weight: Array | None = None) -> "Sums":
        # einsum adds up narrow rows several times as fast as sum, and starts no BLAS threads.
        if weight is None:
            return cls(np.einsum("i...->...", rows.astype(np.float64, copy=False)), len(rows))
        return cls(np.einsum("i,i...->...", weight, rows), float(weight.sum()))

    @property
    def mean(self) -> Any:
        return self.total / self.weight


@attrs.frozen
class SumRows(Statistic[Sums, Value]):
    """A base whose ``measure`` derives the column ``rows``: a number, or a few, for each unit."""

    def empty(self) -> Sums:
        return Sums(0.0, 0.0)

    def summarize(self, batch: Batch) -> Sums:
        return Sums.of(batch["rows"], batch.get("weight"))

    def merge(self, a: Sums, b: Sums) -> Sums:
        return Sums(a.total + b.total, a.weight + b.weight)

    def summarize_groups(self, batch: Batch, groups: Array, count: int) -> Iterable[Sums]:
        rows, weight = _weighted(batch)
        totals = [np.bincount(groups, column, count) for column in rows.reshape(len(rows), -1).T]
        by_group = np.stack(totals, axis=1).reshape(count, *rows.shape[1:])
        return map(Sums, by_group, np.bincount(groups, weight, count).tolist())

    def resampler(self, batch: Batch) -> Resampler[Value]:
        rows, weight = _weighted(batch)
        if not np.isfinite(rows).all():  # Zero times infinity would spoil every replicate.
            return Statistic.resampler(self, batch)

        def replicates(counts: Array) -> Iterator[Value]:
            counts = counts.astype(np.float64)
            return map(self.finish, map(Sums, counts @ rows, (counts @ weight).tolist()))

        return replicates


def _weighted(batch: Batch) -> tuple[Array, Array]:
    weight = batch.weights()
    return (batch["rows"].T * weight).T, weight
