"""The values of the forecasting metrics, against oracles and hand calculations."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_pinball_loss

import evalregistry as er
from evalregistry.testing import parametrize_laws
from tests.reference import DATA, needs_reference

SCALED = ["mase(season=3)", "rmsse(season=3)"]
LEVELS = [0.1, 0.5, 0.9]
QUANTILES = ["wis(quantiles=[0.1,0.5,0.9])", "wql(quantiles=[0.1,0.5,0.9])"]
INTERVALS = ["interval_coverage", "interval_score(level=0.8)", "interval_width"]


def values(metrics, *data, **roles):
    return [row.value for row in er.evaluate(metrics, *data, **roles).results]


def close(expected):
    return pytest.approx(expected, rel=1e-9)


@parametrize_laws(["crps(fair=true)"])  # The shared suite checks each metric's defaults.
def test_the_laws_hold(check):
    check()


def test_scaled_errors_agree_with_utilsforecast_on_ragged_wide_and_shuffled_long_input():
    losses = pytest.importorskip("utilsforecast.losses")
    random = np.random.default_rng(0)
    past, target, prediction, rows = [], [], [], []
    for series in range(40):
        length, horizon = random.integers(5, 30), random.integers(1, 6)
        walk = random.normal(size=length + horizon).cumsum() * 10.0 ** (series % 4)
        guess = walk + random.normal(size=len(walk))
        past.append(walk[:length].tolist())
        target.append(walk[length:].tolist())
        prediction.append(guess[length:].tolist())
        rows += [(f"s{series}", at, walk[at], guess[at], at < length) for at in range(len(walk))]
    table = pd.DataFrame(rows, columns=["unique_id", "ds", "y", "model", "is_past"])
    history, forecast = table[table.is_past], table[~table.is_past]
    expected = [
        loss(forecast, ["model"], 3, history)["model"].mean()
        for loss in (losses.mase, losses.rmsse)
    ]
    wide = values(SCALED, target=target, prediction=prediction, roles={"history": past})
    roles = {"series": "unique_id", "time": "ds", "history": history.sample(frac=1, random_state=0)}
    shuffled = forecast.sample(frac=1, random_state=0)
    assert wide == close(expected)
    assert values(SCALED, shuffled, target="y", prediction="model", roles=roles) == close(expected)


@pytest.mark.parametrize(("metric", "estimator"), [("crps", "nrg"), ("crps(fair=true)", "fair")])
def test_crps_agrees_with_scoringrules(metric, estimator):
    rules = pytest.importorskip("scoringrules")
    random = np.random.default_rng(1)
    target, samples = random.normal(size=200), random.normal(size=(200, 7)).round(1)
    weight = random.random(200)
    scores = rules.crps_ensemble(target, samples, estimator=estimator, backend="numpy")
    found = values(metric, target=target, prediction=samples, weight=weight)
    assert found == close([np.average(scores, weights=weight)])


def test_interval_scores_agree_with_scoringrules():
    rules = pytest.importorskip("scoringrules")
    random = np.random.default_rng(2)
    target, lower = random.normal(size=(2, 50, 4))
    upper, history = lower + random.random((50, 4)), random.normal(size=(50, 9))
    scores = rules.interval_score(
        target.ravel(), lower.ravel(), upper.ravel(), 0.2, backend="numpy"
    )
    scale = np.abs(history[:, 2:] - history[:, :-2]).mean(axis=1)
    found = values(
        ["interval_score(level=0.8)", "msis(season=2, level=0.8)"],
        target=target,
        roles={"lower": lower, "upper": upper, "history": history},
    )
    assert found == close([scores.mean(), (scores.reshape(50, 4).mean(axis=1) / scale).mean()])


def test_quantile_losses_agree_with_scikit_learn_and_crossings_are_counted():
    random = np.random.default_rng(3)
    target, weight = random.normal(size=200), random.random(200)
    quantiles = random.normal([-1, 0, 1], size=(200, 3))
    wis = 2 * np.mean(
        [
            mean_pinball_loss(target, column, alpha=level, sample_weight=weight)
            for column, level in zip(quantiles.T, LEVELS, strict=True)
        ]
    )
    result = er.evaluate(QUANTILES, target=target, prediction=quantiles, weight=weight)
    magnitude = np.average(np.abs(target), weights=weight)
    assert [row.value for row in result.results] == close([wis, wis / magnitude])
    crossed = (np.diff(quantiles) < 0).any(axis=1).sum()
    assert f"forecasts whose quantiles cross: {crossed}" in result.results[0].notes


def test_a_target_on_an_end_is_covered():
    roles = {"lower": [0, 0, 0], "upper": [5, 5, 5]}
    assert values(INTERVALS, target=[0, 5, 7], roles=roles) == close([2 / 3, 5 + 20 / 3, 5])
    assert values("interval_width", roles=roles) == [5]


def test_coverage_has_wilsons_interval():
    roles = {"lower": np.zeros(30), "upper": np.full(30, 26)}
    result = er.evaluate("interval_coverage", target=np.arange(30), roles=roles, interval=0.95)
    assert result.results[0].interval == er.wilson(27, 30, 0.95)


def test_crps_keeps_its_digits_far_from_zero_and_is_the_mae_of_one_sample():
    assert values("crps", target=[1e12], prediction=[1e12 + np.array([3, -1, 1])]) == close([7 / 9])
    assert values(["crps", "mae"], target=[1, 2], prediction=[2, 5]) == [2, 2]


@pytest.mark.parametrize(
    "names", [["q0.9", "q0.1"], ["p90", "p10"], ["q9", "q1"], ["q0,9_h1", "q0,1_h1"]]
)
def test_columns_that_are_named_by_their_levels_may_come_in_any_order(names):
    table = {"target": [10, 90], names[0]: [14, 100], names[1]: [12, 80]}
    assert values("wql(quantiles=[0.1,0.9])", table, prediction=f"{names[0][0]}*") == close([0.042])


def test_a_column_named_median_is_the_middle_quantile():
    table = {"target": [10], "median": [12], "q0.1": [9]}
    found = values("wis(quantiles=[0.1,0.5])", table, prediction=["median", "q0.1"])
    assert found == close([0.1 * 1 + 0.5 * 2])


@pytest.mark.parametrize("names", [["V1", "V2"], ["lo-80", "hi-80"], ["low", "high"]])
def test_columns_without_levels_in_their_names_go_by_position(names):
    table = {"target": [10, 90], names[0]: [12, 80], names[1]: [14, 100]}
    assert values("wql(quantiles=[0.1,0.9])", table, prediction=names) == close([0.042])


def test_a_history_that_only_rounding_changes_is_flat():
    history = [[0.3, 0.1 + 0.2, 0.3], [1e12, 1e12 + 1, 1e12]]
    given = {"target": [[1], [5]], "prediction": [[2], [7]], "roles": {"history": history}}
    assert values(["mase(season=1)", "rmsse(season=1)"], **given) == [2, 2]


def test_wql_is_undefined_if_every_target_is_zero():
    (row,) = er.evaluate("wql(quantiles=[0.5])", target=[0, 0], prediction=[1, 2]).results
    assert row.undefined == "every target is 0"


@pytest.mark.parametrize(
    ("metric", "roles", "message"),
    [
        ("interval_coverage", {"lower": [0, 4], "upper": [1, 3]}, "row 2.*above the upper bound"),
        ("interval_coverage", {"lower": [[0, 1]] * 2, "upper": [2, 3]}, "same steps"),
        ("interval_score(level=90)", {"lower": [0, 0], "upper": [1, 3]}, "between 0 and 1"),
        ("crps(fair=true)", {"prediction": [1, 2]}, "two or more"),
        ("crps", {"prediction": [[1, 2], [1, np.nan]]}, "is missing"),
        ("wis(quantiles=[0.5])", {"prediction": [[1, 2]] * 2}, "2 columns, but quantiles lists 1"),
        ("wis(quantiles=[0.5,0.5])", {"prediction": [[1, 2]] * 2}, "each level once"),
        (
            "wis(quantiles=[0.1,0.9])",
            {"prediction": pd.DataFrame({"q0.25": [1, 1], "q0.75": [2, 2]})},
            "the levels that the columns hold",
        ),
        (
            "wis(quantiles=[0.05,0.95])",
            {"prediction": pd.DataFrame({"p10": [1, 1], "p90": [2, 2]})},
            "the levels that the columns hold",
        ),
        ("mase", {"prediction": [1, 2], "history": [[1, 2]] * 2}, "season"),
        ("mase(season=1)", {"prediction": [1, 2]}, "needs the role 'history'"),
    ],
)
def test_bad_input_is_refused(metric, roles, message):
    with pytest.raises(er.Error, match=message):
        er.evaluate(metric, target=[1, 2], roles=roles)


@needs_reference
def test_m4s_published_scores_are_reproduced():
    """From the competition's sheet of results, and for the long excerpt from utilsforecast."""
    m4 = DATA / "forecasting/m4"
    given = {"target": m4 / "Hourly-test.csv", "prediction": m4 / "Hourly-Naive2.csv.gz", "id": 0}
    roles = {role: m4 / f"Hourly-Naive-{role}.csv.gz" for role in ("lower", "upper")}
    roles["history"] = m4 / "Hourly-train.csv.gz"
    found = values(["mase(season=24)", "msis(season=24, level=0.95)"], **given, roles=roles)
    assert found == pytest.approx([2.395, 71.245], abs=5.1e-4)
    roles = {"series": "unique_id", "time": "ds", "history": m4 / "Hourly-long-history.csv.gz"}
    forecasts = m4 / "Hourly-long-forecasts.csv"
    found = values("mase(season=24)", forecasts, target="y", prediction="m024", roles=roles)
    assert found == close([1.4100293789158533])


@needs_reference
def test_the_covid_hubs_published_scores_are_reproduced():
    """From the README of scoringutils."""
    levels = [0.01, 0.025, *(step / 20 for step in range(1, 20)), 0.975, 0.99]
    found = values(
        [f"wis(quantiles={levels})", "interval_coverage"],
        DATA / "forecasting/covidhub/ensemble-deaths.csv",
        target="observed",
        prediction="q0.*",
        roles={"lower": "q0.25", "upper": "q0.75"},
    )
    assert found == [pytest.approx(41.4, abs=0.05), 0.875]


def test_crps_refuses_columns_that_are_named_like_quantiles():
    table = {"target": [2], "q0.1": [1], "q0.9": [3], "t0.7_1": [1], "t0.7_2": [3]}
    assert er.evaluate("crps", table, prediction="t0.*")["crps"] == 0.5
    with pytest.raises(er.InputError, match="Use wis"):
        er.evaluate("crps", table, prediction="q0.*")


def test_the_worst_series_are_listed_without_their_histories():
    given = {"target": [[4, 5], [90, 90]], "prediction": [[5, 6], [80, 80]], "id": ["a", "b"]}
    history = [[1, 2, 3], [10, 30, 50, 70]]
    (worst,) = er.evaluate("mase(season=1)", **given, roles={"history": history}, worst=1).worst
    assert {name: list(cells) for name, cells in worst.table.items()} == {
        "id": ["a"],
        "mase(season=1)": [1.0],
    }


@pytest.mark.parametrize(
    "names",
    [
        ["p2.5", "p50", "p97.5"],
        ["q025", "q5", "q975"],
        ["q50", "q90", "q99"],
        ["at1", "at50", "at99"],
    ],
)
@pytest.mark.parametrize("metric", ["crps", QUANTILES[0]])
def test_columns_that_name_other_levels_are_neither_samples_nor_these_quantiles(names, metric):
    with pytest.raises(er.InputError, match=names[0]):
        er.evaluate(metric, dict.fromkeys(["target", *names], (1, 2)), prediction=names)


def test_one_column_is_a_quantile_only_if_its_name_is_nothing_else():
    table = {"target": [1], "p90": [3], "model_90": [3]}
    assert values("wis(quantiles=[0.5])", table, prediction="model_90") == [2]
    with pytest.raises(er.InputError, match="the levels that the columns hold"):
        values("wis(quantiles=[0.5])", table, prediction="p90")


@pytest.mark.parametrize("names", [["draw.1", "draw.2"], ["seed10", "seed20"], ["p1", "p2"]])
def test_samples_may_be_numbered_in_any_way_that_does_not_look_like_levels(names):
    table = {"target": [2], names[0]: [1], names[1]: [3]}
    assert values("crps", table, prediction=names) == [0.5]


@pytest.mark.parametrize("names", [["level10", "level50", "level75"], ["q.1", "q.2", "q.3"]])
def test_names_that_could_be_other_levels_are_refused_where_quantiles_are_expected(names):
    with pytest.raises(er.InputError, match="the levels that the columns hold"):
        er.evaluate(QUANTILES[0], dict.fromkeys(["target", *names], (1, 2)), prediction=names)
