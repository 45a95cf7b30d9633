"""Wide tables: a row for each series and a column for each step, with a table for each role."""

import contextlib
from typing import Any

import attrs

import evalregistry as er
from evalregistry_forecasting.adapter.tables import read_columns, read_without, whole
from evalregistry_forecasting.steps import STEP_ROLES

_BY_POSITION = "@position"
_MOST_ID_COLUMNS = 8
_INDEX = "#index"  # A saved index, in tables that pair by position.
_SAVED_INDEXES = ("", "Unnamed: 0", "__index_level_0__")  # As pandas and R name that column.


def table_roles(source: er.Source) -> list[str]:
    """The roles that are given as a whole table of their own."""
    roles = [role for role in (*STEP_ROLES, "history") if role in source.roles]
    # A history may have more series than the forecast, which the core's join of dicts refuses.
    takes_dicts = _is_by_id(source, "history")
    return [
        role for role in roles if _header(source, role) or (takes_dicts and _is_by_id(source, role))
    ]


def _is_by_id(source: er.Source, role: str) -> bool:
    """Whether a role is a dict from each series to its values, rather than a dict of columns."""
    given, names = source.roles.get(role), {*_id_names(source)}
    return isinstance(given, dict) and not (names and names < given.keys())


def _header(source: er.Source, role: str) -> list[Any] | None:
    """The columns of a role's own table. None for a column, a matrix, or a frame without an id."""
    given, key = source.roles[role], source.roles.get("id")
    if source.data is not None and isinstance(given, str):
        may_be_path = any(mark in given for mark in ".:/")
        if not may_be_path or given in (er.column_names(source.data) or ()):
            return None
    if file := er.reference(given):
        if file.column is not None or file.suffix in (".npy", ".npz") or not file.path.is_file():
            return None
        header = er.table_header(source, file.path, _id_names(source))
        header = header or positions(source, file)
        return header if len(header) > 1 else None
    return er.column_names(given) if _names_column(key) and not _is_by_id(source, role) else None


def positions(source: er.Source, file: er.Reference) -> list[str]:
    """The numbers of the columns of a file without a header."""
    every = attrs.evolve(source, data=file.path, roles={"#cells": "*"}, needs=lambda _: ["#cells"])
    with contextlib.suppress(er.InputError):  # As for a plain list. Reading it says what is wrong.
        for batch in er.read_tables(every):
            return list(map(str, range(batch["#cells"][:1].size)))
    return []


def _names_column(key: Any) -> bool:
    """Whether the id is given as one or several columns of the tables, rather than as values."""
    if isinstance(key, list | tuple):
        return 1 < len(key) <= _MOST_ID_COLUMNS and er.all_text(key)
    return isinstance(key, int) or (isinstance(key, str) and key != _BY_POSITION)


def _id_names(source: er.Source) -> list[str]:
    key = source.roles.get("id")
    if not _names_column(key):
        return []
    return list(key) if isinstance(key, list | tuple) else [key] if isinstance(key, str) else []


def read_wide(source: er.Source, roles: list[str]) -> er.Batch:
    """Read the tables of these roles and the rest of the input, and pair their rows."""
    parts = {role: _read_table(source, role) for role in roles}
    rest = [role for role in (*STEP_ROLES, "history") if role in source.roles and role not in roles]
    tables_have_ids = any("id" in part for part in parts.values())
    if source.data is not None or rest:
        others = read_without(attrs.evolve(source, identify=True), {*roles}, {"series", "time"})
        parts = {"the data" if source.data is not None else rest[0]: whole(others), **parts}
    has_ids = ["id" in part for part in parts.values()]
    if all(has_ids):
        rows = _joined({name: _with_text_ids(part, name) for name, part in parts.items()})
    elif tables_have_ids:
        raise er.UsageError(
            f"Of {er.listing(parts)}, only some have ids. Give each as a table with id=... (--id), "
            "or each as a dict by id, or all without ids."
        )
    else:
        rows = list(parts.values())
        if source.roles.get("id") != _BY_POSITION:
            _check_no_ids(parts, roles)
    columns = {name: column for part in rows[::-1] for name, column in part.columns.items()}
    columns = {name: columns[name] for name in columns if _INDEX not in name}
    origins = {name: origin for part in rows[::-1] for name, origin in part.origins.items()}
    notes = {note: count for part in parts.values() for note, count in part.notes.items()}
    choices = {}
    if all(has_ids) and "id" in source.roles:
        choices["joined on"] = ",".join(_id_names(source)) or str(source.roles["id"])
    return er.Batch(columns, origins, notes, choices)


def _read_table(source: er.Source, role: str) -> er.Batch:
    """Every column but the id is a step."""
    given, key = source.roles[role], source.roles.get("id")
    if _is_by_id(source, role):
        return er.Batch({role: er.as_lists(list(given.values())), "id": er.objects(given)})
    file = er.reference(given)
    header = [str(name) for name in _header(source, role) or ()]
    table = attrs.evolve(source, data=file.path if file else given)
    ids, taken = {}, set[str]()
    if _names_column(key):
        ids = {"id": key}
        taken.update(read_columns(table, ids).names("id") or [str(key)])
    elif header[0] in _SAVED_INDEXES:
        ids = {_INDEX: "@index"}
    places = [at for at, name in enumerate(header) if name not in (*taken, *_SAVED_INDEXES)]
    # A name is looked up before a position, so a position would miss in a header of numbers.
    steps = [header[at] if header.count(header[at]) == 1 else at for at in places]
    return read_columns(table, {**ids, role: steps})


def _with_text_ids(part: er.Batch, name: str) -> er.Batch:
    """An id of several columns becomes one text, such as ``north|17``."""
    columns = part["id"].reshape(part.size, -1).T.tolist()
    ids = list(zip(*(map(er.as_id, column) for column in columns), strict=True))
    for row, parts in enumerate(ids):
        if None in parts:
            raise er.InputError(f"{part.where('id', row)} is missing in {name}. Fill it in.")
    return part.with_columns({"id": er.objects("|".join(map(str, parts)) for parts in ids)})


def _joined(parts: dict[str, er.Batch]) -> list[er.Batch]:
    """The parts with their rows paired by id. Only the history may have further ids."""
    names = [part.where("id").replace("id", name, 1) for name, part in parts.items()]
    sides = {name: part["id"] for name, part in zip(names, parts.values(), strict=True)}
    history = {
        name: sides.pop(name) for name, role in zip(names, parts, strict=True) if role == "history"
    }
    pairs = er.pair_by_id(sides)
    rows = pairs.rows
    if history:
        advice = "Give every series the values that came before its forecast, under the same id."
        both = {"the forecast": pairs.ids, **history}
        rows = [*rows, er.pair_by_id(both, ["drop", "error"], advice).rows[1]]
    return [part.take(own) for part, own in zip(parts.values(), rows, strict=True)]


def _check_no_ids(parts: dict[str, er.Batch], roles: list[str]) -> None:
    """Refuse tables that pair by position although a column seems to name their series."""
    indexes = [part[_INDEX].tolist() for part in parts.values() if _INDEX in part]
    if any(own != indexes[0] and set(own) == set(indexes[0]) for own in indexes):
        raise er.InputError(
            f"{er.listing(roles)} have the same saved index in different orders. Join them on it "
            "with id='@index' (--id @index), or keep their order with id='@position'."
        )
    for place, which in ((0, "first"), (-1, "last")):
        own, *others = (
            parts[role][role].reshape(parts[role].size, -1)[:, place].tolist() for role in roles
        )
        is_shared = others and all(set(column) >= set(own) for column in others)
        is_key = is_shared and len(set(own)) == len(own) > 1
        if is_key or all(isinstance(cell, str) for cell in own):
            raise er.InputError(
                f"The {which} column of {er.listing(roles)} seems to name the series. Join the "
                "tables on it with id=... (--id NAME, or --id 0 for the first column). If it is a "
                "step, pass id='@position'. If the tables are long, with a row for each step, name "
                "their columns instead: roles={'series': ..., 'time': ...} (--role series=COLUMN "
                "--role time=COLUMN)."
            )
