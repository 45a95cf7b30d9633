"""Values in memory that bring their ids: a frame with a column of them, or a dict by id."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from evalregistry.adapters.base import Source
from evalregistry.adapters.memory.arrays import as_column, column_names
from evalregistry.adapters.memory.frames import from_frame
from evalregistry.adapters.selection import KEY, folded, is_id, restricted
from evalregistry.data.batch import Batch, Origin, is_carried, role_name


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
        yield Batch(batch.columns, {each: Origin(file=name) for each in ids})
    else:
        outputs = list(map(str, _outputs(given, list(shared.values()))))
        batch = from_frame(restricted(source, {role: outputs, **shared}), given, name)
        yield Batch(batch.columns, {**batch.origins, role: Origin(batch.names(role))})


def _outputs(frame: Any, asked: list[Any]) -> list[Any]:
    """The columns beside the ids and those asked for by name, or all if none is left."""
    header = column_names(frame) or []
    named = {folded(name) for name in asked if isinstance(name, str)}
    free = [name for name in header if not (named and folded(name) in named)] or header
    return [name for name in free if not is_id(name) or _are_shares(frame[name])] or free


def _are_shares(values: Any) -> bool:
    """Scores or indicators, as of a class that is named ``id``. No more than two ids fit 0 to 1."""
    column = as_column(values, "id", "id")[0]
    if not isinstance(column, np.ndarray) or column.dtype.kind not in "biuf":
        return False
    is_within = not ((column < 0) | (column > 1)).any()
    return is_within and (len(column) > 2 or bool((column % 1).any()))
