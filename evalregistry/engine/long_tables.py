"""Splits a long table, in which a column names each row's system, into its systems."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from evalregistry.data.batch import LINE, POSITION, ROW, SYSTEM, Batch
from evalregistry.data.cleaning import clean
from evalregistry.data.columns import ColumnType
from evalregistry.definition.statistic import split
from evalregistry.engine.alignment import differing, numbered
from evalregistry.engine.chunks import Chunk

Chunks = list[Chunk]


def split_systems(chunks: Iterable[Chunk]) -> dict[str, Chunks]:
    """Each system's chunks, in the order in which the systems first appear."""
    systems: dict[str, Chunks] = {}
    sizes: dict[str, int] = {}
    for chunk, fullness in chunks:
        names = clean(_only(chunk, [SYSTEM, POSITION]), {}, "error").labels(SYSTEM).compact()
        # Each system numbers its own rows, but an error must name the table's.
        roles = (role for role in chunk if not role.startswith((LINE, ROW, POSITION)))
        places = dict.fromkeys((ROW + role for role in roles), chunk[POSITION] + 1)
        chunk = chunk.with_columns({**places, **chunk.columns})
        parts = zip(names.values, split(chunk, names.codes, len(names.values)), strict=True)
        for name, rows in sorted(parts, key=lambda part: part[1][POSITION][0]):
            start = sizes.get(name, 0)
            sizes[name] = start + rows.size
            rows = rows.with_columns({POSITION: range(start, sizes[name])})
            systems.setdefault(name, []).append(Chunk(rows, fullness))
    return systems


def check_targets(systems: Mapping[str, Chunks], types: Mapping[str, ColumnType]) -> None:
    """A long table repeats each unit's target. Different ones mean that the rows do not pair."""
    chunks = [chunk for own in systems.values() for chunk, _ in own]
    if not chunks or chunks[0].key_roles or "target" not in chunks[0]:
        return
    key = "id" if "id" in chunks[0] else POSITION
    sizes = [sum(chunk.size for chunk, _ in own) for own in systems.values()]
    if types.get("target", "").endswith(("raw", "]")):
        return
    if len(set(sizes)) > 1:  # `align` gives the better message: it names the rows that are lacking.
        return
    roles = ["target", key, ROW + "target", LINE + "target"]
    tables = [
        clean(Batch.concatenate([_only(chunk, roles) for chunk, _ in own]), types, "drop")
        for own in systems.values()
    ]
    if not all(rows.size for rows in tables):
        return
    units, numbers = numbered(tables, key)
    row_in_baseline = np.full(len(units), -1)
    row_in_baseline[numbers[0]] = np.arange(tables[0].size)
    baseline, *others = systems
    for name, rows, own in zip(others, tables[1:], numbers[1:], strict=True):
        partners = row_in_baseline[own]
        differs = differing(rows, tables[0].take(partners), "target") & (partners >= 0)
        if differs.any():
            raise rows.refuse(
                "target",
                differs,
                f"in {name!r}, but its partner in {baseline!r} has another. Name the column that "
                "pairs the rows with id=... (--id), and give a unit one target.",
            )


def _only(batch: Batch, roles: Sequence[str]) -> Batch:
    return Batch({role: batch.columns[role] for role in roles if role in batch}, batch.origins)
