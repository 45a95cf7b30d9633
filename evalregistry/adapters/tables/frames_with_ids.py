"""Values in memory that bring their ids: in a column, in a pandas index, or as a dict's keys."""

import itertools
import re
from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import numpy as np

from evalregistry.adapters.base import Source
from evalregistry.adapters.memory.arrays import as_column, column_names
from evalregistry.adapters.memory.frames import from_frame
from evalregistry.adapters.selection import INDEX, KEY, folded, restricted
from evalregistry.adapters.tables.order import has_repeats, index_of, marks
from evalregistry.data.batch import Batch, Origin, is_carried, role_name
from evalregistry.errors import InputError

_ID_NAME = re.compile(r"(?i:(.{0,99}[\W_])?id)|.{0,99}[a-z]I[dD]")  # Id, image_id, PassengerId.


class ById(dict[Any, Any]):
    """A dict that is known to hold a value for each id, rather than a column for each name."""


def with_dicts_by_id(roles: Mapping[str, Any]) -> Mapping[str, Any]:
    """Mark the dicts of single values as being by id, and any others that share their keys."""
    dicts = {role: given for role, given in roles.items() if isinstance(given, Mapping) and given}
    singles = [given for given in dicts.values() if _is_single(next(iter(given.values())))]
    marked = {
        role: ById(given)
        for role, given in dicts.items()
        if any(not other.keys().isdisjoint(given) for other in singles)
    }
    return {**roles, **marked}


def _is_single(value: Any) -> bool:
    return value is None or np.isscalar(value) or getattr(value, "shape", None) == ()


def with_index_columns(source: Source) -> Source:
    """The same source, in which each pandas index is a column named ``@index``."""

    def framed(given: Any, role: str) -> Any:
        if (index := index_of(given)) is None or is_carried(role):
            return given
        if given.ndim == 1:
            return {given.name if isinstance(given.name, str) else role: given, INDEX: index}
        return given.assign(**{INDEX: index.to_flat_index()})

    roles = {role: framed(given, role) for role, given in source.roles.items()}
    return attrs.evolve(source, data=framed(source.data, "data"), roles=roles)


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
    """Refuse to score a column that names the rows: two frames have the same values in it, once."""
    asked = [given for role, given in roles.items() if role == "id" or isinstance(given, str)]
    frames = {
        role: {folded(name): given[name] for name in _outputs(given, asked)}
        for role, given in roles.items()
        if len(column_names(given) or ()) > 1 and not isinstance(given, ById)
    }
    for (role, ours), (other, theirs) in itertools.combinations(frames.items(), 2):
        keys = [name for name in ours if name in theirs and _are_keys(ours[name], theirs[name])]
        if 0 < len(keys) < max(len(ours), len(theirs)):
            name = next(name for name in column_names(roles[role]) or () if folded(name) == keys[0])
            raise InputError(
                f"The column {name!r} has the same values in {role} and {other}, each once, as a "
                f"key does. Join on it with id={name!r}, or leave it out of both. If it is to be "
                "scored, give the columns as an array."
            )


def _are_keys(*both: Any) -> bool:
    a, b = (as_column(values, "id", "id")[0] for values in both)
    if any(isinstance(column, np.ndarray) and column.dtype.kind == "f" for column in (a, b)):
        return False
    if len(a) != len(b) or len(a) < 2 or _are_shares(both[0]) or has_repeats(marks(a[:1000])):
        return False
    ours, theirs = np.sort(marks(a)), np.sort(marks(b))
    return np.array_equal(ours, theirs) and not has_repeats(ours)


def _outputs(frame: Any, asked: list[Any]) -> list[Any]:
    """The columns beside the ids and those asked for by name, or all if none is left."""
    header = column_names(frame) or []
    asked = [name for own in asked for name in (own if isinstance(own, list | tuple) else [own])]
    named = {folded(name) for name in asked if isinstance(name, str)}
    free = [name for name in header if not (named and folded(name) in named)] or header
    ids = [name for name in free if isinstance(name, str) and _ID_NAME.fullmatch(name.strip())]
    ids = [name for name in ids if not _are_shares(frame[name])]
    return [name for name in free if name not in ids] or free


def _are_shares(values: Any) -> bool:
    """Whether these are scores or indicators, as of a class that is named ``id``."""
    column = as_column(values, "id", "id")[0]
    if not isinstance(column, np.ndarray) or column.dtype.kind not in "biuf":
        return False
    is_within = not ((column < 0) | (column > 1)).any()
    return is_within and (len(column) > 2 or bool((column % 1).any()))  # 0 and 1 may be two ids.
