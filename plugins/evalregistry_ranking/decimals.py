"""Words as numbers, with Python's rounding. NumPy's own conversion is slow and holds the GIL."""

import contextlib
import re

import numpy as np

import evalregistry as er

_MOST_DIGITS = 19  # What 64 bits hold.
_POWERS = np.array([10**power for power in range(_MOST_DIGITS + 1)], np.uint64)
_EXACT = 2 ** min(np.finfo(np.longdouble).nmant + 1, 64) - 1


def numbers(words: er.Array) -> er.Array:
    """NaN where a word is no number."""
    if words.dtype == object:
        return _any_numbers(words)
    values, is_done = _plain_numbers(words)
    if not is_done.all():
        values[~is_done] = _any_numbers(words[~is_done], has_point=bool((values % 1).any()))
    return values


def _plain_numbers(words: er.Array) -> tuple[er.Array, er.Array]:
    """The values of words such as -12.5, and which words are such."""
    columns = words.view(np.uint8).reshape(len(words), words.itemsize).T.copy()
    digits, is_point, is_negative = columns - np.uint8(48), columns == 46, columns[0] == 45
    is_digit = digits < 10
    length, count, points = (_total(marks) for marks in (columns > 0, is_digit, is_point))
    point = _total(is_point * np.arange(1, len(columns) + 1, dtype=np.uint8)[:, None])
    places = (length - point) * points
    # Neighbours join into numbers of two, four and eight digits, each in the narrowest type.
    value, scale = digits * is_digit, is_digit * np.uint8(9) + np.uint8(1)
    for type in (np.uint8, np.uint16, np.uint32):
        value = np.multiply(value[::2], scale[1::2], dtype=type) + value[1::2]
        scale = np.multiply(scale[::2], scale[1::2], dtype=type)
    whole = value[0].astype(np.uint64)
    for more, factor in zip(value[1:], scale[1:], strict=True):
        whole = whole * factor + more
    is_plain = (count + points + is_negative == length) & (points < 2) & (count > 0)
    is_plain &= (count - (value[0] * 10 < scale[0]) <= _MOST_DIGITS) & (places <= _MOST_DIGITS)
    whole *= is_plain
    values, is_sure = _quotients(whole, _POWERS.take(places * is_plain))
    return values * (1 - 2 * is_negative.view(np.int8)), is_plain & is_sure


def _total(marks: er.Array) -> er.Array:
    return marks.view(np.uint8).sum(axis=0, dtype=np.uint8)  # type: ignore[no-any-return]


def _quotients(whole: er.Array, powers: er.Array) -> tuple[er.Array, er.Array]:
    """The nearest floats, and which of them surely are."""
    if whole.max(initial=0) <= 2**53:
        return whole / powers, np.ones(len(whole), bool)
    precise = whole.astype(np.longdouble) / powers.astype(np.longdouble)
    values = precise.astype(np.float64)
    # Rounding twice goes wrong only halfway between two floats.
    step = 2 * (precise - values).astype(np.float64)
    return values, ((step == 0) | (values + step - values != step)) & (whole <= _EXACT)


def _any_numbers(words: er.Array, has_point: bool = False) -> er.Array:
    with contextlib.suppress(ValueError), np.errstate(over="ignore"):
        return words.astype(np.float64)
    text = b" ".join(words.tolist()).replace("−".encode(), b"-")
    # Commas are decimal if nothing has a point, and not all of them could set off thousands.
    if not has_point and b"." not in text and re.search(rb"\b0,|\d{4},|,(?!\d{3}\b)", text):
        text = text.replace(b",", b".")
    return np.fromiter(map(_number, text.split()), np.float64, len(words))


def _number(word: bytes) -> float:
    try:
        return float(word)
    except ValueError:
        return np.nan
