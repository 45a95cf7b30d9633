"""Matches roles to the columns of a table."""

import itertools
import re
import unicodedata
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, TypeAlias

import attrs

from evalregistry.adapters.base import Source
from evalregistry.data.batch import BY, CLUSTER, SEARCH, SEARCH_ALL, SYSTEM, WHERE, role_name
from evalregistry.data.cleaning import OUTPUTS
from evalregistry.errors import InputError, LackingRole, UsageError, listing, suggestion

Chosen: TypeAlias = dict[str, list[int]]

#: In place of a column's name: the role was given a file without one.
WHOLE = None
#: The ids that files are joined on. Text and whole numbers may stay a Polars series.
KEY = "#id"
#: Followed by the name of a column that is read to check the order of the rows.
POSSIBLE_KEY = f"{KEY}:key:"
#: The first column, which counts the rows of a table that gives no other.
ANY_COLUMN = f"{KEY}:any:"
#: In place of a column's name, for `ANY_COLUMN`: it has no say in how a file is read.
UNNAMED = ()
#: As the id, it stands for a pandas index, or for the column in which one was saved.
INDEX = "@index"
# What pandas and R call that column in CSV, in a CSV that was read and saved again, and in Parquet.
_SAVED_INDEXES = ("", "unnamed:_0", "__index_level_0__")
#: In a path, it takes one item of a list, or all of them.
LIST_KEY = r"-?[0-9]{1,9}|\*"
USUAL_ROLES = frozenset({"target", "prediction", "score"})


class IfPresent(str):
    """The name of a column that a table may lack, since another one may have it."""


class Matched(list[int]):
    """The positions that a pattern matched. Their order is the table's, and not the user's."""


class NoColumn(InputError):
    """A table lacks a column that a role needs."""


def select(source: Source, header: Sequence[Any], table: str) -> Chosen:
    """The positions of the columns of each role that the metrics read."""
    columns = _Columns(header, table)
    chosen = {
        role: columns.positions(role, names)
        for role, names in source.roles.items()
        if names is not WHOLE and role not in (ANY_COLUMN, SEARCH_ALL)
        if not isinstance(names, IfPresent) or _is_found(role, columns.matches(names))
    }
    # A column named as a role needs no flag, unless using it would silently change the result.
    exact = {role: own for role, own in chosen.items() if not isinstance(own, Matched)}
    taken = {at for role in exact if role[0] != "#" for at in exact[role]}
    named = {
        name
        for name, places in columns.places.items()
        if not (taken.issuperset(places) or name in ("weight", "id") or "#" in name)
    }
    chosen |= {role: [_only_column(role, chosen, header, table)] for role in whole(source)}
    try:
        roles = source.needs({*chosen, *named})
    except LackingRole as error:
        error.args = (f"{error} The columns of {table} are {listing(header)}.",)
        raise
    chosen = {role: chosen.get(role) or columns.positions(role, role) for role in roles}
    chosen = _narrowed(chosen, columns, source)
    if SEARCH_ALL in source.roles:
        read = {at for role in chosen if not role.startswith(BY) for at in chosen[role]}
        spare = [
            at for at in range(len(header)) if at not in read and key_name(header[at]) != INDEX
        ]
        chosen |= {f"{SEARCH}{header[at]}": [at] for at in spare}
    return {ANY_COLUMN: [0]} if not chosen and header and ANY_COLUMN in source.roles else chosen


def _narrowed(chosen: Chosen, columns: "_Columns", source: Source) -> Chosen:
    """Keep a saved index, and the columns named as the target and its like, out of patterns.

    Otherwise ``prediction="y*"`` would score the target ``y`` as one of its own samples. Other
    roles may share columns, as a lower bound does with the quantiles.
    """
    patterns = {
        role: places
        for role, places in chosen.items()
        if isinstance(places, Matched) and role[0] != "#"
    }
    if not patterns:
        return chosen
    named = {"target", "prediction", "id", "weight", KEY, CLUSTER, SYSTEM, *source.key_roles}
    taken = {at for role in named - patterns.keys() for at in chosen.get(role, ())}
    # In a comparison, features="*" must not take in another system's prediction.
    compared = [own["prediction"] for own in source.compared if "prediction" in own]
    outputs = {at for name in compared for at in columns.matches(str(name))}
    for role, places in patterns.items():
        others = taken if role in OUTPUTS else taken | outputs
        free = [at for at in places if at not in others and key_name(columns.header[at]) != INDEX]
        _check_no_groups(role, free, chosen, columns, source)
        chosen = chosen | {role: Matched(free or places)}
    return chosen


def _check_no_groups(
    role: str, places: list[int], chosen: Chosen, columns: "_Columns", source: Source
) -> None:
    """Refuse a pattern that matches a column of ``by`` or ``where``, which may be by accident."""
    for other in chosen:
        is_groups = other.startswith((BY, WHERE)) and source.type_of(other) == "group"
        if is_groups and chosen[other][0] in places and not source.is_carried(role):
            raise UsageError(
                f"The pattern for {role} also matches the column "
                f"{columns.header[chosen[other][0]]!r}, which is given as {role_name(other)}. "
                "Narrow the pattern, or list the columns."
            )


def _is_found(role: str, places: list[int]) -> bool:
    """A role that matches several columns is an error, but a possible key is passed over."""
    return len(places) == 1 if role.startswith(POSSIBLE_KEY) else bool(places)


def key_name(name: Any) -> str:
    """What a column is called when it is compared with another table's."""
    return INDEX if folded(name) in _SAVED_INDEXES else folded(name)


def used(chosen: Chosen) -> list[int]:
    return sorted({at for positions in chosen.values() for at in positions})


def restricted(source: Source, roles: Mapping[str, Any]) -> Source:
    """A source for just these roles, whatever the metrics need."""
    return attrs.evolve(source, roles=roles, needs=lambda offer: [r for r in roles if r in offer])


def names_asked(source: Source) -> list[Any]:
    """The columns that the roles name, by name or by position."""
    named = [names for role, names in source.roles.items() if role != SEARCH_ALL]
    given = [names if isinstance(names, list | tuple) else [names] for names in named]
    return [
        own for names in given for name in names if name is not WHOLE for own in spellings(name)
    ]


def spellings(name: Any) -> list[Any]:
    """A name, and the columns that it may stand for: both in ``a,b``, or either in ``a=b``."""
    if not isinstance(name, str) or len(parts := re.split("[,=]", name)) == 1:
        return [name]
    if any(map(str.isdecimal, parts)):  # Positions ask for no header.
        return [own if own.isdecimal() else IfPresent(own) for own in [name, *parts]]
    return [name, *map(type(name), parts)]


def paths_into(source: Source, column: str) -> list[list[str]]:
    """The keys by which the roles enter a column of lists, as in ``a.-1.b`` or ``a.*.b``."""
    start = f"{folded(column)}."
    names = [name for name in map(folded, names_asked(source)) if name.startswith(start)]
    paths = [name.removeprefix(start).split(".") for name in names]
    return [keys for keys in paths if re.fullmatch(LIST_KEY, keys[0])]


def whole(source: Source) -> list[str]:
    """The roles that were given the file without a column."""
    return [role for role, names in source.roles.items() if names is WHOLE]


def is_whole(source: Source) -> bool:
    """Whether the file itself is asked for, and none of its columns."""
    optional = all(isinstance(name, IfPresent) for name in names_asked(source))
    return optional and bool(whole(source))


class _Columns:
    def __init__(self, header: Sequence[Any], table: str) -> None:
        self.header, self.table = header, table
        self.places: dict[str, list[int]] = {}
        for at, name in enumerate(header):
            self.places.setdefault(folded(name), []).append(at)

    def positions(self, role: str, names: Any) -> list[int]:
        names = names if isinstance(names, list | tuple) and names else self._listed(names)
        found = [self._pattern(name) or [self._position(role, name)] for name in names]
        positions = list(itertools.chain.from_iterable(found))
        return Matched(positions) if len(positions) > len(names) else positions

    def _listed(self, name: Any) -> list[Any]:
        """The names in ``a,b``, unless that is the name of a column, or not even a is one."""
        parts = name.split(",") if isinstance(name, str) and not self.matches(name) else [name]
        return parts if len(parts) > 1 and self.matches(parts[0]) else [name]

    def _pattern(self, name: object) -> list[int]:
        """The columns that a name with ``*`` or ``?`` matches, unless one has exactly that name."""
        if not isinstance(name, str) or not {*name} & {"*", "?"} or self.matches(name):
            return []
        return [at for at, own in enumerate(self.header) if fits(own, name)]

    def _position(self, role: str, name: object) -> int:
        if not isinstance(name, str | int):
            raise UsageError(
                f"With data, {role_name(role)} names a column. To pass values, leave the data out."
            )
        names = [name, *str(name).split("=")] if role in ("id", KEY) else [name]
        if len(found := next(filter(None, map(self.matches, names)), [])) == 1:
            return found[0]
        table = f"{self.table} (for {role_name(role)})"
        if found:
            raise InputError(
                f"{table} has {len(found)} columns named {name!r}. Rename all but one, or give the "
                f"position: {' or '.join(map(str, found))}."
            )
        if name == INDEX:
            raise NoColumn(f"{table} has no saved index. Name a column of ids instead.")
        hint = suggestion(str(name), map(str, self.header))
        if hint.startswith("Did"):
            hint += f" Its columns are {listing(self.header)}."
        elif any(str(column)[:1].isdigit() for column in self.header):
            hint += " If it has no header, give a position from 0."
        raise NoColumn(f"{table} has no column {str(name)[:80]!r}. {hint}")

    def matches(self, name: str | int) -> list[int]:
        """A column by its name, then whatever its case and spaces, then by its position from 0."""
        text = str(name)
        if text == INDEX and INDEX not in self.places:
            return [at for name in _SAVED_INDEXES for at in self.places.get(name, ())][:1]
        if alike := self.places.get(folded(text)):
            return [at for at in alike if str(self.header[at]) == text] or alike
        is_position = text.isdecimal() and len(text) < 9 and int(text) < len(self.header)
        return [int(text)] if is_position else []


def _only_column(role: str, chosen: Chosen, header: Sequence[Any], table: str) -> int:
    """The column named as the role, or the only one beside ids, slices and row names."""
    taken = {at for positions in chosen.values() for at in positions}
    free = [at for at, name in enumerate(header) if at not in taken and key_name(name) != INDEX]
    found = [at for at in free if folded(header[at]) == role_name(role)] or free
    if len(found) != 1:
        hint = " If its commas are decimal marks, add a header." * (header == range(2))
        raise NoColumn(
            f"{table} has the columns {listing(header)}. Say which to read for {role_name(role)}, "
            "by name or by position from 0: FILE:COLUMN." + hint
        )
    return found[0]


def fits(column: Any, pattern: str) -> bool:
    """Whether a column has this name, in which ``*`` and ``?`` stand for any characters."""
    return fnmatchcase(folded(column), folded(pattern).replace("[", "[[]"))


def folded(name: Any) -> str:
    """A column's name without what does not count: case, spacing and a comment's mark.

    Words are joined by underscores, so that ``True Label`` is ``true_label``.
    """
    words = unicodedata.normalize("NFKC", str(name)).lstrip("#").split()
    return "_".join(words).casefold()
