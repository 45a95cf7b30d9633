"""Deviances, and clusters of features."""

import functools

import numpy as np

import evalregistry as er
from benchmarks import inputs
from benchmarks.harness import Race, benchmark, race, values
from benchmarks.peers import find, sklearn, torchmetrics

M = 1_000_000


def enter(metric, size, data, peers, target=2):
    benchmark(f"{metric}; {size}", target)(lambda: race(metric, data(), peers))


@functools.cache
def amounts():
    random = np.random.default_rng(0)
    mean = random.lognormal(size=5 * M)
    return {"target": random.gamma(3, mean / 3), "prediction": mean}


def best_matching(table):
    return table[find("scipy.optimize.linear_sum_assignment")(table, True)].sum() / table.sum()


def tweedie(power):
    on_tensors = torchmetrics("tweedie_deviance_score", power)
    return sklearn("mean_tweedie_deviance", power=power) | on_tensors


for metric, peers in {
    "poisson_deviance": tweedie(1),
    "gamma_deviance": tweedie(2),
    "tweedie_deviance(power=1.5)": tweedie(1.5),
    "d2_tweedie(power=1.5)": sklearn("d2_tweedie_score", power=1.5),
    "d2_pinball(quantile=0.9)": sklearn("d2_pinball_score", alpha=0.9),
    "d2_absolute_error": sklearn("d2_absolute_error_score"),
    "ccc": torchmetrics("concordance_corrcoef"),
}.items():
    enter(metric, "5M rows", amounts, peers)
enter(
    "cluster_accuracy",
    "1M rows, 100 clusters",
    lambda: inputs.clusters(M, 100),
    sklearn("cluster.contingency_matrix", best_matching),
)


def of_features(metric, rows, width):
    random = np.random.default_rng(0)
    labels = random.integers(0, 10, rows)
    features = random.normal(random.normal(size=(10, width))[labels])
    peer = find(f"sklearn.metrics.{metric}_score")
    return Race(
        lambda: values(er.evaluate(metric, prediction=labels, roles={"features": features})),
        {"scikit-learn": lambda: peer(features, labels)},
    )


benchmark("silhouette; 20k by 64", 5)(lambda: of_features("silhouette", 20_000, 64))
for metric in "davies_bouldin", "calinski_harabasz":
    benchmark(f"{metric}; 1M by 16")(functools.partial(of_features, metric, M, 16))
