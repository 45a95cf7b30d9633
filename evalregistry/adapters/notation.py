"""Which of the point and the comma is a table's decimal mark, and which marks thousands."""

import functools
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import attrs

from evalregistry.adapters.text import TextFile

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
