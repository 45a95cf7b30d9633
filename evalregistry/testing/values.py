"""A metric's value, whether a number or a table, in a form that can be compared."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from evalregistry.data.columns import Array
from evalregistry.definition.outcomes import Outcome
from evalregistry.results.records import Row


class Value(NamedTuple):
    #: NaN for a table, and where there is no value.
    number: float = math.nan
    #: A table's columns, or a number's details.
    columns: Mapping[str, Any] = {}
    #: Why there is no value.
    undefined: str | None = None

    @classmethod
    def of_row(cls, row: Row) -> "Value":
        return cls(row.value, row.table or row.details, row.undefined)

    @classmethod
    def of_formula(cls, given: Any) -> "Value":
        outcome = given if isinstance(given, Outcome) else Outcome(given)
        if isinstance(outcome.value, Mapping):
            return cls(columns=outcome.value)
        return cls(float(outcome.value), outcome.details)

    @property
    def is_table(self) -> bool:
        return math.isnan(self.number) and bool(self.columns)

    def __str__(self) -> str:
        if self.undefined:
            return f"undefined ({self.undefined})"
        return f"a table of {', '.join(self.columns)}" if self.is_table else f"{self.number:.15g}"

    def difference(self, other: "Value", tolerance: float) -> tuple[str, str] | None:
        """Both values in words, at the first place where they differ by more than rounding."""
        same_number = agree(self.number, other.number, tolerance)
        if not same_number or self.columns.keys() != other.columns.keys():
            return str(self), str(other)
        for name in self.columns:
            own, others = (np.atleast_1d(value.columns[name]) for value in (self, other))
            if own.shape != others.shape:
                return f"a table of {len(own):,} rows", f"one of {len(others):,}"
            if not (same := agree(own, others, tolerance)).all():
                row = int(same.argmin())
                place = f"as {name!r}" + f" in row {row + 1}" * self.is_table
                return f"{own.item(row)!r} {place}", repr(others.item(row))
        return None


def agree(a: Any, b: Any, tolerance: float) -> Array:
    a, b = np.asarray(a), np.asarray(b)
    if a.dtype.kind in "biuf" and b.dtype.kind in "biuf":
        # Near 0, rounding is relative to the terms that cancelled, not to what is left.
        return np.asarray(np.isclose(a, b, tolerance, tolerance / 100, equal_nan=True))
    return np.asarray((a == b) | ((a != a) & (b != b)))
