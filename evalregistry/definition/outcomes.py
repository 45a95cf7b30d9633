"""What a metric's functions receive and return, beyond a bare number."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import attrs

from evalregistry.data.batch import Batch
from evalregistry.data.columns import Array
from evalregistry.definition.statistic import Options


def _float(number: float) -> float:
    """attrs reads a converter's signature, which for ``float`` itself would slow every start."""
    return float(number)


@attrs.frozen
class Interval:
    """A confidence interval.

    :param level: The confidence level, such as 0.95.
    :param method: The name of the method, such as ``"wilson"``.
    :param resamples: How many resamples it rests on, if any.
    """

    low: float = attrs.field(converter=_float)
    high: float = attrs.field(converter=_float)
    level: float
    method: str
    resamples: int | None = None


class Paired(NamedTuple):
    """The outcome of a paired test. The interval is that of the difference."""

    test: str
    p_value: float
    interval: Interval | None = None

    @classmethod
    def by_t(
        cls,
        test: str,
        difference: float,
        error: float,
        freedom: float,
        level: float,
        limits: tuple[float, float] = (-math.inf, math.inf),
    ) -> "Paired":
        """Student's test and interval, for a difference whose standard ``error`` is above 0.

        :param freedom: The degrees of freedom. Infinity gives the normal distribution.
        :param limits: The interval goes no further than these.

        >>> round(Paired.by_t("t", 2.0, error=1.0, freedom=10, level=0.95).p_value, 3)
        0.073
        """
        from scipy.special import stdtr, stdtrit

        radius = float(stdtrit(freedom, (1 + level) / 2)) * error
        low, high = max(difference - radius, limits[0]), min(difference + radius, limits[1])
        p_value = float(2 * stdtr(freedom, -abs(difference) / error))
        return cls(test, p_value, Interval(low, high, level, test))


@attrs.frozen
class Chart:
    """Which of a table's columns to draw, and how.

    A ``line`` chart draws each ``y`` against ``x``, once for each value of ``series`` if the table
    has that column. A ``matrix`` has ``x`` across, one ``y`` down, and ``series`` in the cells.
    ``points`` are one for each label in ``x``, and ``y`` names their value, low end and high end.
    """

    kind: Literal["line", "matrix", "points"]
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
    #: The metric's options, and its value on these units.
    options: Options
    value: float
    #: The setting ``interval_method``, for a metric that has more than one method.
    method: str = "auto"
    #: The cluster of each measured row, from 0, if the data has clusters.
    clusters: Array | None = None
    #: For an interval or a test: gives ``finished`` on each bootstrap resample. It draws clusters
    #: whole, and the same units for both systems of a test.
    resampled: Callable[[], Iterable[Any]] = tuple
    #: The settings, for a method that makes random draws of its own.
    resamples: int = 1000
    seed: int = 0
