"""Rows whose id came before: an error in one evaluation, a sampler's padding in an accumulator."""

import zlib
from typing import Any

import numpy as np

from evalregistry.data.batch import ENTRY, FINGERPRINT, Batch, describes_unit, role_name
from evalregistry.data.columns import Array, Coded, as_array, objects
from evalregistry.data.labels import as_id

COUNTED_ONCE = "repeated ids counted once"


def name_column(rows: Batch) -> str | None:
    return "id" if "id" in rows else ENTRY if ENTRY in rows else None


def fingerprinted(rows: Batch) -> Batch:
    """With a number for each row's target, which a statistic may not keep, the same anywhere."""
    column = rows.columns.get("target", np.zeros(rows.size))
    if isinstance(column, Coded) and len(column.shape) == 1:
        marks = _marks(objects(column.values)).take(column.codes)
    else:
        marks = _marks(as_array(column))
    return Batch({**rows.columns, FINGERPRINT: marks}, rows.origins, rows.notes)


def _marks(cells: Array) -> Array:
    if cells.ndim == 1 and cells.dtype.kind in "biuf":
        return cells.astype(np.float64)
    return np.fromiter(map(_mark, cells), np.float64, len(cells))


def _mark(cell: Any) -> float:
    if isinstance(cell, int | float) and abs(cell) < 1e300:
        return cell
    if isinstance(cell, np.ndarray) and cell.dtype.kind in "biuf":
        return zlib.crc32(np.ascontiguousarray(cell, np.float32).data)
    if isinstance(cell, dict):
        cell = [list(map(as_id, np.ravel(field).tolist())) for field in cell.values()]
    return zlib.crc32(str(cell).encode(errors="backslashreplace"))


def count_once(rows: Batch, notes: dict[str, int]) -> Batch:
    """Keep the first row of each id, within its query if it has one.

    Only an accumulator's rows may repeat, and only with the same target. Otherwise the ids do not
    name examples, as when each process numbers its own from 0, and rows would be lost.
    """
    if (role := name_column(rows)) is None:
        return rows
    names = rows.labels(role)
    codes = names.codes
    if len(names.compact().values) == rows.size:
        return rows
    if "query" in rows:
        codes = rows.labels("query").codes.astype(np.int64) * len(names.values) + codes
    _, first, numbers = np.unique(codes, return_index=True, return_inverse=True)
    if len(first) == rows.size:
        return rows
    earlier, named = first[numbers], Batch({**rows.columns, "id": names}, rows.origins)
    if FINGERPRINT not in rows:
        repeats = earlier != np.arange(rows.size)
        raise named.refuse("id", repeats, "which came before. Give each row its own id.")
    if (differs := rows[FINGERPRINT][earlier] != rows[FINGERPRINT]).any():
        raise named.refuse(
            "id",
            differs,
            "which came before with another target. Give each example an id of its own, such as "
            "its index in the whole data set.",
        )
    notes[COUNTED_ONCE] = rows.size - len(first)
    return rows.take(np.sort(first))


def check_constant(key: Any, *batches: Batch) -> None:
    """Rows that make one unit must agree on its weight, slices and cluster."""
    rows = Batch.concatenate(batches)
    for role in filter(describes_unit, rows):
        units, values = rows.labels(key), rows.labels(role).codes
        agreed: Array = np.zeros(len(units.values), values.dtype)
        agreed[units.codes[::-1]] = values[::-1]
        if (differs := agreed[units.codes] != values).any():
            problem = f"but a row of the same {key} has another {role_name(role)}."
            raise rows.refuse(role, differs, f"{problem} Give each {key} one value.")
