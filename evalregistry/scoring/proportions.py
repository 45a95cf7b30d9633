"""The interval of a proportion, and how many trials weighted or clustered data is worth."""

import math

from evalregistry.data.columns import Array
from evalregistry.definition.outcomes import Interval


def wilson(successes: float, trials: float, level: float) -> Interval:
    """Wilson's score interval for a proportion: ten right out of ten is not [1, 1].

    :param successes: How many of the trials succeeded. It need not be a whole number.
    :param trials: How many trials there were, or their effective number.
    :param level: The confidence level, such as 0.95.

    >>> round(wilson(10, 10, 0.95).low, 3)
    0.722
    """
    from statistics import NormalDist

    z = NormalDist().inv_cdf((1 + level) / 2)
    centre = (successes + z * z / 2) / (trials + z * z)
    radius = z * math.sqrt(successes * (trials - successes) / trials + z * z / 4) / (trials + z * z)
    low = centre - radius if successes else 0.0
    high = centre + radius if successes < trials else 1.0
    return Interval(float(low), float(high), level, "wilson")


def effective_number(weights: Array) -> float:
    """Kish's effective number: so many equal weights would give as precise a mean.

    >>> effective_number(np.array([1, 1, 0, 0]))
    2.0
    """
    shares = weights / weights.sum()
    return float(1 / (shares @ shares))


def effective_trials(
    mean: float, variance: float, units: float, level: float, most: float = math.inf
) -> float:
    """Korn and Graubard's (1998) size: so many trials would give a proportion this variance.

    It is 0 if the units show no spread.

    :param mean: The proportion.
    :param variance: The sum of the squares of the units' influences on it.
    :param units: How many independent units there are. Few make the variance uncertain, so the
        size is then cut as Student's t demands.
    :param level: The confidence level of the interval that the size is for.
    :param most: A limit on the size before that cut, such as the number of rows.

    >>> round(effective_trials(0.5, 0.25 / 1000, units=1000, level=0.95))
    997
    """
    if variance < 1e-24 or units < 1 + 1e-9:
        return 0.0
    from scipy.special import ndtri, stdtrit

    quantile, unbiased = (1 + level) / 2, variance * units / (units - 1)
    correction = float(ndtri(quantile) / stdtrit(units - 1, quantile)) ** 2
    return min(mean * (1 - mean) / unbiased, most) * correction
