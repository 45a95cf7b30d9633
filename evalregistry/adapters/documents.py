"""Finds the table in a JSON document, in the shapes that people and libraries write."""

import itertools
from collections.abc import Sequence
from typing import Any

from evalregistry.adapters.selection import KEY, USUAL_ROLES, folded, is_whole, names_asked
from evalregistry.errors import InputError
from evalregistry.source import Source


def table_in(source: Source, document: Any) -> list[Any] | dict[str, list[Any]]:
    """A document's records, or else its columns."""
    if not isinstance(document, dict):
        return _named_rows(source, document) if isinstance(document, list) else [document]
    asked = {*USUAL_ROLES, *map(folded, names_asked(source))}
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    if {"columns", "data"} <= lists.keys() and all(type(row) is list for row in lists["data"]):
        return _zipped(lists["columns"], lists["data"])
    named = [value for key, value in document.items() if folded(key) in asked]
    wrapped = [rows for rows in lists.values() if rows and isinstance(rows[0], dict)]
    if len(wrapped) == 1 and not any(isinstance(value, list) for value in named):
        return wrapped[0]
    if any(isinstance(value, list) for value in named):
        return lists
    if all(isinstance(value, dict) for value in document.values()) and named:
        rows = dict.fromkeys(itertools.chain(*document.values()))  # As pandas writes by default.
        return {key: [cells.get(row) for row in rows] for key, cells in document.items()}
    key = source.roles.get(KEY, source.roles.get("id"))
    if key is None:
        if is_whole(source) and document and not lists:
            raise InputError(f"{source.data} holds values by id. Pair them with id='id' (--id id).")
        records = list(document.values())  # As pandas writes by index.
        is_by_row = all(type(each) is dict and asked & {*map(folded, each)} for each in records)
        return lists or (records if is_by_row and len(records) > 1 else [document])
    return [
        {str(key): name, **(value if isinstance(value, dict) else {"value": value})}
        for name, value in document.items()
    ]


def _named_rows(source: Source, rows: list[Any]) -> list[Any]:
    """Lists are the rows of a table, perhaps under a header, if columns are asked of them."""
    if is_whole(source) or not rows or not all(type(row) is list for row in rows):
        return rows
    names = {folded(name) for name in names_asked(source) if not str(name).isdecimal()}
    if names & {*map(folded, rows[0])}:
        return _zipped(rows[0], rows[1:])
    return _zipped(range(len(rows[0])), rows)


def _zipped(header: Sequence[Any], rows: list[list[Any]]) -> list[dict[str, Any]]:
    for number, row in enumerate(rows, 1):
        if len(row) != len(header):
            raise ValueError(f"row {number} has {len(row)} values for {len(header)} columns")
    return [dict(zip(map(str, header), row, strict=True)) for row in rows]
