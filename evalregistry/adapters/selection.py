"""Matches roles to the columns of a table."""

import functools
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import attrs

from evalregistry.batch import role_name
from evalregistry.errors import InputError, UsageError, listing, suggestion
from evalregistry.source import Source

Chosen: TypeAlias = dict[str, list[int]]

#: In place of a column's name: the role was given a file without one.
WHOLE = None
#: The ids that files are joined on. Text and whole numbers may stay a Polars series.
KEY = "#id"
USUAL_ROLES = frozenset({"target", "prediction", "score"})


class IfPresent(str):
    """The name of a column that a table may lack, since another one may have it."""


class NoColumn(InputError):
    """A table lacks a column that a role needs."""


class NoRole(UsageError):
    """A role that the metrics need was not given, and no column has its name."""


def select(source: Source, header: Sequence[Any], table: str) -> Chosen:
    """The positions of the columns of each role that the metrics read."""
    columns = _Columns(header, table)
    chosen = {
        role: columns.positions(role, names)
        for role, names in source.roles.items()
        if names is not WHOLE and (not isinstance(names, IfPresent) or columns.matches(names))
    }
    # A column named as a role needs no flag, unless using it would silently change the result.
    taken = {at for role in chosen if role[0] != "#" for at in chosen[role]}
    named = {name for name, places in columns.places.items() if not taken.issuperset(places)}
    named = {name for name in named - {"weight", "id"} if "#" not in name}
    chosen |= {role: [_only_column(role, chosen, header, table)] for role in whole(source)}
    try:
        roles = source.needs({*chosen, *named})
    except UsageError as error:
        raise NoRole(f"{error} The columns of {table} are {listing(header)}.") from None
    return {role: chosen.get(role) or columns.positions(role, role) for role in roles}


def used(chosen: Chosen) -> list[int]:
    return sorted({at for positions in chosen.values() for at in positions})


def restricted(source: Source, roles: Mapping[str, Any]) -> Source:
    """A source for just these roles, whatever the metrics need."""
    return attrs.evolve(source, roles=roles, needs=lambda offer: [r for r in roles if r in offer])


def names_asked(source: Source) -> list[Any]:
    """The columns that the roles name, by name or by position."""
    given = [each if isinstance(each, list | tuple) else [each] for each in source.roles.values()]
    return [name for names in given for name in names if name is not WHOLE]


def whole(source: Source) -> list[str]:
    """The roles that were given the file without a column."""
    return [role for role, names in source.roles.items() if names is WHOLE]


def is_whole(source: Source) -> bool:
    """Whether the file itself is asked for, and none of its columns."""
    optional = all(isinstance(name, IfPresent) for name in names_asked(source))
    return optional and bool(whole(source))


@attrs.frozen
class _Columns:
    header: Sequence[Any]
    table: str

    def positions(self, role: str, names: Any) -> list[int]:
        names = names if isinstance(names, list | tuple) else [names]
        if not names or not all(isinstance(name, str | int) for name in names):
            raise UsageError(
                f"With data, {role_name(role)} names a column. To pass values, leave the data out."
            )
        return [self._position(name, f"{self.table} (for {role_name(role)})") for name in names]

    def _position(self, name: str | int, table: str) -> int:
        found = self.matches(name)
        if len(found) > 1:
            raise InputError(
                f"{table} has {len(found)} columns named {name!r}. Rename all but one, or give the "
                f"position: {' or '.join(map(str, found))}."
            )
        if found:
            return found[0]
        hint = suggestion(str(name), map(str, self.header))
        if hint.startswith("Did"):
            hint += f" Its columns are {listing(self.header)}."
        elif any(str(column)[:1].isdigit() for column in self.header):
            hint += " If it has no header, give a position from 0."
        raise NoColumn(f"{table} has no column {str(name)[:80]!r}. {hint}")

    def matches(self, name: str | int) -> list[int]:
        """A column by its name, then whatever its case and spaces, then by its position from 0."""
        text = str(name)
        alike = self.places.get(folded(name), [])
        is_position = text.isdecimal() and len(text) < 9 and int(text) < len(self.header)
        exact = [at for at in alike if str(self.header[at]) == text]
        return exact or alike or ([int(text)] if is_position else [])

    @functools.cached_property
    def places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for at, name in enumerate(self.header):
            places.setdefault(folded(name), []).append(at)
        return places


def _only_column(role: str, chosen: Chosen, header: Sequence[Any], table: str) -> int:
    """The column named as the role, or the only one beside ids, slices and row names."""
    taken = {at for positions in chosen.values() for at in positions}
    free = [at for at, name in enumerate(header) if at not in taken and str(name).strip()]
    found = [at for at in free if folded(header[at]) == role_name(role)] or free
    if len(found) != 1:
        hint = " If its commas are decimal marks, add a header." * (header == range(2))
        raise NoColumn(
            f"{table} has the columns {listing(header)}. Say which to read for {role_name(role)}, "
            "by name or by position from 0: FILE:COLUMN." + hint
        )
    return found[0]


def folded(name: Any) -> str:
    """A column's name without what does not count: case, spacing and a comment's mark.

    Words are joined by underscores, so that ``True Label`` is ``true_label``.
    """
    words = unicodedata.normalize("NFKC", str(name)).lstrip("#").split()
    return "_".join(words).casefold()
