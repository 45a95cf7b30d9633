"""Metrics of which items are recommended, whether or not they are relevant."""

import math
from collections.abc import Set
from typing import Annotated, Any, NoReturn

import attrs
import numpy as np

import evalregistry as er
from evalregistry_ranking import ids, placing
from evalregistry_ranking.grouping import parts
from evalregistry_ranking.history import POPULARITY, only_one
from evalregistry_ranking.metrics import Cutoff
from evalregistry_ranking.queries import MAY_BE_RANKS, Queries, has_ids, sides
from evalregistry_ranking.statistics import check_not_ranks

_NO_ITEMS = (
    "These metrics need to know which items are recommended. Give the prediction as lists of "
    "items, name a long table's items with id=... (--id), or give a score for every item."
)


@attrs.frozen
class KeepTop(er.KeepParts[er.Batch, Any]):
    """A base that finds each user's first k items. Of tied ones, the larger id comes first.

    :param ranks: True if the prediction's numbers are ranks, of which the lowest is best.
    :param ignore: The grade or, in plain lists of documents, the id that marks padding.
    """

    kind = "ranking"
    key = "query"

    k: Cutoff
    # The adapter applies these two as it reads.
    ranks: bool | None = attrs.field(default=None, kw_only=True)
    ignore: er.Label | None = attrs.field(default=None, kw_only=True)

    def roles(self, available: Set[str]) -> tuple[str, ...]:
        ranked = [role for role in ("prediction", "score") if role in available] or ["prediction"]
        return er.with_weight(available, *ranked, *({"target", "query"} & available))

    def top(self, batch: er.Batch) -> er.Batch:
        """A row for each user with a recommendation, whose items are in the column ``top``."""
        return batch.shared((KeepTop, self.k), lambda: _top(batch, self.k, self.ranks is None))


def _top(batch: er.Batch, k: int, check_ranks: bool) -> er.Batch:
    queries = Queries.of(batch)
    if check_ranks and batch[MAY_BE_RANKS].any():
        check_not_ranks(queries.ranking)

    def first_k(part: slice) -> er.Lists:
        _, ranking, grades = queries.match(part)
        if not has_ids(batch):
            ranking = er.Lists.of(
                ranking.lengths, **ranking.flat, document=_columns(batch, ranking)
            )
        ranking = ranking.where(~np.isnan(ranking.values) & ~np.isneginf(grades))
        entries = placing.place(ranking, np.arange(len(ranking.values), dtype=float), by_id=True)
        entries = entries.where(entries.flat["above"] < k)
        chosen = entries.flat["grade"].astype(np.intp)
        return er.Lists.of(entries.lengths, value=ranking.flat["document"][chosen])

    tasks = parts(queries.target.lengths + queries.ranking.lengths)
    top = er.Lists.concatenate(list(er.parallel_map(first_k, tasks)))
    units = queries.rows.derive({"top": top}).take(top.lengths.nonzero()[0])
    notes = {"queries left out because nothing is recommended": len(top) - units.size}
    return units.derive(units.columns, notes)


def _columns(batch: er.Batch, ranking: er.Lists) -> ids.Ids:
    """In a matrix of scores, the columns are the items."""
    width = int(ranking.lengths.max())
    if (ranking.lengths != width).any() or sides(batch)[1].lengths[0] == 1:
        raise er.InputError(_NO_ITEMS)
    if len(names := batch.names("score")) == width:
        return ids.Ids(ids.from_items(names, lambda _: "A column of score")[ranking.places])
    return ids.Ids(ranking.places.astype(np.int64))


def _distinct(items: er.Array) -> er.Array:
    """As np.unique, whose hash table is several times slower than this sort."""
    items = np.sort(items)
    return np.concatenate([items[:1], items[1:][items[1:] != items[:-1]]])


@attrs.frozen
class CountItems(KeepTop):
    """Finishes to the share of the catalogue that is recommended.

    :param items: How many items the catalogue has.
    """

    items: Annotated[int, er.Within(1)]

    def measure(self, batch: er.Batch) -> er.Batch:
        top = self.top(batch)
        # Fewer scores than items are each user's own candidates, and not the same columns.
        if not has_ids(batch) and sides(batch)[1].lengths.max() != self.items:
            raise er.InputError(_NO_ITEMS)
        return top

    def summarize(self, batch: er.Batch) -> list[er.Batch]:
        return [er.Batch({"item": ids.Ids(_distinct(batch.lists("top").values.ids))})]

    def finish(self, state: list[er.Batch]) -> float:
        column: Any = er.Batch.concatenate(state).columns["item"]
        if (count := len(_distinct(column.ids))) > self.items:
            raise er.InputError(
                f"{count:,} different items are recommended, but items={self.items}. Set items to "
                "the size of the catalogue."
            )
        return count / self.items


@attrs.frozen
class AverageNovelty(KeepTop):
    """Finishes to the mean of each user's mean novelty."""

    def roles(self, available: Set[str]) -> tuple[str, ...]:
        return *super().roles(available), "history"

    def measure(self, batch: er.Batch) -> er.Batch:
        only_one(set(histories := batch.labels(POPULARITY).values))
        units, popularity = self.top(batch), histories[0]
        top = units.lists("top")
        surprise, is_unseen = popularity.surprise(top.values.ids)
        unseen = int(is_unseen.sum())
        if not has_ids(batch):  # The history must speak of the same columns.
            scored = _columns(batch, sides(batch)[1][:1]).ids
            if np.count_nonzero(~popularity.surprise(scored)[1]) < len(popularity.items):
                raise er.InputError(_NO_ITEMS)
        columns = {
            "rows": np.bincount(top.owners, surprise, units.size) / top.lengths,
            POPULARITY: popularity.column(units.size),
        }
        notes = {**units.notes, "recommendations of items that the history lacks": unseen}
        return units.derive(columns, notes)

    def admit(self, units: er.Batch, options: er.Options, memory: Any) -> Any:
        only_one(found := {*(memory or ()), *units.labels(POPULARITY).values})
        return found

    def summarize(self, batch: er.Batch) -> list[er.Batch]:
        sums = er.Sums.of(batch["rows"], batch.get("weight"))
        histories = batch.labels(POPULARITY)
        return [er.Batch({"sums": np.array([sums]), POPULARITY: histories[:1]})]

    def finish(self, state: list[er.Batch]) -> float:
        whole = er.Batch.concatenate(state)
        only_one(set(whole.labels(POPULARITY).values))
        total, weight = whole["sums"].sum(axis=0)
        return float(total / weight)


def _no_resampling(*_: object) -> NoReturn:
    raise er.Undefined("coverage grows with the number of users, so resamples would understate it")


@er.metric(
    name="catalog_coverage@k",
    higher_is_better=True,
    range=(0, 1),
    interval=_no_resampling,
    test=_no_resampling,
)
def catalog_coverage(share: Annotated[float, CountItems]) -> float:
    """The share of the catalogue's items that are among some user's first k.

    It grows with the number of users, so compare it only on the same ones. It needs no target.
    """
    return share


@er.metric(
    name="novelty@k",
    higher_is_better=True,
    range=(0, math.inf),
    samples=lambda evidence: evidence.units["rows"],
    known_as=["mean_inv_user_freq", "self_information"],
)
def novelty(mean: Annotated[float, AverageNovelty]) -> float:
    """How little known the recommended items are, in bits.

    The mean over each user's first k items, and then over the users, of -log2 of the share of the
    users in the role history who have the item. An unseen item counts as one user's. It needs no
    target.
    """
    return mean
