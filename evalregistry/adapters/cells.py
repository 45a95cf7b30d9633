"""Cells of text as columns. A cell means the same whichever cells it is read with."""

from typing import Any

from evalregistry.adapters.arrays import EXACT, coded_text
from evalregistry.adapters.selection import KEY
from evalregistry.columns import Array, Coded, ColumnType
from evalregistry.source import Source

MISSING_WORDS = (
    *("", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NAN", "-nan", "null", "Null", "NULL", "\\N"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),
)
_WITH_COMMA = r"^\s*([+−-]?\d*),(\d+([eE][+-]?\d+)?)\s*$"


def from_text(source: Source, role: str, cells: Any, decimal_comma: bool) -> Any:
    """A Polars series of cells as the role's column."""
    kind = source.type_of(role)
    if role == KEY:
        return cells
    if cells.dtype.is_float():
        return cells.to_numpy()
    if kind == "text":
        return cells.fill_null("").to_numpy()
    if decimal_comma and kind in ("number", "label", "group"):
        cells = cells.str.replace(_WITH_COMMA, "${1}.${2}")
    if kind in ("number", "label") and (numbers := _numbers(cells, kind)) is not None:
        return numbers
    codes, distinct = coded_text(cells)
    if kind in ("number", "label"):
        distinct = distinct.str.strip_chars().str.replace(r"^−([\d.])", "-${1}")
        words = [""] if kind == "label" and source.missing == "label" else list(MISSING_WORDS)
        distinct = distinct.set(distinct.is_in(words).fill_null(False), None)
        if (numbers := _numbers(distinct, kind)) is not None:
            return numbers.take(codes)
    return Coded(codes, distinct.to_list())


def _numbers(cells: Any, kind: ColumnType) -> Array | None:
    """The cells as numbers, if all of them are, and none is a code such as 007."""
    for type in (float,) if kind == "number" else (int, float):
        # A glance at the first few saves converting a whole column of words.
        if _cast(cells.head(8), type) is not None and (numbers := _cast(cells, type)) is not None:
            break
    else:
        return None
    if kind == "label":
        if (type is float or numbers.has_nulls()) and not (numbers.cast(float).abs() < EXACT).all():
            return None
        if (cells.str.len_bytes().max() or 0) > 1 and cells.str.contains(r"^[+-]?0[0-9]").any():
            return None
    return numbers.to_numpy()  # type: ignore[no-any-return]


def _cast(cells: Any, type: type) -> Any:
    numbers = cells.cast(type, strict=False)
    return numbers if numbers.null_count() == cells.null_count() else None
