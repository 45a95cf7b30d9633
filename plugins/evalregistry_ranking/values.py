"""Python's dicts, lists and sets, and matrices, as lists of documents and values."""

import contextlib
import functools
import operator
import struct
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from typing import Any, NamedTuple

import numpy as np

import evalregistry as er
from evalregistry_ranking import ids
from evalregistry_ranking.grouping import grouping, parts, singles

#: Given the number of a row, says where the user will find it, for a message.
Where = Callable[[int], str]

_OBJECTS = 1 << 13  # Python objects are converted so many at a time, which stay in the cache.
SWAPPED = "If target and prediction are swapped, swap them back."


class ByQuery(NamedTuple):
    """Judgments or rankings, with the query of each row."""

    queries: er.Array
    lists: er.Lists
    #: Whether the documents came in plain lists, without values.
    is_listed: bool = False

    @classmethod
    def of(cls, queries: er.Array, documents: er.Array, values: er.Array) -> "ByQuery":
        """From three columns with a row for each document, in any order."""
        return cls(queries, singles(document=ids.Ids(documents), value=values)).joined()

    @classmethod
    def concatenate(cls, pieces: Sequence["ByQuery"]) -> "ByQuery":
        queries = ids.joined([piece.queries for piece in pieces])
        return cls(queries, er.Lists.concatenate([piece.lists for piece in pieces]))

    def joined(self) -> "ByQuery":
        """Join the rows of each query into one."""
        first, join = grouping(self.queries)
        if len(first) == len(self.queries):
            return self
        if self.is_listed:
            again = np.setdiff1d(np.arange(len(self.queries)), first)[0]
            query = ids.shown(self.queries, again)
            raise er.InputError(f"The query {query} has two lists of documents. Give it one.")
        return ByQuery(self.queries[first], join(self.lists), self.is_listed)


def is_nested(column: Any) -> bool:
    """Whether a column has a collection in each row."""
    if len(column.shape) > 1:
        return True
    is_objects = isinstance(column, np.ndarray) and column.dtype == object
    return is_objects and any(map(_is_collection, map(type, column[:100])))


def _is_collection(kind: type) -> bool:
    return issubclass(kind, Iterable) and not issubclass(kind, str | bytes)


def from_mapping(mapping: Any, role: str, name: str) -> ByQuery:
    """``{query: {document: value}}`` or ``{query: documents}``."""
    keys = list(mapping.keys())
    try:
        queries = ids.from_items(keys)
    except ids.NotAnId as error:
        raise er.InputError(f"A query of {name} {error.args[1]}") from None
    rows = list(mapping.values()) if isinstance(mapping, Mapping) else list(mapping)
    return ByQuery(queries, *documents(rows, role, lambda row: f"{name}, query {keys[row]!r:.100}"))


def documents(rows: Any, role: str, where: Where) -> tuple[er.Lists, bool]:
    """Each row's documents with their grades or scores, and whether they came without any.

    Without values, a target's documents get the grade 1, and a prediction's get falling scores.
    """
    if _is_regular(rows):
        lengths, cells = _cells(rows, where)
        found = _ids(cells, lengths, where, ids.from_column)
    else:
        rows, kinds = _collections(rows, role, where)
        lengths = np.fromiter(map(len, rows), np.intp, len(rows))
        if any(issubclass(kind, Mapping) for kind in kinds):
            return _from_dicts(rows, kinds, lengths, where), False
        if len(rows) > 1 and all(map(_is_record, rows)):
            raise er.InputError(
                f"{where(0)} is {rows[0]!r:.60}, which looks like (query, document, value) rather "
                "than a list of documents. Give {query: {document: value}}, or a frame."
            )
        found = ids.joined(
            [_part_ids(rows, lengths, part, where) for part in parts(lengths, _OBJECTS)]
        )
    value = np.ones(len(found)) if role == "target" else np.arange(0.0, -len(found), -1)
    return er.Lists.of(lengths, document=ids.Ids(found), value=value), True


def _is_record(row: Any) -> bool:
    is_triple = isinstance(row, list | tuple) and len(row) == 3
    return is_triple and isinstance(row[1], str) and isinstance(row[2], int | np.integer)


def numbers(rows: Any, where: Where) -> er.Lists:
    """Each row's grades or scores, without documents."""
    if _is_regular(rows):
        lengths, cells = _cells(rows, where)
        items: Any = np.asarray(cells)
    else:
        for row, cells in enumerate(rows):
            if isinstance(cells, Mapping | Set):
                raise er.InputError(
                    f"{where(row)} names documents, so the ranking goes in prediction=..., as a "
                    "list of documents or as {document: score}."
                )
        rows, _ = _collections(rows, "score", where)
        lengths, items = np.fromiter(map(len, rows), np.intp, len(rows)), _listed(rows)
    return er.Lists.of(lengths, value=floats(items, lengths, where))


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


def _collections(rows: Any, role: str, where: Where) -> tuple[list[Any], set[type]]:
    """The rows as plain collections, and their types. A target may be one document."""
    rows = rows.tolist() if isinstance(rows, np.ndarray) else rows
    kinds = set(map(type, rows))
    if not all(issubclass(kind, Mapping | list | tuple | Set) for kind in kinds):
        rows = [_collection(cells, role, where, row) for row, cells in enumerate(rows)]
        kinds = set(map(type, rows))
    if role != "target" and any(issubclass(kind, set | frozenset) for kind in kinds):
        row = next(row for row, cells in enumerate(rows) if isinstance(cells, set | frozenset))
        raise er.InputError(f"{where(row)} is a set, which has no order. Give a list. {SWAPPED}")
    return rows, kinds


def _collection(cells: Any, role: str, where: Where, row: int) -> Any:
    index: Any = getattr(cells, "index", None)
    if getattr(index, "inferred_type", None) == "string" and cells.dtype.kind in "biuf":
        if not index.is_unique:
            raise er.InputError(f"{where(row)} has a document twice in its index. Keep one.")
        return cells.to_dict()  # A pandas Series of values by document.
    cells = cells.tolist() if hasattr(cells, "tolist") else cells
    if _is_collection(type(cells)):
        return cells if isinstance(cells, Mapping | Set) else list(cells)
    if role != "target" or (isinstance(cells, str) and cells[:1] + cells[-1:] in ("[]", "{}")):
        raise er.InputError(f"{where(row)} is {cells!r:.60}, not a list. Give each query a list.")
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
    for part in parts(lengths, _OBJECTS):
        pieces.append(_part_ids(rows, lengths, part, where))
        items = _listed(map(values_of, rows[part]))
        values[start : (start := start + len(items))] = floats(
            items,
            lengths[part],
            lambda row, part=part: where(part.start + row),  # type: ignore[misc]
        )
    return er.Lists.of(lengths, document=ids.Ids(ids.joined(pieces)), value=values)


def _listed(collections: Iterable[Iterable[Any]]) -> list[Any]:
    return functools.reduce(operator.iadd, collections, [])


def _part_ids(rows: list[Any], lengths: er.Array, part: slice, where: Where) -> er.Array:
    items = _listed(rows[part])
    return _ids(items, lengths[part], lambda row: where(part.start + row), ids.from_items)


def _ids(items: Any, lengths: er.Array, where: Where, read: Callable[[Any], er.Array]) -> er.Array:
    try:
        return read(items)
    except ids.NotAnId as error:
        place, problem = error.args
        raise er.InputError(f"A document of {where(_row(lengths, place))} {problem}") from None


def _row(lengths: er.Array, place: int) -> int:
    return int(lengths.cumsum().searchsorted(place, "right"))


def floats(items: Sequence[Any] | er.Array, lengths: er.Array, where: Where) -> er.Array:
    """The entries of rows of these lengths as numbers, with NaN for the missing ones."""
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
            raise er.InputError(f"{where(_row(lengths, place))} {problem}") from None
    return values


def without_gaps(
    sides: Mapping[str, er.Lists],
    where: Mapping[str, Where],
    source: er.Source,
    notes: dict[str, int],
) -> list[er.Lists]:
    """Refuse or drop the entries that lack a value. The sides' entries match one by one."""
    drop = source.missing == "drop"
    masks = [_usable(lists, role, where[role], drop) for role, lists in sides.items()]
    if not (masks := [mask for mask in masks if mask is not None]):
        return list(sides.values())
    kept, note = np.logical_and.reduce(masks), "documents dropped for a missing value"
    notes[note] = notes.get(note, 0) + int((~kept).sum())
    return [lists.where(kept) for lists in sides.values()]


def _usable(lists: er.Lists, role: str, where: Where, drop: bool) -> er.Array | None:
    """Which entries have a value, or None if all do. A score may be infinite, but not a grade."""
    values: er.Array = lists.values
    bad = ~np.isfinite(values) if role == "target" else np.isnan(values)
    if not bad.any():
        return None
    if drop and not (bad := bad & ~np.isnan(values)).any():
        return np.asarray(~np.isnan(values))
    place = int(bad.argmax())
    of = (
        f" for {ids.shown(lists.flat['document'].ids, place)}" if "document" in lists.fields else ""
    )
    problem = (
        f"a missing value (empty, NA or NaN){of}. Fill it in, or leave such documents out with "
        "missing='drop' (--missing drop)"
        if np.isnan(values[place])
        else f"an infinite grade{of}. Correct it"
    )
    raise er.InputError(f"{where(_row(lists.lengths, place))} has {problem}.")
