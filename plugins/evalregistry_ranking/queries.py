"""A batch in any of the adapter's forms, as judgments and a ranking for each query."""

from typing import Any, NamedTuple

import numpy as np

import evalregistry as er
from evalregistry_ranking import ids, placing
from evalregistry_ranking.cleaning import IGNORED
from evalregistry_ranking.grouping import grouping, parts

SIDES = ("target", "prediction")
# The adapter adds these flags to each row.
JUDGED = "#judged"  # The target has the row's query.
RANKED = "#ranked"  # The prediction has it.
LISTED = "#listed"  # Its ranking came as a plain list, which no other row can continue.
MAY_BE_RANKS = "#may_be_ranks"  # Nothing in the input says that its scores are not ranks.
#: Where the lists of grades and of scores are, if the roles must stay plain columns.
BESIDE = ("#grades", "#scores")
UNJUDGED = "queries skipped because they have no judgments"
TWO_LISTS = "which has two ranked lists. Give it one, or give each its own id."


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
        keys = (
            column.ids if isinstance(column, ids.Ids) else column.codes.astype(np.intp, copy=False)
        )
        first, join = grouping(keys)
        if len(first) == batch.size:
            return cls(batch, target, ranking)
        rows = batch.derive({}).take(first)

        def count(flags: er.Array) -> er.Array:  # How many of each query's rows have the flag.
            return join(er.Lists(np.zeros(batch.size, np.intp), flags.astype(np.intp), {})).lengths

        if LISTED in batch:
            filled = ranking.lengths > 0
            twice = (count(filled) > 1) & (count(filled & batch[LISTED]) > 0)
            if twice.any():
                raise rows.refuse("query", twice, TWO_LISTS)
            rows = rows.derive({flag: count(batch[flag]) > 0 for flag in (JUDGED, RANKED)})
        return cls(rows, join(target), join(ranking), is_scattered=True)

    def check(self) -> None:
        """Refuse a document that a query has twice."""
        for _ in er.parallel_map(self.match, parts(self.target.lengths + self.ranking.lengths)):
            pass

    def placed(self, by_id: bool) -> er.Batch:
        """Each query's ``judgments``, those ``placed`` in its ranking, and the ``length`` of it."""

        def work(part: slice) -> er.Batch:
            judgments, ranking, grades = self.match(part)
            if (is_ignored := judgments.flat["grade"] == IGNORED).any():
                judgments = judgments.where(~is_ignored)
            if (is_unranked := np.isnan(ranking.values) | (grades == IGNORED)).any():
                ranking, grades = ranking.where(~is_unranked), grades[~is_unranked]
            placed = placing.place(ranking, grades, by_id)
            return er.Batch({"judgments": judgments, "placed": placed, "length": ranking.lengths})

        tasks = parts(self.target.lengths + self.ranking.lengths)
        return er.Batch.concatenate(list(er.parallel_map(work, tasks)))

    def match(self, part: slice) -> tuple[er.Lists, er.Lists, er.Array]:
        """Some queries' judgments and rankings, and the grade of each ranked document."""
        ranking = self.ranking[part]
        try:
            judgments, grades = placing.match(self.target[part], ranking, self.is_scattered)
        except placing.Repeated as repeat:
            role, row, document = repeat.args
            is_grades = role == "target" and "query" not in self.rows
            hint = " A matrix of grades must be sparse, or go with score=... (--score)." * is_grades
            advice = f". Keep one or, if it is padding, set ignore to it.{hint}"
            raise repeated(self.rows, role, part.start + row, document, advice) from None
        return judgments, ranking, grades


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
