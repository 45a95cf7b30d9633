"""Paired tests of a system against the baseline."""

import math
from collections import defaultdict
from collections.abc import Sequence

import attrs
import numpy as np

from evalregistry.data.columns import Array
from evalregistry.definition.outcomes import Interval, Paired
from evalregistry.results.records import Comparison
from evalregistry.scoring.intervals import FEWEST_UNITS, MOST_UNDEFINED


def p_value(difference: float, under_null: Array, scale: float, exact: bool = False) -> float:
    """The two-sided share of differences as large as the observed one, which counts too."""
    defined = under_null[~np.isnan(under_null)]
    if len(defined) < (1 - MOST_UNDEFINED) * len(under_null):
        return math.nan
    # The same difference, summed in another order, must still count as equal.
    as_large = np.count_nonzero(np.abs(defined) >= abs(difference) - 1e-12 * scale)
    return float(as_large / len(defined) if exact else (as_large + 1) / (len(defined) + 1))


def bootstrap_test(difference: float, replicates: Array, units: int, scale: float) -> Paired:
    enough = units >= FEWEST_UNITS or difference == 0
    p = p_value(difference, replicates - difference, scale) if enough else math.nan
    return Paired("bootstrap", p)


def t_test(differences: Array, weights: Array, units: Array, level: float) -> Paired:
    """The paired t-test. With weights or clusters, on each unit's share of the mean."""
    from scipy.special import stdtr, stdtrit

    mean = float(np.average(differences, weights=weights))
    shares = np.bincount(units, weights * (differences - mean)) / weights.sum()
    if (freedom := len(shares) - 1) < 1:
        return Paired("t", math.nan)
    error = math.sqrt(len(shares) / freedom * np.square(shares).sum())
    if not error:
        return Paired("t", math.nan if mean else 1.0)
    radius = float(stdtrit(freedom, (1 + level) / 2)) * error
    p = float(2 * stdtr(freedom, -abs(mean) / error))
    return Paired("t", p, Interval(mean - radius, mean + radius, level, "t"))


def holm(comparisons: Sequence[Comparison]) -> list[Comparison]:
    """Holm's step-down correction over each metric's comparisons."""
    families = defaultdict(list)
    for place, comparison in enumerate(comparisons):
        if not math.isnan(comparison.p_value):
            families[comparison.metric].append((comparison.p_value, place))
    corrected = list(comparisons)
    for family in families.values():
        adjusted = 0.0
        for rank, (p, place) in enumerate(sorted(family)):
            adjusted = min(max(adjusted, (len(family) - rank) * p), 1.0)
            corrected[place] = attrs.evolve(comparisons[place], p_adjusted=adjusted)
    return corrected
