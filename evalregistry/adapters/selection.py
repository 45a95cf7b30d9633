"""Matches roles to the columns of a table."""

import unicodedata
from collections.abc import Sequence
from typing import Any

from evalregistry.batch import role_name
from evalregistry.errors import InputError, UsageError, listing, suggestion
from evalregistry.source import Source


def select(source: Source, header: Sequence[Any], table: str) -> dict[str, list[int]]:
    """The positions of the columns of each role that the metrics read."""
    chosen = {role: _positions(role, names, header, table) for role, names in source.roles.items()}
    taken = {position for role in chosen if role[0] != "#" for position in chosen[role]}
    # A column named as a role needs no flag, unless using it would silently change the result.
    named = {
        _folded(name): position
        for position, name in enumerate(header)
        if position not in taken and _folded(name) not in ("weight", "id") and "#" not in str(name)
    }
    try:
        roles = source.needs({*chosen, *named})
    except UsageError as error:
        raise UsageError(f"{error} The columns of {table} are {listing(header)}.") from None
    return {role: chosen.get(role) or _positions(role, role, header, table) for role in roles}


def _positions(role: str, names: Any, header: Sequence[Any], table: str) -> list[int]:
    names = names if isinstance(names, list | tuple) else [names]
    if not names or not all(isinstance(name, str | int) for name in names):
        raise UsageError(
            f"With data, {role_name(role)} names a column. To pass values, leave the data out."
        )
    return [position(name, header, f"{table} (for {role_name(role)})") for name in names]


def position(name: str | int, header: Sequence[Any], table: str) -> int:
    """A column by its name, then whatever its case and spaces, then by its position from 0."""
    exact = [at for at, column in enumerate(header) if str(column) == str(name)]
    found = exact or [at for at, column in enumerate(header) if _folded(column) == _folded(name)]
    if len(found) > 1:
        raise InputError(
            f"{table} has {len(found)} columns named {name!r}. Rename all but one, or give the "
            f"position: {' or '.join(map(str, found))}."
        )
    if found:
        return found[0]
    if str(name).isdecimal() and len(str(name)) < 9 and int(name) < len(header):
        return int(name)
    hint = suggestion(str(name), map(str, header))
    columns = f" Its columns are {listing(header)}." if hint.startswith("Did") else ""
    raise InputError(f"{table} has no column {name!r}. {hint}{columns}")


def _folded(name: Any) -> str:
    return " ".join(unicodedata.normalize("NFC", str(name)).split()).casefold()
