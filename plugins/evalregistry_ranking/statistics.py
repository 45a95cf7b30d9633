"""The ranks of the judged documents, behind all measures and cutoffs, and the top items."""

from collections.abc import Set
from typing import Annotated, Any, Literal, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_ranking import ids, ordering
from evalregistry_ranking.grouping import ENTRIES
from evalregistry_ranking.popularity import POPULARITY, Popularity, only_one
from evalregistry_ranking.queries import (
    JUDGED,
    MAY_BE_RANKS,
    RANKED,
    UNJUDGED,
    Matched,
    Queries,
    has_ids,
    no_overlap,
    sides,
)
from evalregistry_ranking.rankings import Rankings

Cutoff = Annotated[int, er.Within(1, 10**12)]

_NO_ITEMS = (
    "These metrics need to know which items are recommended. Give the prediction as lists of "
    "items, name a long table's items with id=... (--id), or give a score for every item."
)


@attrs.frozen
class _OfQueries(er.Statistic[Any, Any]):
    """What all ranking statistics read, and in how large chunks."""

    kind = "ranking"
    key = "query"

    def ranking_roles(self, available: Set[str]) -> list[str]:
        ranked = [role for role in ("prediction", "score") if role in available] or ["prediction"]
        return [*ranked, *({"query"} & available)]

    def chunk_size(self, batch: er.Batch) -> int:
        if "query" in batch:  # These rows are held, so chunks would only have to be joined again.
            return batch.size
        entries = sum(column.lengths.sum() for column in sides(batch))
        return max(int(ENTRIES * batch.size // max(entries, batch.size)), 1)


def _queries(batch: er.Batch, ranks: bool | None) -> Queries:
    queries = Queries.of(batch)
    if ranks is None and batch[MAY_BE_RANKS].any():
        queries.check_not_ranks()
    return queries


@attrs.frozen
class RankJudged(_OfQueries, er.KeepParts[er.Batch, Rankings]):
    """Orders each query's documents, and keeps the places of those that are judged.

    :param ties: ``id`` gives a tie to the larger document id, and ``average`` takes the mean over
        all its orders. The default is ``id`` where documents have ids.
    :param relevant: The lowest grade that counts as relevant.
    :param ranks: True if the prediction's numbers are ranks, of which the lowest is best.
    :param ignore: The grade or, in plain lists of documents, the id that marks padding.
    """

    ties: Literal["id", "average"] | None = None
    relevant: Annotated[float, er.Within(0, open=True)] = 1.0
    # The adapter applies these two as it reads.
    ranks: bool | None = None
    ignore: er.Label | None = None

    def roles(self, available: Set[str]) -> tuple[str, ...]:
        return "target", *self.ranking_roles(available)

    def measure(self, batch: er.Batch) -> er.Batch:
        ties = self._ties(batch)
        units = batch.shared((RankJudged, ties), lambda: _placed(batch, ties == "id", self.ranks))
        lacking = units.size - int(np.count_nonzero(self.finish([units]).relevant))
        notes = {**units.notes, "queries in which nothing is relevant": lacking}
        return units.derive(units.columns, notes, {"ties": ties})

    def _ties(self, batch: er.Batch) -> str:
        if self.ties == "id" and not has_ids(batch):
            raise er.UsageError(
                "ties=id needs the documents' ids. Name their column with id=... (--id), or use "
                "ties=average."
            )
        return self.ties or ("id" if has_ids(batch) else "average")

    def summarize(self, batch: er.Batch) -> list[er.Batch]:
        return [er.Batch({name: batch.columns[name] for name in ("judgments", "placed", "length")})]

    def resolver(self) -> None:
        return None

    def finish(self, state: list[er.Batch]) -> Rankings:
        columns: Any = er.Batch.concatenate(state).columns
        return Rankings(columns["judgments"], columns["placed"], columns["length"], self.relevant)


Ranked = Annotated[Rankings, RankJudged]


def _placed(batch: er.Batch, by_id: bool, ranks: bool | None) -> er.Batch:
    """Each query's ``judgments``, those ``placed`` in its ranking, and the ranking's ``length``."""

    def place(part: Matched) -> er.Batch:
        judgments, ranking, grades = part.without_ignored()
        placed = ordering.place(ranking, grades, by_id)
        return er.Batch({"judgments": judgments, "placed": placed, "length": ranking.lengths})

    queries = _queries(batch, ranks)
    rows, placed = queries.rows, er.Batch.concatenate(queries.map(place))
    units = rows.derive(placed.columns)
    # A query whose judgments are all ignored is skipped, but one with an empty set scores 0.
    is_judged = (placed.lists("judgments").lengths > 0) | (queries.target.lengths == 0)
    if "query" in batch and JUDGED in batch:
        if not (rows[JUDGED] & rows[RANKED]).any():
            names = units["query"]
            raise no_overlap(names[rows[JUDGED]], names[rows[RANKED]], "weight" in units)
        is_judged &= rows[JUDGED]
    if not is_judged.all():
        units = units.take(is_judged.nonzero()[0])
    empty = units.size - int(np.count_nonzero(units["length"]))
    notes = {
        UNJUDGED: rows.size - units.size,
        "queries that score 0 because nothing is ranked": empty,
    }
    if "query" in batch and not placed.lists("placed").lengths.any():
        notes["queries, and none ranks a judged document (do the ids match?)"] = units.size
    return units.derive(units.columns, notes)


@attrs.frozen
class _OfTopItems(_OfQueries):
    """A base that finds each user's first k items. Of tied ones, the larger id comes first.

    :param ranks: True if the prediction's numbers are ranks, of which the lowest is best.
    :param ignore: The grade or, in plain lists of documents, the id that marks padding.
    """

    k: Cutoff
    # The adapter applies these two as it reads.
    ranks: bool | None = attrs.field(default=None, kw_only=True)
    ignore: er.Label | None = attrs.field(default=None, kw_only=True)

    def roles(self, available: Set[str]) -> tuple[str, ...]:
        return er.with_weight(available, *self.ranking_roles(available), *({"target"} & available))

    def top(self, batch: er.Batch) -> er.Batch:
        """A row for each user with a recommendation, whose items are in the column ``top``."""
        return batch.shared((_OfTopItems, self.k), lambda: _top(batch, self.k, self.ranks))


def _top(batch: er.Batch, k: int, ranks: bool | None) -> er.Batch:
    columns = None if has_ids(batch) else _score_columns(batch)

    def first_k(part: Matched) -> er.Lists:
        if columns is not None:
            items, scores = ids.Ids(np.tile(columns, len(part.ranking))), part.ranking
            part = part._replace(ranking=er.Lists.of(scores.lengths, **scores.flat, document=items))
        return ordering.top(part.without_ignored().ranking, k)

    queries = _queries(batch, ranks)
    top = er.Lists.concatenate(queries.map(first_k))
    units = queries.rows.derive({"top": top})
    if not top.lengths.all():
        units = units.take(top.lengths.nonzero()[0])
    notes = {"queries left out because nothing is recommended": len(top) - units.size}
    return units.derive(units.columns, notes)


def _score_columns(batch: er.Batch) -> er.Array:
    """In a matrix of scores, the items are the columns' names, or else their numbers."""
    lengths = sides(batch)[1].lengths
    width = int(lengths.max())
    if width < 2 or (lengths != width).any() or Queries.of(batch).is_scattered:
        raise er.InputError(_NO_ITEMS)
    if len(names := batch.names("score")) == width:
        return ids.from_items(names, lambda _: "A column of score")
    return np.arange(width, dtype=np.int64)


@attrs.frozen
class CountItems(_OfTopItems):
    """Keeps each recommended item once, and finishes to their share of the catalogue.

    :param items: How many items the catalogue has.
    """

    items: Annotated[int, er.Within(1)]

    def measure(self, batch: er.Batch) -> er.Batch:
        # Fewer scores than items are each user's own candidates, and not the same columns.
        if not has_ids(batch) and len(_score_columns(batch)) != self.items:
            raise er.InputError(_NO_ITEMS)
        return self.top(batch)

    def summarize(self, batch: er.Batch) -> er.Array:
        return ids.distinct(batch.lists("top").values.ids)

    def merge(self, a: er.Array, b: er.Array) -> er.Array:
        return ids.distinct(ids.joined([a, b]))

    def finish(self, state: er.Array) -> float:
        if len(state) > self.items:
            raise er.InputError(
                f"{len(state):,} different items are recommended, but items={self.items}. Set "
                "items to the size of the catalogue."
            )
        return len(state) / self.items


class _Novelty(NamedTuple):
    total: float
    weight: float
    histories: frozenset[Popularity]


@attrs.frozen
class AverageNovelty(_OfTopItems):
    """Finishes to the mean of each user's mean novelty."""

    def roles(self, available: Set[str]) -> tuple[str, ...]:
        return *super().roles(available), "history"

    def measure(self, batch: er.Batch) -> er.Batch:
        popularity = only_one(batch.labels(POPULARITY).values)
        if not has_ids(batch):  # Then each item of the history must be one of the columns.
            scored = np.count_nonzero(popularity.users_of(_score_columns(batch)))
            if scored < len(popularity.items):
                raise er.InputError(_NO_ITEMS)
        units = self.top(batch)
        top = units.lists("top")
        users = popularity.users_of(top.values.ids)
        bits = np.log2(popularity.users / users.clip(1))
        columns: dict[str, Any] = {
            "rows": np.add.reduceat(bits, top.offsets[:-1]) / top.lengths,
            POPULARITY: popularity.column(units.size),
        }
        unseen = len(users) - int(np.count_nonzero(users))
        notes = {**units.notes, "recommendations of items that the history lacks": unseen}
        return units.derive(columns, notes)

    def admit(self, units: er.Batch, options: er.Options, memory: Any) -> Any:
        return [only_one([*(memory or ()), *units.labels(POPULARITY).values])]

    def summarize(self, batch: er.Batch) -> _Novelty:
        sums = er.Sums.of(batch["rows"], batch.get("weight"))
        return _Novelty(*sums, frozenset(batch.labels(POPULARITY).values))

    def merge(self, a: _Novelty, b: _Novelty) -> _Novelty:
        return _Novelty(a.total + b.total, a.weight + b.weight, a.histories | b.histories)

    def finish(self, state: _Novelty) -> float:
        only_one(state.histories)
        return float(state.total / state.weight)

    def resampler(self, batch: er.Batch) -> er.Resampler[float]:
        weights = batch.weights()
        terms = np.column_stack([weights * batch["rows"], weights])
        return er.Summed(terms, lambda sums: sums[:, 0] / sums[:, 1])
