"""The value of the last number in a text."""

import functools
import re
from decimal import Decimal
from fractions import Fraction

_LONGEST = 1000
_UP_TO_LAST_DIGIT = re.compile(r".*\d", re.DOTALL)

_DIGITS = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)"
_DECIMAL = rf"(?:{_DIGITS}(?:\.\d+)?|(?<![\w.])\.\d+)(?:[eE][-+]?\d{{1,3}}(?!\d))?"
# After a digit, a Latin letter or a closing bracket, a dash is a hyphen or a subtraction.
_MINUS = r"(?<![\dA-Za-z)\]%-])[-−–－]"
_NUMBER = re.compile(rf"({_MINUS})?(?:\\?[$€£¥₩])?({_DECIMAL})(?:/([-−])?({_DECIMAL}))?")

_LATEX_FRACTION = re.compile(rf"({_MINUS})?\\[dt]?frac\{{([-−])?([\d.,]+)\}}\{{([-−]?[\d.,]+)\}}")
_WITHOUT_BRACES = re.compile(r"(?<=frac)(?:(\d)|\{([-−]?[\d.,]+)\})(?:(\d)|\{([-−]?[\d.,]+)\})")
_LATEX_COMMA = re.compile(r"\{,\}|,\\!|\\,(?=\d{3})")


def last_number(text: str) -> Decimal | Fraction | None:
    """The exact value, or None if there is no number. The two types compare by value."""
    found = _UP_TO_LAST_DIGIT.match(text)
    if found is None:
        return None
    # A number has no space in it, so only the word around the last digit need be read.
    end = found.end()
    word = text[text.rfind(" ", 0, end) + 1 : end + 1]
    return _last_in_word(word) if len(word) > 100 else _last_in_short_word(word)


def _last_in_word(word: str) -> Decimal | Fraction | None:
    if "\\" in word or "{" in word:
        word = _WITHOUT_BRACES.sub(r"{\1\2}{\3\4}", _LATEX_COMMA.sub(",", word))  # \frac12
        word = _LATEX_FRACTION.sub(_plain_fraction, word)
    minus, top, minus_below, bottom = _NUMBER.findall(word)[-1]
    if len(top) + len(bottom) > _LONGEST:
        return None
    value = Decimal("-" * (bool(minus) != bool(minus_below)) + top.replace(",", ""))
    if not bottom:
        return value
    divisor = Fraction(Decimal(bottom.replace(",", "")))
    return Fraction(value) / divisor if divisor else None


_last_in_short_word = functools.lru_cache(1 << 12)(_last_in_word)


def _plain_fraction(found: re.Match[str]) -> str:
    outer, inner, top, bottom = found.groups()
    return f" {'-' * (bool(outer) != bool(inner))}{top}/{bottom}"
