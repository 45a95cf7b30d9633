"""Four regression metrics at once, in several shapes."""

from benchmarks.harness import benchmark, race
from benchmarks.inputs import numbers, weighted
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
