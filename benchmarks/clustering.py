"""Clustering into many groups, and clusters of features."""

import functools

import numpy as np

from benchmarks.harness import Race, benchmark, evaluation, race
from benchmarks.inputs import clusters
from benchmarks.peers import find, sklearn
from benchmarks.peers.clustering import PEERS

for metric in PEERS:
    benchmark(f"{metric}; 200,000 rows, 1,000 clusters")(
        lambda metric=metric: race(metric, clusters(200_000, 1000), PEERS[metric])
    )


def best_matching(table):
    return table[find("scipy.optimize.linear_sum_assignment")(table, True)].sum() / table.sum()


@benchmark("cluster_accuracy; 1M rows, 100 clusters")
def cluster_accuracy():
    peers = sklearn("cluster.contingency_matrix", best_matching)
    return race("cluster_accuracy", clusters(10**6, 100), peers)


def of_features(metric, rows, width):
    random = np.random.default_rng(0)
    labels = random.integers(0, 10, rows)
    features = random.normal(random.normal(size=(10, width))[labels])
    peer = find(f"sklearn.metrics.{metric}_score")
    return Race(
        evaluation(metric, {"prediction": labels, "roles": {"features": features}}),
        {"scikit-learn": lambda: peer(features, labels)},
    )


benchmark("silhouette; 20k by 64", 5)(lambda: of_features("silhouette", 20_000, 64))
for metric in "davies_bouldin", "calinski_harabasz":
    benchmark(f"{metric}; 1M by 16")(functools.partial(of_features, metric, 10**6, 16))
