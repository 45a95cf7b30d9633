"""Brings each column to its role's type, and deals with missing values."""

from collections.abc import Mapping, Set
from typing import Any, Literal, TypeAlias

import numpy as np

from evalregistry.data.batch import BY, CLUSTER, LINE, SYSTEM, WHERE, Batch, Origin
from evalregistry.data.columns import EXACT, Array, Coded, Column, ColumnType
from evalregistry.data.conversions import CONVERTERS, Converted, convert_lists, sets_or_labels
from evalregistry.data.labels import as_id, as_label
from evalregistry.data.lists import Lists, Sparse
from evalregistry.errors import InputError

Missing: TypeAlias = Literal["error", "wrong", "drop", "label"]

DROPPED = "rows dropped for a missing value"
WRONG = "missing predictions counted as wrong"
OUTPUTS = frozenset({"prediction", "score"})  # The roles that a model gives.
#: The prefix of a second copy of a role's column. If one metric reads the target as text, say, the
#: others get this copy, which has the target's usual type. That ends in "?" if all accept gaps.
USUAL = "#usual:"

_TYPES: dict[str, ColumnType] = {
    "score": "number",
    "weight": "number",
    "id": "id",
    "query": "id",
    CLUSTER: "id",
    SYSTEM: "id",
}


def type_of(role: str, declared: Mapping[str, ColumnType]) -> ColumnType:
    """A role holds labels unless something declares otherwise."""
    if known := declared.get(role) or _TYPES.get(role):
        return known
    return "group" if role.startswith((BY, WHERE)) else "raw" if role.startswith("#") else "label"


def clean(
    batch: Batch,
    types: Mapping[str, ColumnType],
    missing: Missing,
    takes_gaps: Set[str] = frozenset(),
) -> Batch:
    """Convert each column to its role's type. A missing value is refused, or its row dropped.

    ``takes_gaps`` are the roles whose type was declared with "?". Their statistics get the missing
    cells of a matrix, and predictions that count as wrong, as None or NaN.
    """
    columns, origins = dict(batch.columns), dict(batch.origins)
    dropped, notes = None, {}
    for role, column in batch.columns.items():
        kind = type_of(role, types)
        if kind == "number|list":
            kind = "list[number]" if _has_lists(column) else "number"
        if kind == "number" and isinstance(column, Sparse):
            column = batch[role]
        if kind.startswith("list"):
            columns[role], gaps = convert_lists(batch, role, kind)
        elif kind != "raw" and isinstance(column, np.ndarray | Coded):
            columns[role], gaps = _converted(batch, role, column, kind, origins)
        else:
            continue
        # To leave out part of a target changes what is judged, so the user must ask for that.
        may_lack_cells = role not in OUTPUTS and (role != "target" or missing == "drop")
        if gaps is not None and role in takes_gaps and may_lack_cells:
            gaps = gaps & gaps.all(axis=tuple(range(1, gaps.ndim)), keepdims=True)
        if gaps is None or not gaps.any():
            continue
        can_be_wrong = role in OUTPUTS and (role in takes_gaps or _can_be_empty(kind))
        if kind == "list[number]" and "target" not in batch:
            can_be_wrong = False  # With nothing to miss, an empty list would cost nothing.
        if missing == "wrong" and can_be_wrong:
            columns[role] = columns[role] if role in takes_gaps else _emptied(columns[role], gaps)
            notes[WRONG] = int(gaps.sum())
            continue
        if missing != "drop":
            raise _missing_value(batch, role, gaps, kind, missing, can_be_wrong)
        gaps = np.asarray(gaps.reshape(batch.size, -1).any(axis=1))
        dropped = gaps if dropped is None else dropped | gaps
    for role in batch.columns:
        if USUAL + role in types and _reads_otherwise(batch.columns[role], types[role]):
            columns[USUAL + role] = _usual(batch, role, types, missing, dropped, origins)
    batch = Batch(columns, origins, notes, key_roles=batch.key_roles)
    if dropped is not None:
        batch = _without(batch, dropped, DROPPED)
    if "weight" in batch and batch.size:
        weight = batch["weight"]
        if weight.ndim != 1:
            raise InputError(f"{batch.where('weight')} has shape {weight.shape}. Give one a row.")
        if _lightest(batch) < 0:
            raise batch.refuse("weight", weight < 0, "but a weight must be 0 or more.")
    return batch


def _converted(
    batch: Batch, role: str, column: Any, kind: ColumnType, origins: dict[str, Origin]
) -> Converted:
    """A column of single values in this type. What the conversion hides goes into ``origins``."""
    if kind == "label" and not _is_numeric(column):
        column = sets_or_labels(batch, role, column)
    dtype = column.dtype if isinstance(column, np.ndarray) else None
    if kind == "number" and dtype is not None and dtype.char in "ef":  # Narrow floats.
        origins[role] = origins.get(role, Origin())._replace(precision=dtype.name)
    converted, gaps = CONVERTERS[kind](batch, role, column)
    if kind == "label" and (numerals := _numerals(column, converted)):
        origins[role] = origins.get(role, Origin())._replace(numerals=numerals)
    return converted, gaps


def has_usual_type(role: str, declared: Mapping[str, ColumnType]) -> bool:
    """Whether a statistic with these types reads a role as one that declares nothing does."""
    return role not in declared or declared[role] in ("label?", "number|list")


def _reads_otherwise(column: Any, kind: ColumnType) -> bool:
    """Whether a column of this type could hold other values than it does in its usual type."""
    if kind == "number" and _is_numeric(column):
        is_long = column.dtype.kind in "iu" and column.itemsize == 8 and column.size > 0
        return is_long and max(int(column.max()), -int(column.min())) > EXACT
    return isinstance(column, np.ndarray | Coded) and not kind.startswith("list")


def _usual(
    batch: Batch,
    role: str,
    types: Mapping[str, ColumnType],
    missing: Missing,
    dropped: Array | None,
    origins: dict[str, Origin],
) -> Column:
    """A role's column in its usual type. Gaps that only this reading has cannot be dropped."""
    column, gaps = _converted(batch, role, batch.columns[role], type_of(role, {}), origins)
    if gaps is None:
        return column
    rows = gaps.reshape(batch.size, -1).any(axis=1) & (True if dropped is None else ~dropped)
    counts_as_wrong = missing == "wrong" and role in OUTPUTS and types[USUAL + role].endswith("?")
    if counts_as_wrong or not rows.any():
        return column
    if types[role] == "text" and missing in ("error", "label") and isinstance(column, Coded):
        return column.map(lambda label: "" if label is None else label)  # An empty text is a value.
    raise InputError(
        f"{batch.where(role, int(rows.argmax()))} is missing (empty, NA or NaN). Some of these "
        "metrics use such a row, and others cannot. Evaluate them in separate calls."
    )


def as_read_by(declared: Mapping[str, ColumnType], batch: Batch) -> Batch:
    """A clean batch as a table's statistic with these types would get it if it were alone."""
    roles = [role for role in batch if USUAL + role in batch and has_usual_type(role, declared)]
    if not roles:
        return batch
    usual = {role: batch.columns[USUAL + role] for role in roles}
    return batch.shared((USUAL, *roles), lambda: batch.with_columns(usual))


def with_some_weight(batch: Batch) -> Batch:
    """The rows of a clean batch whose weight is above 0."""
    if "weight" not in batch or _lightest(batch) > 0:
        return batch
    return _without(batch, batch["weight"] == 0, "rows left out for a weight of 0")


def _lightest(batch: Batch) -> float:
    return batch.shared(_lightest, lambda: float(batch["weight"].min(initial=1)))


def _is_numeric(column: Array | Coded) -> bool:
    return isinstance(column, np.ndarray) and column.dtype.kind in "biuf"


def _has_lists(column: Column) -> bool:
    """Whether cells hold lists. Those of equal length have become a matrix before this."""
    if isinstance(column, Coded):
        return any(isinstance(cell, str) and cell.startswith("[") for cell in column.values)
    if not isinstance(column, np.ndarray) or column.dtype != object or column.ndim != 1:
        return False
    return any(isinstance(cell, list | tuple | np.ndarray) for cell in column)


def _numerals(given: Array | Coded, labels: Any) -> frozenset[str]:
    if not isinstance(given, Coded) or int not in map(type, labels.values):
        return frozenset()
    texts = (as_id(cell) for cell in given.compact().values if isinstance(cell, str | bytes))
    return frozenset(text for text in texts if text and isinstance(as_label(text), int))


def _without(batch: Batch, rows: Array, note: str) -> Batch:
    kept = batch.take(np.flatnonzero(~rows))
    kept.notes = {**batch.notes, note: batch.size - kept.size}
    return kept


def _can_be_empty(kind: ColumnType) -> bool:
    """No number is wrong for every target, but an empty text or list is."""
    return kind == "text" or kind.startswith("list")


def _emptied(column: Any, gaps: Array) -> Column:
    if isinstance(column, Lists):
        return column.where(~gaps[column.owners])
    return np.where(gaps, "", column)


def _missing_value(
    batch: Batch, role: str, gaps: Array, kind: ColumnType, missing: Missing, can_be_wrong: bool
) -> InputError:
    row, *rest = np.argwhere(gaps)[0].tolist()
    drop = "leave such rows out with missing='drop' (--missing drop)"
    advice = f"Fill it in, or {drop}."
    if can_be_wrong:
        advice = (
            f"Count it as wrong with missing='wrong' (--missing wrong), fill it in, or {drop}, "
            "which flatters the model."
        )
    elif missing == "wrong" and kind == "label" and role in OUTPUTS:
        advice = f"Not all of these metrics can count it as wrong. {advice}"
    elif missing == "wrong":
        advice = f"Only a predicted label, text or list can count as wrong. {advice}"
    if kind == "label" and missing != "label" and LINE + role in batch:
        advice += " If NA or null is a label here, pass missing='label' (--missing label)."
    return InputError(
        f"{batch.where(role, row, *rest[:1])} is missing (empty, NA or NaN). {advice}"
    )
