import numpy as np
import pytest
from scipy import stats

import evalregistry as er
from tests import custom
from tests.custom import gap, median_gap, share_above

TABLE = custom.table(400)
GAPS = np.abs(TABLE["target"] - TABLE["prediction"])


def ends(interval):
    return interval.low, interval.high


@pytest.mark.parametrize(("metric", "statistic"), [(gap, np.mean), (median_gap, np.median)])
def test_the_bootstrap_agrees_with_scipy(metric, statistic):
    interval = er.evaluate(metric, TABLE, interval=0.9, resamples=4000).get(metric).interval
    expected = stats.bootstrap((GAPS,), statistic, confidence_level=0.9, method="percentile", rng=0)
    assert ends(interval) == pytest.approx(expected.confidence_interval, abs=0.01)
    assert (interval.level, interval.method, interval.resamples) == (0.9, "bootstrap", 4000)


@pytest.mark.parametrize(("right", "rows"), [(10, 10), (0, 7), (81, 263)])
def test_wilson_agrees_with_scipy(right, rows):
    expected = stats.binomtest(right, rows).proportion_ci(0.9, "wilson")
    assert ends(er.wilson(right, rows, 0.9)) == pytest.approx(expected, abs=1e-12)


def test_only_the_seed_changes_an_interval():
    def interval(metrics, **arguments):
        return er.evaluate(metrics, TABLE, interval=0.95, **arguments).get(gap).interval

    assert interval(gap) == interval([share_above, gap], threads=1) != interval(gap, seed=1)


@pytest.mark.parametrize("metric", ["mse", "r2", "pearson", "spearman", "median_ae", "wape"])
@pytest.mark.parametrize("weight", [None, "w"])
def test_reweighting_equals_summarizing_the_drawn_rows(metric, weight):
    @er.metric(higher_is_better=True)
    def again(target, prediction, weight=None):
        return er.evaluate(metric, target=target, prediction=prediction, weight=weight)[metric]

    result = er.evaluate([metric, again], TABLE, weight=weight, interval=0.9, resamples=40)
    assert ends(result.get(metric).interval) == pytest.approx(ends(result.get(again).interval))


def test_copies_within_a_unit_add_no_confidence():
    names = [f"{number:03}" for number in range(400)]
    copies = {name: np.repeat(column, 5) for name, column in (TABLE | {"who": names}).items()}
    clustered = er.evaluate(gap, copies, unit="who", interval=0.95).get(gap).interval
    plain = er.evaluate(gap, TABLE, interval=0.95).get(gap).interval
    assert ends(clustered) == pytest.approx(ends(plain))


@pytest.mark.parametrize(
    ("metric", "target", "prediction", "reason"),
    [
        ("mae", [0] * 5, range(5), "at least 10 units"),
        ("mae", [0] * 50, [1] * 50, "no spread"),
        ("max_error", [0] * 50, range(50), "one side"),
        ("r2", [0] * 49 + [1], range(50), "undefined in"),
    ],
)
def test_data_that_cannot_support_an_interval_says_so(metric, target, prediction, reason):
    row = er.evaluate(metric, target=target, prediction=prediction, interval=0.95).get(metric)
    assert row.interval is None
    assert reason in row.notes[0]


def test_a_metric_can_supply_its_own_method_but_not_for_clusters():
    @er.mean_metric(
        higher_is_better=True,
        interval=lambda evidence, level: er.wilson(*evidence.finished, level),
    )
    def above(prediction):
        return prediction > 0

    assert er.evaluate(above, TABLE, interval=0.95).get(above).interval.method == "wilson"
    clustered = er.evaluate(above, TABLE, interval=0.95, unit="w")
    assert clustered.get(above).interval.method == "bootstrap"
