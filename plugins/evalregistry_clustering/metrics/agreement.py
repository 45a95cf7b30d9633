"""Formulas over one statistic: how many rows each class (target) has in each cluster."""

import math
from functools import partial
from typing import Annotated, Literal

import numpy as np

import evalregistry as er
from evalregistry_classification import Contingency
from evalregistry_clustering.chance import expected_information
from evalregistry_clustering.intervals import only_beyond_chance, unless_sparse

Mean = Literal["arithmetic", "geometric", "min", "max"]

_MOST_ROWS = 1e11
_MOST_DENSE_CELLS = 1 << 22

_score = partial(er.metric, higher_is_better=True, range=(0, 1))
_information = partial(_score, interval=unless_sparse, serves_clusters=True)


def _rows(table: Contingency) -> int:
    if table.total > _MOST_ROWS or (table.counts != table.counts.round()).any():
        raise er.Undefined("it counts rows, so weights must be whole numbers, at most 1e11 in all")
    return int(table.total)


def _pairs(table: Contingency) -> list[int]:
    """How many pairs of rows there are, and how many share a class, a cluster, and both."""
    if (rows := _rows(table)) < 2:
        raise er.Undefined("one row makes no pair")
    exact = np.int64 if rows**2 < 2**63 else object
    groups = table.target_totals, table.prediction_totals, table.counts
    sizes = (group.astype(np.int64).astype(exact, copy=False) for group in groups)
    # Return Python's integers: products of these counts pass 2**63 at a hundred thousand rows.
    return [math.comb(rows, 2), *((int(size @ size) - rows) // 2 for size in sizes)]


def _entropy(counts: er.Array) -> float:
    counts = counts[counts > 0]
    return float((counts * np.log(counts.sum() / counts)).sum() / counts.sum())


def _mean_entropy(table: Contingency, mean: Mean) -> float:
    a, b = _entropy(table.target_totals), _entropy(table.prediction_totals)
    means = {"arithmetic": (a + b) / 2, "geometric": (a * b) ** 0.5, "min": min(a, b)}
    return float(means.get(mean, max(a, b)))


def _explained(table: Contingency, totals: er.Array) -> float:
    entropy = _entropy(totals)
    return min(mutual_info(table) / entropy, 1.0) if entropy else 1.0


def _share(part: float, whole: float, reason: str) -> float:
    if not whole:
        raise er.Undefined(reason)
    return min(part / whole, 1.0)


@_score(known_as=["rand_score"])
def rand_index(table: Contingency) -> float:
    """The share of pairs of rows that both partitions put together, or both put apart.

    Rand 1971. Equals scikit-learn's rand_score.
    """
    pairs, in_class, in_cluster, in_both = _pairs(table)
    return (pairs - in_class - in_cluster + 2 * in_both) / pairs


@_score(range=(-0.5, 1), known_as=["adjusted_rand"])
def ari(table: Contingency) -> float:
    """The adjusted Rand index: 0 for random clusters, 1 for the classes themselves.

    (index - expected) / (maximum - expected), on the pairs that are together in both partitions
    (Hubert and Arabie 1985). Equals scikit-learn's adjusted_rand_score.
    """
    pairs, in_class, in_cluster, in_both = _pairs(table)
    chance = 2 * in_class * in_cluster
    most = (in_class + in_cluster) * pairs - chance
    return _share(2 * in_both * pairs - chance, most, "chance alone gives full agreement")


@_score()
def fowlkes_mallows(table: Contingency) -> float:
    """The geometric mean of the precision and recall of pairs put together.

    Fowlkes and Mallows 1983. Equals scikit-learn's fowlkes_mallows_score.
    """
    _, in_class, in_cluster, in_both = _pairs(table)
    return _share(in_both, math.sqrt(in_class * in_cluster), "one side puts no two rows together")


@_information(range=(0, math.inf))
def mutual_info(table: Contingency) -> float:
    """What a row's cluster tells of its class, in nats.

    The sum of p(class, cluster) ln(p(class, cluster) / p(class) p(cluster)). Equals scikit-learn's
    mutual_info_score.
    """
    cells = table.counts > 0
    classes = table.target_totals[table.target.codes[cells]]
    clusters = table.prediction_totals[table.prediction.codes[cells]]
    counts = table.counts[cells]
    nats = counts * np.log(counts / classes * table.total / clusters)
    return max(float(nats.sum()), 0) / table.total


@_information(known_as=["normalized_mutual_info"])
def nmi(table: Contingency, *, mean: Mean = "arithmetic") -> float:
    """Normalised mutual information.

    Mutual information over a mean of the two entropies. Equals scikit-learn's
    normalized_mutual_info_score, whose average_method is mean here.
    """
    return _share(mutual_info(table), _mean_entropy(table, mean), "all rows are in one group")


@_score(range=(-math.inf, 1), known_as=["adjusted_mutual_info"])
def ami(table: Contingency, *, mean: Mean = "arithmetic") -> float:
    """Adjusted mutual information: 0 for random clusters, 1 for the classes themselves.

    (MI - expected) / (mean entropy - expected), over all partitions with the same sizes (Vinh, Epps
    and Bailey 2010). Equals scikit-learn's adjusted_mutual_info_score.
    """
    _rows(table)
    chance = expected_information(table.target_totals, table.prediction_totals)
    most = _mean_entropy(table, mean)
    room = 0 if math.isclose(most, chance, rel_tol=1e-10) else most - chance
    return _share(mutual_info(table) - chance, room, "chance alone gives full agreement")


@_information()
def homogeneity(table: Contingency) -> float:
    """How far each cluster holds only one class.

    Mutual information over the entropy of the classes, and by definition 1 for a single class
    (Rosenberg and Hirschberg 2007). Equals scikit-learn's homogeneity_score.
    """
    return _explained(table, table.target_totals)


@_information()
def completeness(table: Contingency) -> float:
    """How far each class lies in only one cluster.

    Mutual information over the entropy of the clusters, and by definition 1 for a single cluster
    (Rosenberg and Hirschberg 2007). Equals scikit-learn's completeness_score.
    """
    return _explained(table, table.prediction_totals)


@_information()
def v_measure(
    table: Contingency, *, beta: Annotated[float, er.Within(0, open=True)] = 1.0
) -> float:
    """The harmonic mean of homogeneity and completeness.

    (1 + beta) h c / (beta h + c): a beta above 1 favours completeness (Rosenberg and Hirschberg
    2007). Equals scikit-learn's v_measure_score.
    """
    h, c = homogeneity(table), completeness(table)
    return (1 + beta) * h * c / (beta * h + c) if h * c else 0.0


@_score()
def purity(table: Contingency) -> float:
    """The share of rows that belong to their cluster's most common class.

    More clusters never lower it: a cluster for each row scores 1.
    """
    largest = np.zeros(len(table.prediction.values))
    np.maximum.at(largest, table.prediction.codes, table.counts)
    return min(float(largest.sum()) / table.total, 1.0)


@_score(interval=only_beyond_chance, serves_clusters=True, known_as=["clustering_accuracy"])
def cluster_accuracy(table: Contingency) -> float:
    """The accuracy under the best one-to-one matching of clusters to classes.

    Unlike purity, it counts the rows of a cluster that is left without a class as wrong.
    """
    from scipy import optimize, sparse

    cells = table.target.codes.astype(np.intp), table.prediction.codes.astype(np.intp)
    counts = sparse.csr_array((table.counts, cells))
    if math.prod(counts.shape) <= _MOST_DENSE_CELLS:
        counts = counts.toarray()
        matched = counts[optimize.linear_sum_assignment(counts, maximize=True)]
    else:
        # This solver must match every class along an edge that is not 0. So give each class a
        # cluster of its own, which stands for none, and raise all edges alike.
        counts = counts if counts.shape[0] <= counts.shape[1] else counts.T.tocsr()
        counts.resize(counts.shape[0], sum(counts.shape))
        nothing = sparse.eye_array(*counts.shape, k=counts.shape[1] - counts.shape[0])
        edges = counts + (nothing + (counts > 0)) * counts.max()
        matched = counts[sparse.csgraph.min_weight_full_bipartite_matching(edges, maximize=True)]
    return min(float(matched.sum()) / table.total, 1.0)
