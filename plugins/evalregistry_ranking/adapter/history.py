"""The role ``history``: which users have had which items."""

from collections.abc import Iterable, Iterator, Mapping, Set
from pathlib import Path
from typing import Any

import attrs
import numpy as np

import evalregistry as er
from evalregistry_ranking import ids
from evalregistry_ranking.adapter import containers, files, tables
from evalregistry_ranking.adapter.by_query import ByQuery
from evalregistry_ranking.adapter.cleaning import Cleaner
from evalregistry_ranking.popularity import Popularity

#: The ids of the user and of the item in some interactions.
_Log = tuple[er.Array, er.Array]

_MANY_ROWS = 10  # Fewer users may well have had equally many items by chance.


def without_history(source: er.Source) -> er.Source:
    """The source of the other roles. A column is the history only if the user says so."""
    given = {"history"} & source.roles.keys()

    def needs(offer: Set[str]) -> list[str]:
        return [role for role in source.needs(offer - {"history"} | given) if role != "history"]

    roles = {role: source.roles[role] for role in source.roles if role != "history"}
    return attrs.evolve(source, roles=roles, needs=needs)


def read(given: Any, source: er.Source) -> Popularity:
    """From a table of users and items, a dict by user, lists, a matrix, or a column of lists."""
    file = er.reference(given)
    if file and files.is_whole(file):
        logs = [log for path in file.files() for log in _from_file(path, source)]
    elif file or isinstance(given, str):
        logs = [_from_rows(_column(given, file, source), source)]
    elif not (header := er.column_names(given)):
        logs = [_from_values(given, source)]
    elif isinstance(given, Mapping) and not tables.is_header(given, source):
        logs = [_flat(containers.from_mapping(given, "target", "history", source))]
    else:
        logs = list(_from_table(given, header, source, "history"))
    if not any(len(items) for _, items in logs):
        raise er.InputError("history has no items. Give the items that each user has had.")
    return Popularity.of(*map(ids.joined, zip(*logs, strict=True)))


def _column(name: Any, file: er.Reference | None, source: er.Source) -> er.Lists:
    if file is None and source.data is None:
        raise er.InputError(f"history: there is no file {name[:200]!r}. Check the path.")
    data, roles = None if file else source.data, {"history": name}
    types: dict[str, er.ColumnType] = {"history": "list[raw]"}
    table = attrs.evolve(source, data=data, roles=roles, types=types, needs=lambda _: ["history"])
    parts = [part.lists("history") for part in er.read_tables(table) if part.size]
    lists = er.Lists.concatenate(parts)
    if lists.lengths.max() < 2 and "query" in source.roles:
        raise er.InputError(
            f"history ({name}) has one value a row. Give a list of items for each user, or a "
            "second table with a row for each user and item."
        )
    return lists


def _from_values(given: Any, source: er.Source) -> _Log:
    """A row for each user or, in a pandas Series that is indexed by user, for each interaction."""
    rows = er.as_lists(given)
    owners, items = _from_rows(rows, source)
    # The index names users only if it is not pandas' default, and each cell holds a single item.
    if hasattr(given, "iloc") and not hasattr(given.index, "step") and rows.lengths.max() == 1:
        if given.index.nlevels > 1:
            raise er.InputError("history has an index of several levels. Index it by user alone.")
        return ids.from_column(given.index.to_numpy(), lambda _: "history").take(owners), items
    # Rows may be (user, item) records if they are equally short and their first values repeat.
    width = rows.lengths.max(initial=0)
    are_tuples = isinstance(given, list) and all(isinstance(row, tuple) for row in given[:1])
    is_array = isinstance(given, np.ndarray) and given.ndim == 2
    are_lists = isinstance(given, list) and all(isinstance(row, list) for row in given[:1])
    is_long = (is_array or are_lists) and len(rows) >= _MANY_ROWS
    may_be_log = width in (2, 3, 4) and (are_tuples or is_long or (is_array and width == 2))
    if may_be_log and len(items) == width * len(rows) > width * len(ids.distinct(items[::width])):
        raise er.InputError(
            f"history has {width} values a row, which may start with a user and an item, or may be "
            "a user's items. Give a table with named columns of users and items, or a dict by user."
        )
    return owners, items


def _from_rows(rows: er.Lists, source: er.Source) -> _Log:
    def where(row: int) -> str:
        return f"history (row {row + 1})"

    lists, is_listed = containers.documents(rows, "target", where, source)
    if is_listed:
        lists = Cleaner(source, {}).without_padding(lists, "target", where)
    return lists.owners.astype(np.int64, copy=False), lists.flat["document"].ids


def _flat(side: ByQuery) -> _Log:
    return side.queries.repeat(side.lists.lengths), side.lists.flat["document"].ids


def _from_file(path: Path, source: er.Source) -> Iterable[_Log]:
    likely = [name for name in map(source.roles.get, ("query", "id")) if isinstance(name, str)]
    header = er.table_header(source, path, likely)
    if tables.is_header(header, source):
        return _from_table(path, header, source, f"history ({path})")
    return [_flat(files.read(path, "history", source))]


def _from_table(data: Any, header: list[Any], source: er.Source, name: str) -> Iterator[_Log]:
    """Unlike `tables.read`, this spares grouping the rows by user."""
    columns = tables.choose(header, "history", source, name)
    roles = {"query": str(columns.query), "id": str(columns.document)}
    table = attrs.evolve(source, data=data, roles=roles, needs=lambda _: tuple(roles))
    for part in er.read_tables(table):
        users, items = tables.ids_in(part, "query"), containers.parsed(part.columns["id"])
        if containers.is_nested(items):  # A row for each user, with a list of items.
            owners, flat = _from_rows(er.as_lists(items), source)
            yield users.take(owners), flat
        else:
            yield users, tables.ids_in(part, "id")
