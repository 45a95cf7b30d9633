"""Intervals and a test from the sandwich estimate of a variance.

It sums each row's influence on the value within clusters, and adds up the squares.
"""

import math
from typing import Any

import numpy as np

import evalregistry as er
from evalregistry_judging import bradley_terry
from evalregistry_judging.statistics.battles import BattleSums
from evalregistry_judging.verdicts import placed

#: Below this many units, the spread is itself uncertain enough to widen the interval.
_FEW = 50
#: With fewer labels of the rarer kind, the mean of zeros and ones is far from normal.
_FEW_OF_A_KIND = 15


def of_win_rate(evidence: er.Evidence, level: float) -> er.Interval:
    weights = evidence.units.weights()
    influence = weights / weights.sum() * (evidence.units["rows"] - evidence.value)
    variance, units = _spread(evidence, influence, weights)
    return _of_share(evidence.value, variance, units, er.effective_number(weights), level)


def of_corrected_mean(evidence: er.Evidence, level: float) -> er.Interval:
    score, label, known = (evidence.units[name] for name in ("score", "label", "known"))
    trusted = evidence.finished.trust * score
    influence = np.zeros(len(score))
    for rows, values in ((known, label - trusted), (~known, trusted)):
        if rows.any():
            influence[rows] = (values[rows] - values[rows].mean()) / rows.sum()
    variance, units = _spread(evidence, influence, known.astype(float))
    value, labels = evidence.value, label[known]
    is_share = np.isin(labels, (0, 1)).all() and score.min() >= 0 and score.max() <= 1
    rarer = units * min(labels.mean(), 1 - labels.mean())
    if is_share and (units < _FEW or rarer < _FEW_OF_A_KIND) and 0 <= value <= 1:
        return _of_share(value, variance, units, len(score), level)
    if labels.min() == labels.max():
        raise er.Undefined("the labels are all equal, so they show no spread")
    margin = variance**0.5 * _multiplier(level, units)
    return er.Interval(value - margin, value + margin, level, "ppi++")


def rating_margins(
    battles: BattleSums, found: bradley_terry.Fit, level: float, *, as_counts: bool
) -> er.Array:
    """Half the width of each rating's interval, or NaN where the battles show no spread."""
    errors, units = bradley_terry.errors(battles, found, as_counts=as_counts)
    return np.asarray(errors * _multiplier(level, units))


def of_rating(evidence: er.Evidence, level: float) -> er.Interval:
    battles, options = evidence.finished, evidence.options
    found = bradley_terry.fit(battles, options["prior"])
    margin = rating_margins(battles, found, level, as_counts=False)[battles.place(options["of"])]
    if math.isnan(margin):
        raise er.Undefined("its battles are too few or too alike to show a spread")
    return er.Interval(evidence.value - margin, evidence.value + margin, level, "sandwich")


def rating_test(old: er.Evidence, new: er.Evidence, level: float) -> er.Paired | None:
    """A paired t-test, since a fit for each resample is slow. None leaves it to resampling."""
    names = old.finished.names
    sides = [[placed(each.units.labels(side), names) for side in "ab"] for each in (old, new)]
    if not all(map(np.array_equal, *sides)):
        return None
    (a, b), place = sides[0], old.finished.place(old.options["of"])
    fought = old.units.weights() * ((a == place) | (b == place))
    if er.effective_number(_by_cluster(old, fought)) < _FEW:
        return None
    difference = new.value - old.value
    squares = np.square(_rating_influence(new) - _rating_influence(old))
    if not (difference or squares.any()):
        return er.Paired("sandwich", 1.0, er.Interval(0.0, 0.0, level, "sandwich"))
    if (error := math.sqrt(squares.sum())) < 1e-9:
        return None
    freedom = er.effective_number(squares)  # How many units make the spread.
    return er.Paired.by_t("sandwich", difference, error, freedom, level)


def _rating_influence(evidence: er.Evidence) -> er.Array:
    """How many points each battle, or each cluster, adds to the rating."""
    battles, options = evidence.finished, evidence.options
    found, place = bradley_terry.fit(battles, options["prior"]), battles.place(options["of"])
    influence = bradley_terry.influence(evidence.units, battles.names, found, place)
    return _by_cluster(evidence, influence)


def _by_cluster(evidence: er.Evidence, values: er.Array) -> er.Array:
    return values if evidence.clusters is None else np.bincount(evidence.clusters, values)


def _spread(evidence: er.Evidence, influence: er.Array, weights: er.Array) -> tuple[float, float]:
    """The value's variance, and the effective number of rows or clusters that it rests on."""
    units = er.effective_number(_by_cluster(evidence, weights))
    if evidence.clusters is not None and units < 1 + 1e-9:
        raise er.Undefined("it rests on a single cluster")
    return float(np.square(_by_cluster(evidence, influence)).sum()), units


def _of_share(
    value: float, variance: float, units: float, rows: float, level: float
) -> er.Interval:
    """Wilson's interval on as many trials as give this variance (Korn and Graubard 1998).

    A mean of values from 0 to 1 is worth at least its ``units``. A few of them may agree by
    chance, so they are never worth more than their ``rows``.
    """
    trials = max(er.effective_trials(value, variance, units, level), units)
    if units < _FEW:
        trials = min(trials, rows)
    return er.wilson(value * trials, trials, level)


def _multiplier(level: float, units: Any) -> Any:
    """How many standard errors an interval spans on each side. NaN for a single unit."""
    from statistics import NormalDist

    quantile, units = (1 + level) / 2, np.asarray(units, np.float64)
    normal, are_many = NormalDist().inv_cdf(quantile), units > _FEW - 1e-9
    if are_many.all():
        return normal
    from scipy.special import stdtrit

    freedom = np.where(units > 1 + 1e-9, units - 1, np.nan)
    return np.where(are_many, normal, stdtrit(freedom, quantile) * (units / freedom) ** 0.5)
