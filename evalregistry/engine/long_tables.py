"""Splits a long table, in which a column names each row's system, into its systems."""

from collections.abc import Iterable

from evalregistry.data.batch import LINE, POSITION, ROW, SYSTEM, Batch
from evalregistry.data.cleaning import clean
from evalregistry.definition.statistic import split
from evalregistry.engine.chunks import Chunk

Chunks = list[Chunk]


def split_systems(chunks: Iterable[Chunk]) -> dict[str, Chunks]:
    """Each system's chunks, in the order in which the systems first appear."""
    systems: dict[str, Chunks] = {}
    sizes: dict[str, int] = {}
    for chunk, fullness in chunks:
        column = Batch({role: chunk.columns[role] for role in (SYSTEM, POSITION)}, chunk.origins)
        names = clean(column, {}, "error").labels(SYSTEM).compact()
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
