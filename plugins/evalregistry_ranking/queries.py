"""A batch in any of the adapter's forms, as judgments and a ranking for each query."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

import evalregistry as er
from evalregistry_ranking import ids, ordering
from evalregistry_ranking.grouping import Groups, tasks

Found = TypeVar("Found")

SIDES = ("target", "prediction")
#: Stands for the grade of a candidate that is neither judged nor ranked. No user's is infinite.
IGNORED = -np.inf
# The adapter adds these flags to each row.
JUDGED = "#judged"  # The target has the row's query.
RANKED = "#ranked"  # The prediction has it.
LISTED = "#listed"  # Its ranking came as a plain list, which no other row can continue.
MAY_BE_RANKS = "#may_be_ranks"  # Nothing in the input says that its scores are not ranks.
#: The columns for the lists of grades and of scores, where the roles must stay plain values.
BESIDE = ("#grades", "#scores")
UNJUDGED = "queries skipped because they have no judgments"
TWO_LISTS = "which has two ranked lists. Give it one, or give each its own id."

_FEW = 10  # With fewer scores, pairs of 1 and 2 or of 0 and 1 are too common to mean anything.


def sides(batch: er.Batch) -> tuple[er.Lists, er.Lists]:
    """The columns of the grades and of the ranking."""
    columns: Any = batch.columns
    roles = "target", "score" if "score" in batch else "prediction"
    grades, ranking = (
        columns[beside if beside in batch else role]
        for beside, role in zip(BESIDE, roles, strict=True)
    )
    return grades, ranking


def has_ids(batch: er.Batch) -> bool:
    return "document" in sides(batch)[1].fields


class Matched(NamedTuple):
    """Some queries' distinct judgments, their rankings, and each ranked document's grade or NaN."""

    judgments: er.Lists
    ranking: er.Lists
    grades: er.Array

    def without_ignored(self) -> "Matched":
        """Without the padding, and without ranking the documents that lack a score."""
        judgments, ranking, grades = self
        if (is_ignored := judgments.flat["grade"] == IGNORED).any():
            judgments = judgments.where(~is_ignored)
        if (is_unranked := np.isnan(ranking.values) | (grades == IGNORED)).any():
            ranking, grades = ranking.where(~is_unranked), grades[~is_unranked]
        return Matched(judgments, ranking, grades)


class Queries(NamedTuple):
    """A batch with one row for each query."""

    #: The queries' names, weights and slices, and any flags `JUDGED` and `RANKED`.
    rows: er.Batch
    target: er.Lists
    ranking: er.Lists
    #: Whether some query came in several rows.
    is_scattered: bool = False

    @classmethod
    def of(cls, batch: er.Batch) -> "Queries":
        target, ranking = sides(batch)
        if "query" not in batch:
            return cls(batch, target, ranking)
        column: Any = batch.columns["query"]
        keys = column.ids if isinstance(column, ids.Ids) else column.codes.astype(np.int64)
        groups = Groups.of(keys)
        if len(groups.first) == batch.size:
            return cls(batch, target, ranking)
        rows = batch.derive({}).take(groups.first)
        if LISTED in batch:
            filled = ranking.lengths > 0
            twice = (groups.sum(filled) > 1) & (groups.sum(filled & batch[LISTED]) > 0)
            if twice.any():
                raise rows.refuse("query", twice, TWO_LISTS)
            rows = rows.derive({flag: groups.sum(batch[flag]) > 0 for flag in (JUDGED, RANKED)})
        return cls(rows, groups.join(target), groups.join(ranking), is_scattered=True)

    def map(self, work: Callable[[Matched], Found]) -> list[Found]:
        """Match a few queries at a time, on several threads, and give each part to ``work``."""
        parts = tasks(self.target.lengths + self.ranking.lengths)
        return list(er.parallel_map(lambda part: work(self._matched(part)), parts))

    def check_no_repeats(self) -> None:
        """Refuse a document that a query has twice."""
        self.map(lambda _: None)

    def check_not_ranks(self) -> None:
        """Refuse scores that only number each query's documents, since 1 could be best or worst."""
        longest = self.ranking[self.ranking.lengths.argmax(0, keepdims=True)].values
        known = longest[~np.isnan(longest)].astype(np.float64)
        if (known != known.round().clip(0, len(longest))).any():
            return  # This one query shows that they are scores, which spares sorting them all.
        ranking = self.ranking.where(~np.isnan(self.ranking.values))
        countdown = ranking.lengths[ranking.owners] - ranking.places
        if ranking.lengths.max() < 3 and len(countdown) < _FEW:
            return
        shifts = countdown - ordering.highest_first(ranking, "value")
        # Scores that count down as they are listed are what a program writes for a plain ranking.
        if (countdown - ranking.values == shifts).all():
            return
        if (shifts == 0).all() or (shifts == 1).all():
            raise er.InputError(
                f"Each query's scores are the numbers from {1 - shifts[0]:.0f} up, so they may be "
                "ranks. Set ranks=true if the lowest is best, or ranks=false if the highest is: "
                "mrr(ranks=true), or for all metrics options={'ranks': True} (-o ranks=true)."
            )

    def _matched(self, part: slice) -> Matched:
        def refuse(role: str, places: er.Array) -> None:
            if not len(places):
                return
            advice = ". Keep one or, if it is padding, set ignore to it."
            if role == "target" and "query" not in self.rows:
                advice += " A matrix of grades must be sparse, or go with score=... (--score)."
            row, document = part.start + owners[places.min()], ids.shown(documents, places.min())
            raise repeated(self.rows, role, row, document, advice)

        target, ranking = self.target[part], self.ranking[part]
        grades = target.values.astype(np.float64)  # A copy, which outlives the user's buffer.
        judgments = er.Lists.of(target.lengths, grade=grades)
        if "document" not in target.fields:  # Each score stands beside its grade.
            if "document" in ranking.fields:
                documents, owners = ranking.flat["document"].ids, ranking.owners
                refuse("prediction", ids.equal_pairs(documents, owners)[1])
            return Matched(judgments, ranking, grades)
        # The judged documents come first, so in a pair of equal ones the earlier has the grade.
        documents = ids.joined([target.flat["document"].ids, ranking.flat["document"].ids])
        owners, judged = np.concatenate([target.owners, ranking.owners]), len(grades)
        earlier, later = ids.equal_pairs(documents, owners)
        refuse("prediction", later[earlier >= judged])
        found = np.full(len(owners), np.nan)
        found[later] = grades[earlier]
        if len(again := later[later < judged]):
            # Each of a query's rows may bring the same judgment.
            refuse("target", again[found[again] != grades[again]] if self.is_scattered else again)
            judgments = judgments.where(np.isnan(found[:judged]))
        return Matched(judgments, ranking, found[judged:])


def repeated(rows: er.Batch, role: str, row: int, document: str, ending: str) -> er.InputError:
    where = rows.where(role, row)
    if "query" in rows:
        where = f"The query {rows['query'][row]!r:.100} in {rows.where(role)}"
    return er.InputError(f"{where} has the document {document} twice{ending}")


def no_overlap(judged: er.Array, ranked: er.Array, weighted: bool = False) -> er.InputError:
    target, run = (er.listing(map(er.as_id, names[:3].tolist())) for names in (judged, ranked))
    but = ", apart from any of weight 0" * weighted
    return er.InputError(
        f"The target and the prediction have no query in common{but}: the target begins with "
        f"{target or 'nothing'}, the prediction with {run or 'nothing'}. Check that they "
        "belong together and spell their queries alike."
    )
