"""A resampler for statistics that are sums over rows, whose cost need not follow the rows."""

from collections.abc import Callable, Iterable, Iterator
from typing import Generic

import attrs
import numpy as np

from evalregistry.data.columns import Array
from evalregistry.definition.statistic import Resampler, Value

# Limits on the dense table of a grouped resampler, which has a row for each group and bin.
_MOST_BINS = 1 << 12
_MOST_SUMS = 1 << 22

_MOST_SPARSE_SUMS = 1 << 18  # Made at a time, so that they stay in cache.


@attrs.frozen(eq=False)
class Summed(Generic[Value]):
    """What `Statistic.resampler` can return if a value depends only on sums over the rows.

    The core then adds up the rows of each cluster or group once, and not in every replicate::

        terms = np.column_stack([errors * weights, weights])
        return er.Summed(terms, lambda sums: sums[:, 0] / sums[:, 1])
    """

    #: The numbers to add up, with their weights applied: a row of them for each measured row.
    terms: Array
    #: From the sums (replicates by terms) to the value of each replicate.
    finish: Callable[[Array], Iterable[Value]]
    #: The bin of each row, from 0, if each bin has sums of its own, as in a table of counts.
    #: `finish` then gets replicates by bins by terms.
    bins: Array | None = None
    #: The measured row that each row of `terms` belongs to, if a measured row may have several,
    #: such as one for each of its tokens or labels.
    owners: Array | None = None

    def __call__(self, counts: Array) -> Iterable[Value]:
        if self.owners is not None:
            return self.grouped(np.arange(counts.shape[1]), counts.shape[1])(counts)
        if self.bins is None:
            return self.finish(counts.astype(np.float64, copy=False) @ self.terms)
        bins = self.bins
        sums = [[np.bincount(bins, drawn * term) for term in self.terms.T] for drawn in counts]
        return self.finish(np.array(sums).transpose(0, 2, 1))

    def grouped(self, groups: Array, count: int) -> Resampler[Value]:
        """A resampler that takes a count for each group of rows."""
        shape, width = self.terms.shape[1:], 1
        if self.owners is not None:
            groups = groups.take(self.owners)
        elif self.bins is None and np.array_equal(groups, np.arange(count)):
            return self
        if self.bins is not None:
            width = int(self.bins.max()) + 1
            if width > _MOST_BINS or count * width > min(_MOST_SUMS, 64 * len(self.terms)):
                return self._sparsely_grouped(groups, count, self.bins)
            shape, groups = (width, *shape), groups * width + self.bins
        sums = [np.bincount(groups, term, count * width) for term in self.terms.T]
        matrix = np.stack(sums, axis=1).reshape(count, -1)

        def replicates(counts: Array) -> Iterable[Value]:
            totals = counts.astype(np.float64, copy=False) @ matrix
            return self.finish(totals.reshape(len(counts), *shape))

        return replicates

    def _sparsely_grouped(self, groups: Array, count: int, bins: Array) -> Resampler[Value]:
        """For so many bins that a group has rows in few of them."""
        from scipy.sparse import csr_array

        width = int(bins.max()) + 1
        tables = [csr_array((term, (bins, groups)), (width, count)) for term in self.terms.T]
        step = max(_MOST_SPARSE_SUMS // (width * len(tables)), 1)

        def replicates(counts: Array) -> Iterator[Value]:
            for start in range(0, len(counts), step):
                drawn = counts[start : start + step].T.astype(np.float64, order="C")
                yield from self.finish(np.array([table @ drawn for table in tables]).T.copy())

        return replicates
