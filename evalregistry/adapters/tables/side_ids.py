"""Finds the column of a side file that names the units, and checks their order in it."""

import contextlib
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from evalregistry.adapters.base import Reference, Source
from evalregistry.adapters.selection import INDEX, POSSIBLE_KEY, IfPresent, key_name, restricted
from evalregistry.adapters.tables.files import read_files
from evalregistry.data.batch import Origin
from evalregistry.data.labels import as_id
from evalregistry.errors import InputError

_AROUND_NAME = re.compile(r"^.*[/\\]|(\.[A-Za-z]{2,4}){1,2}$")  # Folders, and extensions.
_SAVED_INDEX = "its saved index"


def other_columns(source: Source, file: Reference, origin: Origin) -> dict[str, list[Any]]:
    """The columns that no role reads, by what a message calls them."""
    names = {INDEX if key_name(name) == INDEX else name for name in origin.spare}
    roles = {POSSIBLE_KEY + name: IfPresent(name) for name in sorted(names)}
    found: dict[str, list[Any]] = {}
    with contextlib.suppress(InputError):  # A column that is no role must not spoil a file.
        for table in read_files(restricted(source, roles), file) if roles else ():
            for role in filter(table.__contains__, roles):
                what = _SAVED_INDEX if roles[role] == INDEX else f"its column {roles[role]!r}"
                found.setdefault(what, []).extend(np.asarray(table.columns[role]).tolist())
    return found


def ids_beside_index(
    name: str, index: Any, others: Mapping[str, list[Any]], one_id: Any, advice: str
) -> Any:
    """The ids of a file that starts with a saved index, or None. ``index`` is None if ruled out.

    pandas saves an index unasked, so any other column that could hold the ids has as good a claim.
    """
    claims: dict[tuple[Any, ...], tuple[str, list[Any]]] = {}
    for what, cells in (others if index is None else {_SAVED_INDEX: index, **others}).items():
        names = tuple(map(bare_name, cells))
        if bare_name(one_id) in names and len(set(names)) == len(names):
            claims.setdefault(names, (what, cells))
    if len(claims) > 1:
        places = " or ".join(what for what, _ in claims.values())
        raise InputError(f"{name} could have its ids in {places}, which differ. {advice}")
    return next((cells for _, cells in claims.values()), index)


def bare_name(name: Any) -> int | str:
    """What is alike in the spellings of one name, such as 7, "007" and "scans/007.nii.gz"."""
    text = _AROUND_NAME.sub("", as_id(name) or "")
    return int(text) if text.isdecimal() and len(text) < 100 else text


def first_moved(ours: Sequence[Any], theirs: Sequence[Any]) -> int | None:
    """A row that shows that two keys name the same units in another order, if they do."""
    ours, theirs = list(map(bare_name, ours)), list(map(bare_name, theirs))
    if len({len(ours), len(theirs), len(set(ours)), len(set(theirs))}) > 1:
        return None
    rows = [row for row in range(len(ours)) if ours[row] != theirs[row]]
    shared = set(theirs)
    moved = [row for row in rows if ours[row] in shared]
    # Numbers share values by chance, as a count from 1 does with one from 0.
    is_chance = len(moved) < len(rows) and all(isinstance(name, int) for name in ours)
    return moved[0] if moved and not is_chance else None
