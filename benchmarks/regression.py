"""Four regression metrics at once in several shapes, the deviances and their kin."""

import functools

import numpy as np

from benchmarks.harness import benchmark, race
from benchmarks.inputs import numbers, weighted
from benchmarks.peers import sklearn, torchmetrics
from benchmarks.peers.regression import PEERS

FOUR = ["mse", "mae", "mape", "r2"]


def one_by_one(**roles):
    calls = [PEERS[metric]["scikit-learn"](**roles) for metric in FOUR]
    return lambda: [call() for call in calls]


def four_metrics(roles, tolerance=1e-9):
    return race(FOUR, roles, {"scikit-learn": one_by_one}, tolerance)


@benchmark("mse, mae, mape, r2; 10M rows", target=5)
def plain():
    return four_metrics(numbers(10**7))


@benchmark("the same, weighted")
def with_weights():
    return four_metrics(weighted(numbers(10**7)))


@benchmark("the same, float32")
def single_precision():
    roles = {role: column.astype("f4") for role, column in numbers(10**7).items()}
    return four_metrics(roles, tolerance=1e-4)  # scikit-learn sums in float32.


@benchmark("the same, 1M rows of 10 outputs")
def outputs():
    return four_metrics(numbers(10**6, 10))


@functools.cache
def amounts():
    random = np.random.default_rng(0)
    mean = random.lognormal(size=5_000_000)
    return {"target": random.gamma(3, mean / 3), "prediction": mean}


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
    benchmark(f"{metric}; 5M rows")(lambda own=metric, peers=peers: race(own, amounts(), peers))


@benchmark("kendall, 1M rows", 1.5)
def kendall():
    target, noise = np.random.default_rng(0).normal(size=(2, 10**6))
    return race("kendall", {"target": target, "prediction": target + 1.5 * noise}, PEERS["kendall"])
