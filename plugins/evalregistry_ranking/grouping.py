"""Joins the rows of each query, and cuts rows into tasks for the threads."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

import evalregistry as er
from evalregistry_ranking import ids
from evalregistry_ranking.ordering import stable_order

#: The entries that one task handles, so that its temporary arrays stay in the cache.
ENTRIES = 1 << 17


def tasks(lengths: er.Array, entries: int = ENTRIES) -> Iterator[slice]:
    """Cut rows of these lengths into stretches of about so many entries."""
    if (size := lengths.sum()) <= entries:
        return iter([slice(0, len(lengths))])
    cuts = lengths.cumsum().searchsorted(np.arange(entries, size, entries), "right")
    edges = dict.fromkeys([0, *cuts.tolist(), len(lengths)])
    return itertools.starmap(slice, itertools.pairwise(edges))


class Groups(NamedTuple):
    """The rows that have equal keys. The groups are in the order of their first rows."""

    first: er.Array
    #: The rows, group after group, and where each group starts among them.
    order: slice | er.Array
    starts: er.Array

    @classmethod
    def of(cls, keys: er.Array) -> "Groups":
        # A query's rows mostly follow each other, so only the first of each stretch is compared.
        starts = ids.stretch_starts(keys)
        earlier, later = ids.equal_pairs(keys[starts])
        if not len(later):
            return cls(starts, slice(None), starts)
        # A key's pairs follow each other. Give all its stretches the number of its first.
        groups = np.arange(len(starts))
        is_first = np.append(True, earlier[1:] != later[:-1])
        groups[later] = earlier[is_first][is_first.cumsum() - 1]
        groups = groups.repeat(np.diff(starts, append=len(keys)))
        order = stable_order(groups)
        starts = ids.stretch_starts(groups[order])
        return cls(order[starts], order, starts)

    def sum(self, values: er.Array) -> er.Array:
        """Each group's sum of whole numbers or flags."""
        return np.add.reduceat(values[self.order], self.starts, dtype=np.intp)

    def join(self, lists: er.Lists) -> er.Lists:
        """One list for each group."""
        return er.Lists.of(self.sum(lists.lengths), **lists[self.order].flat)
