"""Sorts each query's documents by their scores, and breaks or measures the ties."""

import numpy as np

import evalregistry as er
from evalregistry_ranking import ids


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


def descending(values: er.Array, groups: er.Array) -> slice | er.Array:
    """The indices that sort each group from its highest value down. ``groups`` must be sorted."""
    together = groups[1:] == groups[:-1]

    def falls(ordered: er.Array) -> bool:
        return not ((ordered[1:] > ordered[:-1]) & together).any()

    if falls(values):
        return slice(None)
    lengths = np.diff(np.concatenate([[True], ~together, [True]]).nonzero()[0])
    if (lengths == lengths[0]).all():  # Groups of one size sort twice as fast as a matrix.
        order = values.reshape(len(lengths), -1).argsort()[:, ::-1]
        return (order + np.arange(0, len(values), lengths[0])[:, None]).ravel()
    if values.dtype.kind == "f" and falls(values[order := _roughly_descending(values, groups)]):
        return order
    order = values.argsort()[::-1]
    return order[stable_order(groups[order])]


def highest_first(lists: er.Lists, field: str) -> er.Array:
    """A field's entries, sorted within each row. A matrix sorts much faster than it argsorts."""
    values, width = lists.flat[field], lists.lengths.max(initial=0)
    if len(values) == len(lists) * width:
        return np.sort(values.reshape(len(lists), width))[:, ::-1].ravel()
    return np.asarray(values[descending(values, lists.owners)])


def _roughly_descending(values: er.Array, groups: er.Array) -> er.Array:
    """A fast guess at `descending`, which is wrong only among values that are very close.

    It sorts integers that hold the group, the leading bits of the value, and the index.
    """
    value_bits = 63 - len(values).bit_length() - int(groups[-1]).bit_length()
    highest, lowest = float(values.max()), float(values.min())
    with np.errstate(all="ignore"):  # Infinite values spoil only the order within a group.
        keys: er.Array = np.subtract(highest, values, dtype=np.float64)
        keys *= 2.0 ** (value_bits - 1) / (highest - lowest)
        keys = keys.astype(np.int64)
    keys &= (1 << value_bits) - 1
    keys |= groups << value_bits
    return stable_order(keys)


def first_of_each(*keys: er.Array) -> er.Array:
    """Whether each entry differs from the one before it in some key."""
    is_first = np.empty(len(keys[0]), bool)
    is_first[:1] = True
    np.not_equal(keys[0][1:], keys[0][:-1], out=is_first[1:])
    for key in keys[1:]:
        is_first[1:] |= key[1:] != key[:-1]
    return is_first


def place(ranking: er.Lists, grades: er.Array, by_id: bool) -> er.Lists:
    """The judged documents of each ranking, best first.

    Each has its ``grade``, the number of documents ``above`` it, and the number ``tied`` for its
    place, itself included. With ``by_id``, ties are broken by the documents' ids.
    """
    owners, scores = ranking.owners, ranking.values
    order = descending(scores, owners)
    grades, is_first = grades[order], first_of_each(owners, scores[order])
    has_ties = not is_first.all()
    if by_id and has_ties:
        grades = _untied(grades, is_first, ranking.flat["document"].ids[order])
    above = judged = (grades == grades).nonzero()[0]
    tied = np.ones(len(judged), np.intp)
    if has_ties and not by_id:
        edges, group = np.append(is_first, True).nonzero()[0], is_first.cumsum()[judged]
        above = edges[group - 1]
        tied = edges[group] - above
    lengths = ranking.count(judged)
    above = above - ranking.offsets[:-1].repeat(lengths)
    return er.Lists.of(lengths, grade=grades.take(judged), above=above, tied=tied)


def top(ranking: er.Lists, k: int) -> er.Lists:
    """The documents in each ranking's first k places, in any order. Ties go to the larger id."""
    documents = ranking.flat["document"]
    if ranking.lengths.max() > k:
        # With its own number as its grade, each document shows where it was placed.
        numbers = place(ranking, np.arange(len(documents)), by_id=True).flat["grade"]
        documents = documents[numbers]
    return er.Lists(ranking.offsets[:-1], ranking.lengths.clip(max=k), {"value": documents})


def _untied(grades: er.Array, is_first: er.Array, documents: er.Array) -> er.Array:
    """Reorder the grades within each tie, largest id first. Wholly unjudged ties are skipped."""
    in_tie = ~is_first
    in_tie[:-1] |= in_tie[1:]
    places = np.flatnonzero(in_tie)
    groups = is_first[places].cumsum()
    matters = np.zeros(groups[-1] + 1, bool)
    matters[groups[~np.isnan(grades[places])]] = True
    if not matters.any():
        return grades
    places, groups = places[matters[groups]], groups[matters[groups]]
    order = np.arange(len(places))
    for key in ids.sort_keys(documents[places]):
        order = order[descending(key[order], groups)]
        groups = first_of_each(groups, key[order]).cumsum()
    untied = grades.copy()
    untied[places] = grades[places[order]]
    return untied
