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
