"""Python's dicts, lists and sets, and matrices, as lists of documents and values."""

import contextlib
import functools
import operator
import struct
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np

import evalregistry as er
from evalregistry_ranking import ids
from evalregistry_ranking.adapter.by_query import ByQuery
from evalregistry_ranking.adapter.cleaning import NOT_RANKED, SWAPPED
from evalregistry_ranking.grouping import tasks
from evalregistry_ranking.ids import Where

_SAMPLE = 1000  # So many cells of a column show whether it holds written lists.
_OBJECTS = 1 << 13  # Python objects are converted so many at a time, which stay in the cache.
_A_LIST = {
    "prediction": "Give a list of documents for each query, as in [['a', 'b']]. Give scores with "
    "score=... (--score), or name a run's file.",
    "score": "Give each query a list of scores, or each row one grade and its query=... (--query).",
}


def parsed(column: Any) -> Any:
    """A column of text in which lists are written, as in a CSV, as a column of those lists."""
    cells: Iterable[Any]
    if isinstance(column, er.Coded):
        cells = column.values
    elif isinstance(column, np.ndarray) and column.dtype.kind in "OUT":
        cells = column[:_SAMPLE]
    else:
        return column
    if len(column.shape) > 1 or not any(map(_is_written, cells)):
        return column
    return er.objects(map(_parsed, np.asarray(column).tolist()))


def _is_written(cell: Any) -> bool:
    return isinstance(cell, str) and cell.lstrip().startswith(("[", "{", "(", "set()"))


def _parsed(cell: Any) -> Any:
    items = er.written_list(cell) if _is_written(cell) else None
    if items is None:
        return cell
    return set(items) if cell.lstrip()[0] in "{s" else items


def is_nested(column: Any) -> bool:
    """Whether a column has a collection in each row that is not missing."""
    if isinstance(column, er.Lists) or len(getattr(column, "shape", ())) > 1:
        return True
    is_objects = isinstance(column, np.ndarray) and column.dtype == object
    return is_objects and _is_collection(type(_first(column)))


def _first(cells: er.Array) -> Any:
    return next((cell for cell in cells if not _is_missing(cell)), None)


def _is_missing(cell: Any) -> bool:
    return not _is_collection(type(cell)) and er.as_id(cell) is None


def names_items(target: Any, score: Any) -> bool:
    """Whether a target beside lists of scores names items, rather than grades each score."""
    if isinstance(target, er.Lists):
        return "cell" in target.fields
    if not is_nested(score):
        return False
    if not is_nested(target) or isinstance(_first(target), Set | Mapping):
        return True
    return _longest(target) == 1 < _longest(score)


def _longest(rows: Any) -> int:
    if len(rows.shape) > 1:
        return int(rows.shape[1])
    return max(len(row) for row in rows if _is_collection(type(row)))


def _is_collection(kind: type) -> bool:
    return issubclass(kind, Iterable) and not issubclass(kind, str | bytes)


def from_mapping(mapping: Any, role: str, name: str, source: er.Source) -> ByQuery:
    """``{query: {document: value}}`` or ``{query: documents}``."""
    keys = list(mapping.keys())
    queries = ids.from_items(keys, lambda _: f"A query of {name}")
    rows = list(mapping.values()) if isinstance(mapping, Mapping) else list(mapping)
    lists, is_listed = documents(
        rows, role, lambda row: f"{name}, query {keys[row]!r:.100}", source
    )
    return ByQuery(queries, lists, is_listed, may_be_ranks=not is_listed)


def documents(rows: Any, role: str, where: Where, source: er.Source) -> tuple[er.Lists, bool]:
    """Each row's documents with their grades or scores, and whether they came without any.

    Without values, a target's documents get the grade 1, and a prediction's get falling scores.
    """
    if _is_regular(rows) and len(rows.shape) == 2 and _has_gaps(rows):
        rows = er.as_lists(rows)  # Short rows of a matrix end in gaps.
        if role != "target" and not rows.lengths.all():
            _missing_list(where(int(rows.lengths.argmin())), source.missing)
    if isinstance(rows, er.Lists):
        lengths = rows.lengths
        found = ids.from_column(rows.values, _of_document(where, lengths))
        if "cell" in rows.fields:  # A sparse matrix.
            return er.Lists.of(lengths, document=ids.Ids(found), value=rows.flat["cell"]), False
    elif _is_regular(rows) and (role == "target" or is_nested(rows)):
        lengths, cells = _cells(rows, where)
        found = ids.from_column(cells, _of_document(where, lengths))
    else:
        rows, kinds = _collections(rows, role, where, source)
        lengths = np.fromiter(map(len, rows), np.intp, len(rows))
        if any(issubclass(kind, Mapping) for kind in kinds):
            return _from_dicts(rows, kinds, lengths, where), False
        if len(rows) > 1 and all(map(_is_record, rows)):
            raise er.InputError(
                f"{where(0)} is {rows[0]!r:.60}, which looks like (query, document, value) rather "
                "than a list of documents. Give {query: {document: value}}, or a frame."
            )
        pieces = [_part_ids(rows, lengths, part, where) for part in tasks(lengths, _OBJECTS)]
        found = ids.joined(pieces)
    value = np.ones(len(found)) if role == "target" else np.arange(0.0, -len(found), -1)
    return er.Lists.of(lengths, document=ids.Ids(found), value=value), True


def _has_gaps(matrix: Any) -> bool:
    if isinstance(matrix, er.Coded):
        return any(map(_is_missing, matrix.values))
    return matrix.dtype.kind in "fO" and any(map(_is_missing, matrix[:, -1:].ravel().tolist()))


def _missing_list(place: str, missing: str) -> list[Any]:
    if missing != "wrong":
        raise er.InputError(f"{place} is missing (empty, NA or NaN). {NOT_RANKED}")
    return []


def _is_record(row: Any) -> bool:
    """Whether a row looks like (query, document, grade)."""
    is_triple = isinstance(row, list | tuple) and len(row) == 3
    return is_triple and isinstance(row[1], str) and isinstance(row[2], int | np.integer)


def numbers(rows: Any, role: str, where: Where, source: er.Source) -> er.Lists:
    """Each row's grades or scores, without documents."""
    if _is_regular(rows) and (is_nested(rows) or not _is_missing(np.asarray(rows)[0])):
        lengths, cells = _cells(rows, where)
        items: Any = np.asarray(cells)
    else:
        for row, cells in enumerate(rows):
            if isinstance(cells, Mapping | Set):
                raise er.InputError(
                    f"{where(row)} names documents, so the ranking goes in prediction=..., as a "
                    "list of documents or as {document: score}."
                )
        rows, _ = _collections(rows, role, where, source)
        lengths, items = np.fromiter(map(len, rows), np.intp, len(rows)), _chained(rows)
    return er.Lists.of(lengths, value=floats(items, _of_entry(where, lengths)))


def _is_regular(rows: Any) -> bool:
    """Whether it is an array, whose rows all have the same number of plain values."""
    return isinstance(rows, er.Coded) or (
        isinstance(rows, np.ndarray) and (rows.dtype != object or rows.ndim > 1)
    )


def _cells(matrix: Any, where: Where) -> tuple[er.Array, Any]:
    if len(matrix.shape) > 2:
        raise er.InputError(f"{where(0)} has shape {matrix.shape[1:]}. Give a query a flat list.")
    lengths = np.full(len(matrix), np.prod(matrix.shape[1:], dtype=np.intp))
    if isinstance(matrix, er.Coded):
        return lengths, er.Coded(matrix.codes.ravel(), matrix.values)
    return lengths, matrix.ravel()


def _collections(
    rows: Any, role: str, where: Where, source: er.Source
) -> tuple[list[Any], set[type]]:
    """The rows as plain collections, and their types. A target may be one document."""
    rows = rows if isinstance(rows, list) else np.asarray(rows).tolist()
    kinds = set(map(type, rows))
    if not all(issubclass(kind, Mapping | list | tuple | Set) for kind in kinds):
        rows = [
            _collection(cells, role, where, row, source.missing) for row, cells in enumerate(rows)
        ]
        kinds = set(map(type, rows))
    if role != "target" and any(issubclass(kind, set | frozenset) for kind in kinds):
        row = next(row for row, cells in enumerate(rows) if isinstance(cells, set | frozenset))
        raise er.InputError(f"{where(row)} is a set, which has no order. Give a list. {SWAPPED}")
    return rows, kinds


def _collection(cells: Any, role: str, where: Where, row: int, missing: str) -> Any:
    index: Any = getattr(cells, "index", None)
    if getattr(index, "inferred_type", None) == "string" and cells.dtype.kind in "biuf":
        if not index.is_unique:
            raise er.InputError(f"{where(row)} has a document twice in its index. Keep one.")
        return cells.to_dict()  # A pandas Series of values by document.
    cells = cells.tolist() if hasattr(cells, "tolist") else _parsed(cells)
    if _is_collection(type(cells)):
        return cells if isinstance(cells, Mapping | Set) else list(cells)
    if role != "target" and _is_missing(cells):
        return _missing_list(where(row), missing)
    if isinstance(cells, str) and cells[:1] + cells[-1:] in ("[]", "{}"):
        raise er.InputError(
            f"{where(row)} is {cells!r:.60}, not a list that can be read. Write it in full, as in "
            "['a', 'b'] or [1, 2]."
        )
    if role != "target":
        raise er.InputError(f"{where(row)} is {cells!r:.60}, not a list. {_A_LIST[role]}")
    return [cells]


def _from_dicts(rows: list[Any], kinds: set[type], lengths: er.Array, where: Where) -> er.Lists:
    if not all(issubclass(kind, Mapping) for kind in kinds):
        for row, cells in enumerate(rows):
            if cells and not isinstance(cells, Mapping):
                raise er.InputError(f"{where(row)} is not a dict, as others are. Use one form.")
        rows = [cells or {} for cells in rows]
    values_of: Any = dict.values if kinds == {dict} else operator.methodcaller("values")
    pieces, values = [], np.empty(lengths.sum())
    start = 0
    for part in tasks(lengths, _OBJECTS):
        pieces.append(_part_ids(rows, lengths, part, where))
        items = _chained(map(values_of, rows[part]))
        found = floats(items, _of_entry(where, lengths, part.start))
        values[start : start + len(items)] = found
        start += len(items)
    return er.Lists.of(lengths, document=ids.Ids(ids.joined(pieces)), value=values)


def _chained(collections: Iterable[Iterable[Any]]) -> list[Any]:
    """Their items in one list, faster than `itertools.chain` gives them."""
    return functools.reduce(operator.iadd, collections, [])


def _part_ids(rows: list[Any], lengths: er.Array, part: slice, where: Where) -> er.Array:
    return ids.from_items(_chained(rows[part]), _of_document(where, lengths, part.start))


def _of_entry(where: Where, lengths: er.Array, first: int = 0) -> Where:
    """Turn a `Where` of rows into one of their entries, counted from the row ``first``."""
    return lambda entry: where(first + int(lengths[first:].cumsum().searchsorted(entry, "right")))


def _of_document(where: Where, lengths: er.Array, first: int = 0) -> Where:
    return _of_entry(lambda row: f"A document of {where(row)}", lengths, first)


def floats(items: Sequence[Any] | er.Array, where: Where) -> er.Array:
    """The items as numbers, with NaN for the missing ones."""
    if isinstance(items, np.ndarray):
        if items.dtype.kind in "biuf":
            return items
        items = items.tolist()
    with contextlib.suppress(struct.error):
        return np.frombuffer(struct.Struct(f"{len(items)}d").pack(*items))
    values = np.empty(len(items))
    for place, item in enumerate(items):
        try:
            values[place] = np.nan if er.as_id(item) is None else float(item)
        except (TypeError, ValueError, OverflowError):
            problem = f"has the value {item!r:.60}, which is not a number. Correct it."
            raise er.InputError(f"{where(place)} {problem}") from None
    return values
