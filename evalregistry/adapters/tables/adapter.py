"""The adapter of tables: values, frames, and files in any registered format."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import attrs
import numpy as np

from evalregistry.adapters.base import Adapter, Source, file_in_place_of_column
from evalregistry.adapters.delimited.checks import check_first_row
from evalregistry.adapters.memory.frames import index_of_rows
from evalregistry.adapters.selection import restricted
from evalregistry.adapters.tables import examples
from evalregistry.adapters.tables.files import split_tables
from evalregistry.adapters.tables.frames_with_ids import (
    are_id_names,
    check_outputs,
    has_ids,
    with_dicts_by_id,
    with_index_columns,
)
from evalregistry.adapters.tables.order import (
    BY_POSITION,
    Table,
    check_long_table,
    check_order,
    indexes_may_clash,
)
from evalregistry.adapters.tables.places import (
    data_table,
    from_values,
    is_dask,
    names_column,
    paths_in,
    places_of,
    read_data,
    read_places,
)
from evalregistry.data.batch import SYSTEM, Batch
from evalregistry.data.cleaning import OUTPUTS
from evalregistry.errors import Error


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
    source, is_positional = _with_ids_marked(source)
    roles = source.roles
    if source.data is None:
        roles = {role: roles[role] for role in source.needs(roles.keys())}
        source = attrs.evolve(source, roles=roles) if len(roles) < len(source.roles) else source
    # A bare array has no names, no ids and no index.
    others = {
        role: given
        for role, given in roles.items()
        if type(given) is not np.ndarray or given.dtype.names
    }
    if not all(type(given) is np.ndarray for given in others.values()):
        check_outputs(roles)
    if source.data is None:
        is_joined = "id" in roles and names_column(source, "id", roles["id"])
        are_plain = not is_joined and all(map(_is_plain, others, others.values()))
        indexes = map(index_of_rows, others.values())
        if are_plain and (is_positional or not indexes_may_clash(indexes)):
            return [from_values(source, roles)]
    elif all(names_column(source, role, given) for role, given in roles.items()):
        batches = read_data(source, source.data)
        if SYSTEM in roles and "id" not in roles and not is_positional:
            batches = _long_table(source, batches)
        return map(check_first_row, batches)
    return map(check_first_row, read_places(source, is_positional))


def _with_ids_marked(source: Source) -> tuple[Source, bool]:
    """The source with its dicts' keys and its indexes as ids, and whether it has ``@position``."""
    key = source.roles.get("id")
    key = key if isinstance(key, str) or are_id_names(key) else None
    if key is None and not any(
        isinstance(given, Mapping) or is_dask(given) for given in source.roles.values()
    ):
        return source, False
    roles = {
        role: given.compute() if is_dask(given) else given
        for role, given in with_dicts_by_id(source).items()
    }
    if key == BY_POSITION:
        del roles["id"]
    source = attrs.evolve(source, roles=roles)
    if key is not None and key != BY_POSITION:
        source = with_index_columns(source, key)
    return source, key == BY_POSITION


def check_side_order(source: Source, side: Table, rows: Batch) -> None:
    """Hold the keys of a side file, which is to pair by position, against those of the data."""
    source, is_positional = _with_ids_marked(source)
    if is_positional:
        return
    try:
        tables, firsts = _tables_with_keys(source)
    except Error:  # The adapter has read the input. If it is no table, it has no key either.
        return
    check_order(source, [*tables, side], [*firsts, rows])


def check_systems_order(sources: Mapping[str, Source]) -> None:
    """Hold the keys of systems that pair by position against each other.

    Each system was checked against the target, but that may have no key.
    """
    baseline, *others = sources.values()
    if any("id" in source.roles for source in sources.values()):
        return
    has_own_data = any(_place(other.data) != _place(baseline.data) for other in others)
    tables, firsts, seen = [], [], set[Any]()
    for name, source in sources.items():
        if not has_own_data:
            own = {
                role: given
                for role, given in source.roles.items()
                if role in OUTPUTS and not names_column(source, role, given)
                if _place(given) not in seen
            }
            seen.update(map(_place, own.values()))
            source = restricted(attrs.evolve(source, data=None), own)
        # The input has been read already. If it is no table, it has no key either.
        with contextlib.suppress(Error):
            own_tables, own_firsts = _tables_with_keys(source)
            tables += [table if table.reread else table._replace(name=name) for table in own_tables]
            firsts += own_firsts
    check_order(baseline, tables, firsts)


def _place(given: Any) -> object:
    """What is equal for two columns of one file, and for one object given twice."""
    file = file_in_place_of_column(given)
    return file.path if file else id(given)


def _tables_with_keys(source: Source) -> tuple[list[Table], list[Batch]]:
    """The tables that may have keys, and some rows of each."""
    every = places_of(source, False).tables
    tables = [table for table in every if table.reread or table.pandas_index is not None]
    firsts = [next(iter(table.batches if table.reread else ()), Batch({})) for table in tables]
    return tables, firsts


def _long_table(source: Source, batches: Iterable[Batch]) -> Iterator[Batch]:
    """Its systems pair by position, unless a statistic's key pairs them."""
    is_checked = False
    for batch in batches:
        if batch.size and not is_checked and not any(key in batch for key in source.key_roles):
            check_long_table(source, data_table(source, "the data"), batch)
            is_checked = True
        yield batch


def _is_plain(role: str, given: Any) -> bool:
    """Whether a role is given as values, which can only pair by position."""
    return not (isinstance(given, str | int) or paths_in(given) or has_ids(role, given))
