"""Qrels or a run as a frame or a table file, with a row for each query and document."""

import functools
import re
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_ranking import ids
from evalregistry_ranking.values import SWAPPED, ByQuery, floats

# The names that BEIR, ir_datasets, PyTerrier, ranx and recommenders use, first choice first.
_NAMES = {
    "query": "queryid qid topicid userid uid query user topic",
    "id": "docno docid documentid corpusid pid passageid itemid iid movieid document doc item",
    "target": "relevance rel grade label target rating score",
    "prediction": "score prediction rank",
}
_WIDEST = 1000  # A dict with more keys than this holds queries, not columns.
_PARQUET_ROW_NAMES = "__index_level_0__"


class Columns(NamedTuple):
    query: Any
    document: Any
    #: None if the rows only list the relevant documents, without grades.
    value: Any


@functools.lru_cache(4 * _WIDEST, typed=True)  # The keys of every small dict are tried as a header.
def _plain(name: Any) -> str:
    return re.sub(r"[\s_\-#\"]", "", str(name)).casefold()


def _find(header: Iterable[Any], role: str, given: Any) -> Any:
    columns = {_plain(name): name for name in header}
    wanted = [_plain(given)] if isinstance(given, str) else _NAMES[role].split()
    return next((columns[name] for name in wanted if name in columns), None)


def key_columns(names: Collection[Any], source: er.Source) -> list[Any]:
    """Which of these names mean the queries and the documents. Empty unless both are there."""
    found = [_find(names, role, source.roles.get(role)) for role in ("query", "id")]
    return [] if None in found else found


def is_header(cells: Collection[Any], source: er.Source) -> bool:
    """Whether these name a column of queries and one of documents, rather than many ids."""
    return len(cells) <= _WIDEST and bool(key_columns(cells, source))


def choose(header: list[Any], role: str, source: er.Source, name: str) -> Columns:
    """Find the three columns of a role's table. Messages call the table ``name``."""

    def lacking(what: str, how: str) -> er.InputError:
        return er.InputError(f"{name} has no column of {what} among {er.listing(header)}. {how}")

    query, document = (_find(header, key, source.roles.get(key)) for key in ("query", "id"))
    if query is None:
        raise lacking("queries", "Name it with query=... (--query).")
    if document is None:
        raise lacking("documents", "Name it with id=... (--id).")
    named = header if str(header[0]).strip() else header[1:]  # R and pandas put row names first.
    others = [column for column in named if column not in (query, document, _PARQUET_ROW_NAMES)]
    value = _find(others, role, source.roles.get("score") if role == "prediction" else None)
    if role == "prediction":
        if value is None:
            raise lacking("scores or ranks", f"Name it with score=... (--score). {SWAPPED}")
    elif value is None and others:
        raise lacking("grades", "Call it 'relevance', or keep only queries and relevant documents.")
    elif _plain(value) == "score" and "rank" in map(_plain, others):
        raise er.InputError(f"{name} has ranks and scores, as a run does. {SWAPPED}")
    return Columns(query, document, value)


def is_rank(column: Any) -> bool:
    return _plain(column) == "rank"


def read(data: Any, header: list[Any], role: str, source: er.Source, name: str) -> ByQuery:
    columns = choose(header, role, source, name)
    named = zip(("query", "id", "score"), columns, strict=True)
    roles = {key: str(column) for key, column in named if column is not None}
    table = attrs.evolve(source, data=data, roles=roles, needs=lambda _: tuple(roles))
    pieces = []
    for batch in er.read_tables(table):
        values = numbers_in(batch, role) if "score" in batch else np.ones(batch.size)
        values = -values if is_rank(columns.value) else values
        pieces.append(ByQuery.of(ids_in(batch, "query"), ids_in(batch, "id"), values))
    return ByQuery.concatenate(pieces)


def ids_in(batch: er.Batch, role: str) -> er.Array:
    try:
        return ids.from_column(batch.columns[role])
    except ids.NotAnId as error:
        place, problem = error.args
        raise er.InputError(f"{batch.where(role, place)} {problem}") from None


def numbers_in(batch: er.Batch, role: str) -> er.Array:
    """The column ``score`` as floats, with NaN for missing values. Messages call it ``role``."""

    def where(row: int) -> str:
        return batch.where("score", row).replace("score", role, 1)

    if (cells := batch["score"]).ndim > 1:
        raise er.InputError(f"{where(0)} holds a list. Give each document a row with one value.")
    return floats(cells, np.ones(batch.size, np.intp), where).astype(np.float64, copy=False)
