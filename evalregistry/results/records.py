"""The records that a result is made of."""

import math
from typing import Any, TypeAlias

import attrs

from evalregistry.data.columns import Array
from evalregistry.definition.outcomes import Chart, Interval

Table: TypeAlias = dict[str, Array]
SliceValues: TypeAlias = dict[str, Any]


def same_number(number: float) -> float | None:
    """An equality key under which NaN equals NaN."""
    return None if math.isnan(number) else number


def same_table(table: Table | None) -> object:
    """An equality key for a table, under which NaN equals NaN."""
    cells = {name: column.tolist() for name, column in (table or {}).items()}
    return {name: [cell if cell == cell else None for cell in cells[name]] for name in cells}


@attrs.frozen(kw_only=True)
class Row:
    """One metric, for one system, on one slice."""

    #: The metric as it was declared, such as ``ndcg@10``.
    metric: str
    #: The metric's name in the registry, such as ``ndcg``.
    name: str
    #: Every option, as resolved.
    options: dict[str, Any]
    system: str | None = None
    #: Empty for the overall value.
    slice: SliceValues = attrs.field(factory=dict)
    #: NaN where the value is undefined, or is a table.
    value: float = attrs.field(eq=same_number)
    #: Why there is no value.
    undefined: str | None = None
    #: How many units were evaluated.
    n: int
    #: What ``n`` counts, such as ``row`` or ``query``.
    unit: str
    interval: Interval | None = None
    higher_is_better: bool | None
    range: tuple[float, float]
    #: A metric string that gives this value again.
    signature: str
    notes: list[str] = attrs.field(factory=list)
    #: Numbers that go with the value, such as the threshold that gave it.
    details: dict[str, float] = attrs.field(factory=dict, eq=repr)
    #: The columns of a curve, a matrix or a value for each class.
    table: Table | None = attrs.field(default=None, eq=same_table)
    chart: Chart | None = None
    #: Whether it reads as a percentage whatever its range, as an error rate does.
    ratio: bool = False
    #: How the input was read: the options that the data decided, and facts such as
    #: ``{"joined on": "id"}``. Only an overall row has them, and equality ignores them.
    choices: dict[str, Any] = attrs.field(factory=dict, eq=False)
    #: The task of an evaluation file that it belongs to, if that has tasks.
    task: str | None = None


@attrs.frozen(kw_only=True)
class Comparison:
    """One system against the baseline, on one metric and slice."""

    metric: str
    slice: SliceValues
    baseline: str
    system: str
    #: The system's value minus the baseline's.
    difference: float = attrs.field(eq=same_number)
    interval: Interval | None
    p_value: float = attrs.field(eq=same_number)
    #: After Holm's correction over the metric's overall comparisons, or over those on slices.
    p_adjusted: float = attrs.field(eq=same_number)
    test: str
    #: The units on which the system is better, equal and worse, if the metric scores units.
    wins: int | None = None
    ties: int | None = None
    losses: int | None = None
    notes: list[str] = attrs.field(factory=list)


@attrs.frozen(kw_only=True)
class Spread:
    """A metric's mean and sample standard deviation over folds."""

    metric: str
    system: str | None
    across: str
    mean: float = attrs.field(eq=same_number)
    std: float = attrs.field(eq=same_number)
    folds: int


@attrs.frozen(kw_only=True)
class Worst:
    """The units on which a metric is worst, the worst first."""

    metric: str
    system: str | None
    table: Table = attrs.field(eq=same_table)


@attrs.frozen(kw_only=True)
class Gate:
    """A requirement on one system's value, and whether it holds."""

    requirement: str
    system: str | None
    value: float = attrs.field(eq=same_number)
    bound: float = attrs.field(eq=same_number)
    passed: bool
    #: The slice whose value was tested. Empty for the overall value.
    slice: SliceValues = attrs.field(factory=dict)


@attrs.frozen(kw_only=True)
class Finding:
    """A slice on which a metric is worse, as a search found and confirmed it."""

    metric: str
    system: str | None
    #: In a comparison, the system that it is worse than. The figures are then differences.
    baseline: str | None
    #: Each of its columns with the condition on it, such as ``{"age": ">= 68"}``.
    conditions: dict[str, str]
    n: int
    value: float = attrs.field(eq=same_number)
    interval: Interval | None
    #: The value on all the other units.
    rest: float = attrs.field(eq=same_number)
    #: From the half of the data that did not propose it, corrected for all the slices tested.
    p_adjusted: float = attrs.field(eq=same_number)


@attrs.frozen(kw_only=True)
class Gap:
    """The slices of one slicing on which a metric is best and worst."""

    metric: str
    system: str | None
    best: SliceValues
    worst: SliceValues
    #: The higher of their values less the lower, and the lower over the higher.
    difference: float = attrs.field(eq=same_number)
    ratio: float = attrs.field(eq=same_number)
    #: How often the difference is as large once the units are shuffled among the slices.
    p_value: float = attrs.field(eq=same_number)


@attrs.frozen(kw_only=True)
class SampleSize:
    """The units that a comparison needs to see a difference, with a given chance."""

    metric: str
    baseline: str
    system: str
    difference: float
    power: float
    #: The estimate and its interval. None where the data shows no spread to go by.
    n: int | None
    low: int | None
    high: int | None


@attrs.frozen(kw_only=True)
class Standing:
    """One system's place on a leaderboard."""

    metric: str
    system: str
    #: Its overall value or, with ``across``, the plain mean of its values on the data sets.
    value: float = attrs.field(eq=same_number)
    interval: Interval | None
    #: Its place by that value, from 1, and the range of places that the tests leave open.
    rank: int
    best_rank: int
    worst_rank: int
    #: With ``across``, its value on each data set.
    parts: dict[str, float] = attrs.field(eq=repr)


def goodness(row: Row, values: Any) -> Any:
    """Turn values of the row's metric into numbers that sort from the worst to the best."""
    if row.higher_is_better is None and row.range == (0, 1):  # A share, such as a coverage.
        return values
    if row.higher_is_better is None:  # A signed error: the farther from 0, the worse.
        return -abs(values)
    return values if row.higher_is_better else -values
