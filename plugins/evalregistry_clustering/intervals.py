"""These decline an interval where it would mislead. Otherwise the core gives its own."""

import math

import numpy as np

import evalregistry as er
from evalregistry_classification import Contingency

_MANY_GROUPS = 6
_FEWEST_IN_CELL = 5  # Cochran's rule for a table of counts.


def unless_sparse(evidence: er.Evidence, level: float) -> None:
    """Pairs of class and cluster that a sample lacks bias it in a way that no resample shows.

    Their share is about that of the pairs seen once (Good and Turing). Those may be few by luck, so
    a handful is added. The share must be small beside the standard error, which is near 1 / √rows.
    """
    rows = evidence.units.size
    classes, clusters = (evidence.units.labels(role).compact() for role in ("target", "prediction"))
    shape = len(classes.values), len(clusters.values)
    if max(shape) < _MANY_GROUPS or rows >= _FEWEST_IN_CELL * math.prod(shape):
        return
    counts = np.unique_counts(classes.codes.astype(np.intp) * shape[1] + clusters.codes).counts
    if np.count_nonzero(counts == 1) + 5 > math.sqrt(rows) / 4:
        raise er.Undefined("the metric is too biased on so few rows a group; ami corrects for that")


def only_beyond_chance(evidence: er.Evidence, level: float) -> None:
    """The best of many matchings is too high where luck alone could have given it."""
    table: Contingency = evidence.finished
    sides = (
        np.sort(side[side > 0])[::-1] for side in (table.target_totals, table.prediction_totals)
    )
    fewer, more = sorted((side / table.total for side in sides), key=len)
    chance = min(fewer @ more[: len(fewer)], 1)
    weights = evidence.units.weights() / evidence.units.weights().max()
    error = math.sqrt(chance * (1 - chance) * (weights @ weights)) / weights.sum()
    # The largest of m normal values passes sqrt(2 log(20 m)) less than once in twenty samples.
    log_matchings = math.lgamma(len(more) + 1) - math.lgamma(len(more) - len(fewer) + 1)
    if evidence.value < chance + error * math.sqrt(2 * (log_matchings + math.log(20))):
        raise er.Undefined("random clusters could match as well on so few rows")


def unless_overlapping(evidence: er.Evidence, level: float) -> None:
    """Of clusters that are about as near, a sample picks the one that is nearest by chance."""
    if evidence.units["overlapping"][0]:
        raise er.Undefined("the clusters overlap so much that a sample's silhouette is too low")
