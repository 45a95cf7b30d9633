"""Converts cells of text to numbers and labels.

Countries differ in their marks for decimals and thousands. `Notations` finds each column's marks
from the first rows, and `from_text` then converts the column.
"""

import functools
import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import attrs

from evalregistry.adapters.base import Source
from evalregistry.adapters.memory.arrays import coded_text
from evalregistry.adapters.opening import TextFile
from evalregistry.adapters.selection import KEY
from evalregistry.data.columns import EXACT, Array, Coded, ColumnType

MISSING_WORDS = (
    *("", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NAN", "-nan", "null", "Null", "NULL", "\\N"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),
)
# Each mark for thousands, with the ending that proves it to be one.
_GROUPINGS = (",", r"(\.\d+|,\d{3})"), (r"\.", r"(,\d+|\.\d{3})"), (r"[\s']", r"([.,]\d+)?")
# These patterns hold in both Python and Polars.
_CURRENCY = r"[A-Z]{0,2}[$¢-¥฿₠-₿＄￠-￦]"
_AMOUNT = r"([+−-]?[\d.,][\d\s.,']*)"
_PERCENT = r"^\s*([+−-]?[\d.,]+)\s*%\s*$"
_SIGNED = re.compile(rf"([+−-]?)\(?{_CURRENCY}\s?{_AMOUNT}\)?|{_AMOUNT}(?:{_CURRENCY}|%)")
_OTHER = {".": ",", ",": "."}
_FIGURES = re.compile(r"[+−-]?[\d.,]+([eE][+-]?\d+)?")
_LEAD = r"[+−-]?[1-9]\d{0,2}"  # The digits before the first mark for thousands.


def bare(cell: str) -> str:
    """A cell without a sign for percent or for a currency at either end."""
    found = _SIGNED.fullmatch(cell)
    return "".join(found.groups("")).strip() if found else cell


def _ambiguous(marks: str) -> str:
    """A pattern for numbers such as 1.234, whose mark may stand for thousands or for decimals."""
    return rf"{_LEAD}[{marks}]\d{{3}}"


def _has(pattern: str, cells: Iterable[str]) -> bool:
    return any(map(re.compile(pattern).fullmatch, cells))


def marks_thousands(mark: str, cells: Iterable[str]) -> bool:
    """Whether a cell proves that the mark groups thousands, as 1,234.5 does for the comma."""
    return _has(rf"{_LEAD}([{mark}]\d{{3}})+([{_OTHER[mark]}]\d+|[{mark}]\d{{3}})", cells)


def marks_decimals(mark: str, cells: Sequence[str]) -> bool:
    """Whether a cell proves that the mark is decimal, as 0,5 and 1.234.567 do for the comma."""
    plain = rf"(?!{_ambiguous(mark)}$)[+−-]?\d*[{mark}]\d+([eE][+-]?\d+)?"
    return _has(plain, cells) or marks_thousands(_OTHER[mark], cells)


def _proven_marks(is_proven: Callable[[str, list[str]], bool], cells: list[str]) -> str:
    return "".join(mark for mark in ",." if is_proven(mark, cells))


class Notation(NamedTuple):
    """The marks for decimals and thousands in one column."""

    decimal: str = "."
    #: The mark that is known to stand for thousands in 1.234 or 1,234, if any.
    thousands: str = ""
    #: The marks whose meaning in such a number is not known.
    doubtful: str = ","
    #: The sign on the table's first price.
    currency: str = ""

    @property
    def is_plain(self) -> bool:
        """Whether a point is always decimal, so that Polars can parse the column as floats."""
        return self.decimal == "." and "." not in self.doubtful

    def without_signs(self, cells: Any, file: TextFile, lines: Any) -> Any:
        """Write $5 as 5, and 91% as 91e-2, which parses to exactly the float that 0.91 does."""
        if self.currency:
            sign = re.escape(self.currency)
            price = rf"^\s*([+−-]?){sign}\s*{_AMOUNT}$|^\s*{_AMOUNT}{sign}\s*$"
            cells = cells.str.replace(price, "${1}${2}${3}")
            # Accountants put a negative amount in brackets.
            cells = cells.str.replace(rf"^\s*\({sign}\s*{_AMOUNT}\)\s*$", "-${1}")
            if len(rows := (cells.str.extract(f"({_CURRENCY})") != self.currency).arg_true()):
                raise file.refuse(
                    lines[rows[0]],
                    f"has {cells[rows[0]]!r:.80}, but other prices are in {self.currency}. Convert "
                    "them to one currency.",
                )
        return cells.str.replace(_PERCENT, "${1}e-2")

    def without_thousands(self, cells: Any, file: TextFile, lines: Any) -> Any:
        """Remove the mark from 1.234 or 1,234 where it groups thousands. Refuse it if in doubt."""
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
    #: The cells of the columns that are read as numbers.
    numbers: list[str]

    def of(self, cells: list[str], is_number: bool) -> Notation:
        if not is_number:
            return self._marks(cells, is_number)
        own = list(map(bare, cells))
        notation = self._marks(own, is_number)._replace(currency=self._currency)
        # Where the currency comes first, as in $1,250, a comma is for thousands.
        is_price = _has(rf"[+−(-]*{_CURRENCY}.*", cells) and self.separator != ";"
        if is_price and not marks_decimals(",", own):
            return Notation(thousands=",", currency=self._currency)
        return notation

    @functools.cached_property
    def _currency(self) -> str:
        found = re.search(_CURRENCY, "\n".join(self.numbers))
        return found[0] if found else ""

    def _marks(self, own: list[str], is_number: bool) -> Notation:
        """Decide by the column's own cells, else by the other columns, else by the separator."""
        if self.separator == "," and not (is_number and any("," in cell for cell in own)):
            return Notation()
        decimal = _proven_marks(marks_decimals, own)[:1]
        if not decimal and self.separator != ",":
            decimal = self._decimals[:1]
        if not decimal and self.separator == ";":
            decimal = "." if self._has_points else ","
            # With three fixed decimals, 500 would be written 500,000. So 1,500 may be thousands.
            if _has(_ambiguous(decimal), own) and _has(_LEAD, own):
                return Notation(decimal, doubtful=".,")
        decimal = decimal or "."
        other = _OTHER[decimal]
        is_grouped = _has(_ambiguous(other), own) and other in self._thousands
        return Notation(decimal, other * (is_grouped and not marks_decimals(other, own)), other)

    @functools.cached_property
    def _decimals(self) -> str:
        return _proven_marks(marks_decimals, self._numbers)

    @functools.cached_property
    def _thousands(self) -> str:
        return _proven_marks(marks_thousands, self._numbers)

    @functools.cached_property
    def _has_points(self) -> bool:
        return _has(_ambiguous("."), self._numbers)

    @functools.cached_property
    def _numbers(self) -> list[str]:
        cells = itertools.chain(*self.rows, map(bare, self.numbers))
        return list(filter(_FIGURES.fullmatch, cells))


def from_text(source: Source, role: str, cells: Any, decimal_comma: bool) -> Any:
    """Convert a Polars series of cells to a column of the role's type."""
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
    gaps = [""] if kind == "label" and source.missing == "label" else list(MISSING_WORDS)
    plain = cells.str.replace(",", ".", literal=True) if decimal_comma else cells
    if (numbers := _numbers(plain, kind, gaps)) is not None:
        return numbers
    codes, distinct = coded_text(cells)
    distinct = distinct.str.strip_chars().str.replace(r"^−([\d.,])", "-${1}")
    distinct = _with_points(distinct) if decimal_comma else distinct
    distinct = _ungrouped(distinct) if kind == "number" else distinct
    if (numbers := _numbers(distinct, kind, gaps)) is not None:
        return numbers.take(codes)
    return Coded(codes, [None if cell in gaps else cell for cell in distinct.to_list()])


def _with_points(cells: Any) -> Any:
    """Replace the decimal comma in the cells that are numbers."""
    plain = cells.str.strip_chars().str.replace(",", ".", literal=True)
    return plain.zip_with(plain.cast(float, strict=False).is_not_null(), cells)


def _ungrouped(cells: Any) -> Any:
    """Remove the marks that can only be for thousands, as in 1,234.5, 1.234.567 and 1 234."""
    for groups, fraction in _GROUPINGS:
        grouped = cells.str.contains(rf"^[+-]?[1-9]\d{{0,2}}({groups}\d{{3}})+{fraction}(e-2)?$")
        if grouped.any():
            plain = cells.str.replace_all(groups, "").str.replace(",", ".")
            cells = plain.zip_with(grouped.fill_null(False), cells)
    return cells


def _numbers(cells: Any, kind: ColumnType, gaps: list[str]) -> Array | None:
    """The cells as numbers, if each is one or a word for a gap, and none is a code such as 007."""
    for type in (float,) if kind == "number" else (int, float):
        if _starts_with(cells, type, gaps) and (numbers := _cast(cells, type, gaps)) is not None:
            break
    else:
        return None
    if kind == "label" and (cells.str.len_bytes().max() or 0) > 1:
        is_inexact = not -EXACT < (numbers.min() or 0) <= (numbers.max() or 0) < EXACT
        if is_inexact or cells.str.contains(r"^[+-]?0[0-9]").any():
            return None
    return numbers.to_numpy()  # type: ignore[no-any-return]


def _starts_with(cells: Any, type: type, gaps: list[str]) -> bool:
    """Try the first few cells, which saves converting a whole column of words in vain."""
    try:
        for cell in {*cells.head(8).to_list()} - {None, *gaps}:
            type(cell)
    except ValueError:
        return False
    return True


def _cast(cells: Any, type: type, gaps: list[str]) -> Any:
    numbers = cells.cast(type, strict=False)
    numbers = numbers.fill_nan(None) if type is float else numbers
    are_gaps = not numbers.has_nulls() or cells.filter(numbers.is_null()).is_in(gaps).all()
    return numbers if are_gaps else None
