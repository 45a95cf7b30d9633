"""The role ``history``: which users have had which items, reduced to each item's popularity."""

import hashlib
from collections.abc import Mapping, Set
from typing import Any

import attrs
import numpy as np

import evalregistry as er
from evalregistry_ranking import ids, tables, values
from evalregistry_ranking.cleaning import Cleaner
from evalregistry_ranking.values import ByQuery

#: A column whose one value is the `Popularity`, so that it stays with the rows.
POPULARITY = "#popularity"


@attrs.frozen
class Popularity:
    """Each item of the history once, in order, with the share of the users who have it."""

    items: er.Array = attrs.field(eq=False)
    shares: er.Array = attrs.field(eq=False)
    users: int
    #: Tells histories apart, in any process, without comparing their items.
    digest: bytes

    @classmethod
    def of(cls, log: er.Lists) -> "Popularity":
        documents = log.flat["document"].ids
        if not len(documents):
            raise er.InputError("history has no items. Give the items that each user has had.")
        users = int(np.count_nonzero(log.lengths))
        distinct, counts = np.unique(documents, return_counts=True)
        items = ids.as_text(distinct)
        order = items.argsort()
        items, counts = items[order], counts[order]
        digest = hashlib.sha256(b"\0".join([*items.tolist(), counts.tobytes()])).digest()
        return cls(items, counts / users, users, digest)

    def surprise(self, documents: er.Array) -> tuple[er.Array, er.Array]:
        """Each document's -log2 of its share, and whether it is unseen. That counts as one user."""
        distinct, codes = np.unique(documents, return_inverse=True)
        distinct = ids.as_text(distinct)
        places = self.items.searchsorted(distinct).clip(max=len(self.items) - 1)
        is_unseen = self.items[places] != distinct
        shares = np.where(is_unseen, 1 / self.users, self.shares[places])
        return np.log2(1 / shares)[codes], is_unseen[codes]

    def column(self, size: int) -> er.Coded:
        return er.Coded(np.zeros(size, np.uint8), [self])


def only_one(found: set[Any]) -> None:
    if len(found) > 1:
        raise er.InputError(
            "history differs from one update to another, but an item's popularity is among all "
            "users. Give the whole history in every update."
        )


def without_history(source: er.Source) -> er.Source:
    """The source of the other roles. A column is the history only if the user says so."""
    given = {"history"} & source.roles.keys()

    def needs(offer: Set[str]) -> list[str]:
        return [role for role in source.needs(offer - {"history"} | given) if role != "history"]

    roles = {role: source.roles[role] for role in source.roles if role != "history"}
    return attrs.evolve(source, roles=roles, needs=needs)


def read_history(source: er.Source) -> Popularity:
    """From a table of users and items, a dict by user, lists, a matrix, or a column of lists."""
    given = source.roles["history"]
    file = er.reference(given)
    is_column = isinstance(given, str) and (file is None or file.column is not None)
    if is_column and file is None and source.data is None:
        raise er.InputError(f"history: there is no file {given[:200]!r}. Check the path.")
    if is_column:
        log = _from_rows(_column(source, given, file), source)
    elif file:
        log = ByQuery.concatenate([_from_file(path, source) for path in file.files()])
    elif hasattr(given, "tocsr") or not (header := er.column_names(given)):
        log = _from_rows(er.as_lists(given), source)
    elif isinstance(given, Mapping) and not tables.is_header(given, source):
        log = values.from_mapping(given, "target", "history", source)
    else:
        log = _from_table(given, header, source, "history")
    return Popularity.of(log.distinct().lists)


def _column(source: er.Source, name: str, file: er.Reference | None) -> er.Lists:
    data, column = (file.path, file.column) if file else (source.data, name)
    own = attrs.evolve(
        source,
        data=data,
        roles={"history": column},
        types={"history": "list[raw]"},
        needs=lambda _: ["history"],
    )
    lists = er.Lists.concatenate(
        [part.lists("history") for part in er.read_tables(own) if part.size]
    )
    if lists.lengths.max() < 2 and "query" in source.roles:
        raise er.InputError(
            f"history ({name}) has one value a row. Give a list of items for each user, or a "
            "second table with a row for each user and item."
        )
    return lists


def _from_rows(rows: er.Lists, source: er.Source) -> ByQuery:
    def where(row: int) -> str:
        return f"history (row {row + 1})"

    lists, is_listed = values.documents(rows, "target", where, source)
    if is_listed:
        lists = Cleaner(source, {}).without_padding(lists, "target", where)
    return ByQuery(np.arange(len(lists)), lists)


def _from_file(path: Any, source: er.Source) -> ByQuery:
    likely = [name for name in map(source.roles.get, ("query", "id")) if isinstance(name, str)]
    return _from_table(path, er.table_header(source, path, likely), source, f"history ({path})")


def _from_table(data: Any, header: list[Any], source: er.Source, name: str) -> ByQuery:
    """Every row is an interaction, whatever its other columns say."""
    if not (columns := tables.key_columns(header, source)):
        raise er.InputError(
            f"{name} needs a column of users and one of items, but has {er.listing(header)}. Name "
            "them with query=... and id=... (--query, --id), as in the other tables."
        )
    roles = dict(zip(("query", "id"), map(str, columns), strict=True))
    table = attrs.evolve(source, data=data, roles=roles, needs=lambda _: tuple(roles))
    return ByQuery.concatenate(
        [
            ByQuery.of(tables.ids_in(part, "query"), tables.ids_in(part, "id"), np.ones(part.size))
            for part in er.read_tables(table)
        ]
    )
