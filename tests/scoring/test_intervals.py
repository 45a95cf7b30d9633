import numpy as np
import pytest
from scipy import stats

import evalregistry as er
from evalregistry_classification import Confusion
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


def test_a_metric_can_serve_clusters_with_the_resamples_of_the_core():
    def spread(evidence, level):
        assert np.array_equal(evidence.clusters, np.unique(TABLE["fold"], return_inverse=True)[1])
        means = [sums.mean for sums in evidence.resampled()]
        return er.Interval(min(means), max(means), level, "range")

    @er.mean_metric(higher_is_better=True, interval=spread, serves_clusters=True)
    def fold(prediction):
        return prediction

    row = er.evaluate(fold, TABLE, prediction="fold", unit="fold", interval=0.95).get(fold)
    assert (*ends(row.interval), row.interval.method) == (1, 3, "range")


def test_a_metric_can_decline_an_interval_unless_the_plain_bootstrap_is_asked_for():
    def never(evidence, level):
        raise er.Undefined("it would mislead")

    metric = er.mean_metric(higher_is_better=True, name="m", interval=never)(
        lambda prediction: prediction
    )
    row = er.evaluate(metric, TABLE, interval=0.95).get(metric)
    assert (row.interval, row.notes) == (None, ["no interval: it would mislead"])
    assert (
        er.evaluate(metric, TABLE, interval=0.95, interval_method="bootstrap").get(metric).interval
    )


def test_the_plain_bootstrap_is_scipys_percentile_interval_even_on_a_long_tail():
    errors = np.random.default_rng(0).lognormal(0, 1.5, 30)
    roles = {"target": np.zeros(30), "prediction": errors, "interval": 0.9, "resamples": 20_000}
    plain = er.evaluate(gap, **roles, interval_method="bootstrap").get(gap).interval
    expected = stats.bootstrap((errors,), np.mean, confidence_level=0.9, method="percentile", rng=0)
    assert ends(plain) == pytest.approx(expected.confidence_interval, rel=0.02)
    assert er.evaluate(gap, **roles).get(gap).interval.high > 1.2 * plain.high


def test_a_method_that_no_metric_has_is_refused():
    with pytest.raises(er.UsageError, match=r"'delong'.*'auto', 'bootstrap', 'wilson'"):
        er.evaluate(
            "accuracy", target=[0, 1], prediction=[0, 0], interval=0.9, interval_method="delong"
        )


def test_the_mean_of_a_long_tail_is_covered():
    errors = np.random.default_rng(0).lognormal(0, 1.2, 300 * 40)
    rows = er.evaluate(
        gap,
        target=errors * 0,
        prediction=errors,
        by=np.arange(300 * 40) % 300,
        interval=0.95,
        resamples=200,
    ).results
    truth = np.exp(1.2**2 / 2)
    assert np.mean([row.interval.low < truth < row.interval.high for row in rows[1:]]) > 0.92


@er.mean_metric(higher_is_better=True, range=(0, 1))
def passed(prediction):
    return prediction


@pytest.mark.parametrize(
    ("roles", "successes", "trials"),
    [
        ({"prediction": [1, 1, 0, 1, 1]}, 4, 5),
        ({"prediction": [1] * 40}, 40, 40),
        ({"prediction": [1] * 40, "unit": np.arange(40) % 4}, 4, 4),
        ({"prediction": [0.5] * 5, "weight": [4, 1, 1, 1, 3]}, 50 / 28, 100 / 28),
    ],
)
def test_a_share_that_cannot_be_resampled_gets_wilsons_interval(roles, successes, trials):
    interval = er.evaluate(passed, **roles, interval=0.95).get(passed).interval
    assert ends(interval) == pytest.approx(ends(er.wilson(successes, trials, 0.95)))


def test_few_clusters_give_korn_and_graubards_effective_size():
    shares = np.array([0.7, 0.9, 0.8, 0.6, 0.75])
    hits = (np.arange(100) < shares[:, None] * 100).ravel()
    row = er.evaluate(passed, prediction=hits, unit=np.arange(500) // 100, interval=0.95).get(
        passed
    )
    size = (
        0.75 * 0.25 / stats.sem(shares) ** 2 * (stats.norm.ppf(0.975) / stats.t.ppf(0.975, 4)) ** 2
    )
    assert ends(row.interval) == pytest.approx(ends(er.wilson(0.75 * size, size, 0.95)))


def test_a_metric_that_is_too_biased_for_its_data_has_no_interval():
    target, prediction = np.random.default_rng(0).integers(0, 10, (2, 100))
    row = er.evaluate("nmi", target=target, prediction=prediction, interval=0.95).get("nmi")
    assert row.interval is None
    assert "too biased" in row.notes[0]


def noisy_classes(seed, classes, rows, noise):
    random = np.random.default_rng(seed)
    target, guess = random.integers(0, classes, (2, rows))
    return {"target": target, "prediction": np.where(random.random(rows) < noise, guess, target)}


@pytest.mark.parametrize(
    ("metric", "classes", "rows", "noise", "is_given"),
    [
        ("nmi", 20, 100, 0.03, False),
        ("f1", 100, 200, 0.05, False),
        ("ari", 20, 60, 0.3, True),
        ("nmi", 10, 2000, 0.2, True),
        ("f1", 10, 100, 0.3, True),
    ],
)
def test_many_classes_lose_their_interval_only_to_a_bias_that_resamples_cannot_show(
    metric, classes, rows, noise, is_given
):
    for seed in range(4):
        roles = noisy_classes(seed, classes, rows, noise)
        row = er.evaluate(metric, **roles, interval=0.95, resamples=400).get(metric)
        assert (row.interval is not None) == is_given


def test_a_mean_over_classes_of_two_rows_varies_at_least_as_its_binomial_rates_do():
    target = np.arange(400) // 2
    right = np.random.default_rng(0).random(400) < 0.7
    roles = {"target": target, "prediction": np.where(right, target, (target + 1) % 200)}
    (row,) = er.evaluate("balanced_accuracy", **roles, interval=0.95, resamples=400).results
    binomial = 2 * 1.96 * np.sqrt(0.7 * 0.3 / 400)
    # On two rows, the jackknife overstates a rate's spread by the root of 2.
    assert 1 < (row.interval.high - row.interval.low) / binomial < 1.25 * np.sqrt(2)


def test_an_ece_of_0_by_chance_leaves_room_for_a_standard_error():
    roles = {"target": np.arange(400) % 2, "score": np.full(400, 0.5)}
    (row,) = er.evaluate("ece", **roles, interval=0.95).results
    assert row.value == row.interval.low == 0
    assert row.interval.high > np.sqrt(0.25 / 400)


def test_a_custom_weighted_share_has_the_prior_of_the_builtin_one():
    right = np.arange(400) % 9 > 0
    roles = {"prediction": right, "weight": np.exp(2 * TABLE["target"]), "interval": 0.95}
    custom = er.evaluate(passed, **roles, resamples=5000).get(passed).interval
    builtin = er.evaluate("accuracy", **roles, target=[1] * 400, resamples=5000).results[0].interval
    assert ends(custom) == pytest.approx(ends(builtin), abs=0.015)


def test_a_total_over_many_classes_is_not_taken_for_a_biased_mean():
    @er.metric(higher_is_better=False)
    def mistakes(counts: Confusion):
        return counts.total - counts.right

    target = np.arange(1000) % 10
    prediction = np.where(np.arange(1000) < 200, (target + 1) % 10, target)
    cost = np.random.default_rng(0).uniform(0.5, 1.5, 1000)
    given = {"target": target, "prediction": prediction, "weight": cost}
    paid = cost * (target != prediction)
    expected = stats.norm.interval(0.95, paid.sum(), paid.std() * 1000**0.5)
    interval = er.evaluate(mistakes, **given, interval=0.95).results[0].interval
    assert ends(interval) == pytest.approx(expected, abs=4)
