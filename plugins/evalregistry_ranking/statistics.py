"""The one statistic behind all measures and cutoffs: the ranks of the judged documents."""

from collections.abc import Iterator, Set
from typing import Annotated, Any, Literal, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_ranking import ids, placing
from evalregistry_ranking.lists import ENTRIES, Lists, grouping, parts
from evalregistry_ranking.rankings import Rankings

# Flags that the adapter adds: whether a row's query is in the target, and whether its ranking
# came as a plain list, which no other row can continue.
JUDGED, LISTED = "#judged", "#listed"
UNJUDGED = "queries skipped because they have no judgments"


@attrs.frozen
class RankJudged(er.Statistic[list[er.Batch], Rankings]):
    """Orders each query's documents, and keeps the places of those that are judged."""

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
            column.lengths.sum() if isinstance(column, Lists) else column.size
            for column in _columns(batch)
        )
        return max(int(2 * ENTRIES * batch.size // max(entries, batch.size)), 1)

    def check(self, batch: er.Batch) -> None:
        if self._ties(batch) and _has_ids(batch):
            batch.shared(RankJudged, lambda: list(_Queries.of(batch).matches(None)))

    def measure(self, batch: er.Batch) -> er.Batch:
        ties = self._ties(batch)
        units = batch.shared((RankJudged, ties), lambda: _placed(batch, ties == "id"))
        lacking = int((self.finish([units]).relevant == 0).sum())
        notes = {**units.notes, "queries in which nothing is relevant": lacking}
        return er.Batch(units.columns, units.origins, notes, {"ties": ties})

    def _ties(self, batch: er.Batch) -> str:
        if self.ties == "id" and not _has_ids(batch):
            raise er.UsageError(
                "ties=id needs the documents' ids. Name their column with id=... (--id), or use "
                "ties=average."
            )
        return self.ties or ("id" if _has_ids(batch) else "average")

    def empty(self) -> list[er.Batch]:
        return []

    def summarize(self, batch: er.Batch) -> list[er.Batch]:
        return [er.Batch({name: batch.columns[name] for name in ("judgments", "placed", "length")})]

    def merge(self, a: list[er.Batch], b: list[er.Batch]) -> list[er.Batch]:
        a += b
        return a

    def finish(self, state: list[er.Batch]) -> Rankings:
        columns: Any = er.Batch.concatenate(state).columns
        return Rankings(columns["judgments"], columns["placed"], columns["length"], self.relevant)


Ranked = Annotated[Rankings, RankJudged]


def _columns(batch: er.Batch) -> tuple[Any, Any]:
    return batch.columns["target"], batch.columns["score" if "score" in batch else "prediction"]


def _has_ids(batch: er.Batch) -> bool:
    return "document" in batch or "score" not in batch


def _as_lists(column: Any, documents: Any) -> Lists:
    if isinstance(column, Lists):
        return column
    if column.ndim > 1:
        return Lists.of(np.full(len(column), column.shape[1]), value=column.ravel())
    return Lists.singles(value=column, **({"document": documents.ids} if documents else {}))


class _Queries(NamedTuple):
    """A batch with one row for each query."""

    rows: er.Batch
    target: Lists
    ranking: Lists
    is_judged: er.Array
    #: Whether some query came in several rows.
    is_scattered: bool

    @classmethod
    def of(cls, batch: er.Batch) -> "_Queries":
        documents = batch.columns.get("document")
        target, ranking = (_as_lists(column, documents) for column in _columns(batch))
        is_judged = batch[JUDGED] if JUDGED in batch else np.ones(batch.size, bool)
        if "query" not in batch:
            return cls(batch, target, ranking, is_judged, False)
        column: Any = batch.columns["query"]
        keys = (
            column.ids if isinstance(column, ids.Ids) else column.codes.astype(np.intp, copy=False)
        )
        first, join = grouping(keys)
        if len(first) == batch.size:
            return cls(batch, target, ranking, is_judged, False)
        rows = batch.derive({}).take(first)

        def count(flags: er.Array) -> er.Array:
            return join(Lists(np.zeros(batch.size, np.intp), flags.astype(np.intp), {})).lengths

        if LISTED in batch:
            filled = ranking.lengths > 0
            twice = (count(filled) > 1) & (count(filled & batch[LISTED]) > 0)
            if twice.any():
                problem = "which has two ranked lists. Give it one, or give each its own id."
                raise rows.refuse("query", twice, problem)
        is_judged = count(is_judged) > 0 if JUDGED in batch else is_judged[first]
        return cls(rows, join(target), join(ranking), is_judged, True)

    def matches(self, by_id: bool | None) -> Iterator[Any]:
        """For each part: its grades and its placed documents, or with None only the checks."""

        def work(part: slice) -> tuple[Lists, Lists] | None:
            ranking = self.ranking[part]
            try:
                target, grades = placing.match(self.target[part], ranking, self.is_scattered)
            except placing.Repeated as repeat:
                role, row, document = repeat.args
                raise self._repeated(role, part.start + row, document) from None
            if by_id is None:
                return None
            judgments = Lists.of(target.lengths, grade=target.flat["value"].astype(np.float64))
            return judgments, placing.place(ranking, grades, by_id)

        return er.parallel_map(work, parts(self.target.lengths + self.ranking.lengths))

    def _repeated(self, role: str, row: int, document: str) -> er.InputError:
        rows, where = self.rows, self.rows.where(role, row)
        if "query" in rows:
            where = f"The query {rows['query'][row]!r} in {rows.where(role)}"
        is_grades = role == "target" and "query" not in rows
        hint = " Grades in a matrix go with score=..., not prediction=." * is_grades
        return er.InputError(
            f"{where} has the document {document} twice. Keep one, and remove any padding.{hint}"
        )


def _placed(batch: er.Batch, by_id: bool) -> er.Batch:
    queries = _Queries.of(batch)
    judgments, placed = map(Lists.concatenate, zip(*queries.matches(by_id), strict=True))
    units = queries.rows.derive(
        {"judgments": judgments, "placed": placed, "length": queries.ranking.lengths}
    )
    is_ranked, is_judged = queries.ranking.lengths > 0, queries.is_judged
    if not is_judged.all():
        names = units["query"]
        require_overlap(is_judged & is_ranked, names[is_judged], names[is_ranked])
        units = units.take(np.flatnonzero(is_judged))
    notes = {
        UNJUDGED: len(is_judged) - units.size,
        "queries that score 0 because nothing is ranked": int((is_judged & ~is_ranked).sum()),
    }
    if "query" in batch and not placed.lengths.any():
        notes["queries, and none ranks a judged document (do the ids match?)"] = units.size
    return er.Batch(units.columns, units.origins, notes)


def require_overlap(shared: er.Array, judged: er.Array, ranked: er.Array) -> None:
    if not shared.any():
        target, run = (er.listing(map(er.as_id, names[:3].tolist())) for names in (judged, ranked))
        raise er.InputError(
            f"The target and the prediction have no query in common: the target begins with "
            f"{target or 'nothing'}, the prediction with {run or 'nothing'}. Check that they "
            "belong together and spell their queries alike."
        )
