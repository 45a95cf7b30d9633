"""Reads parts of the input through the core's tables."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any

import attrs

import evalregistry as er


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
        roles=roles,
        needs=lambda offer: list(roles),
        types={**source.types, "history": "number"},
        where={},
    )
    rows = whole(er.read_tables(source))
    if not rows.size:
        raise er.InputError(f"{list(roles)[-1]} has no rows. Check it.")
    return rows


def read_without(
    source: er.Source, apart: Set[str], hidden: Set[str] = frozenset()
) -> Iterator[er.Batch]:
    """The roles other than those read ``apart``. No column is taken for a ``hidden`` role."""

    def needs(offer: Set[str]) -> list[str]:
        return [role for role in source.needs({*offer, *apart} - hidden) if role not in apart]

    roles = {role: given for role, given in source.roles.items() if role not in apart}
    yield from er.read_tables(attrs.evolve(source, roles=roles, needs=needs))
