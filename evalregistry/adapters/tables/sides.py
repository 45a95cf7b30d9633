"""Slices, weights and clusters that come from beside the data: a file, a dict or a list."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from evalregistry.adapters.base import Reference, Source, file_in_place_of_column, reference
from evalregistry.adapters.ids import Ids, pair_by_id
from evalregistry.adapters.memory.arrays import as_column
from evalregistry.adapters.memory.frames import from_frame, index_of
from evalregistry.adapters.opening import rereading
from evalregistry.adapters.selection import INDEX, NoColumn, key_name, restricted
from evalregistry.adapters.tables.adapter import check_side_order
from evalregistry.adapters.tables.files import read_files
from evalregistry.adapters.tables.frames_with_ids import ids_in_index
from evalregistry.adapters.tables.order import BY_POSITION
from evalregistry.adapters.tables.places import file_table, names_column
from evalregistry.adapters.tables.side_ids import (
    bare_name,
    first_moved,
    ids_beside_index,
    other_columns,
)
from evalregistry.data import columns
from evalregistry.data.batch import INPUT, Batch, role_name
from evalregistry.data.cleaning import clean
from evalregistry.data.columns import Array, Column
from evalregistry.data.composite_ids import joined_ids
from evalregistry.data.labels import as_id
from evalregistry.errors import InputError, UsageError

_ADD_ENTRY = "Add an entry for it."
_GIVE_IDS = (
    "Put them in one order, give the rows ids to join on, or pair them as they stand with "
    f"id={BY_POSITION!r} (--id {BY_POSITION})."
)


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
    #: Without ids: the index or the columns that may still name the units, as messages call them.
    keys: Mapping[str, Sequence[Any]] = attrs.field(factory=dict)
    #: What to do if the values do not fit the units.
    advice: str = _ADD_ENTRY
    is_keyed: bool = False
    #: The units' names so far. Only all of them can show that a key has the same ones.
    names: dict[str, list[Any]] = attrs.field(factory=dict)

    def column_for(self, batch: Batch, rows: range) -> Column:
        key = _key(batch)
        if self.ids is None or key is None:
            if rows.stop > len(self.values):
                raise self._unequal(f"at least {rows.stop:,}")
            for role in _naming_roles(batch) if self.keys else ():
                self.names.setdefault(role, []).extend(batch[role].tolist())
            return columns.take(self.values, slice(rows.start, rows.stop))
        self.is_keyed = True
        keys = batch.labels(key).compact().map(as_id)
        sides = {f"the {key} column": keys.values, self.name: self.ids}
        pairs = pair_by_id(sides, lacking=["drop", "error"], advice=self.advice)
        return columns.take(self.values, pairs.rows[1][keys.codes])

    def check_pairing(self, rows: int) -> None:
        """Once all the rows are read, refuse values that cannot be theirs by position."""
        if not self.is_keyed and rows != len(self.values):
            raise self._unequal(f"{rows:,}")
        for what, cells in self.keys.items():
            for names in self.names.values():
                if (row := first_moved(names, cells)) is not None:
                    raise InputError(
                        f"{self.name} seems to be in another order: row {row + 1} of the data is "
                        f"{as_id(names[row])!r:.80}, but {what} has {as_id(cells[row])!r:.80} "
                        f"there. {self.advice}"
                    )

    def _unequal(self, rows: str) -> InputError:
        return InputError(
            f"Unequal lengths: {self.name} has {len(self.values):,} values, but the data has "
            f"{rows} rows. Give one for each, or pair them by id."
        )


def _key(batch: Batch) -> str | None:
    return next((role for role in (*batch.key_roles, "id") if role in batch), None)


def _naming_roles(batch: Batch) -> list[str]:
    """The columns that name the units: their ids, and what the adapter shows, as a file's name."""
    return [role for role in batch if role == _key(batch) or role.startswith(INPUT)]


def load_side(role: str, given: Any, source: Source, batch: Batch) -> Side:
    name, kind, key = role_name(role), source.type_of(role), _key(batch)
    if isinstance(given, Mapping):
        if key is None:
            raise UsageError(f"{name} is a dict by id, but the rows have no ids. Pass id=... too.")
        return Side(name, as_column(list(given.values()), name, kind)[0], Ids.of(name, given))
    if file := file_in_place_of_column(given):
        with rereading():
            return _from_file(f"{name} ({file.path})", role, file, source, batch)
    if isinstance(given, str):
        reference(given)  # If files are turned off, this says so.
        raise InputError(f"{name}: there is no file or column {given!r}. Give it as FILE:COLUMN.")
    values, index = as_column(given, name, kind)[0], index_of(given)
    if levels := ids_in_index(given, source.roles.get("id"), source.data):
        table = from_frame(restricted(source, {"id": list(levels)}), levels, name)
        return Side(name, values, Ids.of(name, np.asarray(joined_ids(table, "id"), object)))
    if index is None or not _checks_order(source, batch):
        return Side(name, values, None)
    if key and _are_ids(index, batch[key]):
        return Side(name, values, Ids.of(name, index))
    advice = "To join on the index, give a dict by id. To pair by position, give a list."
    return Side(name, values, None, {"its index": index.tolist()}, advice)


def _checks_order(source: Source, batch: Batch) -> bool:
    key = source.roles.get("id")
    return bool(_naming_roles(batch)) and not (isinstance(key, str) and key == BY_POSITION)


def _are_ids(index: Any, some_ids: Array) -> bool:
    """Whether an index clearly holds ids. Numbers without a name may be those of a frame's rows."""
    is_chosen = index.name is not None or index.inferred_type == "string"
    return is_chosen and index.is_unique and as_id(some_ids[0]) in map(as_id, index)


def _from_file(name: str, role: str, file: Reference, source: Source, batch: Batch) -> Side:
    def read(**ids: Any) -> Batch:
        side = restricted(source, {role: file.column, **ids})
        table = Batch.concatenate(list(read_files(side, file)))
        if ids:
            table = table.with_columns({"id": joined_ids(table, "id")})
        # Check it now, while an error can name the line.
        clean(table, source.types, source.missing)
        return table

    # The ids are under the same name as in the data, or else in the first of several columns.
    key = _key(batch) or ""
    named = source.roles.get(key, key)
    is_name = isinstance(named, str | int) and not file_in_place_of_column(named)
    is_name = is_name or (isinstance(named, list | tuple) and names_column(source, "id", named))
    advice = f"Put the ids in a column named {named if is_name else key!r}."
    for ids in ([named, 0] if is_name else [key, 0]) if key else []:
        try:
            table = read(id=ids)
        except NoColumn:
            continue
        if file.column == str(ids) or table.names("id") == (table.names(role) or None):
            continue
        found = table["id"].tolist()
        if ids == 0 and INDEX in map(key_name, table.names("id")):
            # An index of 0, 1, 2 is only row numbers beside names that the adapter found, such as
            # 0.png and 1.png. Beside ids that the user gave, it may really hold them.
            is_adapters = key == "id" and key not in source.roles
            if is_adapters and list(map(bare_name, found)) == list(range(len(found))):
                found = None
            others = other_columns(source, file, table.origins[role])
            found = ids_beside_index(name, found, others, batch[key][0], advice)
        if found is not None:
            # An example shows if the wrong column was taken, or its ids are spelled otherwise.
            advice = f"{_ADD_ENTRY} Its ids are such as {as_id(found[0])!r:.80}."
            return Side(name, table.columns[role], Ids.of(name, found), advice=advice)
    table = read()
    keys = {}
    if table.origins[role].spare:
        check_side_order(source, file_table(restricted(source, {role: file.column}), file), table)
        if _checks_order(source, batch):
            keys = other_columns(source, file, table.origins[role])
    return Side(name, table.columns[role], None, keys, advice if key else _GIVE_IDS)
