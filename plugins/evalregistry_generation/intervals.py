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
    size = er.effective_number(weights)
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
    """The effective number of questions, from each cluster's weight and deviation."""
    count, variance = np.count_nonzero(shares), float(deviations @ deviations)
    if count < 2:
        raise er.Undefined("it needs at least two clusters")
    # Clusters that do not vary show nothing but that each is worth one question.
    size = er.effective_trials(mean, variance, int(count), level, most)
    return size or er.effective_number(shares)
