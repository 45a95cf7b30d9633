"""Priors, stacked replicates, and the own methods of roc_auc and ece."""

import attrs
import numpy as np
import pytest
from scipy import stats

import evalregistry as er
from evalregistry.definition.metric import metric_of
from evalregistry_classification.metrics import agreement, areas, rates


def ends(metric, **arguments):
    interval = er.evaluate(metric, **arguments, interval=0.95).results[0].interval
    return interval.low, interval.high


@pytest.mark.parametrize(("tp", "fp", "fn"), [(3, 0, 0), (2, 1, 1), (0, 2, 1), (40, 9, 12)])
def test_f1_has_the_interval_of_jeffreys_prior_on_its_cells(tp, fp, fn):
    target, prediction = np.repeat([[1, 0, 1, 0], [1, 1, 0, 0]], [tp, fp, fn, 300], axis=1)
    overlap = stats.beta.ppf([0.025, 0.975], tp + 0.5, fp + fn + 1)
    low, high = 2 * overlap / (1 + overlap)
    value = 2 * tp / (2 * tp + fp + fn)
    found = ends("f1", target=target, prediction=prediction, resamples=20_000)
    assert found == pytest.approx((min(low, value), max(high, value)), abs=0.1)
    assert found[0] <= value <= found[1]


def test_a_rare_class_that_is_always_found_keeps_its_doubt():
    target = np.arange(200) < 8
    assert ends("balanced_accuracy", target=target, prediction=target)[0] < 0.9
    assert ends("average_precision", target=target, score=-np.arange(200))[0] < 0.8


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        (rates.f1, {"average": "macro"}),
        (rates.fbeta, {"beta": 2, "average": "weighted"}),
        (rates.specificity, {"average": "micro"}),
        (rates.precision, {"average": "macro"}),
        (rates.npv, {"average": "binary", "positive": 3}),
        (agreement.accuracy, {}),
        (agreement.balanced_accuracy, {}),
        (agreement.accuracy, {"ignore": 2}),
        (areas.average_precision, {"average": "binary", "positive": 1}),
    ],
)
@pytest.mark.parametrize("method", ["auto", "bootstrap"])
def test_a_stack_of_replicates_equals_a_call_for_each(formula, options, method):
    random = np.random.default_rng(0)
    target = random.choice(4, 60, p=[0.5, 0.3, 0.17, 0.03])
    scores = (random.random((2, 60, 4)) + 0.4 * np.eye(4)[target]).round(1) / 2
    arguments = {"target": target, "weight": random.random(60), "options": options}
    arguments |= {"interval": 0.9, "interval_method": method, "resamples": 200}

    def figures(metric):
        result = er.compare(metric, systems={n: {"score": scores[n]} for n in (0, 1)}, **arguments)
        swapped = er.compare(
            metric,
            systems={n: {"score": scores[n]} for n in (0, 1)},
            **arguments,
            test="randomisation",
        )
        found = [each.interval for each in (*result.results, *result.comparisons) if each.interval]
        return [swapped.comparisons[0].p_value, *(x for it in found for x in (it.low, it.high))]

    assert figures(formula) == pytest.approx(
        figures(attrs.evolve(metric_of(formula), resampler=None))
    )


def test_a_worse_ranking_has_no_higher_lower_bound():
    lows = [
        ends("roc_auc", target=[0] * 100 + [1, 1], score=[*range(100), 200, second])[0]
        for second in (150, 97.5, 80.5, 40.5)
    ]
    assert lows == sorted(lows, reverse=True)


def test_with_ample_data_the_area_has_delongs_width():
    random = np.random.default_rng(0)
    target = random.random(5000) < 0.1
    roles = {
        "target": target,
        "score": np.where(target, 1, 0) + random.normal(size=5000) * np.where(target, 0.2, 1),
    }
    default, plain = (
        np.ptp(ends("roc_auc", **roles, interval_method=m)) for m in ("auto", "delong")
    )
    assert default == pytest.approx(plain, rel=0.02)


def calibrated(rows, seed=0):
    random = np.random.default_rng(seed)
    chance = random.random(rows)
    return random.random(rows) < chance, chance


def test_the_interval_of_a_calibrated_models_error_reaches_0():
    target, chance = calibrated(40 * 500)
    rows = er.evaluate(
        "ece", target=target, score=chance, by=np.arange(20_000) % 40, interval=0.95, resamples=200
    ).results
    assert np.mean([row.interval.low == 0 for row in rows]) > 0.92


def test_a_miscalibrated_model_is_told_from_a_calibrated_one():
    target, chance = calibrated(3000)
    systems = {"calibrated": chance, "constant": np.full(3000, 0.5), "squared": chance**2}
    result = er.compare("ece", target=target, systems=systems, interval=0.95)
    assert [each.p_value < 0.05 for each in result.comparisons] == [False, True]
    squared = result.get("ece", system="squared").interval
    assert 0.13 < squared.low < 1 / 6 < squared.high < 0.2  # The mean of p - p^2.


def test_copies_within_a_cluster_add_no_confidence_in_calibration():
    target, chance = calibrated(2000)
    copies = {"target": target.repeat(5), "score": (chance**2).repeat(5)}
    clustered = ends("ece", **copies, unit=np.arange(2000).repeat(5))
    assert clustered == pytest.approx(ends("ece", target=target, score=chance**2), abs=0.004)


def test_a_slice_of_one_weighted_row_is_no_error():
    roles = {"target": [1], "prediction": [1], "weight": [2.0], "interval": 0.95}
    accuracy, f1 = er.evaluate(["accuracy", "f1"], **roles).results
    assert (accuracy.interval, f1.interval) == (er.wilson(1, 1, 0.95), None)
