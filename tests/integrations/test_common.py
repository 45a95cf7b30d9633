import subprocess
import sys

import numpy as np
import pytest

import evalregistry as er
from evalregistry.integrations.common import MetricSet


@er.mean_metric(higher_is_better=False)
def miss(target, prediction):
    return abs(target - prediction)


def test_each_metric_reads_the_output_as_its_own_role():
    metrics = MetricSet(["accuracy", "roc_auc", "mae", miss])
    values = metrics.values([0, 1, 1], np.array([0.2, 0.9, 0.4]))
    assert values == pytest.approx({"accuracy": 2 / 3, "roc_auc": 1, "mae": 0.3, "miss": 0.3})


def test_scores_by_class_become_a_class_but_never_a_measurement():
    scores = np.array([[0.1, 0.2, 0.7], [0.6, 0.3, 0.1]])
    assert MetricSet([miss, "accuracy"]).values([0, 0], scores) == {"miss": 1, "accuracy": 0.5}
    with pytest.raises(er.InputError):
        MetricSet("mae").values([0, 0], scores)


def test_whole_numbers_are_predictions():
    assert MetricSet("accuracy").values([0, 2, 1], np.array([0, 2, 2])) == {"accuracy": 2 / 3}
    assert MetricSet("mrr").values(np.array([7, 8]), np.array([[5, 7], [8, 9]])) == {"mrr": 0.75}


def test_each_metric_gets_only_the_roles_that_it_reads():
    epoch = MetricSet(["mae", "brier"]).epoch()
    epoch.update_with(
        lambda _: {}, target=[0, 1], prediction=[0, 2], score=[0.9, 0.3], query=[7, 7]
    )
    values = epoch.values()
    assert (values["mae"], values["brier"]) == pytest.approx((0.5, 0.65))


def test_keys_and_directions():
    metrics = MetricSet(["ndcg@10", "f1(average=macro)", miss])
    assert metrics.keys == ["ndcg_at_10", "f1_average_macro", "miss"]
    assert metrics.monitor() == {"monitor": "ndcg_at_10", "mode": "max"}
    assert metrics.monitor(miss, "val_") == {"monitor": "val_miss", "mode": "min"}
    with pytest.raises(er.UsageError, match="not among the metrics"):
        metrics.monitor("mae")
    with pytest.raises(er.UsageError, match="gives a table"):
        MetricSet("confusion_matrix").values([0, 1], np.array([0, 1]))


EMBEDDED = """
import logging, sys, threading, warnings
import numpy as np
filters = list(warnings.filters)
import evalregistry as er
import evalregistry.integrations.sklearn, evalregistry.integrations.transformers
import evalregistry.integrations.lightgbm, evalregistry.integrations.xgboost
assert er.default_registry._loaded is None and warnings.filters == filters
hosts = {"sklearn", "torch", "transformers", "lightgbm", "xgboost", "dask", "polars", "numba"}
assert hosts.isdisjoint(sys.modules)
y, images = np.arange(600_000) % 2, np.zeros((4, 600, 600, 3), np.uint8)
er.evaluate(["f1", "roc_auc"], target=y, score=y / 2, by=y, threads=1)
er.evaluate("mae", target=y[:9999], prediction=y[:9999], interval=0.9, threads=1)
er.evaluate(["psnr", "ssim"], target=images, prediction=images, threads=1)
er.evaluate("bleu", target=["a b c d"] * 50_000, prediction=["a b c d"] * 50_000, threads=1)
assert threading.active_count() == 1 and not logging.root.handlers
"""


def test_embedding_starts_nothing_and_prints_nothing():
    done = subprocess.run([sys.executable, "-c", EMBEDDED], capture_output=True, text=True)
    assert (done.stdout, done.stderr, done.returncode) == ("", "", 0)


def test_separate_accumulators_are_safe_on_separate_threads():
    from concurrent.futures import ThreadPoolExecutor

    from tests.families import SIZE, assert_same, families, rows_of

    def accumulated(composer, roles):
        accumulator = composer.accumulator()
        for rows in np.array_split(np.arange(SIZE), 10):
            accumulator.update(**rows_of(roles, rows))
        return accumulator.compute()

    jobs = [(er.Composer(metrics), roles) for metrics, roles in families().values()] * 4
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(accumulated, *zip(*jobs, strict=True)))
    for result, (composer, roles) in zip(results, jobs, strict=True):
        assert_same(result, composer.run(**roles))
