"""Student's interval and test, for the metrics that weigh an n-gram by how rare it is.

The bootstrap would lower such a score: in a resample, the n-grams of a segment that is drawn twice
look twice as common. Here the n-grams keep the weights that they have among all the segments.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import evalregistry as er


def student(values_of: Callable[[Any], er.Array], highest: float) -> Any:
    """The metadata of a metric from 0 to ``highest`` that is the mean of a value for each segment.

    ``values_of`` takes the finished statistic.
    """

    def interval(evidence: er.Evidence, level: float) -> er.Interval | None:
        mean, error, freedom = _mean_and_error(values_of(evidence.finished), evidence)
        if not error:
            raise er.Undefined("every segment has the same score")
        return er.Paired.by_t("t", mean, error, freedom, level, (0, highest)).interval

    def test(baseline: er.Evidence, system: er.Evidence, level: float) -> er.Paired:
        differences = values_of(system.finished) - values_of(baseline.finished)
        mean, error, freedom = _mean_and_error(differences, system)
        if error:
            return er.Paired.by_t("paired t", mean, error, freedom, level)
        if mean:
            raise er.Undefined("every segment differs by the same amount")
        return er.Paired("paired t", 1.0, er.Interval(0, 0, level, "paired t"))

    return {"range": (0, highest), "interval": interval, "test": test, "serves_clusters": True}


def _mean_and_error(values: er.Array, evidence: er.Evidence) -> tuple[float, float, int]:
    """The weighted mean, its standard error, and the degrees of freedom."""
    weights = evidence.units.weights()
    mean = float(np.average(values, weights=weights))
    clusters = np.arange(len(values)) if evidence.clusters is None else evidence.clusters
    count = len(np.unique(clusters))
    if count < 2:
        raise er.Undefined("it needs at least two segments, or clusters of them")
    residuals = np.bincount(clusters, weights * (values - mean)) / weights.sum()
    return mean, math.sqrt(residuals @ residuals * count / (count - 1)), count - 1
