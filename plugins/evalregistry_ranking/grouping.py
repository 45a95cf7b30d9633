"""Joins the rows of each query, and cuts rows into tasks for the threads."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

import evalregistry as er
from evalregistry_ranking import ids

#: The entries that one task handles, so that its temporary arrays stay in the cache.
ENTRIES = 1 << 17


def singles(**fields: er.Array | ids.Ids) -> er.Lists:
    """A list of one entry for each row of these columns."""
    return er.Lists.of(np.broadcast_to(np.intp(1), len(fields["value"])), **fields)


def parts(lengths: er.Array, entries: int = ENTRIES) -> Iterator[slice]:
    """Cut rows of these lengths into stretches of about so many entries."""
    if (size := lengths.sum()) <= entries:
        return iter([slice(0, len(lengths))])
    cuts = lengths.cumsum().searchsorted(np.arange(entries, size, entries), "right")
    edges = dict.fromkeys([0, *cuts.tolist(), len(lengths)])
    return itertools.starmap(slice, itertools.pairwise(edges))


def grouping(keys: er.Array) -> tuple[er.Array, Callable[[er.Lists], er.Lists]]:
    """The first row with each key, and a function that joins the lists of rows with equal keys."""
    # A query's rows mostly follow each other, so only the first row of each stretch is compared.
    rows = heads = ids.stretch_starts(keys)
    earlier, later = ids.equal_pairs(keys[heads])
    order: slice | er.Array = slice(None)
    if len(later):
        groups = np.arange(len(heads))
        is_first = np.append(True, earlier[1:] != later[:-1])
        groups[later] = earlier[is_first][is_first.cumsum() - 1]  # Each key's first stretch.
        groups = groups.repeat(np.diff(heads, append=len(keys)))
        order, rows = stable_order(groups), np.delete(heads, later)
        heads = ids.stretch_starts(groups[order])
    elif len(rows) == len(keys):
        return rows, lambda lists: lists

    def join(lists: er.Lists) -> er.Lists:
        ordered = lists[order]
        return er.Lists.of(np.add.reduceat(ordered.lengths, heads), **ordered.flat)

    return rows, join


def stable_order(numbers: er.Array) -> er.Array:
    """A stable ``argsort`` of numbers from 0 that leave room for their index within 63 bits.

    Each index is packed into the low bits, since ``sort`` is several times faster than ``argsort``.
    """
    index_bits = len(numbers).bit_length()
    keys: er.Array = numbers << index_bits
    keys |= np.arange(len(numbers))
    keys.sort()
    keys &= (1 << index_bits) - 1
    return keys
