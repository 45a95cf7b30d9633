"""Confidence intervals: from bootstrap replicates, and the closed forms that metrics may use."""

import math

import numpy as np

from evalregistry.data.columns import Array
from evalregistry.definition.outcomes import Interval

FEWEST_UNITS = 10
MOST_UNDEFINED = 0.05


def wilson(successes: float, trials: float, level: float) -> Interval:
    """Wilson's score interval for a proportion: ten right out of ten is not [1, 1]."""
    from statistics import NormalDist

    z = NormalDist().inv_cdf((1 + level) / 2)
    centre = (successes + z * z / 2) / (trials + z * z)
    radius = z * math.sqrt(successes * (trials - successes) / trials + z * z / 4) / (trials + z * z)
    low = centre - radius if successes else 0.0
    high = centre + radius if successes < trials else 1.0
    return Interval(float(low), float(high), level, "wilson")


def percentile(
    value: float, replicates: Array, units: int, level: float, limits: tuple[float, float]
) -> tuple[Interval | None, list[str]]:
    """The bias-corrected percentile interval within a metric's limits, or why there is none."""
    from scipy.special import ndtr, stdtrit

    defined = replicates[~np.isnan(replicates)]
    lost = len(replicates) - len(defined)
    undefined = f"the value is undefined in {lost:,} of {len(replicates):,} resamples"
    if not math.isfinite(value):
        return None, ["no interval: the value is infinite"]
    if units < FEWEST_UNITS:
        return None, [f"no interval: resampling needs at least {FEWEST_UNITS} units, not {units}"]
    if lost > MOST_UNDEFINED * len(replicates):
        return None, [f"no interval: {undefined}"]
    # Plain percentiles are too narrow on few units: widen them as Student's t does the normal.
    tail = ndtr(math.sqrt(units / (units - 1)) * stdtrit(units - 1, (1 - level) / 2))
    low, middle, high = np.quantile(defined, [tail, 0.5, 1 - tail], method="weibull").tolist()
    if not high - low > 1e-12 * abs(value):
        return None, ["no interval: the resamples give one value, so the data shows no spread"]
    # Resampling adds an estimate's bias once more, so the truth lies two such steps back.
    shift = 2 * (value - middle)
    low, high = max(low + shift, limits[0]), min(high + shift, limits[1])
    if not (low < value < high or (value in limits and low < high)):
        return None, ["no interval: the resamples fall on one side of the value, as for a maximum"]
    return Interval(low, high, level, "bootstrap", len(replicates)), [undefined] if lost else []
