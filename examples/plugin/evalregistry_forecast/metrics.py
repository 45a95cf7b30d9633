"""Three formulas over one statistic, and a function of whole columns."""

import math
from typing import Annotated, NamedTuple

import attrs
import numpy as np

import evalregistry as er

ROLES = ("target", "lower", "upper")


class Means(NamedTuple):
    covered: float
    width: float
    #: How far the target lies outside its interval.
    miss: float


@attrs.frozen
class MeasureIntervals(er.SumRows):
    types = dict.fromkeys(ROLES, "number")

    def roles(self, available):
        return er.with_weight(available, *ROLES)

    def measure(self, batch):
        target, lower, upper = (batch[role] for role in ROLES)
        if (crossed := lower > upper).any():
            raise batch.refuse("lower", crossed, "which is above upper. Sort the quantiles.")
        miss = np.abs(target - target.clip(lower, upper))
        return batch.derive({"rows": np.column_stack([miss == 0, upper - lower, miss])})

    def finish(self, state):
        return Means(*state.mean)


Intervals = Annotated[Means, MeasureIntervals]


@er.metric(higher_is_better=None, range=(0, 1))
def coverage(means: Intervals):
    """The share of targets inside their intervals, ends included.

    It should be near the intervals' level: neither more nor less is better.
    """
    return means.covered


@er.metric(higher_is_better=False, range=(0, math.inf))
def interval_width(means: Intervals):
    """The mean of upper - lower."""
    return means.width


@er.metric(higher_is_better=False, range=(0, math.inf))
def interval_score(means: Intervals, *, level: Annotated[float, er.Within(0, 1, open=True)] = 0.9):
    """Winkler's score of central prediction intervals.

    The mean of the width plus 2 / (1 - level) times the distance from the target to its interval.
    """
    return means.width + 2 / (1 - level) * means.miss


@er.metric(higher_is_better=False, range=(0, math.inf))
def relative_mae(target, prediction, naive, weight=None):
    """The mean absolute error, as a multiple of that of a naive forecast.

    Below 1, the forecast beats the naive one, such as last week's value.
    """
    own, benchmark = (
        np.average(abs(target - each), weights=weight) for each in (prediction, naive)
    )
    if benchmark == 0:
        raise er.Undefined("the naive forecast has no error")
    return own / benchmark
