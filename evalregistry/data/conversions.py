"""The conversion of one column to each type, which also finds its missing cells."""

import contextlib
import itertools
import re
from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import Any, TypeAlias

import attrs
import numpy as np

from evalregistry.data.batch import FILE, LINE, POSITION, ROW, Batch
from evalregistry.data.columns import (
    Array,
    Coded,
    Column,
    all_finite,
    all_text,
    as_array,
    encode,
    encode_objects,
    objects,
)
from evalregistry.data.labels import as_group, as_id, as_label, is_missing, label_order
from evalregistry.data.lists import Lists, gaps_in, items_of, lists_of, written_list
from evalregistry.data.row_names import RowNames
from evalregistry.errors import InputError

Converted: TypeAlias = tuple[Column, Array | None]  # With a mask of its missing cells, if any.

_PERCENTAGE = re.compile(r"([+-]?[\d.]+) ?%")
_PRICE = re.compile(r"(-?)[$£¥₩€₹] ?(-?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?|-?[\d.]+)")

_DIVIDE = "Divide a duration by its unit, as in time / np.timedelta64(1, 'D')."
_COLLECTIONS = frozenset({list, set, np.ndarray})
_SETS = frozenset({set, frozenset})


def _numbers(batch: Batch, role: str, column: Any) -> Converted:
    if isinstance(column, np.ndarray) and column.dtype.kind in "biu":
        return column.astype(np.float64), None
    if isinstance(column, np.ndarray) and column.dtype.kind == "m":
        raise InputError(f"{batch.where(role)} holds durations. {_DIVIDE}")
    if isinstance(column, np.ndarray) and column.dtype.kind == "f":
        numbers = column if column.itemsize == 4 else column.astype(np.float64, copy=False)
    else:
        coded = _encode(batch, role, column).compact()
        parsed = [as_number(value) for value in coded.values]
        if None in parsed:
            words = np.array([number is None for number in parsed])
            is_duration = isinstance(coded.values[parsed.index(None)], timedelta)
            advice = _DIVIDE if is_duration else "Correct the cell."
            raise batch.refuse(role, words[coded.codes], f"which is not a number. {advice}")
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


def as_number(value: Any) -> float | None:
    """A cell as the type ``"number"`` reads it: NaN if it is missing, and None if it is no number.

    >>> as_number("91%"), as_number(""), as_number("high")
    (0.91, nan, None)
    """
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
    if column.dtype == object:
        return _sets(column.tolist())
    if column.dtype.kind == "f" and (gaps := np.isnan(column)).any():
        return column, gaps
    return column, None


def _label(value: object) -> object:
    return value if isinstance(value, tuple | frozenset) else as_label(value)


def _sets(cells: list[Any]) -> Converted:
    """Sets of labels as flat lists. Any other cell among them is a set of its own items."""
    gaps = None
    if not _SETS.issuperset(map(type, cells)):
        cells = [cell if type(cell) in _SETS else _label(_hashable(cell)) for cell in cells]
        gaps = np.array([cell is None for cell in cells])
        cells = [cell if type(cell) in _SETS else _hashable(items_of(cell)) for cell in cells]
    members = encode_objects(list(itertools.chain.from_iterable(cells))).map(_label)
    # Each row's labels are sorted, since Python's own order changes from run to run.
    labels = sorted(members.values, key=repr)
    places = {label: place for place, label in enumerate(labels)}
    lengths = np.fromiter(map(len, cells), np.intp, len(cells))
    starts = (np.arange(len(cells)) * len(labels)).repeat(lengths)
    codes = np.array([places[label] for label in members.values], np.intp).take(members.codes)
    codes += starts
    codes.sort()
    codes -= starts
    lists = Lists.of(lengths, value=Coded(codes, labels))
    if None in places:
        lists = lists.where(codes != places[None])
    return attrs.evolve(lists, are_sets=True), gaps


def sets_or_labels(batch: Batch, role: str, column: Column) -> Array | Coded:
    """As `encode_labels`, but a column with sets stays an array, since most sets occur once."""
    try:
        coded = encode(column)
    except TypeError:
        cells = as_array(column)
        has_sets = cells.ndim == 1 and not _SETS.isdisjoint(map(type, cells))
        return cells if has_sets else encode_labels(batch, role, cells)
    has_sets = len(coded.shape) == 1 and frozenset in map(type, coded.values)
    return objects(coded.values).take(coded.codes) if has_sets else coded


def encode_labels(batch: Batch, role: str, column: Column) -> Coded:
    """A set becomes a frozenset and a list a tuple, for the reader to refuse."""
    try:
        return encode(column)
    except TypeError:
        return _encode(batch, role, np.frompyfunc(_hashable, 1, 1)(as_array(column)))


def _hashable(cell: Any) -> Any:
    if isinstance(cell, set):
        return frozenset(cell)
    return tuple(map(_hashable, cell)) if isinstance(cell, list | tuple | np.ndarray) else cell


def _texts(batch: Batch, role: str, column: Any) -> Converted:
    if isinstance(column, np.ndarray) and column.dtype.kind in "iu":
        column = encode(column).map(str)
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


def convert_lists(batch: Batch, role: str, kind: str) -> Converted:
    """Convert the lists' values as a column of their own, whose errors name their rows."""
    lists, gaps = lists_of(column := batch.columns[role]), np.zeros(batch.size, bool)
    if len(getattr(column, "shape", ())) == 1:  # In a matrix, a row of gaps is an empty list.
        gaps = gaps_in(column)
    if convert := CONVERTERS.get(kind.removeprefix("list[").removesuffix("]")):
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
    if names is not None:
        return names, None
    if isinstance(column, np.ndarray) and column.dtype.kind in "iu" and column.ndim == 1:
        # Whole numbers are never missing, and no two are spelled alike, so nothing is checked.
        numbers = encode(column)
        if len(numbers.values) > len(numbers) // 8:  # Spelling unused ones would cost more.
            numbers = numbers.compact()
        return Coded(numbers.codes, list(map(str, numbers.values))), None
    return _keys(batch, role, column, as_id)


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


CONVERTERS: dict[str, Callable[[Batch, str, Any], Converted]] = {
    "number": _numbers,
    "float": _floats,
    "label": _labels,
    "text": _texts,
    "id": _ids,
    "group": _groups,
}
