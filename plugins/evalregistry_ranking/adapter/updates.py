"""Checks each update of an accumulator against the earlier ones, at a cost linear in the update."""

import functools
import itertools
from collections import defaultdict
from typing import Any

import attrs
import numpy as np

import evalregistry as er
from evalregistry_ranking import ids
from evalregistry_ranking.queries import (
    JUDGED,
    LISTED,
    RANKED,
    SIDES,
    TWO_LISTS,
    Queries,
    has_ids,
    repeated,
    sides,
)


@attrs.frozen(eq=False)
class _Update:
    """One side of an earlier update, which is indexed by query only when it is asked."""

    queries: er.Array
    lists: er.Lists

    @functools.cached_property
    def _rows(self) -> dict[str, list[int]]:
        rows = defaultdict(list)
        for row, query in enumerate(self.queries):
            rows[query].append(row)
        return rows

    def values(self, query: str) -> dict[bytes, float]:
        found, fields = dict[bytes, float](), self.lists.fields
        for row in self._rows[query]:
            start = self.lists.starts[row]
            at = slice(start, start + self.lists.lengths[row])
            documents = ids.as_text(fields["document"].ids[at]).tolist()
            found.update(zip(documents, fields["value"][at].tolist(), strict=True))
        return found


@attrs.define
class _Side:
    """The earlier judgments, or the earlier rankings."""

    #: For each query that has come more than once, the values of its documents.
    values: dict[str, dict[bytes, float]] = attrs.field(factory=dict)
    #: Each query's last update, if that has not yet been copied into ``values``.
    _unread: dict[str, _Update] = attrs.field(factory=dict)

    def find(self, queries: er.Array, lists: er.Lists) -> er.Array:
        """The value that each entry had before, or NaN. Empty if all the queries are new."""
        filled = queries[lists.lengths > 0].tolist()
        for query in self._unread.keys() & filled:
            self.values.setdefault(query, {}).update(self._unread.pop(query).values(query))
        if self.values.keys().isdisjoint(filled):
            return np.empty(0)
        known = er.objects(map(self.values.get, queries, itertools.repeat({})))
        documents = ids.as_text(lists.flat["document"].ids).tolist()
        found = map(dict.get, known.repeat(lists.lengths), documents, itertools.repeat(np.nan))
        return np.fromiter(found, np.float64, len(documents))

    def add(self, queries: er.Array, lists: er.Lists) -> None:
        """Remember an update. Call `find` first: it copies the updates that this one replaces."""
        self._unread.update(dict.fromkeys(queries[lists.lengths > 0], _Update(queries, lists)))


@attrs.define
class Earlier:
    """What an accumulator has seen of each query. Nothing is indexed until a query comes again."""

    _target: _Side = attrs.field(factory=_Side)
    _ranking: _Side = attrs.field(factory=_Side)
    _listed: set[str] = attrs.field(factory=set)
    #: The query, flags, weight and slices of each held row that has no documents.
    _bare: set[tuple[Any, ...]] = attrs.field(factory=set)

    def admit(self, rows: er.Batch) -> er.Batch:
        """Refuse a bad update, or return its rows without the judgments that came before."""
        if has_ids(rows):
            Queries.of(rows).check_no_repeats()
        if LISTED not in rows or "id" in rows:  # The core counts the rows of a repeated id once.
            return rows
        queries, (target, ranking) = rows["query"], sides(rows)
        self._check_rankings(rows, queries, ranking)
        grades = self._target.find(queries, target)
        if (is_known := ~np.isnan(grades)).any():
            if (differs := is_known & (grades != target.values)).any():
                raise _clash(rows, "target", differs, "an earlier update gave it another grade")
            rows = rows.with_columns({"target": target.where(~is_known)})
        rows = self._without_redundant(rows)
        queries, (target, ranking) = rows["query"], sides(rows)
        self._target.add(queries, target)
        self._ranking.add(queries, ranking)
        self._listed.update(queries[rows[LISTED] & (ranking.lengths > 0)])
        return rows

    def _check_rankings(self, rows: er.Batch, queries: er.Array, ranking: er.Lists) -> None:
        scores = self._ranking.find(queries, ranking)
        again = _among(queries, self._ranking.values) & (ranking.lengths > 0)
        if (twice := again & (rows[LISTED] | _among(queries, self._listed))).any():
            raise rows.refuse("query", twice, TWO_LISTS)
        if (is_known := ~np.isnan(scores)).any():
            raise _clash(rows, "prediction", is_known, "an earlier update has it too")

    def _without_redundant(self, rows: er.Batch) -> er.Batch:
        """Leave out a row without documents if an equal one is held, so that memory stays flat."""
        target, ranking = sides(rows)
        is_kept = target.lengths + ranking.lengths > 0
        if is_kept.all():
            return rows
        places = (~is_kept).nonzero()[0]
        bare = rows.derive({flag: rows[flag] for flag in (JUDGED, RANKED)}).take(places)
        facts = [*zip(*(bare[role].tolist() for role in bare if role != "#position"), strict=True)]
        is_kept[places] = ~_among(facts, self._bare)
        self._bare.update(facts)
        return rows.take(is_kept.nonzero()[0]).copy()


def _among(items: Any, known: Any) -> er.Array:
    return np.fromiter(map(known.__contains__, items), bool, len(items))


def _clash(rows: er.Batch, role: str, marked: er.Array, cause: str) -> er.InputError:
    lists, place = sides(rows)[SIDES.index(role)], int(marked.argmax())
    document = ids.shown(lists.flat["document"].ids, place)
    return repeated(rows, role, lists.owners[place], document, f": {cause}. Keep one.")
