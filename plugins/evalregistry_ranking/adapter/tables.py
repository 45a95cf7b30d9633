"""Qrels or a run as a frame or a table file, with a row for each query and document."""

import functools
import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_ranking import ids
from evalregistry_ranking.adapter.by_query import ByQuery
from evalregistry_ranking.adapter.cleaning import SWAPPED, as_scores
from evalregistry_ranking.adapter.containers import floats, is_nested, parsed

# The names that BEIR, ir_datasets, PyTerrier, ranx and recommenders use, first choice first.
_NAMES = {
    "query": "queryid qid topicid userid uid query user topic",
    "id": "docno docid documentid corpusid pid passageid itemid iid movieid document doc item",
    "target": "relevance rel grade label target rating score",
    "prediction": "score prediction rank",
}
_WIDEST = 1000  # A dict with more keys than this holds queries, not columns.
_MOST_WORDS = 10  # A scale of grades in words, such as "exact" and "partial", has no more.
# Seconds or finer units since 1970, from the year 1973 on, or text that begins with a date.
_TIME = re.compile(
    r"\d{9,}([.,]\d*)?|\d[.,]\d+[eE]\+?(0?[89]|1\d)|\d{1,4}([-/.])\d\d?\3\d{1,4}\b.*"
)
_PARQUET_ROW_NAMES = "__index_level_0__"


class Columns(NamedTuple):
    query: Any
    document: Any
    #: None if the rows only list the relevant documents, without grades.
    value: Any
    #: The target's other columns, if none of them is named as grades are.
    further: Sequence[Any] = ()
    #: Whether the rows are events, so that a query may have a document several times.
    is_log: bool = False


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
    """Find the columns of a role's table. Messages call the table ``name``."""

    def lacking(what: str, how: str) -> er.InputError:
        return er.InputError(f"{name} has no column of {what} among {er.listing(header)}. {how}")

    query, document = (_find(header, key, source.roles.get(key)) for key in ("query", "id"))
    if query is None:
        raise lacking("queries", "Name it with query=... (--query).")
    if document is None:
        raise lacking("documents", "Name it with id=... (--id).")
    if role == "history":  # Every row is an interaction, whatever its other columns say.
        return Columns(query, document, None)
    named = header if str(header[0]).strip() else header[1:]  # R and pandas put row names first.
    others = [column for column in named if column not in (query, document, _PARQUET_ROW_NAMES)]
    value = _find(others, role, source.roles.get("score") if role == "prediction" else None)
    if role == "prediction":
        if value is None:
            raise lacking("scores or ranks", f"Name it with score=... (--score). {SWAPPED}")
    elif value is None:
        further = [column for column in others if _plain(column) != "timestamp"]
        return Columns(query, document, None, further, is_log=bool(others))
    elif _plain(value) == "score" and "rank" in map(_plain, others):
        raise er.InputError(f"{name} has ranks and scores, as a run does. {SWAPPED}")
    return Columns(query, document, value)


def is_rank(column: Any) -> bool:
    return _plain(column) == "rank"


def is_time(text: str) -> bool:
    return bool(_TIME.fullmatch(text))


def check_no_score_column(role: str, source: er.Source, name: str) -> None:
    """Refuse the name of a column of scores for a prediction that has no columns."""
    if role == "prediction" and "score" in source.roles:
        raise er.UsageError(
            f"score={source.roles['score']!r} names a column, but {name} has no header. Remove it."
        )


def read(data: Any, header: list[Any], role: str, source: er.Source, name: str) -> ByQuery:
    """Read a frame or a file whose columns are ``header``."""
    columns = choose(header, role, source, name)
    further = {f"further{place}": column for place, column in enumerate(columns.further)}
    named = {"query": columns.query, "id": columns.document, "score": columns.value, **further}
    roles = {key: str(column) for key, column in named.items() if column is not None}
    types: dict[str, er.ColumnType] = {**source.types, **dict.fromkeys(further, "raw")}
    table = attrs.evolve(source, data=data, roles=roles, types=types, needs=lambda _: tuple(roles))
    pieces, seen = [], {key: set[str | None]() for key in further}
    for batch in er.read_tables(table):
        if is_nested(parsed(batch.take(slice(1))["id"])):
            raise er.InputError(
                f"{name} has lists in its column {columns.document!r}. Give each document a row, "
                f"or give the table as the data, with {role}={str(columns.document)!r}."
            )
        values = numbers_in(batch, "score", role) if "score" in batch else np.ones(batch.size)
        if role == "prediction":
            values = as_scores(values, source, is_rank(columns.value))
        pieces.append(ByQuery.of(ids_in(batch, "query"), ids_in(batch, "id"), values))
        for key in further:
            seen[key].update(_some_distinct(batch, key))
    for key, column in further.items():
        if _may_be_grades(seen[key]):
            raise no_grades(name, column)
    found = ByQuery.concatenate(pieces)._replace(may_be_ranks=may_be_ranks(columns))
    return found.distinct() if columns.is_log else found


def may_be_ranks(columns: Columns) -> bool:
    return _plain(columns.value) not in ("score", "rank")


def _some_distinct(batch: er.Batch, role: str) -> Iterable[str | None]:
    try:
        return map(er.as_id, batch.labels(role).compact().values[: 10 * _MOST_WORDS])
    except TypeError:  # Lists, which are no grades.
        return ()


def _may_be_grades(cells: set[str | None]) -> bool:
    """Any number may be a grade unless it is a time, and so may a few different words."""
    texts = [cell for cell in cells if cell is not None and not is_time(cell)]
    has_numbers = any(re.fullmatch(r"[-+]?[\d.,]+(e[-+]?\d+)?%?", text) for text in texts)
    # Text with many digits is a date in some other form, or a code.
    words = [text for text in texts if sum(map(str.isdigit, text)) < 4]
    return has_numbers or 1 < len(words) <= _MOST_WORDS


def no_grades(name: str, column: Any) -> er.InputError:
    return er.InputError(
        f"{name} has no column of grades, but {column!r:.80} may hold them. If it does, call it "
        "'relevance'. If every row is a relevant document, remove it."
    )


def ids_in(batch: er.Batch, role: str) -> er.Array:
    return ids.from_column(batch.columns[role], lambda row: batch.where(role, row))


def numbers_in(batch: er.Batch, column: str, role: str) -> er.Array:
    """A column as floats, with NaN for missing values. Messages call it ``role``."""

    def where(row: int) -> str:
        return batch.where(column, row).replace(column, role, 1)

    if (cells := batch[column]).ndim > 1:
        raise er.InputError(f"{where(0)} holds a list. Give each document a row with one value.")
    return floats(cells, where).astype(np.float64, copy=False)
