"""The interval and the paired test of a binary ROC AUC (DeLong, DeLong and Clarke-Pearson 1988)."""

import math
from statistics import NormalDist

import numpy as np

import evalregistry as er
from evalregistry_classification.curves.curve import count_below, count_up_to

Placements = tuple[er.Array, er.Array]  # Each row's share of pairs in order, and if it is positive.


def interval(evidence: er.Evidence, level: float) -> er.Interval | None:
    if (placements := _placements(evidence)) is None:
        return None
    auc, z = evidence.value, NormalDist().inv_cdf((1 + level) / 2)
    if radius := z * _standard_error(*placements):
        return er.Interval(max(auc - radius, 0), min(auc + radius, 1), level, "delong")
    positives = int(placements[1].sum())
    sizes = positives, len(placements[1]) - positives
    low, high = _lowest(auc, z, *sizes), 1 - _lowest(1 - auc, z, *sizes)
    return er.Interval(low, high, level, "newcombe")


def paired_test(old: er.Evidence, new: er.Evidence, level: float) -> er.Paired | None:
    before, after = _placements(old), _placements(new)
    if before is None or after is None or not np.array_equal(before[1], after[1]):
        return None
    difference, gains = new.value - old.value, after[0] - before[0]
    if not gains.any():
        return er.Paired("delong", 1.0, er.Interval(0.0, 0.0, level, "delong"))
    if not (error := _standard_error(gains, before[1])):
        return None
    radius = NormalDist().inv_cdf((1 + level) / 2) * error
    bounds = er.Interval(difference - radius, difference + radius, level, "delong")
    return er.Paired("delong", math.erfc(abs(difference) / error / math.sqrt(2)), bounds)


def _placements(evidence: er.Evidence) -> Placements | None:
    """None unless the value is one whole curve's area, of rows that count alike."""
    (contest, *others), units = evidence.finished.contests, evidence.units
    if others or contest.column is None or "weight" in units or evidence.options["max_fpr"]:
        return None
    curve, positives, negatives = evidence.statistic.ordered(units)[1](contest)
    high, low = curve.positives.scores, curve.negatives.scores
    shares, is_positive = np.empty(units.size), np.zeros(units.size, bool)
    shares[positives], shares[negatives] = _share_below(low, high), 1 - _share_below(high, low)
    is_positive[positives] = True
    return shares, is_positive


def _share_below(others: er.Array, scores: er.Array) -> er.Array:
    """A tie counts as half."""
    twice = count_below(others, scores) + count_up_to(others, scores)
    return twice / (2 * len(others))  # type: ignore[no-any-return]


def _standard_error(shares: er.Array, is_positive: er.Array) -> float:
    """0 where the rows show no spread, or are too few to."""
    sides = shares[is_positive], shares[~is_positive]
    if min(map(len, sides)) < 2:
        return 0.0
    error = math.sqrt(sum(side.var(ddof=1) / len(side) for side in sides))
    return error if error > 1e-15 else 0.0


def _lowest(auc: float, z: float, positives: int, negatives: int) -> float:
    """The lowest true area within z of its own standard errors of the observed one.

    Newcombe's (2006) score interval on Hanley and McNeil's variance, which keeps a width at 1.
    """
    low, high, more = 0.0, auc, (positives + negatives) / 2 - 1
    for _ in range(60):
        area = (low + high) / 2
        factor = 1 + more * ((1 - area) / (2 - area) + area / (1 + area))
        variance = area * (1 - area) * factor / (positives * negatives)
        low, high = (area, high) if (auc - area) ** 2 > z * z * variance else (low, area)
    return low
