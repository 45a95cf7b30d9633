import math
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as sk

import evalregistry as er
from tests.reference import DATA, cases


def by_output(function):
    def mean(target, prediction):
        columns = (np.reshape(each, (len(each), -1)).T for each in (target, prediction))
        return np.mean(list(map(function, *columns)))

    return mean


SCIKIT_LEARN = {
    "mse": sk.mean_squared_error,
    "rmse": sk.root_mean_squared_error,
    "mae": sk.mean_absolute_error,
    "mape": sk.mean_absolute_percentage_error,
    "median_ae": sk.median_absolute_error,
    "r2": sk.r2_score,
    "explained_variance": sk.explained_variance_score,
    "rmsle": sk.root_mean_squared_log_error,
    "pinball(quantile=0.9)": lambda *both, **kw: sk.mean_pinball_loss(*both, alpha=0.9, **kw),
}
UNWEIGHTED = {
    "max_error": lambda t, p: sk.max_error(t.ravel(), p.ravel()),
    "mean_error": lambda t, p: np.mean(p - t),
    "smape": lambda t, p: np.mean(abs(p - t) / ((abs(t) + abs(p)) / 2)),
    "wape": by_output(lambda t, p: abs(p - t).sum() / abs(t).sum()),
    "pearson": by_output(lambda t, p: stats.pearsonr(t, p).statistic),
    "spearman": by_output(lambda t, p: stats.spearmanr(t, p).statistic),
}
SHAPES = [(7,), (500,), (501, 3), (600_000,)]


def sample(shape, decimals=12):
    random = np.random.default_rng(shape)
    target = random.gamma(2, 2, shape).round(decimals) + 1
    return target, (target * random.lognormal(0, 0.3, shape)).round(decimals), random


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("weighted", [False, True])
def test_agrees_with_scikit_learn(shape, weighted):
    target, prediction, random = sample(shape)
    weight = random.random(shape[0]) if weighted else None
    result = er.evaluate(SCIKIT_LEARN, target=target, prediction=prediction, weight=weight)
    for metric, oracle in SCIKIT_LEARN.items():
        expected = oracle(target, prediction, sample_weight=weight)
        assert result[metric] == pytest.approx(expected, rel=1e-9), metric


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("decimals", [0, 12])
@pytest.mark.parametrize("weighted", [False, True])
def test_weights_are_copies_of_rows(shape, decimals, weighted):
    target, prediction, random = sample(shape, decimals)
    weight = random.integers(0, 4, shape[0]) if weighted else None
    oracles = UNWEIGHTED | {"median_ae": sk.median_absolute_error}
    result = er.evaluate(oracles, target=target, prediction=prediction, weight=weight)
    copies = [each.repeat(1 if weight is None else weight, axis=0) for each in (target, prediction)]
    for metric, oracle in oracles.items():
        assert result[metric] == pytest.approx(oracle(*copies), rel=1e-9), metric


@pytest.mark.parametrize(
    ("target", "prediction", "expected"),
    [
        (
            [5, 4, 3, 2, 1],
            [4.9, 3.7, 3, 2, 1.3],
            {"mse": 0.038, "mae": 0.14, "rmse": 0.194935886896},
        ),
        ([5, 4, 3, 2, 1], [4.5, 3.5, 2.5, 1.5, 0.5], {"mse": 0.25, "mean_error": -0.5}),
        ([50], [100], {"mape": 1}),
        ([150], [100], {"mape": 1 / 3}),
    ],
)
def test_textbook_values(target, prediction, expected):
    result = er.evaluate(expected, target=target, prediction=prediction)
    assert result.to_dict() == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("case", cases("regression"))
def test_reference_values(case):
    files, columns = {role: DATA / name for role, name in case["files"].items()}, case["columns"]
    result = er.evaluate(
        case["metric"],
        target=f"{files.get('truth') or files['table']}:{columns['y_true']}",
        prediction=f"{files.get('predictions') or files['table']}:{columns['y_pred']}",
        id=columns.get("id"),
    )
    assert result[case["metric"]] == pytest.approx(case["value"], abs=case["tolerance"])


@pytest.mark.parametrize(
    ("metric", "target", "prediction", "reason"),
    [
        ("mape", [0, 1], [0, 1], "wape"),
        ("smape", [0, 1], [0, 2], "both 0"),
        ("wape", [0, 0], [1, 2], "every target is 0"),
        ("rmsle", [1, 2], [-1, 2], "-1 or less"),
        ("r2", [0.1] * 3, [1, 2, 3], "constant"),
        ("explained_variance", [0.1] * 3, [1, 2, 3], "constant"),
        ("pearson", [1, 2, 3], [0.1] * 3, "prediction is constant"),
        ("spearman", [1, 2, 3], [0.1] * 3, "constant"),
    ],
)
@pytest.mark.parametrize("weighted", [False, True])
def test_undefined_values_give_their_reason(metric, target, prediction, reason, weighted):
    weight = [0.1, 0.7, 0.3][: len(target)] if weighted else None
    row = er.evaluate(metric, target=target, prediction=prediction, weight=weight).get(metric)
    assert math.isnan(row.value)
    assert reason in row.undefined


def test_a_large_offset_costs_no_digits_across_batches():
    target, prediction, _ = sample((600_000,))
    target, prediction = target + 1e12, prediction + 1e12
    metrics = ["r2", "pearson", "explained_variance"]
    shifted = er.evaluate(metrics, target=target - 1e12, prediction=prediction - 1e12)
    result = er.evaluate(metrics, target=target, prediction=prediction)
    assert result.to_dict() == pytest.approx(shifted.to_dict(), rel=1e-12)


def test_outputs_pair_by_name_and_are_given_in_the_details():
    target = pd.DataFrame({"height": [1.0, 2.0], "width": [10.0, 20.0]})
    prediction = pd.DataFrame({"width": [13.0, 23.0], "height": [2.0, 3.0]})
    row = er.evaluate("mae", target=target, prediction=prediction).get("mae")
    assert (row.value, row.details) == (2, {"output_0": 1, "output_1": 3})


def test_nothing_broadcasts():
    with pytest.raises(er.InputError, match=r"shape 1, and each of prediction \(2,\)"):
        er.evaluate("mse", target=[1, 2], prediction=[[1, 2], [3, 4]])


@pytest.mark.parametrize("scale", [1e-250, 1e-60, 1e60, 1e250])
def test_only_the_ratios_of_weights_matter(scale):
    target, noise, weight = np.random.default_rng(0).random((3, 60))

    def values(weight):
        roles = {"target": target, "prediction": target + noise, "weight": weight}
        names = ["spearman", "pearson", "r2", "median_ae"]
        return er.evaluate(names, **roles, interval=0.9, resamples=50).to_dict()

    assert values(weight * scale) == pytest.approx(values(weight))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("shape", [(60,), (60, 2)])
def test_a_correlations_p_value_ignores_the_scale_of_a_system(shape, weighted):
    target, a, b, weight = np.random.default_rng(0).random((4, *shape))

    def p_values(other):
        result = er.compare(
            ["pearson", "spearman"],
            target=target,
            systems={"a": target + a, "b": other},
            weight=weight.ravel()[:60] if weighted else None,
            resamples=199,
        )
        return [comparison.p_value for comparison in result.comparisons]

    rescaled = p_values(100 * (target + 2 * b) + 500)
    assert rescaled == pytest.approx(p_values(target + 2 * b), rel=1e-9)


ROWS = 600_000
ERRORS = {
    "rising": lambda: np.arange(ROWS + 1.0),
    "two values": lambda: np.arange(ROWS) // (ROWS // 2) * 1.0,
    "one value": lambda: np.ones(ROWS),
    # Every row that the sample takes is 0, so it misses the median.
    "periodic": lambda: np.tile(np.arange(ROWS // 2) % (ROWS // 2**13) * 1.0, 2),
}


@pytest.mark.parametrize("errors", ERRORS.values(), ids=ERRORS)
@pytest.mark.parametrize("weight", [None, 0.1, 1 / 3])
def test_the_median_of_many_rows_in_any_pattern(errors, weight):
    errors = errors()
    weight = weight and np.full(len(errors), weight)
    result = er.evaluate("median_ae", target=0 * errors, prediction=errors, weight=weight)
    assert result["median_ae"] == np.median(errors)


@pytest.mark.parametrize("rows", [100_000, 2_000_000])
def test_equal_weights_balance_however_long_their_sum(rows):
    errors, weight = np.arange(rows * 1.0), np.full(rows, 0.1)
    result = er.evaluate("median_ae", target=0 * errors, prediction=errors, weight=weight)
    assert result["median_ae"] == (rows - 1) / 2


def test_one_heavy_row_is_the_median():
    errors, weight = np.arange(ROWS * 1.0), np.ones(ROWS)
    weight[5] = ROWS
    result = er.evaluate("median_ae", target=0 * errors, prediction=errors, weight=weight)
    assert result["median_ae"] == 5


def test_a_weighted_median_keeps_little_more_than_its_errors():
    target, prediction, weight = np.random.default_rng(0).random((3, 4_000_000))
    er.evaluate("median_ae", target=[0], prediction=[1])
    tracemalloc.start()
    er.evaluate("median_ae", target=target, prediction=prediction, weight=weight, threads=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * len(target)


@pytest.mark.parametrize("metric", ["mae", "pinball", "median_ae", "pearson", "spearman"])
def test_outputs_must_keep_their_order_between_updates(metric):
    frame = pd.DataFrame({"height": [1.0, 2.0], "width": [10.0, 20.0]})
    accumulator = er.Composer(metric).accumulator()
    accumulator.update(target=frame, prediction=frame)
    with pytest.raises(er.InputError, match="same roles, slices and columns"):
        accumulator.update(target=frame[["width", "height"]], prediction=frame)


@pytest.mark.parametrize("huge", ["target", "prediction"])
@pytest.mark.parametrize("metric", ["mse", "rmse", "r2", "explained_variance", "pearson"])
def test_squares_that_overflow_are_refused(metric, huge):
    with pytest.raises(er.InputError, match="overflow"):
        er.evaluate(metric, **{"target": [1, 2, 3], "prediction": [1, 2, 3], huge: [1, 2, 1e200]})


def test_values_near_the_largest_float_give_the_right_value_or_a_refusal():
    roles = {"target": [1e308, 1e308], "prediction": [1.5e308, 1.5e308]}
    result = er.evaluate(["smape", "mae", "max_error"], **roles).to_dict()
    assert result == pytest.approx({"smape": 0.4, "mae": 5e307, "max_error": 5e307})
    with pytest.raises(er.InputError, match="overflow"):
        er.evaluate("wape", **roles)
    with pytest.raises(er.InputError, match="overflow"):
        er.evaluate("max_error", target=[-1e308], prediction=[1e308])
