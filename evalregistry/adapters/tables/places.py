"""Finds the place that each role comes from (the data, a file or values), and reads it there."""

import functools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from pathlib import Path
from typing import Any, NamedTuple

import attrs
import numpy as np

from evalregistry.adapters.base import Reference, Source, file_in_place_of_column, reference
from evalregistry.adapters.memory.arrays import as_column, column_names, side_by_side
from evalregistry.adapters.memory.frames import from_frame, from_lazy_frame, index_of, index_of_rows
from evalregistry.adapters.opening import name_of
from evalregistry.adapters.selection import ANY_COLUMN, KEY, UNNAMED, IfPresent, fits, restricted
from evalregistry.adapters.tables.files import (
    FilePart,
    existing,
    read_files,
    read_part,
    table_header,
)
from evalregistry.adapters.tables.frames_with_ids import (
    ById,
    are_id_names,
    has_ids,
    read_keyed,
    with_index,
)
from evalregistry.adapters.tables.order import Table
from evalregistry.adapters.tables.pairing import by_id, by_position
from evalregistry.data.batch import PLACES, Batch, Origin, role_name
from evalregistry.errors import InputError, UsageError

_NO_FILE = (
    "Check the path. A column needs its file (FILE:COLUMN), and a single sentence or label goes in "
    "a list."
)


def paths_in(given: Any) -> Sequence[Any]:
    if isinstance(given, list | tuple):
        return given if given and all(isinstance(item, os.PathLike) for item in given) else ()
    return [given] if isinstance(given, os.PathLike) else ()


def is_dask(given: Any) -> bool:
    return hasattr(type(given), "to_delayed")


def names_column(source: Source, role: str, given: Any) -> bool:
    """Whether a role names a column of the data or, where there is none, of the roles' files."""
    if source.data is None and role == "id" and are_id_names(given):
        return any(map(_has_columns, source.roles.values()))
    if source.data is None and not (source.is_carried(role) and isinstance(given, str | int)):
        return False
    if isinstance(given, str):
        file = file_in_place_of_column(given)
        return not file or file.path.is_dir() or _is_among_columns(source, given, file)
    are_values = isinstance(given, Iterable) and not isinstance(given, list | tuple)
    return not (are_values or paths_in(given) or getattr(given, "shape", ()))


def _is_among_columns(source: Source, name: str, file: Reference) -> bool:
    """The data's columns come before files that the same name or pattern happens to match."""
    header = column_names(source.data) or []
    is_glob = file.column is None and not file.path.exists() and "/" not in name
    if is_glob and (data := reference(source.data)):
        header = table_header(attrs.evolve(source, records=data.column), data.path)
    return any(fits(column, name) for column in header) if is_glob else name in header


def _has_columns(given: Any) -> bool:
    if file := file_in_place_of_column(given):
        return bool(file.column)
    return len(column_names(given) or ()) > 1 and not isinstance(given, ById)


def from_values(source: Source, roles: Mapping[str, Any]) -> Batch:
    columns, origins = {}, {}
    for role, values in roles.items():
        columns[role], names = as_column(values, role, source.type_of(role))
        if names:
            origins[role] = Origin(names)
    return Batch(columns, origins)


def read_data(source: Source, data: Any) -> Iterator[Batch]:
    if isinstance(data, str | os.PathLike):
        files = existing(data, "data")
        if files.column is not None and files.suffix != ".json":
            raise UsageError(f"The data is a whole table: {files.path}. A role names its column.")
        yield from read_files(attrs.evolve(source, records=files.column), files)
    elif isinstance(data, FilePart):
        yield from read_part(source, data)
    elif hasattr(type(data), "collect_batches"):
        yield from from_lazy_frame(source, data)
    elif is_dask(data) and column_names(data) is not None:
        yield from read_data(source, (partition.compute() for partition in data.to_delayed()))
    elif column_names(data) is not None:
        yield from_frame(source, data)
    elif isinstance(data, Iterable) and not hasattr(data, "shape"):
        for part in data:
            yield from read_data(source, with_index(part))
    else:
        raise UsageError(
            f"The data is a {type(data).__name__}, not a path, a frame or a dict of columns. "
            "Pass values by role: evaluate(metrics, target=..., prediction=...)."
        )


class _Places(NamedTuple):
    """Where the roles come from."""

    #: The tables that pair by position. Those that are joined on their ids are one of them.
    tables: list[Table]
    #: The roles that name a column of the data, or of any of the files.
    names: dict[str, Any]
    #: For a role with several files, the role under which each file is read.
    several: dict[str, list[str]]


def read_places(source: Source, is_positional: bool) -> Iterator[Batch]:
    """Read roles that come from several places: the data, files of their own, and values."""
    tables, names, several = places_of(source, is_positional)
    for batch in by_position(source, tables, checks_order=not is_positional):
        if batch.size:
            for role in names.keys() & {"id", *source.key_roles} - batch.keys():
                raise InputError(f"No table has the column {names[role]!r}, which is the {role}.")
            batch = _needed(source, batch, several)
        if KEY in names:
            batch.choices = {"joined on": " and ".join(map(str, np.ravel(names[KEY])))}
        yield batch


def places_of(source: Source, is_positional: bool) -> _Places:
    names = {
        role: given for role, given in source.roles.items() if names_column(source, role, given)
    }
    others = {role: given for role, given in source.roles.items() if role not in names}
    files: dict[Path, dict[str, Any]] = {}
    values, keyed, several, types = {}, {}, {}, dict(source.types)
    for role, given in others.items():
        paths = [given] if isinstance(given, str) else paths_in(given)
        if has_ids(role, given, names.get("id")):
            keyed[role] = given
        elif not paths:
            values[role] = given
        # Until they are put side by side, each of a role's files has a role of its own.
        parts = [f"{role}:{at}" for at in range(len(paths))] if len(paths) > 1 else [role]
        for part, path in zip(parts, paths, strict=False):
            file = existing(path, role_name(role), _NO_FILE)
            files.setdefault(file.path, {})[part] = file.column
            types.setdefault(part, source.type_of(role))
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
    if "id" in names and count > 1:
        names[KEY] = names.pop("id")
    tables = _tables(source, names, others.keys(), files, keyed)
    beside = [_values_table(source, role, given) for role, given in values.items()]
    if KEY in names:
        first = tables[0]
        if source.where:  # The join leaves rows out, so values must meet the first table before it.
            batches = by_position(source, [first._replace(reread=None), *beside], checks_order=True)
            tables[0], beside = first._replace(batches=batches), []
        tables = [Table(first.name, by_id(source, tables), None, first.pandas_index)]
    return _Places([*tables, *beside], names, several)


def _values_table(source: Source, role: str, given: Any) -> Table:
    batches = map(functools.partial(from_values, source), [{role: given}])  # Converted on demand.
    return Table(role_name(role), batches, None, index_of_rows(given))


def _tables(
    source: Source,
    names: dict[str, Any],
    others: Set[str],
    files: dict[Path, dict[str, Any]],
    keyed: dict[str, Any],
) -> list[Table]:
    tables = []
    shared = {KEY: names[KEY]} if KEY in names else {}
    if source.data is not None:

        def needs(offer: Set[str]) -> list[str]:
            roles = source.needs({*offer, *others} - {KEY})
            return [*shared.keys() & offer, *(role for role in roles if role not in others)]

        name = str(source.data) if isinstance(source.data, str | os.PathLike) else "the data"
        own = attrs.evolve(source, roles={**names, ANY_COLUMN: UNNAMED}, needs=needs)
        tables.append(data_table(own, name))
    else:
        # With one file, a lacking column can be named beside those that it has.
        optional = IfPresent if len(files) + len(keyed) > 1 else str
        single = {role: optional(name) for role, name in names.items() if not are_id_names(name)}
        shared = names | single | shared
    for path, columns in files.items():
        tables.append(file_table(restricted(source, {**columns, **shared}), Reference(path)))
    for role, given in keyed.items():

        def reread(roles: Mapping[str, Any], role: str = role) -> list[Batch]:
            return [from_frame(restricted(source, roles), keyed[role], role_name(role))]

        batches = read_keyed(source, role, given, shared)
        tables.append(Table(role_name(role), batches, reread, index_of(given)))
    return tables


def data_table(source: Source, name: str) -> Table:
    def reread(roles: Mapping[str, Any]) -> Iterator[Batch]:
        return read_data(_instead(source, roles), source.data)

    can_reread = not isinstance(source.data, Iterator)
    batches = read_data(source, source.data)
    return Table(name, batches, reread if can_reread else None, index_of_rows(source.data))


def file_table(source: Source, file: Reference) -> Table:
    def reread(roles: Mapping[str, Any]) -> Iterator[Batch]:
        return read_files(_instead(source, roles), file)

    return Table(name_of(file.path), read_files(source, file), reread)


def _instead(source: Source, roles: Mapping[str, Any]) -> Source:
    """A source for other roles. Its own stay on offer, so that a file's layout is found alike."""
    return attrs.evolve(restricted(source, roles), roles={**source.roles, **roles})


def _needed(source: Source, batch: Batch, several: Mapping[str, Sequence[str]]) -> Batch:
    """The roles that the metrics read, each as one column."""
    columns, origins = dict(batch.columns), dict(batch.origins)
    for role, parts in several.items():
        columns[role] = side_by_side(role, [columns.pop(part) for part in parts])
        places = [origins.pop(part, Origin()) for part in parts]
        names = [name for place in places for name in place.columns]
        files = dict.fromkeys(str(place.file) for place in places)
        is_named = len(set(names)) == len(parts)
        origins[role] = Origin(tuple(names) if is_named else (), " or ".join(files), listed=True)
        for mark in PLACES if len(files) == 1 else ():
            if mark + parts[0] in columns:
                columns[mark + role] = columns[mark + parts[0]]
    roles = source.needs({role for role in columns if not role.startswith(PLACES)})
    kept = [mark + role for role in roles for mark in ("", *PLACES) if mark + role in columns]
    return Batch({name: columns[name] for name in kept}, origins, batch.notes)
