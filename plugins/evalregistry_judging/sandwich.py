"""Intervals from sandwich estimates: each row's influence, summed within clusters and squared."""

import math
from typing import Any

import numpy as np

import evalregistry as er
from evalregistry_generation.intervals import effective_number, effective_trials

#: Below this many units, the spread is itself uncertain enough to widen the interval.
FEW = 50


def multiplier(level: float, units: Any) -> Any:
    """The standard errors on each side of a value that rests on so many units. NaN for one."""
    from statistics import NormalDist

    quantile, units = (1 + level) / 2, np.asarray(units, np.float64)
    normal = np.full(units.shape, NormalDist().inv_cdf(quantile))
    if (units > FEW - 1e-9).all():
        return normal
    from scipy.special import stdtrit

    freedom = np.where(units > 1 + 1e-9, units - 1, np.nan)
    return np.where(
        units > FEW - 1e-9, normal, stdtrit(freedom, quantile) * (units / freedom) ** 0.5
    )


def within_clusters(evidence: er.Evidence, values: er.Array) -> er.Array:
    return values if evidence.clusters is None else np.bincount(evidence.clusters, values)


def share_interval(
    value: float, variance: float, units: float, rows: float, level: float
) -> er.Interval:
    """Wilson's interval on as many trials as give this variance (Korn and Graubard 1998).

    A mean of values from 0 to 1 is worth at least its ``units``. A few of them may agree by
    chance, so they are never worth more than their ``rows``.
    """
    trials = max(effective_trials(value, variance, units, level), units)
    if units < FEW:
        trials = min(trials, rows)
    return er.wilson(value * trials, trials, level)


def paired_test(difference: float, influence: er.Array, level: float) -> er.Paired | None:
    """Student's t, whose freedom is the effective number of units that make the spread."""
    from scipy.special import stdtr, stdtrit

    if not (difference or influence.any()):
        return er.Paired("sandwich", 1.0, er.Interval(0.0, 0.0, level, "sandwich"))
    squares = np.square(influence)
    if (error := math.sqrt(squares.sum())) < 1e-9:
        return None
    freedom = effective_number(squares)
    margin = error * float(stdtrit(freedom, (1 + level) / 2))
    bounds = er.Interval(difference - margin, difference + margin, level, "sandwich")
    return er.Paired("sandwich", float(2 * stdtr(freedom, -abs(difference) / error)), bounds)


def check_clusters(evidence: er.Evidence, units: float) -> None:
    if evidence.clusters is not None and units < 1 + 1e-9:
        raise er.Undefined("it rests on a single cluster")
