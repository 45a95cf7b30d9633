"""The interval and the paired test of the expected calibration error.

Each bin's gap enters as an absolute value, so noise alone makes the error positive, and the
bootstrap would add that bias again. These bounds take off as much as noise can have added.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

import evalregistry as er
from evalregistry_classification.curves.curve import Curve
from evalregistry_classification.statistics.calibration import Bins

METHOD = "noise bound"

_FEWEST_UNITS = 10
_MOST_BINS = 5000
_CLEAR_GAP = 3  # In standard errors. A smaller gap may be all noise, and a larger one partly.
_FEW_OUTCOMES = 5
_KOLMOGOROV_1_PERCENT = 1.63  # Random scores pass so many errors once in a hundred samples.


class _Excess(NamedTuple):
    """By how much the estimate exceeds the true error, in each resample."""

    #: If the gaps are as small as the data allows, and if they are as large.
    most: er.Array
    least: er.Array


def interval(evidence: er.Evidence, level: float) -> er.Interval:
    excess, value = _excess(evidence, seed=0), evidence.value
    low, high = _bounds(value, excess, level)
    return er.Interval(max(low, 0), min(high, 1), level, METHOD, len(excess.most))


def paired_test(old: er.Evidence, new: er.Evidence, level: float) -> er.Paired:
    if all(map(np.array_equal, old.finished, new.finished)):
        return er.Paired(METHOD, 1.0, er.Interval(0, 0, level, METHOD))
    before, after, difference = _excess(old, seed=0), _excess(new, seed=1), new.value - old.value
    excess = _Excess(after.most - before.least, after.least - before.most)
    against = excess.most if difference > 0 else -excess.least
    score = (abs(difference) - against.mean()) / (against.std() or math.inf)
    bounds = er.Interval(*_bounds(difference, excess, level), level, METHOD, len(against))
    return er.Paired(METHOD, min(math.erfc(score / math.sqrt(2)), 1), bounds)


def _bounds(value: float, excess: _Excess, level: float) -> tuple[float, float]:
    z = NormalDist().inv_cdf((1 + level) / 2)
    most, least = (
        excess.most.mean() + z * excess.most.std(),
        excess.least.mean() - z * excess.least.std(),
    )
    return value - max(most, 0), value - min(least, 0)


def _excess(evidence: er.Evidence, seed: int) -> _Excess:
    bins: Bins = evidence.finished
    clusters, used = evidence.clusters, bins.weight > 0
    units = evidence.units.size if clusters is None else int(clusters.max()) + 1
    if units < _FEWEST_UNITS:
        raise er.Undefined(f"resampling needs at least {_FEWEST_UNITS} units, not {units}")
    if np.count_nonzero(used) > _MOST_BINS:
        raise er.Undefined(f"more than {_MOST_BINS:,} bins hold rows. Use fewer bins")

    def gaps_of(drawn: Bins) -> er.Array:
        return np.asarray((drawn.observed - drawn.stated)[used] / drawn.weight.sum())

    gaps = gaps_of(bins)
    noise = np.array([gaps_of(drawn) for drawn in evidence.resampled()]) - gaps
    lacking = np.maximum(_least_variance(evidence)[used] - noise.var(axis=0), 0)
    noise += np.random.default_rng(seed).normal(size=noise.shape) * np.sqrt(lacking)
    noise *= math.sqrt((units + 1) / (units - 3))  # About as Student's t widens a normal interval.
    most, least = (
        np.abs(true + noise).sum(axis=1) - np.abs(true).sum()
        for true in _true_gaps(gaps, noise.var(axis=0))
    )
    return _Excess(most, least)


def _true_gaps(gaps: er.Array, variances: er.Array) -> tuple[er.Array, er.Array]:
    """The gaps as small, and as large, as they may be without their noise.

    Among many calibrated bins some look wrong by chance, and among many that are slightly off some
    look right. Both doubts fade when most bins are clearly off.
    """
    squared_scores = gaps**2 / np.where(variances > 0, variances, np.inf)
    low, middle = np.maximum(np.quantile(squared_scores, [1 / 3, 1 / 2]), 1)
    small = np.sqrt(np.maximum(gaps**2 - (_CLEAR_GAP / low) ** 2 * variances, 0))
    large = np.maximum(np.abs(gaps), np.sqrt(variances) * min(2 / middle, 1))
    return np.copysign(small, gaps), np.copysign(large, gaps)


def _least_variance(evidence: er.Evidence) -> er.Array:
    """That of calibrated rows, in bins whose outcomes are too alike for resampling to show it."""
    weights = evidence.units.weights()
    row_weight = np.average(weights, weights=weights / weights.max())
    rows, stated, observed = (sums / row_weight for sums in evidence.finished)
    is_lopsided = np.minimum(observed, rows - observed) < _FEW_OUTCOMES
    variance = stated * (1 - stated / np.where(rows > 0, rows, 1))
    return np.asarray(is_lopsided * variance / rows.sum() ** 2)


def only_beyond_chance(evidence: er.Evidence, level: float) -> None:
    """Decline an interval of ks for a gap that noise could give, where it would often exclude 0."""

    def spread(curve: Curve) -> float:
        positives, negatives = curve.totals
        return math.sqrt(2 + positives / negatives + negatives / positives)

    weights = evidence.units.weights() / evidence.units.weights().max()
    error = evidence.finished.mean(spread).value * math.sqrt(weights @ weights) / weights.sum()
    if evidence.value < _KOLMOGOROV_1_PERCENT * error:
        raise er.Undefined("random scores could give so wide a gap on so few rows")
