"""The p-values of paired tests, their agreement with an interval, and Holm's correction."""

import math
from collections import defaultdict
from collections.abc import Sequence

import attrs
import numpy as np

from evalregistry.data.columns import Array
from evalregistry.definition.outcomes import Interval, Paired
from evalregistry.results.records import Comparison
from evalregistry.scoring.constants import MOST_UNDEFINED

_FEWEST_AS_LARGE = 5  # A share of fewer replicates says more of their number than of the data.


def randomisation_p(difference: float, under_null: Array, scale: float, is_exact: bool) -> float:
    """The two-sided share of differences as large as the observed one, which counts too."""
    from scipy.special import ndtr, ndtri

    sizes = np.sort(np.abs(under_null[~np.isnan(under_null)]))
    if len(sizes) < (1 - MOST_UNDEFINED) * len(under_null):
        return math.nan
    # The same difference, summed in another order, must still count as equal.
    as_large = np.count_nonzero(sizes >= abs(difference) - 1e-12 * scale)
    if is_exact:
        return float(as_large / len(sizes))
    share = float((as_large + 1) / (len(sizes) + 1))
    if as_large >= _FEWEST_AS_LARGE:
        return share
    # Beyond the replicates, go on along a normal tail that is no shorter than theirs.
    sizes = sizes / abs(difference)
    by_tail = sizes[-_FEWEST_AS_LARGE] / -ndtri(_FEWEST_AS_LARGE / (len(sizes) + 1) / 2)
    deviation = max(math.sqrt(np.square(sizes).mean()), by_tail, 1e-100)
    return min(share, float(2 * ndtr(-1 / deviation)))


def sign_test(gains: Array) -> float | None:
    """The exact randomisation test of a mean, if all the gains that are not 0 are equally large."""
    from scipy.special import bdtr

    changes = gains[gains != 0]
    if (np.abs(changes) != np.abs(changes[:1])).any():
        return None
    rises = int(np.count_nonzero(changes > 0))
    return min(2 * float(bdtr(min(rises, len(changes) - rises), len(changes), 0.5)), 1.0)


def t_test(differences: Array, weights: Array, units: Array, level: float) -> Paired:
    """The paired t-test. With weights or clusters, on each unit's share of the mean."""
    mean = float(np.average(differences, weights=weights))
    shares = np.bincount(units, weights * (differences - mean)) / weights.sum()
    freedom = len(shares) - 1
    if freedom < 1:
        return Paired("t", math.nan)
    error = math.sqrt(len(shares) / freedom * np.square(shares).sum())
    if not error:
        return Paired("t", math.nan if mean else 1.0)
    return Paired.by_t("t", mean, error, freedom, level)


def agreeing(interval: Interval, difference: float, p: float) -> Interval:
    """The interval, with its end nearest to 0 moved if it contradicts the test.

    That end then goes where a normal distribution with this p-value would put it.
    """
    from scipy.special import ndtri

    alpha = round(1 - interval.level, 12)
    if math.isnan(p) or (p <= alpha) != (interval.low <= 0 <= interval.high):
        return interval
    if not difference:
        return attrs.evolve(interval, low=min(interval.low, 0), high=max(interval.high, 0))
    size = abs(difference)
    far = (interval.high if difference > 0 else -interval.low) - size
    reach = size * float(ndtri(alpha / 2) / min(ndtri(p / 2), -1e-9))
    # A large p-value says little of the spread, so the reach of the other side limits it.
    near = max(size - reach, size * 1e-9) if p <= alpha else min(size - min(reach, far), 0)
    if difference > 0:
        return attrs.evolve(interval, low=near)
    return attrs.evolve(interval, high=0 - near)


def holm(comparisons: Sequence[Comparison]) -> list[Comparison]:
    """Holm's step-down correction. Each metric has two families: the overall, and the slices'."""
    families = defaultdict(list)
    for place, comparison in enumerate(comparisons):
        if not math.isnan(comparison.p_value):
            families[comparison.metric, bool(comparison.slice)].append((comparison.p_value, place))
    corrected = list(comparisons)
    for family in families.values():
        adjusted = 0.0
        for rank, (p, place) in enumerate(sorted(family)):
            adjusted = min(max(adjusted, (len(family) - rank) * p), 1.0)
            corrected[place] = attrs.evolve(comparisons[place], p_adjusted=adjusted)
    return corrected
