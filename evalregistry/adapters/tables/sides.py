"""Slices, weights and clusters that come from beside the data: a file, a dict or a list."""

import contextlib
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from evalregistry.adapters.base import Reference, Source, file_in_place_of_column, reference
from evalregistry.adapters.ids import Ids, pair_by_id
from evalregistry.adapters.memory.arrays import as_column
from evalregistry.adapters.memory.frames import from_frame
from evalregistry.adapters.opening import rereading
from evalregistry.adapters.selection import NoColumn, restricted
from evalregistry.adapters.tables.adapter import check_side_order
from evalregistry.adapters.tables.files import read_files
from evalregistry.adapters.tables.frames_with_ids import ids_in_index
from evalregistry.adapters.tables.places import file_table, names_column
from evalregistry.data import columns
from evalregistry.data.batch import Batch, role_name
from evalregistry.data.cleaning import clean
from evalregistry.data.columns import Column
from evalregistry.data.composite_ids import joined_ids
from evalregistry.data.labels import as_id
from evalregistry.errors import InputError, UsageError


def is_side(value: Any, key: Any = None, data: Any = None) -> bool:
    """Whether a role's value is a lookup of its own. ``key`` is what was given as ``id``."""
    if ids_in_index(value, key, data):
        return True
    return isinstance(value, Mapping) or bool(file_in_place_of_column(value))


@attrs.define
class Side:
    """Values that pair with units by key or id where both have one, and else by position."""

    name: str
    values: Column
    ids: Ids | None
    is_keyed: bool = False

    def column_for(self, batch: Batch, rows: range) -> Column:
        key = _key(batch)
        if self.ids is None or key is None:
            if rows.stop > len(self.values):
                raise self._unequal(f"at least {rows.stop:,}")
            return columns.take(self.values, slice(rows.start, rows.stop))
        self.is_keyed = True
        keys = batch.labels(key).compact().map(as_id)
        sides = {f"the {key} column": keys.values, self.name: self.ids}
        pairs = pair_by_id(sides, lacking=["drop", "error"], advice="Add an entry for it.")
        return columns.take(self.values, pairs.rows[1][keys.codes])

    def check_used_up(self, rows: int) -> None:
        if not self.is_keyed and rows != len(self.values):
            raise self._unequal(f"{rows:,}")

    def _unequal(self, rows: str) -> InputError:
        return InputError(
            f"Unequal lengths: {self.name} has {len(self.values):,} values, but the data has "
            f"{rows} rows. Give one for each, or pair them by id."
        )


def _key(batch: Batch) -> str | None:
    return next((role for role in (*batch.key_roles, "id") if role in batch), None)


def load_side(role: str, given: Any, source: Source, batch: Batch) -> Side:
    name, kind, key = role_name(role), source.type_of(role), _key(batch)
    if isinstance(given, Mapping):
        if key is None:
            raise UsageError(f"{name} is a dict by id, but the rows have no ids. Pass id=... too.")
        return Side(name, as_column(list(given.values()), name, kind)[0], Ids.of(name, given))
    if file := file_in_place_of_column(given):
        with rereading():
            return _from_file(f"{name} ({file.path})", role, file, source, key)
    if isinstance(given, str):
        reference(given)  # If files are turned off, this says so.
        raise InputError(f"{name}: there is no file or column {given!r}. Give it as FILE:COLUMN.")
    ids = None
    if levels := ids_in_index(given, source.roles.get("id"), source.data):
        table = from_frame(restricted(source, {"id": list(levels)}), levels, name)
        ids = Ids.of(name, np.asarray(joined_ids(table, "id"), object))
    return Side(name, as_column(given, name, kind)[0], ids)


def _from_file(name: str, role: str, file: Reference, source: Source, key: str | None) -> Side:
    def read(**ids: Any) -> Batch:
        side = restricted(source, {role: file.column, **ids})
        table = Batch.concatenate(list(read_files(side, file)))
        if ids:
            table = table.with_columns({"id": joined_ids(table, "id")})
        # Check it now, while an error can name the line.
        clean(table, source.types, source.missing)
        return table

    # The ids are under the same name as in the data, or else in the first of several columns.
    named = source.roles.get(key or "", key)
    is_name = isinstance(named, str | int) and not file_in_place_of_column(named)
    is_name = is_name or (isinstance(named, list | tuple) and names_column(source, "id", named))
    for ids in ([named, 0] if is_name else [key, 0]) if key else []:
        with contextlib.suppress(NoColumn):
            table = read(id=ids)
            if file.column != str(ids) and table.names("id") != (table.names(role) or None):
                return Side(name, table.columns[role], Ids.of(name, table["id"].tolist()))
    table = read()
    if table.origins[role].spare:
        check_side_order(source, file_table(restricted(source, {role: file.column}), file), table)
    return Side(name, table.columns[role], None)
