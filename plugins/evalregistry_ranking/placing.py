"""Finds the judged documents in the rankings, and how many documents are above each."""

import numpy as np

import evalregistry as er
from evalregistry_ranking import ids
from evalregistry_ranking.grouping import stable_order


class Repeated(Exception):
    """A list has a document twice. The arguments are the role, the row and the document."""


def match(target: er.Lists, ranking: er.Lists, may_repeat: bool) -> tuple[er.Lists, er.Array]:
    """Return each query's distinct judgments, and each ranked document's grade (NaN if unjudged).

    ``may_repeat`` allows the same judgment twice, as when a query came in several rows.
    """
    grades = target.values.astype(np.float64)  # A copy, which outlives the user's buffer.
    judgments = er.Lists.of(target.lengths, grade=grades)
    if "document" not in target.fields:
        return judgments, grades
    documents = ids.joined([target.flat["document"].ids, ranking.flat["document"].ids])
    owners = np.concatenate([target.owners, ranking.owners])
    earlier, later = ids.equal_pairs(documents, owners)
    judged = len(grades)

    def refuse(role: str, places: er.Array) -> None:
        if len(places):
            place = places.min()
            raise Repeated(role, int(owners[place]), ids.shown(documents, place))

    refuse("prediction", later[earlier >= judged])
    found = np.full(len(owners), np.nan)
    found[later] = grades[earlier]
    if len(again := later[later < judged]):
        refuse("target", again[found[again] != grades[again]] if may_repeat else again)
        judgments = judgments.where(np.isnan(found[:judged]))
    return judgments, found[judged:]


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
