"""Rows whose id came before: an error in one evaluation, a sampler's padding in an accumulator."""

import zlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from evalregistry.data.batch import BY, FINGERPRINT, SEARCH, Batch, describes_unit, role_name
from evalregistry.data.columns import Array, Coded, Column, as_array, objects
from evalregistry.data.labels import as_id
from evalregistry.data.lists import Sparse
from evalregistry.data.row_names import RowNames
from evalregistry.errors import InputError

COUNTED_ONCE = "repeated ids counted once"
_OTHER_TARGET = (
    "which came before with another target. Give each example an id of its own, such as its index "
    "in the whole data set."
)


def fingerprinted(rows: Batch) -> Batch:
    """Add a number that stands for each row's target, and is the same in every process.

    A statistic may not keep the target, but `count_once` must see whether two rows agree on it.
    """
    column = rows.columns.get("target", np.zeros(rows.size))
    return rows.with_columns({FINGERPRINT: fingerprints(column)})


def fingerprints(column: Column) -> Array:
    """A number for each row of a column. That of a number is the number itself."""
    if isinstance(column, Coded) and len(column.shape) == 1:
        return _marks(objects(column.values)).take(column.codes)
    return _marks(as_array(column.entries if isinstance(column, Sparse) else column))


def _marks(cells: Array) -> Array:
    if cells.ndim == 1 and cells.dtype.kind in "biuf":
        return cells.astype(np.float64)
    return np.fromiter(map(_mark, cells), np.float64, len(cells))


def _mark(cell: Any) -> float:
    if isinstance(cell, int | float) and abs(cell) < 1e300:
        return cell
    if isinstance(cell, np.ndarray) and cell.dtype.kind in "biuf":
        return zlib.crc32(np.ascontiguousarray(cell, np.float32).data)
    if isinstance(cell, frozenset):
        cell = sorted(map(str, cell))
    if isinstance(cell, dict):
        cell = [list(map(as_id, np.ravel(field).tolist())) for field in cell.values()]
    return zlib.crc32(str(cell).encode(errors="backslashreplace"))


def new_targets(batches: Iterable[Batch], earlier: Mapping[str, float]) -> dict[str, float]:
    """The fingerprints of an update's ids. Refuse now what `count_once` would refuse for ever."""
    found: dict[str, float] = {}
    for rows in batches:
        if FINGERPRINT in rows and "id" in rows and not rows.key_roles:
            pairs = zip(rows["id"].tolist(), rows[FINGERPRINT].tolist(), strict=True)
            differs = [found.setdefault(id_, earlier.get(id_, own)) != own for id_, own in pairs]
            if any(differs):
                raise rows.refuse("id", np.array(differs), _OTHER_TARGET)
    return found


def count_once(rows: Batch, notes: dict[str, int]) -> Batch:
    """Keep the first row of each id, within its key if it has one.

    Only an accumulator's rows may repeat, and only with the same target. Otherwise the ids do not
    name examples, as when each process numbers its own from 0, and rows would be lost.
    """
    if "id" not in rows:
        return rows
    column = rows.columns["id"]
    if isinstance(column, RowNames) and column.order is not None:
        return rows
    names = rows.labels("id")
    codes = names.codes
    if len(names.compact().values) == rows.size:
        return rows
    for key in rows.key_roles:
        codes = rows.labels(key).codes.astype(np.int64) * (int(codes.max()) + 1) + codes
    _, first, numbers = np.unique(codes, return_index=True, return_inverse=True)
    if len(first) == rows.size:
        return rows
    earlier = first[numbers]
    if FINGERPRINT not in rows:
        repeats = earlier != np.arange(rows.size)
        raise rows.refuse("id", repeats, "which came before. Give each row its own id.")
    if (differs := rows[FINGERPRINT][earlier] != rows[FINGERPRINT]).any():
        raise rows.refuse("id", differs, _OTHER_TARGET)
    notes[COUNTED_ONCE] = rows.size - len(first)
    return rows.take(np.sort(first))


def check_constant(key: str, *batches: Batch) -> None:
    """Rows that make one unit must agree on its weight, slices and cluster."""
    rows = Batch.concatenate(batches)
    for role in filter(describes_unit, rows):
        _check_column(key, rows, role)


def with_searchable_columns(key: str, rows: Batch, refuses: bool) -> Batch:
    """Only a column that has one value for each unit can be searched. The others are left out."""
    columns = dict(rows.columns)
    for role in [role for role in rows if role.startswith(SEARCH)]:
        try:
            _check_column(key, rows, role)
        except (InputError, TypeError):
            if refuses:
                raise
            del columns[role]
    is_same = len(columns) == len(rows)
    return rows if is_same else Batch(columns, rows.origins, key_roles=rows.key_roles)


def _check_column(key: str, rows: Batch, role: str) -> None:
    units, values = rows.labels(key), rows.labels(role).codes
    agreed: Array = np.zeros(len(units.values), values.dtype)
    agreed[units.codes[::-1]] = values[::-1]
    if (differs := agreed[units.codes] != values).any():
        problem = f"but a row of the same {key} has another {role_name(role)}."
        advice = f"Give each {key} one value."
        if role.startswith(BY):
            advice += " To score only some of its rows, choose them with where=... (--where)."
        raise rows.refuse(role, differs, f"{problem} {advice}")
