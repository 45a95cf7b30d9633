"""What a metric's functions receive and return, beyond a bare number."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import attrs

from evalregistry.data.batch import Batch
from evalregistry.definition.statistic import Options


@attrs.frozen
class Interval:
    low: float = attrs.field(converter=float)
    high: float = attrs.field(converter=float)
    level: float
    method: str
    resamples: int | None = None


class Paired(NamedTuple):
    """The outcome of a paired test. The interval is that of the difference."""

    test: str
    p_value: float
    interval: Interval | None = None


@attrs.frozen
class Chart:
    """Which of a table's columns to draw, and how.

    A ``line`` chart draws each ``y`` against ``x``, once for each value of ``series`` if the table
    has that column. A ``matrix`` has ``x`` across, one ``y`` down, and ``series`` in the cells.
    """

    kind: Literal["line", "matrix"]
    x: str
    y: tuple[str, ...]
    series: str | None = None
    diagonal: bool = False


@attrs.frozen
class Outcome:
    """What a formula returns when a bare number, or a bare dict of columns, is not enough."""

    value: float | Mapping[str, Any]
    notes: Sequence[str] = ()
    #: Numbers that go with the value, such as the threshold at which it is reached.
    details: Mapping[str, float] = attrs.field(factory=dict)


@attrs.frozen
class Evidence:
    """One system's units in one slice, for a metric's own samples, interval or test."""

    #: The metric's first statistic, with its options resolved.
    statistic: Any
    #: That statistic's measured rows, and what it finished them to.
    units: Batch
    finished: Any
    options: Options
    value: float
