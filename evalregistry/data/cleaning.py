"""Brings each column to its role's type, and deals with missing values."""

import contextlib
import re
from collections.abc import Callable, Iterable, Mapping, Set
from typing import Any, Literal, TypeAlias

import numpy as np

from evalregistry.data.batch import (
    BY,
    CLUSTER,
    FILE,
    LINE,
    POSITION,
    ROW,
    SYSTEM,
    WHERE,
    Batch,
    Origin,
)
from evalregistry.data.columns import (
    Array,
    Coded,
    Column,
    ColumnType,
    all_finite,
    all_text,
    as_array,
    encode,
    objects,
)
from evalregistry.data.labels import as_group, as_id, as_label, is_missing, label_order
from evalregistry.data.lists import Lists, Sparse, gaps_in, lists_of, written_list
from evalregistry.data.row_names import RowNames
from evalregistry.errors import InputError

Missing: TypeAlias = Literal["error", "wrong", "drop", "label"]
Converted: TypeAlias = tuple[Column, Array | None]  # With a mask of its missing cells, if any.

DROPPED = "rows dropped for a missing value"
WRONG = "missing predictions counted as wrong"
OUTPUTS = frozenset({"prediction", "score"})  # The roles that a model gives.

_PERCENTAGE = re.compile(r"([+-]?[\d.]+) ?%")
_PRICE = re.compile(r"(-?)[$£¥₩€₹] ?(-?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?|-?[\d.]+)")

_COLLECTIONS = frozenset({list, set, np.ndarray})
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
            columns[role], gaps = _lists(batch, role, kind)
        elif kind != "raw" and isinstance(column, np.ndarray | Coded):
            if kind == "label" and not _is_numeric(column):
                column = _encode_labels(batch, role, column)
            dtype = column.dtype if isinstance(column, np.ndarray) else None
            if kind == "number" and dtype is not None and dtype.char in "ef":  # Narrow floats.
                origins[role] = origins.get(role, Origin())._replace(precision=dtype.name)
            columns[role], gaps = _CONVERTERS[kind](batch, role, column)
            if kind == "label" and (numerals := _numerals(column, columns[role])):
                origins[role] = origins.get(role, Origin())._replace(numerals=numerals)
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


def _numbers(batch: Batch, role: str, column: Any) -> Converted:
    if isinstance(column, np.ndarray) and column.dtype.kind in "biu":
        return column.astype(np.float64), None
    if isinstance(column, np.ndarray) and column.dtype.kind == "f":
        numbers = column if column.itemsize == 4 else column.astype(np.float64, copy=False)
    else:
        coded = _encode(batch, role, column).compact()
        parsed = [_number(value) for value in coded.values]
        if None in parsed:
            words = np.array([number is None for number in parsed])
            raise batch.refuse(role, words[coded.codes], "which is not a number. Correct the cell.")
        numbers = np.array(parsed, np.float64).take(coded.codes)
    # Look for gaps before float32 is widened, while there are half as many bytes to read.
    gaps = None if all_finite(numbers) else np.isnan(numbers)
    if gaps is not None and (infinite := np.isinf(numbers)).any():
        raise batch.refuse(role, infinite, "but it must be finite. Clip it or remove the row.")
    return numbers.astype(np.float64, copy=False), gaps


def _floats(batch: Batch, role: str, column: Any) -> Converted:
    """Floats stay as they are, unread: a copy or a check of logits costs as much as their use."""
    if isinstance(column, np.ndarray) and column.size:
        is_ragged = all(isinstance(cell, list | np.ndarray) for cell in column.flat)
        if column.dtype.kind == "f" or is_ragged:
            return column, None
    return _numbers(batch, role, column)


def _number(value: Any) -> float | None:
    if (label := as_label(value)) is None:
        return np.nan
    if isinstance(label, str) and (share := _PERCENTAGE.fullmatch(label)):
        label = f"{share[1]}e-2"
    elif isinstance(label, str) and (price := _PRICE.fullmatch(label)):
        label = price[1] + price[2].replace(",", "")
    try:
        return None if "_" in str(label) else float(label)
    except (ValueError, OverflowError):
        return None


def _labels(batch: Batch, role: str, column: Any) -> Converted:
    if isinstance(column, Coded):
        return _respell(batch, role, column, _label)
    if column.dtype.kind == "f" and (gaps := np.isnan(column)).any():
        return column, gaps
    return column, None


def _label(value: object) -> object:
    if isinstance(value, frozenset):
        return frozenset(map(as_label, value)) - {None}
    return value if isinstance(value, tuple) else as_label(value)


def _encode_labels(batch: Batch, role: str, column: Array | Coded) -> Coded:
    """A set becomes a frozenset and a list a tuple, for the statistic to read or to refuse."""
    try:
        return encode(column)
    except TypeError:
        return _encode(batch, role, np.frompyfunc(_hashable, 1, 1)(column))


def _hashable(cell: Any) -> Any:
    if isinstance(cell, list | tuple | np.ndarray):
        return tuple(map(_hashable, cell))
    return frozenset(cell) if isinstance(cell, set) else cell


def _texts(batch: Batch, role: str, column: Any) -> Converted:
    coded = isinstance(column, Coded)
    if not coded and column.dtype.char in "ef":  # A narrow 0.1 is "0.1", not "0.10000000149".
        column = column.astype(str).astype(np.float64)
    cells = (
        objects(column.values).take(column.codes) if coded else column.astype(object, copy=False)
    )
    if all_text(items := cells.ravel().tolist()) or set(map(type, items)) <= {str, list, tuple}:
        return cells, None
    gaps = np.frompyfunc(is_missing, 1, 1)(cells).astype(bool)
    return np.frompyfunc(_text, 1, 1)(cells), gaps if gaps.any() else None


def _text(value: object) -> object:
    if isinstance(value, np.ndarray):
        return value.tolist()
    return str(value) if isinstance(value, int | float | np.number) else value


def _lists(batch: Batch, role: str, kind: str) -> Converted:
    """Convert the lists' values as a column of their own, whose errors name their rows."""
    lists, gaps = lists_of(column := batch.columns[role]), np.zeros(batch.size, bool)
    if len(getattr(column, "shape", ())) == 1:  # In a matrix, a row of gaps is an empty list.
        gaps = gaps_in(column)
    if convert := _CONVERTERS.get(kind.removeprefix("list[").removesuffix("]")):
        names = [name for name in (POSITION, LINE + role, ROW + role, FILE + role) if name in batch]
        places = Batch({name: batch.columns[name] for name in names}, batch.origins)
        values = _as_floats(lists.values) if kind == "list[number]" else lists.values
        entries = places.take(lists.owners).with_columns({role: values})
        values = values if kind != "list[label]" else _encode(entries, role, values)
        values, inner_gaps = convert(entries, role, values)
        if inner_gaps is not None:
            gaps[lists.owners[inner_gaps.nonzero()[0]]] = True
        lists = Lists.of(lists.lengths, **{**lists.flat, "value": values})
    return lists, gaps if gaps.any() else None


def _as_floats(values: Any) -> Any:
    """Python's floats as an array, and rows of them, such as a token's scores, as a matrix."""
    is_objects = isinstance(values, np.ndarray) and values.dtype == object
    if is_objects and set(map(type, values)) <= {int, float, list, np.ndarray}:
        with contextlib.suppress(ValueError, TypeError, OverflowError):
            return np.array(values.tolist(), np.float64)
    return values


def _keys(batch: Batch, role: str, column: Any, spelling: Callable[[Any], Any]) -> Converted:
    if len(column.shape) != 1:
        raise InputError(f"{batch.where(role)} has shape {column.shape}. Give one value a row.")
    return _respell(batch, role, column, spelling)


def _ids(batch: Batch, role: str, column: Any) -> Converted:
    names = RowNames.of(column) if role == "id" and not batch.key_roles else None
    return _keys(batch, role, column, as_id) if names is None else (names, None)


def _groups(batch: Batch, role: str, column: Any) -> Converted:
    """Rows without a group form a slice of their own: they still count overall."""
    if isinstance(column, np.ndarray) and column.dtype == bool:
        column = Coded(column.view(np.uint8), [False, True])
    if len(column.shape) == 2 and len(batch.names(role)) < 2:
        column = objects(as_array(column).tolist())
    if isinstance(column, np.ndarray) and column.dtype == object:
        cells = column.tolist()
        if not _COLLECTIONS.isdisjoint(map(type, cells)):
            column = objects(_tags(cell) if type(cell) in _COLLECTIONS else cell for cell in cells)
    return _keys(batch, role, column, _group_or_tags)[0], None


def _tags(items: Iterable[Any]) -> frozenset[Any]:
    return frozenset(map(as_group, items)) - {None}


def _group_or_tags(value: Any) -> Any:
    """A slice's value, or a sorted tuple of them for a row that is in several slices."""
    # Only a written list of texts is tags: "[10, 20]" is more likely the name of a bin.
    items = written_list(value) if isinstance(value, str) else None
    if items is not None and all_text(items):
        value = _tags(items)
    if not isinstance(value, frozenset):
        return as_group(value)
    return tuple(sorted(_tags(value), key=label_order)) or None


def _respell(batch: Batch, role: str, column: Any, spelling: Callable[[Any], Any]) -> Converted:
    coded = _encode(batch, role, column).map(spelling)
    if None in coded.values and (gaps := coded.codes == coded.values.index(None)).any():
        return coded, gaps
    return coded, None


def _encode(batch: Batch, role: str, column: Column) -> Coded:
    try:
        return encode(column)
    except TypeError:
        nested = np.frompyfunc(lambda cell: cell.__hash__ is None, 1, 1)(as_array(column))
        problem = (
            "but every row must hold one value, or as many as each other row. Lists of other "
            "lengths need a metric, or an option, that reads lists."
        )
        raise batch.refuse(role, nested.astype(bool), problem) from None


_CONVERTERS: dict[str, Callable[[Batch, str, Any], Converted]] = {
    "number": _numbers,
    "float": _floats,
    "label": _labels,
    "text": _texts,
    "id": _ids,
    "group": _groups,
}
