"""How numbers and users' text are shown to people."""

import itertools
import math
import re
from typing import Annotated

import attrs

from evalregistry.definition.options import Option, Within
from evalregistry.definition.outcomes import Interval
from evalregistry.results.records import Row

_DIGITS = Option("digits", Annotated[int, Within(0, 17)] | None)
_SMALL, _HUGE = 1e-3, 1e9
_MOST_DETAILS = 10
# Characters that move the cursor, reverse the text after them, or are invalid in XML or UTF-8.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: object) -> str:
    """Text with its control characters spelled out, as ``\\x1b``."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), str(text))


def clipped(text: object, most: int = 400) -> str:
    """Printable text without its middle if it is long: labels often differ only at the end."""
    text = str(text)
    return printable(text if len(text) <= most else f"{text[: most * 2 // 3]}…{text[-most // 4 :]}")


def direction(higher_is_better: bool | None) -> str:
    return {True: "↑", False: "↓", None: ""}[higher_is_better]


def counted(count: int, unit: str) -> str:
    plural = re.sub(r"(?<=[^aeiou])y$", "ie", unit) + "s" * (not unit.endswith("ies"))
    return f"{count:,} {unit if count == 1 else plural}"


def p_value(p: float) -> str:
    return "" if math.isnan(p) else f"{p:.4f}" if p >= 1e-4 else f"{p:.1e}" if p else "<1e-300"


def _is_ratio(row: Row | None) -> bool:
    return row is not None and (row.ratio or -1 <= row.range[0] <= row.range[1] <= 1)


def _digits(given: object) -> int | None:
    return _DIGITS.convert(given, "Output")  # type: ignore[no-any-return]


@attrs.frozen
class Style:
    #: Decimal places. Unset: 4, or 2 in a percentage, and more for a value that needs them.
    digits: int | None = attrs.field(default=None, converter=_digits)
    percent: bool = False

    def scale(self, row: Row | None) -> int:
        return 100 if self.percent and _is_ratio(row) else 1

    def label(self, row: Row) -> str:
        return f"{row.metric} (%)" if self.scale(row) > 1 else row.metric

    def number(self, value: float, row: Row | None = None, sign: str = "") -> str:
        """A value of this row's metric, or any other number."""
        if math.isnan(value):
            return "undefined"
        value *= self.scale(row)
        digits = (2 if self.scale(row) > 1 else 4) if self.digits is None else self.digits
        vanishes = not round(value, digits)
        # A ratio may be rounded to 0.00 if the user chose the digits. Any other value has no known
        # scale, so a small one is shown with an exponent, never as zero.
        if _is_ratio(row):
            is_tiny = vanishes and self.digits is None
        else:
            is_tiny = vanishes or (abs(value) < _SMALL and self.digits is None)
        if value and (is_tiny or abs(value) >= _HUGE):
            return f"{value:{sign}.{max(digits - 1, 1)}e}"
        return f"{value:{sign if value else ''}z.{digits}f}"

    def interval(self, interval: Interval | None, row: Row, sign: str = "") -> str:
        if interval is None:
            return ""
        return f"[{self.number(interval.low, row, sign)}, {self.number(interval.high, row, sign)}]"

    def details(self, row: Row) -> str:
        """The first few, to stand beside the value."""
        shown = [
            f"{name} {f'{value:.0f}' if value.is_integer() else Style().number(value)}"
            for name, value in itertools.islice(row.details.items(), _MOST_DETAILS)
        ]
        rest = len(row.details) - len(shown)
        return ", ".join(shown) + (f", and {rest} more in JSON and CSV output" if rest else "")
