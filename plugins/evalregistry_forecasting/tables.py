"""Reads parts of the input through the core's tables."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any

import attrs
import numpy as np

import evalregistry as er

_MANY = 1000


def whole(batches: Iterable[er.Batch]) -> er.Batch:
    """All the rows as one batch, with the notes and choices of its parts."""
    parts, notes, choices = [], Counter[str](), dict[str, Any]()
    for batch in batches:
        notes.update(batch.notes)
        choices.update(batch.choices)
        parts += [batch] if batch.size else []
    rows = er.Batch.concatenate(parts) if parts else er.Batch({})
    return er.Batch(rows.columns, rows.origins, notes, choices)


def read_columns(source: er.Source, roles: Mapping[str, Any]) -> er.Batch:
    """Just these roles, whatever the metrics need. ``history`` is read as numbers."""
    source = attrs.evolve(
        source,
        data=_prepared(source.data, roles.get("series")),
        roles=roles,
        needs=lambda offer: list(roles),
        types={**source.types, "history": "number"},
        where={},
    )
    rows = whole(er.read_tables(source))
    if not rows.size:
        raise er.InputError(f"{next(reversed(list(roles)))} has no rows. Check it.")
    return rows


def _prepared(data: Any, series: Any) -> Any:
    """A Polars frame with its dates as they are, and its series' names encoded by their runs.

    The core would encode every cell, which for a long history takes longer than all the rest.
    """
    if not (type(data).__module__.startswith("polars") and hasattr(data, "get_columns")):
        return data
    columns = {column.name: column for column in data.get_columns()}
    for name, column in columns.items():
        if str(column.dtype).startswith("Date") and not getattr(column.dtype, "time_zone", None):
            columns[name] = column.to_numpy()
        elif series == [name] and str(column.dtype) == "String" and len(column) > _MANY:
            ends = column[1:].ne_missing(column[:-1]).arg_true()
            if len(ends) < len(column) // 4:
                starts = np.append(0, ends.to_numpy().astype(np.intp) + 1)
                codes = np.arange(len(starts), dtype=np.int32)
                lengths = np.diff(starts, append=len(column))
                columns[name] = er.Coded(codes.repeat(lengths), column.gather(starts).to_list())
    return columns


def read_without(
    source: er.Source, apart: Set[str], hidden: Set[str] = frozenset()
) -> Iterator[er.Batch]:
    """The roles other than those read ``apart``. No column is taken for a ``hidden`` role."""

    def needs(offer: Set[str]) -> list[str]:
        return [role for role in source.needs({*offer, *apart} - hidden) if role not in apart]

    roles = {role: given for role, given in source.roles.items() if role not in apart}
    data = _prepared(source.data, None) if "time" in roles else source.data
    yield from er.read_tables(attrs.evolve(source, data=data, roles=roles, needs=needs))
