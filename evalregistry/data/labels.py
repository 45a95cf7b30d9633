"""One spelling for each label, id and slice value, however it was typed or stored."""

import functools
import math
import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated

import numpy as np

# No leading zero: 007 is a code, not a number.
_NUMBER = re.compile(
    r"[+-]?((0|[1-9]\d{0,99})(?P<point>\.\d*)?|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII
)
_TRUTHS = {"true": True, "false": False}


def is_missing(value: object) -> bool:
    """None, NaN, and pandas' NA and NaT."""
    if type(value) is str or type(value) is int:
        return False
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def plain_text(value: object) -> str:
    """As ``str``, except that a member of a string enumeration is its value, not ``Kind.NAME``."""
    return str.__str__(value) if isinstance(value, str) else str(value)


def as_id(value: object) -> str | None:
    """An id is text, without surrounding spaces. None stands for a missing one."""
    if type(value) is not str:
        if type(value) is int or (isinstance(value, float | np.floating) and value.is_integer()):
            return str(int(value))
        if is_missing(value):
            return None
        if isinstance(value, datetime):
            return str(value).removesuffix(" 00:00:00")
        value = (
            value.decode(errors="backslashreplace")
            if isinstance(value, bytes)
            else plain_text(value)
        )
    return unicodedata.normalize("NFC", value.strip()) or None


def as_group(value: object) -> int | float | str | None:
    """A slice's value: as a label, but truth values stay True and False."""
    if type(value) is int:  # By far the most common, and the checks below are slow.
        return value
    if isinstance(value, np.float32 | np.float16) and not value.is_integer():
        value = float(str(value))  # 0.1, and not 0.10000000149.
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, int):
        return value if isinstance(value, bool) else int(value)
    if isinstance(value, float) and value == value:
        return int(value) if value.is_integer() else value
    text = as_id(value)
    return None if text is None else _read(text)


def as_label(value: object) -> int | float | str | None:
    """``1``, ``1.0``, ``True`` and ``" 1"`` are all 1. None stands for a missing label."""
    label = as_group(value)
    return int(label) if isinstance(label, bool) else label


@functools.lru_cache(1 << 17)
def _read(text: str) -> int | float | str:
    if not _NUMBER.fullmatch(text):
        return _TRUTHS.get(text.lower(), text)
    if text.lstrip("+-").isdigit():
        return int(text)
    number = float(text)
    if not number.is_integer():
        return number if np.isfinite(number) else text
    return int(number) if abs(number) <= 2**53 else text  # Beyond that, 12e345 is likelier a code.


def version_with_twin(values: Iterable[object]) -> str:
    """A text such as 3.1, if 3.10 is there too: they are one number, but may be two versions."""
    cells = {cell.strip() for cell in values if isinstance(cell, str) and "." in cell}
    shorts = [cell for cell in cells if f"{cell}0" in cells]
    return min(filter(re.compile(r"[1-9]\d*\.[1-9]").fullmatch, shorts), default="")


def label_order(label: object) -> tuple[int, object]:
    """A sort key: numbers by size, then words, then the missing value."""
    return (2, 0) if label is None else (isinstance(label, str), label)


Label = Annotated[int | float | str, as_label]
