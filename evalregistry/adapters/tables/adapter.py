"""The adapter of tables: values, frames, and files in any registered format."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from pathlib import Path
from typing import Any

import attrs

from evalregistry.adapters.base import Adapter, Reference, Source, file_in_place_of_column
from evalregistry.adapters.delimited.checks import check_first_row
from evalregistry.adapters.memory.arrays import as_column, column_names, side_by_side
from evalregistry.adapters.memory.frames import from_frame, from_lazy_frame
from evalregistry.adapters.opening import name_of
from evalregistry.adapters.selection import (
    ANY_COLUMN,
    KEY,
    LIKELY_ID,
    UNNAMED,
    IfPresent,
    restricted,
)
from evalregistry.adapters.tables import examples
from evalregistry.adapters.tables.files import (
    FilePart,
    existing,
    read_files,
    read_part,
    split_tables,
)
from evalregistry.adapters.tables.frames_with_ids import ById, has_ids, read_keyed, with_dicts_by_id
from evalregistry.adapters.tables.pairing import BY_POSITION, Table, by_id, by_position
from evalregistry.data.batch import PLACES, Batch, Origin, role_name
from evalregistry.errors import InputError, UsageError

_NO_FILE = (
    "Check the path. A column needs its file (FILE:COLUMN), and a single sentence or label goes in "
    "a list."
)


class Tables(Adapter):
    name = "tables"

    def read(self, source: Source) -> Iterable[Batch]:
        return read_tables(source)

    def split(self, source: Source, count: int) -> Iterable[Any]:
        return split_tables(source, count)

    def examples(self) -> Mapping[str, Mapping[str, Any]]:
        return examples.tables()


def read_tables(source: Source) -> Iterable[Batch]:
    """Read the roles as columns, from whatever `evaluate` takes. Other adapters may build on it."""
    roles = with_dicts_by_id(source.roles)
    if is_positional := isinstance(key := roles.get("id"), str) and key == BY_POSITION:
        roles = {role: roles[role] for role in roles if role != "id"}
        source = attrs.evolve(source, roles=roles)
    if source.data is None:
        roles = {role: roles[role] for role in _wanted(source, roles.keys())}
        if all(map(_is_plain, roles, roles.values())):
            roles.pop(LIKELY_ID, None)
            return [_from_values(source, roles)]
    names = {role: given for role, given in roles.items() if _is_name(source, role, given)}
    if source.data is not None and len(names) == len(roles):
        return map(check_first_row, _read_data(source, source.data))
    others = {role: roles[role] for role in roles if role not in names}
    return map(check_first_row, _combined(source, names, others, is_positional))


def table_header(source: Source, file: Path, likely: Sequence[str] = ()) -> list[str]:
    """The names of a file's columns, in order. The list is empty if they have none.

    :param source: Gives the formats and the encoding. Its data and roles are not used.
    :param file: A table in any format.
    :param likely: Names that the header may have, by which it is found below a title.
    """
    any_column = restricted(source, {ANY_COLUMN: list(map(IfPresent, likely))})
    for batch in read_files(any_column, Reference(file)):
        return list(batch.names(ANY_COLUMN))
    return []


def _wanted(source: Source, offer: Set[str]) -> Sequence[str]:
    roles = source.needs(offer)
    return [*roles, LIKELY_ID] if LIKELY_ID in source.roles else roles


def _is_plain(role: str, given: Any) -> bool:
    """Whether a role is given as values, which can only pair by position."""
    return not (isinstance(given, str | int) or _paths(given) or has_ids(role, given))


def _paths(given: Any) -> Sequence[Any]:
    if isinstance(given, list | tuple):
        return given if given and all(isinstance(item, os.PathLike) for item in given) else ()
    return [given] if isinstance(given, os.PathLike) else ()


def _is_name(source: Source, role: str, given: Any) -> bool:
    """Whether a role names a column of the data or, where there is none, of the roles' files."""
    if role == LIKELY_ID:
        return True
    if source.data is None and not (source.is_carried(role) and isinstance(given, str | int)):
        return False
    if isinstance(given, str):
        file = file_in_place_of_column(given)
        return not file or file.path.is_dir() or given in (column_names(source.data) or ())
    return not (_paths(given) or getattr(given, "shape", ()) or isinstance(given, Mapping))


def _from_values(source: Source, roles: Mapping[str, Any]) -> Batch:
    columns, origins = {}, {}
    for role, values in roles.items():
        columns[role], names = as_column(values, role, source.type_of(role))
        if names:
            origins[role] = Origin(names)
    return Batch(columns, origins)


def _read_data(source: Source, data: Any) -> Iterator[Batch]:
    if isinstance(data, str | os.PathLike):
        files = existing(data, "data")
        if files.column is not None:
            raise UsageError(f"The data is a whole table: {files.path}. A role names its column.")
        yield from read_files(source, files)
    elif isinstance(data, FilePart):
        yield from read_part(source, data)
    elif hasattr(type(data), "collect_batches"):
        yield from from_lazy_frame(source, data)
    elif column_names(data) is not None:
        yield from_frame(source, data)
    elif isinstance(data, Iterable) and not hasattr(data, "shape"):
        for part in data:
            yield from _read_data(source, part)
    else:
        raise UsageError(
            f"The data is a {type(data).__name__}, not a path, a frame or a dict of columns. "
            "Pass values by role: evaluate(metrics, target=..., prediction=...)."
        )


def _combined(
    source: Source, names: dict[str, Any], others: dict[str, Any], is_positional: bool
) -> Iterator[Batch]:
    """Read roles that come from several places: the data, files of their own, and values."""
    files: dict[Path, dict[str, Any]] = {}
    values, keyed, several, types = {}, {}, {}, dict(source.types)
    for role, given in others.items():
        paths = [given] if isinstance(given, str) else _paths(given)
        if has_ids(role, given, names.get("id")):
            keyed[role] = given
        elif not paths:
            values[role] = given
        # Until they are put side by side, each of a role's files has a role of its own.
        parts = [f"{role}:{at}" for at in range(len(paths))] if len(paths) > 1 else [role]
        for part, path in zip(parts, paths, strict=False):
            file = existing(path, role_name(role), _NO_FILE)
            files.setdefault(file.path, {})[part] = file.column
            types[part] = source.type_of(role)
        if len(parts) > 1:
            several[role] = parts
    source = attrs.evolve(source, types=types)
    count = len(files) + len(keyed) + (source.data is not None)
    dicts = [role for role in keyed if isinstance(keyed[role], ById)]
    if dicts and not is_positional:
        if count == 1 or ("id" not in names and count > len(dicts)):
            raise UsageError(
                f"{role_name(dicts[0])} is a dict by id, but the other roles have no ids. Give "
                "them as dicts too, or as tables with id=COLUMN, or give each role as a list."
            )
        names.setdefault("id", "id")
    if is_joined := "id" in names and count > 1:
        names[KEY] = names.pop("id")
    elif count > 1 and not is_positional:
        names[LIKELY_ID] = UNNAMED
    tables = _tables(source, names, others.keys(), files, keyed)
    if is_joined:
        tables = [Table(tables[0].name, by_id(source, tables))]
    tables += [Table(role_name(r), [_from_values(source, {r: values[r]})]) for r in values]
    for batch in by_position(tables):
        for role in names.keys() & {"id", *source.key_roles} - batch.keys():
            raise InputError(f"No table has the column {names[role]!r}, which is the {role}.")
        yield _needed(source, batch, several)


def _tables(
    source: Source,
    names: dict[str, Any],
    others: Set[str],
    files: dict[Path, dict[str, Any]],
    keyed: dict[str, Any],
) -> list[Table]:
    tables = []
    shared = {role: names[role] for role in names if role.startswith(KEY)}
    if source.data is not None:

        def needs(offer: Set[str]) -> list[str]:
            roles = source.needs({*offer, *others} - {KEY})
            return [*shared.keys() & offer, *(role for role in roles if role not in others)]

        name = str(source.data) if isinstance(source.data, str | os.PathLike) else "the data"
        own = attrs.evolve(source, roles={**names, ANY_COLUMN: UNNAMED}, needs=needs)
        tables.append(Table(name, _read_data(own, source.data)))
    else:
        # With one file, a lacking column can be named beside those that it has.
        optional = IfPresent if len(files) + len(keyed) > 1 else str
        shared = {role: optional(name) for role, name in names.items()} | shared
    for path, columns in files.items():
        roles = {**columns, **shared}
        tables.append(Table(name_of(path), read_files(restricted(source, roles), Reference(path))))
    for role, given in keyed.items():
        tables.append(Table(role_name(role), read_keyed(source, role, given, shared)))
    return tables


def _needed(source: Source, batch: Batch, several: Mapping[str, Sequence[str]]) -> Batch:
    """The roles that the metrics read, each as one column."""
    columns, origins = dict(batch.columns), dict(batch.origins)
    for role, parts in several.items():
        columns[role] = side_by_side(role, [columns.pop(part) for part in parts])
        places = [origins.pop(part, Origin()) for part in parts]
        names = [name for place in places for name in place.columns]
        files = dict.fromkeys(str(place.file) for place in places)
        is_named = len(set(names)) == len(parts)
        origins[role] = Origin(tuple(names) if is_named else (), " or ".join(files))
        for mark in PLACES if len(files) == 1 else ():
            if mark + parts[0] in columns:
                columns[mark + role] = columns[mark + parts[0]]
    roles = _wanted(source, {role for role in columns if not role.startswith(PLACES)})
    kept = [mark + role for role in roles for mark in ("", *PLACES) if mark + role in columns]
    return Batch({name: columns[name] for name in kept}, origins, batch.notes)
