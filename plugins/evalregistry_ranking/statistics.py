"""The one statistic behind all measures and cutoffs: the ranks of the judged documents."""

from collections.abc import Set
from typing import Annotated, Any, Literal

import attrs
import numpy as np

import evalregistry as er
from evalregistry_ranking.grouping import ENTRIES
from evalregistry_ranking.queries import (
    JUDGED,
    RANKED,
    UNJUDGED,
    Queries,
    has_ids,
    no_overlap,
    sides,
)
from evalregistry_ranking.rankings import Rankings


@attrs.frozen
class RankJudged(er.KeepParts[er.Batch, Rankings]):
    """Orders each query's documents, and keeps the places of those that are judged.

    :param ties: ``id`` gives a tie to the larger document id, and ``average`` takes the mean over
        all its orders. The default is ``id`` where documents have ids.
    :param relevant: The lowest grade that counts as relevant.
    """

    kind = "ranking"
    key = "query"

    ties: Literal["id", "average"] | None = None
    relevant: Annotated[float, er.Within(0, open=True)] = 1.0

    def roles(self, available: Set[str]) -> tuple[str, ...]:
        ranked = [role for role in ("prediction", "score") if role in available] or ["prediction"]
        return "target", *ranked, *({"query"} & available)

    def chunk_size(self, batch: er.Batch) -> int:
        if "query" in batch:
            return batch.size
        entries = sum(
            column.lengths.sum() if isinstance(column, er.Lists) else column.size
            for column in sides(batch)
        )
        return max(int(ENTRIES * batch.size // max(entries, batch.size)), 1)

    def measure(self, batch: er.Batch) -> er.Batch:
        ties = self._ties(batch)
        units = batch.shared((RankJudged, ties), lambda: _placed(batch, ties == "id"))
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


def _judged(units: er.Batch, is_judged: er.Array, is_ranked: er.Array) -> er.Batch:
    if not (is_judged & is_ranked).any():
        raise no_overlap(units["query"][is_judged], units["query"][is_ranked], "weight" in units)
    return units if is_judged.all() else units.take(is_judged.nonzero()[0])


def _placed(batch: er.Batch, by_id: bool) -> er.Batch:
    queries = Queries.of(batch)
    judgments, placed = queries.placed(by_id)
    units = queries.rows.derive(
        {"judgments": judgments, "placed": placed, "length": queries.ranking.lengths}
    )
    if "query" in batch and JUDGED in batch:
        units = _judged(units, queries.rows[JUDGED], queries.rows[RANKED])
    empty = units.size - int(np.count_nonzero(units["length"]))
    notes = {
        UNJUDGED: queries.rows.size - units.size,
        "queries that score 0 because nothing is ranked": empty,
    }
    if "query" in batch and not placed.lengths.any():
        notes["queries, and none ranks a judged document (do the ids match?)"] = units.size
    return units.derive(units.columns, notes)
