"""Columns whose rows differ in length: lists, and the filled cells of a sparse matrix."""

import ast
import contextlib
import functools
import itertools
import re
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np
import orjson

from evalregistry.data import columns
from evalregistry.data.columns import Array, Coded, Column, Rows, objects
from evalregistry.data.labels import is_missing

# An item as Python and NumPy print it: quoted text, a number, a truth value or a gap.
_ITEM = re.compile(
    r"""(?:np\.\w+\()?('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[-+]?\.?\d[-+.\de]*+|-?inf|True"""
    r"|False|None|nan)(?:\)(?!\s*$))?"
)
# Only a comma after its first item makes a tuple: ("Yes, sir") is a sentence.
_OPENING = rf"(?:[\[{{]|\((?=\s*{_ITEM.pattern}\s*,))"
_LIST = re.compile(rf"\s*{_OPENING}\s*+(?:{_ITEM.pattern}[\s,]*+)*+[\]}})]\s*", re.S)


# Slots let attrs cache the properties. Python 3.11's own cache holds one lock for all threads.
@attrs.frozen(eq=False)
class Lists:
    """A column of lists, held as in Arrow: the values end to end, and where each row's start.

    A value may have further fields, such as a document's score. Selecting rows copies no values
    until they are asked for.

    >>> tags = Lists.of([2, 0, 1], value=np.array([7, 8, 9]))
    >>> tags.offsets, tags.owners
    (array([0, 2, 2, 3]), array([0, 0, 2]))
    >>> tags[np.array([2, 0])].values
    array([9, 7, 8])
    """

    #: Where each row begins in the ``fields``.
    starts: Array
    #: How many entries each row has.
    lengths: Array
    #: Flat columns of equal length, which may hold entries that belong to no row. See `flat`.
    fields: Mapping[str, Any]
    #: Whether the rows are known to fill the fields, in order.
    _is_packed: bool = False
    #: Whether the rows came as sets of labels. As an array, each is then a ``frozenset``.
    are_sets: bool = False

    @classmethod
    def of(cls, lengths: Any, **fields: Column) -> "Lists":
        """Rows of these lengths that follow each other in the fields. The main one is ``value``."""
        lengths = np.asarray(lengths, np.intp)
        return cls(lengths.cumsum() - lengths, lengths, fields, is_packed=True)

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, rows: Rows) -> "Lists":
        # Always a new object, so that what is cached for one use is freed with it.
        is_all = isinstance(rows, slice) and rows.indices(len(self)) == (0, len(self), 1)
        is_packed = is_all and self._is_packed
        return Lists(self.starts[rows], self.lengths[rows], self.fields, is_packed, self.are_sets)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        """A list for each row or, with several fields, a dict of arrays."""
        flat = {name: np.asarray(field) for name, field in self.flat.items()}
        rows = itertools.starmap(slice, itertools.pairwise(self.offsets.tolist()))
        if flat.keys() == {"value"}:
            lists = map(flat["value"].tolist().__getitem__, rows)
            return objects(map(frozenset, lists) if self.are_sets else lists)
        return objects({name: flat[name][row] for name in flat} for row in rows)

    @functools.cached_property
    def flat(self) -> Mapping[str, Any]:
        """Each field's entries, row after row."""
        if self._is_packed:
            return self.fields
        size, shifts = self.offsets[-1], self.starts - self.offsets[:-1]
        shift = shifts[self.lengths.argmax()] if size else 0
        entries: Rows = slice(shift, shift + size)
        if ((shifts != shift) & (self.lengths > 0)).any():  # The rows do not follow each other.
            entries = shifts.repeat(self.lengths) + np.arange(size)
        return {name: columns.take(field, entries) for name, field in self.fields.items()}

    @property
    def values(self) -> Any:
        """The entries of the field ``value``: an array or, for labels and ids, a `Coded`."""
        return self.flat["value"]

    @functools.cached_property
    def offsets(self) -> Array:
        """Row ``i`` has the entries from ``offsets[i]`` up to ``offsets[i + 1]``."""
        offsets = np.zeros(len(self) + 1, np.intp)
        self.lengths.cumsum(out=offsets[1:])
        return offsets

    @functools.cached_property
    def owners(self) -> Array:
        """The row of each entry."""
        return np.arange(len(self)).repeat(self.lengths)

    @property
    def places(self) -> Array:
        """The place of each entry in its row, from 0."""
        return np.asarray(np.arange(self.offsets[-1]) - self.offsets[:-1].repeat(self.lengths))

    def count(self, entries: Array) -> Array:
        """How many of some entries, given by their rising numbers, each row has."""
        ends = entries.searchsorted(self.offsets)
        return np.asarray(ends[1:] - ends[:-1])

    def where(self, kept: Array) -> "Lists":
        """The same rows, with only the marked entries."""
        if kept.all():
            return self
        (entries,) = kept.nonzero()
        fields = {name: columns.take(field, entries) for name, field in self.flat.items()}
        return Lists.of(self.count(entries), **fields)

    def unpadded(self, is_padding: Array) -> "Lists":
        """Without the marked entries that end a row. Those before a real entry stay."""
        if not is_padding.any():
            return self
        real = np.append(-1, np.flatnonzero(~is_padding))
        ends = real[real.searchsorted(self.offsets[1:]) - 1] + 1
        return Lists(self.offsets[:-1], (ends - self.offsets[:-1]).clip(0), self.flat)

    def paired(self, rows: Array) -> "Lists":
        """Rows as `pair_by_id` numbers them: -1 gives an empty list."""
        return Lists(np.append(self.starts, 0)[rows], np.append(self.lengths, 0)[rows], self.fields)

    def copy(self) -> "Lists":
        """The same lists, sharing no buffer with the user."""
        fields = {name: field.copy() for name, field in self[:].flat.items()}
        return attrs.evolve(Lists.of(self.lengths.copy(), **fields), are_sets=self.are_sets)

    @classmethod
    def concatenate(cls, parts: Sequence["Lists"]) -> "Lists":
        """The rows of several columns with the same fields."""
        if len(parts) == 1:
            return parts[0]
        # A part without entries has no type of its own to give to the others.
        flats = [part[:].flat for part in parts if part.lengths.any()] or [parts[0].flat]
        fields = {name: columns.concatenate([flat[name] for flat in flats]) for name in flats[0]}
        joined = Lists.of(np.concatenate([part.lengths for part in parts]), **fields)
        return attrs.evolve(joined, are_sets=parts[0].are_sets)


@attrs.frozen(eq=False)
class Sparse:
    """A sparse matrix as a column. ``batch[role]`` makes it dense, and ``batch.lists`` does not."""

    #: Each row's filled columns, and what they hold in the field ``cell``.
    entries: Lists
    width: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.entries), self.width

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, rows: Rows) -> "Sparse":
        return Sparse(self.entries[rows], self.width)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        cells = self.entries.flat["cell"]
        matrix = np.zeros(self.shape, cells.dtype)
        matrix[self.entries.owners, self.entries.values] = cells
        return matrix

    def copy(self) -> "Sparse":
        return Sparse(self.entries.copy(), self.width)

    @classmethod
    def concatenate(cls, parts: Sequence["Sparse"]) -> "Sparse":
        return cls(Lists.concatenate([part.entries for part in parts]), parts[0].width)


def lists_of(column: Column) -> Lists:
    """Any column as lists. A single value is a list of one, and gaps that end a row are padding."""
    if isinstance(column, Lists):
        return column
    if isinstance(column, Sparse):
        return column.entries
    cells = columns.as_array(column)
    if cells.ndim > 1:
        lengths, values = np.full(len(cells), cells.shape[1]), cells.reshape(-1, *cells.shape[2:])
    elif cells.dtype.kind in "OUT":
        # Each list is copied, so that another thread cannot change it between the next two lines.
        rows = [cell[:] if type(cell) is list else items_of(cell) for cell in cells.tolist()]
        lengths = np.fromiter(map(len, rows), np.intp, len(rows))
        values = objects(itertools.chain.from_iterable(rows))
    else:
        lengths, values = np.ones(len(cells)), cells
    return Lists.of(lengths, value=values).unpadded(gaps_in(values))


def gaps_in(column: Column) -> Array:
    """Which rows hold no value at all."""
    if isinstance(column, Coded):
        gaps = np.array(list(map(is_missing, column.values)), bool)[column.codes]
    elif not isinstance(column, np.ndarray) or column.dtype.kind not in "fO":
        return np.zeros(len(column), bool)
    elif column.dtype.kind == "f" or set(map(type, column.flat)) <= {str, int, float}:
        gaps = np.asarray(column != column)
    else:
        gaps = np.asarray(_are_missing(column))
    return np.asarray(gaps.astype(bool).all(axis=tuple(range(1, gaps.ndim))))


_are_missing = np.frompyfunc(is_missing, 1, 1)


def items_of(cell: Any) -> Sequence[Any]:
    """One cell as a list."""
    if isinstance(cell, str):
        written = written_list(cell)
        return [cell] if written is None else written
    if isinstance(cell, set | frozenset):
        return sorted(cell, key=repr)  # Python's own order changes from run to run.
    items = cell.tolist() if hasattr(cell, "tolist") else cell
    return items if isinstance(items, list | tuple | range) else [items]


def written_list(text: str) -> list[Any] | None:
    """The items of a list as JSON, Python or NumPy writes one, or None for any other text.

    >>> written_list("['a', 'b']"), written_list("[ 7 12]"), written_list("[laughs]")
    (['a', 'b'], [7, 12], None)
    """
    if text.startswith(("set(", "frozenset(")) and text.endswith(")"):
        text = text.partition("(")[2][:-1] or "[]"
    if text.lstrip()[:1] + text.rstrip()[-1:] not in ("[]", "()", "{}"):  # (0, 5] is an interval.
        return None
    with contextlib.suppress(ValueError):
        if isinstance(items := orjson.loads(text), list):
            return items
    with contextlib.suppress(ValueError, SyntaxError):
        if _LIST.fullmatch(text):
            return [_item(item) for item in _ITEM.findall(text)]
    return None


def _item(text: str) -> Any:
    if text[0] in "'\"" and "\\" not in text:  # The usual item, which needs no slow parser.
        return text[1:-1]
    return float(text) if text in ("nan", "inf", "-inf") else ast.literal_eval(text)
