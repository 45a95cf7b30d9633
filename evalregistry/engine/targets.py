"""Checks that systems which each bring their own copy of the target agree on it.

Different targets mean that the rows do not pair, so a paired test would be wrong.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping

import attrs
import numpy as np

from evalregistry.adapters.tables.order import BY_POSITION
from evalregistry.data.batch import LINE, POSITION, ROW, Batch
from evalregistry.data.cleaning import clean, type_of
from evalregistry.data.columns import Array, Coded, ColumnType, encode
from evalregistry.data.lists import Sparse
from evalregistry.engine.alignment import differing, numbered
from evalregistry.engine.chunks import Chunk, Reading

_ROLES = ("target", "id", POSITION, ROW + "target", LINE + "target")
_ROUNDING = 0.01  # As a share of the target's typical distance from its median.


def have_copies_of_target(readings: Collection[Reading]) -> bool:
    """Whether systems read the target by one name, but each from data of its own."""
    keys = [reading.roles.get("id") for reading in readings]
    if BY_POSITION in [key for key in keys if isinstance(key, str)]:
        return False  # The user vouches for the order.
    first, *others = (reading.roles.get("target") for reading in readings)
    if not isinstance(first, str | int | list | tuple | None):
        return False  # The target was given as values, so no system reads a copy of it.
    is_shared = all(own is first or (isinstance(own, str) and own == first) for own in others)
    return is_shared and len({id(reading.data) for reading in readings}) > 1


@attrs.define
class Targets:
    """The targets of some systems, noted while their chunks are read."""

    types: Mapping[str, ColumnType]
    #: Whether they come from separate files, which may round numbers or code labels differently.
    are_apart: bool
    _parts: dict[str, list[Batch]] = attrs.field(factory=dict, init=False)

    def noting(self, system: str, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        is_plain = not type_of("target", self.types).endswith(("raw", "]"))
        # Comparing a sparse target makes it dense, so that is done for a long table alone.
        forms = (np.ndarray, Coded) if self.are_apart else (np.ndarray, Coded, Sparse)
        for chunk in chunks:
            rows = chunk.rows
            # A column in an adapter's own form, such as images or rankings, is not compared.
            has_cells = isinstance(rows.columns.get("target"), forms)
            if is_plain and has_cells and not rows.key_roles:
                columns = {role: rows.columns[role] for role in _ROLES if role in rows}
                self._parts.setdefault(system, []).append(Batch(columns, rows.origins))
            yield chunk

    def check(self) -> None:
        tables = [Batch.concatenate(parts) for parts in self._parts.values()]
        # `align` gives the better message if some rows or ids are lacking.
        if len(tables) < 2 or len({(rows.size, "id" in rows) for rows in tables}) > 1:
            return
        ids = [rows["id"] for rows in tables if "id" in rows]
        if ids and all(np.array_equal(own, ids[0]) for own in ids[1:]):
            tables = [rows.without("id") for rows in tables]  # This spares spelling and sorting.
        tables = [clean(rows, self.types, "drop") for rows in tables]
        if not all(rows.size for rows in tables):
            return
        units, numbers = numbered(tables, "id" if "id" in tables[0] else POSITION)
        if any(np.bincount(own).max() > 1 for own in numbers):
            return  # A repeated id has an error of its own.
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
        has_other_outputs = own.ndim > 1 and rows.names("target") != partners.names("target")
        if own.shape != other.shape or has_other_outputs:
            return np.zeros(rows.size, bool)  # Their forms differ, which says nothing of the order.
        differs = differing(rows, partners, "target")
        if not (self.are_apart and differs.any()):
            return differs
        if type_of("target", self.types) != "number":
            return differs & (own.ndim > 1 or not _is_recoded(own, other))
        with np.errstate(over="ignore", invalid="ignore"):
            # Medians, since one outlier would make a standard deviation hide any difference.
            spread = np.abs(other - np.median(other, axis=0))
            typical = np.median(spread[spread > 0]) if spread.any() else 0
            is_far = np.abs(own - other) > _ROUNDING * typical + 1e-6 * np.abs(other)
        return np.asarray(is_far.reshape(rows.size, -1).any(axis=1))


def _is_recoded(own: Array, other: Array) -> bool:
    """Whether the same labels go by other names, as 0 and 1 may by -1 and 1."""
    ours, theirs = (encode(side).compact() for side in (own, other))
    pairs = np.unique(ours.codes.astype(np.intp) * len(theirs.values) + theirs.codes)
    is_one_to_one = len(pairs) == len(ours.values) == len(theirs.values)
    return is_one_to_one and set(ours.values) != set(theirs.values)
