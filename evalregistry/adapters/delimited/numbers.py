"""Reads cells as numbers or labels, with the table's own marks for decimals and thousands."""

import functools
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import attrs

from evalregistry.adapters.base import Source
from evalregistry.adapters.memory.arrays import EXACT, coded_text
from evalregistry.adapters.opening import TextFile
from evalregistry.adapters.selection import KEY
from evalregistry.data.columns import Array, Coded, ColumnType

_OTHER = {".": ",", ",": "."}
_FIGURES = re.compile(r"[+−-]?[\d.,]+([eE][+-]?\d+)?")
_LEAD = r"[+−-]?[1-9]\d{0,2}"


def _ambiguous(marks: str) -> str:
    """1.234 is a thousand and more in some countries, and less in others."""
    return rf"{_LEAD}[{marks}]\d{{3}}"


def _has(pattern: str, cells: Iterable[str]) -> bool:
    return any(map(re.compile(pattern).fullmatch, cells))


def marks_thousands(mark: str, cells: Iterable[str]) -> bool:
    """Whether a cell proves it, as 1,234.5 and 1,234,567 do for the comma."""
    return _has(rf"{_LEAD}([{mark}]\d{{3}})+([{_OTHER[mark]}]\d+|[{mark}]\d{{3}})", cells)


def marks_decimals(mark: str, cells: Sequence[str]) -> bool:
    """Whether a cell proves it, as 0,5 and 1.234.567 do for the comma."""
    plain = rf"(?!{_ambiguous(mark)}$)[+−-]?\d*[{mark}]\d+([eE][+-]?\d+)?"
    return _has(plain, cells) or marks_thousands(_OTHER[mark], cells)


def _marks(is_shown: Callable[[str, list[str]], bool], cells: list[str]) -> str:
    return "".join(mark for mark in ",." if is_shown(mark, cells))


class Notation(NamedTuple):
    """How to read one column."""

    decimal: str = "."
    #: The mark that is known to stand for thousands in 1.234 or 1,234, if any.
    thousands: str = ""
    #: The marks that may or may not.
    doubtful: str = ","

    @property
    def is_plain(self) -> bool:
        """Whether a cell that an ordinary parser takes means what that parser thinks."""
        return self.decimal == "." and "." not in self.doubtful

    def settled(self, cells: Any, file: TextFile, lines: Any) -> Any:
        """A Polars series of cells, in which 1.234 and 1,234 are left only as decimals."""
        marks = self.thousands or self.doubtful
        found = cells.str.contains(rf"^\s*{_ambiguous(marks)}\s*$").fill_null(False)
        if not found.any():
            return cells
        if self.thousands:
            return cells.str.replace(marks, "", literal=True).zip_with(found, cells)
        row = found.arg_true()[0]
        raise file.refuse(
            lines[row],
            f"has {cells[row].strip()!r}, where the mark may stand for thousands or for decimals. "
            "Save the numbers without a thousands separator, and with one decimal mark throughout.",
        )


@attrs.frozen
class Notations:
    """Finds each column's notation from the first rows of a table."""

    rows: list[list[str]]
    separator: str

    def of(self, own: list[str], is_number: bool) -> Notation:
        """The column's own cells count first, then the other numbers, then the separator."""
        if self.separator == "," and not (is_number and any("," in cell for cell in own)):
            return Notation()
        decimal = _marks(marks_decimals, own)[:1]
        if not decimal and self.separator != ",":
            decimal = self._decimals[:1]
        if not decimal and self.separator == ";":
            decimal = "." if self._has_points else ","
            # A fixed number of decimals would not leave 500 bare beside 1,500.
            if _has(_ambiguous(decimal), own) and _has(_LEAD, own):
                return Notation(decimal, doubtful=".,")
        other = _OTHER[decimal := decimal or "."]
        is_grouped = _has(_ambiguous(other), own) and other in self._thousands
        return Notation(decimal, other * (is_grouped and not marks_decimals(other, own)), other)

    @functools.cached_property
    def _decimals(self) -> str:
        return _marks(marks_decimals, self._numbers)

    @functools.cached_property
    def _thousands(self) -> str:
        return _marks(marks_thousands, self._numbers)

    @functools.cached_property
    def _has_points(self) -> bool:
        return _has(_ambiguous("."), self._numbers)

    @functools.cached_property
    def _numbers(self) -> list[str]:
        return list(filter(_FIGURES.fullmatch, (cell for row in self.rows for cell in row)))


MISSING_WORDS = (
    *("", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NAN", "-nan", "null", "Null", "NULL", "\\N"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),
)
_GROUPINGS = (",", r"(\.\d+|,\d{3})"), (r"\.", r"(,\d+|\.\d{3})"), (r"[\s']", r"([.,]\d+)?")


def from_text(source: Source, role: str, cells: Any, decimal_comma: bool) -> Any:
    """A Polars series of cells as the role's column."""
    kind = source.type_of(role)
    if role.startswith(KEY):
        return cells
    if cells.dtype.is_float():
        return cells.to_numpy()
    if kind == "text":
        return cells.fill_null("").to_numpy()
    if kind not in ("number", "label"):
        codes, distinct = coded_text(cells)
        distinct = _with_points(distinct) if decimal_comma and kind == "group" else distinct
        return Coded(codes, distinct.to_list())
    words = [""] if kind == "label" and source.missing == "label" else list(MISSING_WORDS)
    plain = cells.str.replace(",", ".", literal=True) if decimal_comma else cells
    if (numbers := _numbers(plain, kind, words)) is not None:
        return numbers
    codes, distinct = coded_text(cells)
    distinct = distinct.str.strip_chars().str.replace(r"^−([\d.,])", "-${1}")
    distinct = _with_points(distinct) if decimal_comma else distinct
    distinct = _ungrouped(distinct) if kind == "number" else distinct
    if (numbers := _numbers(distinct, kind, words)) is not None:
        return numbers.take(codes)
    return Coded(codes, [None if cell in words else cell for cell in distinct.to_list()])


def _with_points(cells: Any) -> Any:
    plain = cells.str.strip_chars().str.replace(",", ".", literal=True)
    return plain.zip_with(plain.cast(float, strict=False).is_not_null(), cells)


def _ungrouped(cells: Any) -> Any:
    """With two marks or with spaces, as in 1,234.5, 1.234.567 and 1 234, the meaning is plain."""
    for groups, fraction in _GROUPINGS:
        grouped = cells.str.contains(rf"^[+-]?[1-9]\d{{0,2}}({groups}\d{{3}})+{fraction}$")
        if grouped.any():
            plain = cells.str.replace_all(groups, "").str.replace(",", ".")
            cells = plain.zip_with(grouped.fill_null(False), cells)
    return cells


def _numbers(cells: Any, kind: ColumnType, words: list[str]) -> Array | None:
    """The cells as numbers, if each is one or a word for a gap, and none is a code such as 007."""
    for type in (float,) if kind == "number" else (int, float):
        if _starts_with(cells, type, words) and (numbers := _cast(cells, type, words)) is not None:
            break
    else:
        return None
    if kind == "label" and (cells.str.len_bytes().max() or 0) > 1:
        is_vast = not -EXACT < (numbers.min() or 0) <= (numbers.max() or 0) < EXACT
        if is_vast or cells.str.contains(r"^[+-]?0[0-9]").any():
            return None
    return numbers.to_numpy()  # type: ignore[no-any-return]


def _starts_with(cells: Any, type: type, words: list[str]) -> bool:
    """A glance at the first few saves converting a whole column of words."""
    try:
        for cell in {*cells.head(8).to_list()} - {None, *words}:
            type(cell)
    except ValueError:
        return False
    return True


def _cast(cells: Any, type: type, words: list[str]) -> Any:
    numbers = cells.cast(type, strict=False)
    numbers = numbers.fill_nan(None) if type is float else numbers
    are_gaps = not numbers.has_nulls() or cells.filter(numbers.is_null()).is_in(words).all()
    return numbers if are_gaps else None
