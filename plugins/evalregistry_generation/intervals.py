"""The interval of a mean of scores from 0 to 1."""

import numpy as np

import evalregistry as er


def wilson_on_questions(evidence: er.Evidence, level: float) -> er.Interval:
    """Wilson's interval, on the effective number of questions.

    No mean of scores from 0 to 1 varies more than a share of as many questions does. So it holds
    for partial credit and repeated attempts too, and where a bootstrap fails: when all pass.
    """
    weights = evidence.units.weights()
    shares, mean = weights / weights.sum(), min(max(evidence.value, 0), 1)
    size = float(1 / (shares @ shares))
    if evidence.clusters is not None:
        deviations = shares * (evidence.units["rows"][:, 0] - mean)
        by_cluster = [np.bincount(evidence.clusters, column) for column in (shares, deviations)]
        size = _clustered_size(by_cluster[0], by_cluster[1], mean, size, level)
    return er.wilson(mean * size, size, level)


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
