"""Deviances, the D² scores, Lin's concordance, and updates that would overflow."""

import numpy as np
import pytest
from sklearn import metrics as oracle

import evalregistry as er
from evalregistry.testing import check_metric
from tests.reference import DATA, needs_reference

weighted = pytest.mark.parametrize("has_weights", [False, True])


def row(metric, **roles):
    return er.evaluate(metric, **roles).results[0]


def amounts(has_weights, power=2, shape=(300,)):
    random = np.random.default_rng(0)
    mean = random.lognormal(0, 0.7, shape)
    target = random.gamma(3, mean / 3) if power >= 2 else random.poisson(mean) - 0.5 * (power < 0)
    return target, mean, random.uniform(0.1, 3, shape[0]) if has_weights else None


@weighted
@pytest.mark.parametrize("power", [-1, 0, 1, 1.5, 2, 3])
def test_deviances_agree_with_scikit_learn(power, has_weights):
    target, prediction, weight = amounts(has_weights, power)
    roles = {"target": target, "prediction": prediction, "weight": weight}
    name = {1: "poisson_deviance", 2: "gamma_deviance"}.get(power)
    for metric, function in [
        (name or f"tweedie_deviance(power={power})", oracle.mean_tweedie_deviance),
        (f"d2_tweedie(power={power})", oracle.d2_tweedie_score),
    ]:
        expected = function(target, prediction, sample_weight=weight, power=power)
        assert row(metric, **roles).value == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("power", [-1, 1, 1.5])
def test_the_null_deviance_merges_from_parts_whose_mean_is_no_valid_prediction(power):
    target, prediction, _ = amounts(False, power, (40, 2))
    order = target[:, 0].argsort()
    data = {"target": target[order], "prediction": prediction[order]}
    assert "resampling" in check_metric(f"d2_tweedie(power={power})", data)


@weighted
@pytest.mark.parametrize("shape", [(300,), (301, 2)])
def test_the_shares_of_absolute_losses_agree_with_scikit_learn(shape, has_weights):
    target, prediction, weight = amounts(has_weights, shape=shape)
    roles = {"target": target, "prediction": prediction, "weight": weight}
    for metric, alpha in ("d2_absolute_error", 0.5), ("d2_pinball(quantile=0.9)", 0.9):
        expected = oracle.d2_pinball_score(target, prediction, sample_weight=weight, alpha=alpha)
        assert row(metric, **roles).value == pytest.approx(expected, rel=1e-9)


@weighted
def test_ccc_is_lins_with_moments_over_n(has_weights):
    target, prediction, weight = amounts(has_weights)
    moments = np.cov(target, prediction, aweights=weight, bias=True)
    bias = np.average(target - prediction, weights=weight)
    expected = 2 * moments[0, 1] / (moments.trace() + bias**2)
    for offset in 0, 1e6:
        found = row("ccc", target=target + offset, prediction=prediction + offset, weight=weight)
        assert found.value == pytest.approx(expected, rel=1e-9)


def test_a_test_of_ccc_sees_a_wrong_scale():
    target, prediction, _ = amounts(False)
    systems = {"right": prediction, "scaled": 5 * prediction}
    result = er.compare(
        "ccc",
        target=target,
        systems={name: {"prediction": systems[name]} for name in systems},
        test="randomisation",
    )
    assert result.comparisons[0].p_value < 0.01


@pytest.mark.parametrize("metric", ["d2_tweedie(power=1.3)", "d2_pinball", "d2_absolute_error"])
def test_a_constant_target_leaves_nothing_to_explain(metric):
    assert "constant" in row(metric, target=[0.1] * 7, prediction=range(1, 8)).undefined


@pytest.mark.parametrize(
    ("metric", "target", "prediction", "message"),
    [
        ("poisson_deviance", 1.0, 0.0, r"prediction \(row 2.* predictions above 0"),
        ("d2_tweedie(power=-1)", 1.0, -2.0, "predictions above 0"),
        ("tweedie_deviance(power=1.5)", -1.0, 1.0, "targets that are not negative"),
        ("gamma_deviance", 0.0, 1.0, "targets above 0"),
    ],
)
def test_a_value_outside_the_domain_is_refused_in_its_update(metric, target, prediction, message):
    accumulator = er.Composer(metric).accumulator()
    accumulator.update(target=np.array([1.0, 2.0]), prediction=np.array([2.0, 2.0]))
    before = accumulator.compute().results
    with pytest.raises(er.InputError, match=message):
        accumulator.update(target=np.array([1, target]), prediction=np.array([1, prediction]))
    assert accumulator.compute().results == before


def test_a_power_between_0_and_1_is_refused():
    with pytest.raises(er.UsageError, match="between 0 and 1"):
        row("tweedie_deviance(power=0.5)", target=[1], prediction=[1])


@pytest.mark.parametrize("form", [list, np.array])
@pytest.mark.parametrize(
    ("metric", "target", "prediction"),
    [
        *((name, 1.0, 1e200) for name in ["mse", "rmse", "r2", "explained_variance", "pearson"]),
        *((name, 1e200, 1e200) for name in ["r2", "pearson", "ccc", "d2_tweedie(power=0)"]),
        *((name, -1e308, 1e308) for name in ["mae", "max_error", "mean_error", "pinball", "wape"]),
    ],
)
def test_an_update_that_would_overflow_is_refused_and_costs_nothing(
    metric, target, prediction, form
):
    good = {"target": form([1.0, 2.0, 4.0]), "prediction": form([1.0, 3.0, 2.0])}
    accumulator = er.Composer(metric).accumulator()
    accumulator.update(**good)
    accumulator.update(**good)
    with pytest.raises(er.InputError, match="overflow"):
        accumulator.update(target=form([target]), prediction=form([prediction]))
    assert accumulator.compute().results[0].value == pytest.approx(row(metric, **good).value)


def test_the_update_that_would_make_the_sum_overflow_is_refused():
    accumulator, rows = er.Composer("rmse").accumulator(), {"target": [0], "prediction": [1e154]}
    accumulator.update(**rows)
    with pytest.raises(er.InputError, match="overflow"):
        accumulator.update(**rows)
    assert accumulator.compute()["rmse"] == pytest.approx(1e154)


@needs_reference
def test_real_predictions_have_their_known_values():
    file = DATA / "regression/yardstick/solubility_test.csv"
    found = row("ccc", data=file, target="solubility", prediction="prediction")
    assert found.value == pytest.approx(0.936960842608954)  # yardstick 1.3.2, with bias = TRUE
    roles = {"target": "frequency", "prediction": "predicted", "weight": "exposure"}
    found = row("d2_tweedie(power=1)", data=DATA / "regression/insurance/singapore.csv", **roles)
    assert found.value == pytest.approx(0.024105612501375773)  # scikit-learn 1.9.1
