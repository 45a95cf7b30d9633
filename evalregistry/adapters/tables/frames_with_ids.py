"""Values in memory that bring their ids: in a column, in a pandas index, or as a dict's keys."""

import itertools
import re
from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import numpy as np

from evalregistry.adapters.base import Source, file_in_place_of_column
from evalregistry.adapters.memory.arrays import as_column, column_names
from evalregistry.adapters.memory.frames import from_frame, index_of, named_levels
from evalregistry.adapters.selection import INDEX, KEY, folded, key_name, restricted, spellings
from evalregistry.adapters.tables.keys import MANY, key_among, marks, same_values
from evalregistry.data.batch import Batch, Origin, is_carried, role_name
from evalregistry.errors import InputError

_MOST_ID_COLUMNS = 8
_ID_NAME = re.compile(r"(?i:(.{0,99}[\W_])?id)|.{0,99}[a-z]I[dD]")  # Id, image_id, PassengerId.


class ById(dict[Any, Any]):
    """A dict that is known to hold a value for each id, rather than a column for each name."""


def with_dicts_by_id(source: Source) -> Mapping[str, Any]:
    """Mark the dicts of single values as being by id, and any others that share their keys.

    Where two roles take a list for each row, their dicts of lists are by id too.
    """
    roles = source.roles
    dicts = {role: given for role, given in roles.items() if isinstance(given, Mapping) and given}
    singles = [given for given in dicts.values() if _is_single(next(iter(given.values())))]
    lists = [
        given
        for role, given in dicts.items()
        if source.type_of(role).startswith("list") and not has_ids(role, given)
    ]
    if len(lists) > 1 and "id" not in roles:
        singles += lists
    marked = {
        role: ById(given)
        for role, given in dicts.items()
        if any(not other.keys().isdisjoint(given) for other in singles)
    }
    return {**roles, **marked}


def _is_single(value: Any) -> bool:
    """Whether this cannot be a column. A set cannot, since it has no order."""
    is_scalar = np.isscalar(value) or getattr(value, "shape", None) == ()
    return value is None or is_scalar or isinstance(value, set | frozenset)


def ids_in_index(given: Any, key: Any, data: Any) -> dict[str, Any]:
    """The columns of ids that ``key`` asks for, if the pandas index of ``given`` holds them.

    Besides ``@index``, names ask for the levels of those names, or for an unnamed index of text.
    """
    index, names = index_of(given), key if isinstance(key, list | tuple) else [key]
    if index is None or not (isinstance(key, str) or are_id_names(key)):
        return {}
    if key == INDEX:
        return {INDEX: index.to_flat_index()}
    columns = set(map(folded, column_names(given) or ()))
    if isinstance(key, str) and len(others := key.split("=")) > 1:
        found = (ids_in_index(given, name, data) for name in others)
        return next(filter(None, found), {}) if columns.isdisjoint(map(folded, others)) else {}
    lacking = [name for name in names if folded(name) not in columns]
    if not lacking or file_in_place_of_column(key):
        return {}
    # A Series that is in line with the data needs no join, and one with repeats allows none.
    if given is not data and (index.equals(index_of(data)) or not index.is_unique):
        return {}
    levels = {folded(name): level for name, level in named_levels(index).items()}
    if given is not data and not levels and len(names) == 1 and index.inferred_type == "string":
        return {names[0]: index}
    are_levels = all(folded(name) in levels for name in lacking)
    return {name: levels[folded(name)] for name in lacking} if are_levels else {}


def are_id_names(given: Any) -> bool:
    """Whether a list could name the columns of an id, rather than be the ids themselves."""
    is_short = isinstance(given, list | tuple) and 1 < len(given) <= _MOST_ID_COLUMNS
    return is_short and all(isinstance(name, str) for name in given)


def with_index_columns(source: Source, key: Any) -> Source:
    """The same source, in which the ids that stand in a pandas index are columns."""

    def framed(given: Any, role: str) -> Any:
        if is_carried(role) or not (ids := ids_in_index(given, key, source.data)):
            return given
        if given.ndim == 1:
            is_named = isinstance(given.name, str) and given.name not in ids
            return {given.name if is_named else role: given, **ids}
        return given.assign(**ids)

    roles = {role: framed(given, role) for role, given in source.roles.items()}
    return attrs.evolve(source, data=framed(source.data, "data"), roles=roles)


def with_index(part: Any) -> Any:
    """One of several pandas frames, with its index as columns. Only so can its keys be read."""
    if (index := index_of(part)) is None or part.ndim == 1:
        return part
    columns, levels = set(map(key_name, part.columns)), named_levels(index)
    ids = {**levels, INDEX: index.to_flat_index()}
    return part.assign(**{name: ids[name] for name in ids if key_name(name) not in columns})


def has_ids(role: str, given: Any, key: Any = None) -> bool:
    """``key`` is the name of the ids' column, if it was given."""
    if not (header := column_names(given)) or is_carried(role):
        return False
    return isinstance(given, ById) or len(_outputs(given, [key])) < len(header)


def read_keyed(source: Source, role: str, given: Any, shared: Mapping[str, Any]) -> Iterator[Batch]:
    """The role, and the ``shared`` ones that name columns. Messages call the table by its role."""
    name = role_name(role)
    if isinstance(given, ById):
        ids = dict.fromkeys(shared.keys() & {KEY, "id"}, "id")
        table = {"id": list(given), "value": list(given.values())}
        batch = from_frame(restricted(source, {role: "value", **ids}), table, name)
        yield Batch(batch.columns, {role: Origin(), **dict.fromkeys(ids, Origin(file=name))})
    else:
        outputs = list(map(str, _outputs(given, list(shared.values()))))
        batch = from_frame(restricted(source, {role: outputs, **shared}), given, name)
        origin = batch.origins[role]._replace(file=None, listed=False)
        yield Batch(batch.columns, {**batch.origins, role: origin})


def check_outputs(roles: Mapping[str, Any]) -> None:
    """Refuse to score columns that name the rows: two frames have the same values in them, once."""
    asked = [given for role, given in roles.items() if role == "id" or isinstance(given, str)]
    frames = {
        role: {folded(name): name for name in _outputs(given, asked)}
        for role, given in roles.items()
        if len(column_names(given) or ()) > 1 and not isinstance(given, ById)
    }
    for (role, ours), (other, theirs) in itertools.combinations(frames.items(), 2):
        shared = {
            ours[name]: (marks(a), marks(b))
            for name in ours
            if name in theirs
            and (a := _as_key(roles[role][ours[name]])) is not None
            and (b := _as_key(roles[other][theirs[name]])) is not None
        }
        alike = same_values(shared)
        if len(alike) < max(len(ours), len(theirs)) and (key := key_among(alike)):
            names = key if len(key) > 1 else key[0]
            raise InputError(
                f"The column {' with '.join(map(repr, key))} has the same values in {role} and "
                f"{other}, each once, as a key does. Join on it with id={names!r}, or leave it out "
                "of both. If it is to be scored, give the columns as an array."
            )


def _as_key(values: Any) -> Any:
    """The column, unless it holds measurements. Floats must be whole and many to pass for ids."""
    column = _as_ids(values)
    if isinstance(column, np.ndarray) and column.dtype.kind == "f":
        start = column[:1000]
        if len(start) < MANY or (start != start.round()).any():
            return None
    return None if len(column) < 2 or _are_shares(values) else column


def _as_ids(values: Any) -> Any:
    """Narrow floats stay numbers. As ids each would be spelled, which takes far longer."""
    is_narrow = str(getattr(values, "dtype", "")).lower() in ("float32", "float16")
    return as_column(values, "id", "number" if is_narrow else "id")[0]


def _outputs(frame: Any, asked: list[Any]) -> list[Any]:
    """The columns beside the ids and those asked for by name, or all if none is left."""
    header = column_names(frame) or []
    asked = [name for own in asked for name in (own if isinstance(own, list | tuple) else [own])]
    named = {folded(own) for name in asked if isinstance(name, str) for own in spellings(name)}
    free = [name for name in header if not (named and folded(name) in named)] or header
    ids = [name for name in free if isinstance(name, str) and _ID_NAME.fullmatch(name.strip())]
    ids = [name for name in ids if not _are_shares(frame[name])]
    return [name for name in free if name not in ids] or free


def _are_shares(values: Any) -> bool:
    """Whether these are scores or indicators, as of a class that is named ``id``."""
    column = _as_ids(values)
    if not isinstance(column, np.ndarray) or column.dtype.kind not in "biuf":
        return False
    is_within = not ((column < 0) | (column > 1)).any()
    return is_within and (len(column) > 2 or bool((column % 1).any()))  # 0 and 1 may be two ids.
