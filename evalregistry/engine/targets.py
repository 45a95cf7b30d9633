"""Checks that systems which each bring their own copy of the target agree on it.

Different targets mean that the rows do not pair, so a paired test would be wrong.
"""

from collections.abc import Iterable, Iterator, Mapping

import attrs
import numpy as np

from evalregistry.data.batch import LINE, POSITION, ROW, Batch
from evalregistry.data.cleaning import clean, type_of
from evalregistry.data.columns import Array, ColumnType
from evalregistry.engine.alignment import differing, numbered
from evalregistry.engine.chunks import Chunk

_ROLES = ("target", "id", POSITION, ROW + "target", LINE + "target")
_ROUNDING = 0.01  # As a share of the target's spread.


@attrs.define
class Targets:
    """The targets of some systems, noted while their chunks are read."""

    types: Mapping[str, ColumnType]
    #: Whether numbers may differ a little, as they do if two files keep other digits of them.
    allows_rounding: bool
    _parts: dict[str, list[Batch]] = attrs.field(factory=dict, init=False)

    def noting(self, system: str, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        is_plain = not type_of("target", self.types).endswith(("raw", "]"))
        for chunk in chunks:
            rows = chunk.rows
            if is_plain and "target" in rows and not rows.key_roles:
                columns = {role: rows.columns[role] for role in _ROLES if role in rows}
                self._parts.setdefault(system, []).append(Batch(columns, rows.origins))
            yield chunk

    def check(self) -> None:
        tables = [Batch.concatenate(parts) for parts in self._parts.values()]
        # `align` gives the better message if some rows or ids are lacking.
        if len(tables) < 2 or len({(rows.size, "id" in rows) for rows in tables}) > 1:
            return
        tables = [clean(rows, self.types, "drop") for rows in tables]
        if not all(rows.size for rows in tables):
            return
        units, numbers = numbered(tables, "id" if "id" in tables[0] else POSITION)
        row_in_baseline = np.full(len(units), -1)
        row_in_baseline[numbers[0]] = np.arange(tables[0].size)
        baseline, *others = self._parts
        for name, rows, own in zip(others, tables[1:], numbers[1:], strict=True):
            partners = row_in_baseline[own]
            differs = self._differing(rows, tables[0].take(partners)) & (partners >= 0)
            if differs.any():
                raise rows.refuse(
                    "target",
                    differs,
                    f"in {name!r}, but its partner in {baseline!r} has another. Name the column "
                    "that pairs the rows with id=... (--id), and give a unit one target.",
                )

    def _differing(self, rows: Batch, partners: Batch) -> Array:
        own, other = rows["target"], partners["target"]
        if own.shape != other.shape or rows.names("target")[1:] != partners.names("target")[1:]:
            return np.zeros(rows.size, bool)  # Their forms differ, which says nothing of the order.
        if type_of("target", self.types) != "number" or not self.allows_rounding:
            return differing(rows, partners, "target")
        with np.errstate(over="ignore", invalid="ignore"):
            is_far = np.abs(own - other) > _ROUNDING * other.std(axis=0) + 1e-6 * np.abs(other)
        return np.asarray(is_far.reshape(rows.size, -1).any(axis=1))
