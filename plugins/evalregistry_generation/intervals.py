"""The interval of a mean of scores from 0 to 1."""

import attrs
import numpy as np

import evalregistry as er


def wilson_on_questions(evidence: er.Evidence, level: float) -> er.Interval:
    """Wilson's interval, on the effective number of questions.

    No mean of scores from 0 to 1 varies more than a share of as many questions does. So it holds
    for partial credit and repeated attempts too, and where a bootstrap fails: when all pass.
    """
    values, weights = evidence.units["rows"][:, 0], evidence.units.weights()
    shares, mean = weights / weights.sum(), min(max(evidence.value, 0), 1)
    size = float(1 / (shares @ shares))
    if evidence.clusters is not None:
        deviations = shares * (values - mean)
        by_cluster = [np.bincount(evidence.clusters, column) for column in (shares, deviations)]
        size = _clustered_size(by_cluster[0], by_cluster[1], mean, size, level)
    interval = er.wilson(mean * size, size, level)
    if np.isin(values, (0, 1)).all() and values.min() < values.max():
        return _without_dips(interval, mean * size, (1 - mean) * size)
    return interval


def _without_dips(interval: er.Interval, passes: float, failures: float) -> er.Interval:
    """Widen a 95% interval to hold Clopper and Pearson's exact 92% one, and so at other levels.

    Counts move in steps, so Wilson's coverage dips to 84% at some rates. The bounds move only
    where passes or failures are few.
    """
    from scipy.special import betaincinv

    tail = min(0.8 * (1 - interval.level), 0.5)
    low, high = betaincinv(passes, failures + 1, tail), 1 - betaincinv(failures, passes + 1, tail)
    return attrs.evolve(interval, low=min(interval.low, low), high=max(interval.high, high))


def _clustered_size(
    shares: er.Array, deviations: er.Array, mean: float, most: float, level: float
) -> float:
    """Korn and Graubard's (1998) effective size, from each cluster's weight and deviation."""
    from scipy.special import ndtri, stdtrit

    count = np.count_nonzero(shares)
    if count < 2:
        raise er.Undefined("it needs at least two clusters")
    variance = float(deviations @ deviations) * count / (count - 1)
    if variance < 1e-24:  # Nothing shows that a cluster's questions are worth more than one.
        return float(1 / (shares @ shares))
    quantile = (1 + level) / 2
    correction = float(ndtri(quantile) / stdtrit(count - 1, quantile)) ** 2
    return min(mean * (1 - mean) / variance, most) * correction
