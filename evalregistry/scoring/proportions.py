"""The interval of a proportion, which plugins use too."""

import math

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
