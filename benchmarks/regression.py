"""Regression, beside scikit-learn, SciPy and rapidstats."""

import functools

import numpy as np

import evalregistry as er
from benchmarks.harness import Race, benchmark, values


@functools.lru_cache(1)
def sample(*shape):
    random = np.random.default_rng(0)
    target = random.gamma(2, 2, shape) + 1
    return target, target * random.lognormal(0, 0.3, shape), random.random(shape[0])


def peers_of(metric):
    import torch
    from rapidstats import metrics as rapid
    from scipy import stats
    from sklearn import metrics as sk
    from torchmetrics import functional as tm

    def on_tensors(function):
        return lambda target, prediction: function(*map(torch.from_numpy, (prediction, target)))

    return {
        "mse": {"scikit-learn": sk.mean_squared_error, "rapidstats": rapid.mean_squared_error},
        "rmse": {
            "scikit-learn": sk.root_mean_squared_error,
            "rapidstats": rapid.root_mean_squared_error,
        },
        "mae": {"scikit-learn": sk.mean_absolute_error},
        "mape": {"scikit-learn": sk.mean_absolute_percentage_error},
        "smape": {"torchmetrics": on_tensors(tm.symmetric_mean_absolute_percentage_error)},
        "wape": {"torchmetrics": on_tensors(tm.weighted_mean_absolute_percentage_error)},
        "median_ae": {"scikit-learn": sk.median_absolute_error},
        "max_error": {"scikit-learn": sk.max_error},
        "r2": {"scikit-learn": sk.r2_score, "rapidstats": rapid.r2},
        "explained_variance": {"scikit-learn": sk.explained_variance_score},
        "rmsle": {"scikit-learn": sk.root_mean_squared_log_error},
        "pinball": {"scikit-learn": sk.mean_pinball_loss},
        "pearson": {"SciPy": lambda *both: stats.pearsonr(*both).statistic},
        "spearman": {"SciPy": lambda *both: stats.spearmanr(*both).statistic},
    }[metric]


def four_metrics(target, prediction, weight=None, tolerance=1e-9):
    metrics = ["mse", "mae", "mape", "r2"]
    peers = [peers_of(metric)["scikit-learn"] for metric in metrics]
    return Race(
        lambda: values(er.evaluate(metrics, target=target, prediction=prediction, weight=weight)),
        {
            "scikit-learn": lambda: [
                peer(target, prediction, sample_weight=weight) for peer in peers
            ]
        },
        tolerance,
    )


@benchmark("mse, mae, mape, r2; 10M rows", target=5)
def plain():
    return four_metrics(*sample(10**7)[:2])


@benchmark("the same, weighted")
def weighted():
    return four_metrics(*sample(10**7))


@benchmark("the same, float32")
def single_precision():
    # scikit-learn sums in float32.
    return four_metrics(*(each.astype("f4") for each in sample(10**7)[:2]), tolerance=1e-4)


@benchmark("the same, 1M rows of 10 outputs")
def outputs():
    return four_metrics(*sample(10**6, 10)[:2])


def single(metric, rows):
    target, prediction, _ = sample(rows)
    return Race(
        lambda: er.evaluate(metric, target=target, prediction=prediction)[metric],
        {
            name: functools.partial(peer, target, prediction)
            for name, peer in peers_of(metric).items()
        },
    )


METRICS = """mse rmse mae mape smape wape median_ae max_error r2 explained_variance rmsle pinball
pearson spearman"""

for rows, size in ((1000, "1,000"), (5 * 10**6, "5M")):
    for metric in METRICS.split():
        build = functools.update_wrapper(functools.partial(single, metric, rows), single)
        benchmark(f"{metric}, {size} rows")(build)
