"""The one statistic behind all measures and cutoffs: the ranks of the judged documents."""

from collections.abc import Set
from typing import Annotated, Any, Literal

import attrs
import numpy as np

import evalregistry as er
from evalregistry_ranking.grouping import ENTRIES
from evalregistry_ranking.placing import highest_first
from evalregistry_ranking.queries import (
    JUDGED,
    MAY_BE_RANKS,
    RANKED,
    UNJUDGED,
    Queries,
    has_ids,
    no_overlap,
    sides,
)
from evalregistry_ranking.rankings import Rankings

_FEW = 10  # With fewer scores, pairs of 1 and 2 or of 0 and 1 are too common to mean anything.


@attrs.frozen
class RankJudged(er.KeepParts[er.Batch, Rankings]):
    """Orders each query's documents, and keeps the places of those that are judged.

    :param ties: ``id`` gives a tie to the larger document id, and ``average`` takes the mean over
        all its orders. The default is ``id`` where documents have ids.
    :param relevant: The lowest grade that counts as relevant.
    :param ranks: True if the prediction's numbers are ranks, of which the lowest is best.
    :param ignore: The grade or, in plain lists of documents, the id that marks padding.
    """

    kind = "ranking"
    key = "query"

    ties: Literal["id", "average"] | None = None
    relevant: Annotated[float, er.Within(0, open=True)] = 1.0
    # The adapter applies these two as it reads.
    ranks: bool | None = None
    ignore: er.Label | None = None

    def roles(self, available: Set[str]) -> tuple[str, ...]:
        ranked = [role for role in ("prediction", "score") if role in available] or ["prediction"]
        return "target", *ranked, *({"query"} & available)

    def chunk_size(self, batch: er.Batch) -> int:
        if "query" in batch:
            return batch.size
        entries = sum(column.lengths.sum() for column in sides(batch))
        return max(int(ENTRIES * batch.size // max(entries, batch.size)), 1)

    def measure(self, batch: er.Batch) -> er.Batch:
        ties = self._ties(batch)
        units = batch.shared(
            (RankJudged, ties), lambda: _placed(batch, ties == "id", self.ranks is None)
        )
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


def check_not_ranks(ranking: er.Lists) -> None:
    """Refuse scores that only number each query's documents, since 1 could be best or worst."""
    sample = ranking[ranking.lengths.argmax(0, keepdims=True)].values
    if not np.isin(sample[sample == sample], np.arange(len(sample) + 1)).all():  # A quick look.
        return
    ranking = ranking.where(~np.isnan(ranking.values))
    countdown = ranking.lengths[ranking.owners] - ranking.places
    if ranking.lengths.max() < 3 and len(countdown) < _FEW:
        return
    shifts = countdown - highest_first(ranking, "value")
    # Scores that count down as they are listed are what a program writes for a plain ranking.
    if (countdown - ranking.values == shifts).all():
        return
    if (shifts == 0).all() or (shifts == 1).all():
        raise er.InputError(
            f"Each query's scores are the numbers from {1 - shifts[0]:.0f} up, so they may be "
            "ranks. Set ranks=true if the lowest is best, or ranks=false if the highest is: "
            "mrr(ranks=true), or for all metrics options={'ranks': True} (-o ranks=true)."
        )


def _placed(batch: er.Batch, by_id: bool, check_ranks: bool) -> er.Batch:
    queries = Queries.of(batch)
    if check_ranks and batch[MAY_BE_RANKS].any():
        check_not_ranks(queries.ranking)
    rows, placed = queries.rows, queries.placed(by_id)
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
