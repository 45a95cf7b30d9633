"""The interval and the paired test of a binary ROC AUC, from each row's place among the others.

The variance is that of DeLong, DeLong and Clarke-Pearson (1988). On its own, which is what
``interval_method=delong`` gives, it is too small where few rows are out of order.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

import evalregistry as er
from evalregistry_classification.curves.curve import count_below, count_up_to
from evalregistry_classification.curves.ordering import ordering
from evalregistry_classification.inference.proportions import count_alike

# Between these degrees of freedom, DeLong's variance takes over from Newcombe's where it is less.
_UNTRUSTED, _TRUSTED = 10, 40


class _Standings(NamedTuple):
    #: For each row, the share of its pairs with the other class that are in the right order.
    shares: er.Array
    is_positive: er.Array

    @property
    def sizes(self) -> tuple[int, int]:
        positives = int(np.count_nonzero(self.is_positive))
        return positives, len(self.shares) - positives


class _Variance(NamedTuple):
    """0 where the rows show no spread, or are too few to."""

    value: float
    #: Satterthwaite's degrees of freedom, which are few if a few rows make most of the variance.
    freedom: float

    @property
    def trust(self) -> float:
        """From 0 to 1: how far to believe it where it is less than a usual curve's variance."""
        return min(max((self.freedom - _UNTRUSTED) / (_TRUSTED - _UNTRUSTED), 0), 1)


def interval(evidence: er.Evidence, level: float) -> er.Interval | None:
    standings = _standings(evidence)
    if standings is None:
        return None
    auc, z, variance = evidence.value, NormalDist().inv_cdf((1 + level) / 2), _variance(standings)
    if evidence.method == "delong":
        radius = z * math.sqrt(variance.value)
        return er.Interval(max(auc - radius, 0), min(auc + radius, 1), level, "delong")
    sizes = standings.sizes
    ratio = variance.value / (_model_variance(auc, *sizes) or math.inf)
    z *= math.sqrt(max(ratio, variance.trust * ratio + 1 - variance.trust))
    return er.Interval(_lowest(auc, z, *sizes), 1 - _lowest(1 - auc, z, *sizes), level, "newcombe")


def paired_test(old: er.Evidence, new: er.Evidence, level: float) -> er.Paired | None:
    before, after = _standings(old), _standings(new)
    if before is None or after is None or not np.array_equal(before.is_positive, after.is_positive):
        return None
    difference, gains = new.value - old.value, after.shares - before.shares
    name = "delong" if old.method == "delong" else "delong-t"
    if not gains.any():
        return er.Paired(name, 1.0, er.Interval(0.0, 0.0, level, name))
    variance = _variance(_Standings(gains, before.is_positive))
    if not variance.value:
        return None
    error, freedom = math.sqrt(variance.value), math.inf
    if name != "delong":
        usual = _model_variance((old.value + new.value) / 2, *before.sizes)
        unseen = _unseen_variance(_variance(before), _variance(after), variance.value, usual)
        error, freedom = math.sqrt(variance.value + unseen), variance.freedom
    return er.Paired.by_t(name, difference, error, freedom, level, limits=(-1, 1))


def _unseen_variance(old: _Variance, new: _Variance, of_difference: float, usual: float) -> float:
    """A system whose few misplaced rows were not drawn looks both better and steadier than it is.

    So add what each lacks of the usual variance, as far as the systems vary independently.
    """
    covariance = (old.value + new.value - of_difference) / 2
    unshared = max(1 - covariance**2 / (old.value * new.value or math.inf), 0)
    return unshared * sum((1 - side.trust) * max(usual - side.value, 0) for side in (old, new))


def _standings(evidence: er.Evidence) -> _Standings | None:
    """None unless the value is one whole curve's area, of rows that count alike."""
    (contest, *others), units = evidence.finished.contests, evidence.units
    if others or contest.column is None or not count_alike(units) or evidence.options["max_fpr"]:
        return None
    curve, positives, negatives = ordering(units, evidence.finished.labels)(contest)
    high, low = curve.positives.scores, curve.negatives.scores
    shares, is_positive = np.empty(units.size), np.zeros(units.size, bool)
    shares[positives], shares[negatives] = _share_below(low, high), 1 - _share_below(high, low)
    is_positive[positives] = True
    return _Standings(shares, is_positive)


def _share_below(others: er.Array, scores: er.Array) -> er.Array:
    """A tie counts as half."""
    twice = count_below(others, scores) + count_up_to(others, scores)
    return twice / (2 * len(others))  # type: ignore[no-any-return]


def _variance(standings: _Standings) -> _Variance:
    sides = standings.shares[standings.is_positive], standings.shares[~standings.is_positive]
    if min(map(len, sides)) < 2:
        return _Variance(0.0, 0.0)
    variance = uncertainty = 0.0
    for side in sides:
        squares = np.square(side - side.mean())
        own = float(squares.sum()) / (len(side) - 1) / len(side)
        variance += own
        # Half the variance of that estimate: as for normal values, or more if the rows show more.
        uncertainty += max(own**2 / (len(side) - 1), float(squares.var()) / len(side) ** 3 / 2)
    return _Variance(variance, variance**2 / uncertainty) if variance > 1e-30 else _Variance(0, 0)


def _model_variance(area: float, positives: int, negatives: int) -> float:
    """Hanley and McNeil's variance, in Newcombe's (2006) symmetric form."""
    more = (positives + negatives) / 2 - 1
    factor = 1 + more * ((1 - area) / (2 - area) + area / (1 + area))
    return area * (1 - area) * factor / (positives * negatives)


def _lowest(auc: float, z: float, positives: int, negatives: int) -> float:
    """The lowest true area within z of its own standard errors of the observed one.

    This score interval keeps a width at an area of 1.
    """
    low, high = 0.0, auc
    for _ in range(60):
        area = (low + high) / 2
        is_too_low = (auc - area) ** 2 > z * z * _model_variance(area, positives, negatives)
        low, high = (area, high) if is_too_low else (low, area)
    return low
