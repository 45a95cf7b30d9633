"""The survival metrics, against scikit-survival, a count of all pairs, and hand calculations."""

import numpy as np
import pytest

import evalregistry as er
from evalregistry.testing import parametrize_laws
from tests.reference import DATA, needs_reference

RANKING = ["c_index", "c_index_ipcw(horizon=12)", "dynamic_auc(horizon=12)"]
BRIER = ["survival_brier(times=[4,7,12])"]


def sample(size=300, seed=0):
    """With tied times, tied risks, and events at the times of censorings."""
    random = np.random.default_rng(seed)
    risk = random.normal(size=size).round(1)
    failure, censoring = np.ceil(random.exponential([10 * np.exp(-risk), np.full(size, 20)]))
    return {
        "target": np.minimum(failure, censoring),
        "event": failure <= censoring,
        "score": risk,
        "survival": np.exp(-np.outer(np.exp(risk), [0.4, 0.7, 1.2])),
    }


def values(metrics, *data, **roles):
    return [row.value for row in er.evaluate(metrics, *data, **roles).results]


def without(data, role):
    return {name: data[name] for name in data if name != role}


@parametrize_laws(RANKING, without(sample(60), "survival"))
def test_the_laws_hold_for_risks(check):
    check()


@parametrize_laws(BRIER, without(sample(60), "score"))
def test_the_laws_hold_for_curves(check):
    check()


@pytest.mark.parametrize("seed", range(3))
def test_values_agree_with_scikit_survival_and_a_weight_is_so_many_rows(seed):
    oracle = pytest.importorskip("sksurv.metrics")
    data, weight = sample(seed=seed), np.random.default_rng(seed).integers(1, 4, 300)
    time, event, risk, curves = (column.repeat(weight, axis=0) for column in data.values())
    outcome = np.rec.fromarrays([event, time])
    expected = [
        oracle.concordance_index_censored(event, time, risk)[0],
        oracle.concordance_index_ipcw(outcome, outcome, risk, 12)[0],
        oracle.cumulative_dynamic_auc(outcome, outcome, risk, 12)[1],
        oracle.integrated_brier_score(outcome, outcome, curves, [4, 7, 12]),
    ]
    repeated = dict(zip(data, [time, event, risk, curves], strict=True))
    assert values(RANKING + BRIER, repeated) == pytest.approx(expected, rel=1e-9)
    assert values(RANKING + BRIER, data, weight=weight) == pytest.approx(expected, rel=1e-9)


def test_c_index_is_the_share_of_all_comparable_pairs():
    time, event, risk, _ = (data := sample()).values()
    is_first = (time[:, None] < time) | ((time[:, None] == time) & ~event)
    credit = (np.sign(risk[:, None] - risk) + 1) / 2
    assert values("c_index", data) == pytest.approx([credit[is_first & event[:, None]].mean()])


def test_a_score_is_a_risk_and_a_prediction_a_time():
    table = {"target": [1, 2, 3], "event": [1, 1, 0], "model": [0.9, 0.5, 0.1]}
    assert values("c_index", table, score="model") == [1]
    assert values("c_index", table, prediction="model") == [0]
    assert values(
        "c_index(use=prediction)",
        table | {"score": [1, 2, 3]},
        target="target",
        prediction="target",
    ) == [1]
    with pytest.raises(er.UsageError, match="use=score or use=prediction"):
        values("c_index", table | {"score": [1, 2, 3]}, prediction="model")


def test_the_systems_of_a_comparison_are_risks_on_any_scale():
    data = sample()
    table = {**without(without(data, "score"), "survival"), "a": data["score"]}
    result = er.compare("c_index", table | {"b": np.exp(table["a"])}, systems={"a": "a", "b": "b"})
    assert [row.value for row in result.results] == values("c_index", data) * 2
    assert result.comparisons[0].p_value == 1


def test_each_system_may_bring_its_own_curves():
    table = {"target": [1, 9], "event": [1, 1], "a": [0.5, 0.5], "b": [0, 1]}
    systems = {name: {"roles": {"survival": name}} for name in "ab"}
    result = er.compare("survival_brier(times=[2])", table, systems=systems)
    assert [row.value for row in result.results] == [0.25, 0]


def test_censored_rows_are_made_up_for_by_weights_from_all_updates():
    accumulator = er.Composer("survival_brier(times=[3])").accumulator()
    accumulator.update(target=[1, 2], roles={"event": [1, 0], "survival": [0.2, 0.5]})
    accumulator.update(target=[4, 5], roles={"event": [1, 1], "survival": [0.6, 0.9]})
    assert accumulator.compute().results[0].value == pytest.approx((0.04 + 1.5 * 0.17) / 4)


def test_columns_that_are_named_by_their_times_may_come_in_any_order():
    data = sample()
    table = without(data, "survival") | {
        f"s{time}": data["survival"][:, at] for at, time in [(2, 12), (0, 4), (1, 7)]
    }
    assert values(BRIER, without(table, "score"), roles={"survival": "s*"}) == values(BRIER, data)


def test_columns_that_are_named_by_other_times_are_refused():
    table = {"target": [1, 9], "event": [1, 1], "s2": [0.5] * 2, "s4": [0.5] * 2}
    with pytest.raises(er.InputError, match="the times that the columns hold"):
        values("survival_brier(times=[4,6])", table, roles={"survival": "s*"})
    table |= {"V1": [0.5] * 2, "V2": [0.5] * 2}
    assert values("survival_brier(times=[2,6])", table, roles={"survival": "V*"}) == [0.25]


@pytest.mark.parametrize(
    ("metric", "event", "outcome"),
    [
        ("c_index(positive=2)", [1, 2, 2], 1),
        ("c_index(positive=dead)", ["alive", "dead", "dead"], 1),
        ("c_index", ["false", "TRUE", "true"], 1),
        ("c_index", [0, 0, 0], "no pair can be compared"),
        ("c_index_ipcw(horizon=1)", [1, 1, 1], "no pair can be compared"),
        ("dynamic_auc(horizon=3)", [1, 1, 1], "no row is followed past the horizon"),
        ("dynamic_auc(horizon=1)", [0, 1, 1], "there is no event by the horizon"),
    ],
)
def test_codes_of_events_and_undefined_values(metric, event, outcome):
    table = {"target": [1, 2, 3], "score": [0.1, 0.9, 0.5], "event": event}
    (row,) = er.evaluate(metric, table).results
    assert (row.undefined or row.value) == outcome


def test_no_score_is_given_past_the_end_of_follow_up():
    table = {"target": [1, 2], "event": [1, 0], "survival": [0.5, 0.5]}
    (row,) = er.evaluate("survival_brier(times=[3])", table).results
    assert "follow-up ends in censoring at 2" in row.undefined


@pytest.mark.parametrize(
    ("metric", "changed", "message"),
    [
        ("c_index", {"event": [1, 2, 2]}, "row 2.* is 2, but events are 1.*positive"),
        ("c_index", {"event": ["dead", "alive", "dead"]}, "positive"),
        ("c_index(positive=3)", {"event": [1, 2, 2]}, "the values 1, 2, but with positive=3"),
        ("c_index(positive=1)", {"event": [0, 1, 2]}, "competing events"),
        ("c_index", {"target": [1, -2, 3]}, "a time must be 0 or more"),
        ("survival_brier(times=[1])", {"survival": [90, 80, 70]}, "from 0 to 1"),
        ("survival_brier(times=[1,2])", {}, "1 columns, but times lists 2"),
    ],
)
def test_bad_input_is_refused(metric, changed, message):
    table = {"target": [1, 2, 3], "event": [1, 1, 0], "score": [3, 2, 1], "survival": [0.5] * 3}
    with pytest.raises(er.InputError, match=message):
        er.evaluate(metric, table | changed)


def test_an_update_with_a_third_code_is_refused_at_once():
    accumulator = er.Composer("c_index(positive=2)").accumulator()
    accumulator.update({"target": [1, 2], "event": [2, 1], "score": [2, 1]})
    with pytest.raises(er.InputError, match="0, 1, 2"):
        accumulator.update({"target": [3], "event": [0], "score": [5]})
    assert accumulator.compute()["c_index(positive=2)"] == 1


@needs_reference
def test_the_lung_study_agrees_with_r_and_scikit_survival():
    metrics = ["c_index", "c_index_ipcw(horizon=730)", "dynamic_auc(horizon=730)"]
    roles = {"target": "time", "score": "risk", "event": "status12"}
    found = values(metrics, DATA / "survival/lung/cox.csv", roles=roles, options={"positive": 2})
    assert found == pytest.approx(
        [0.6371354930004548, 0.6275960919386875, 0.6934820870038677], 1e-9
    )


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_a_narrow_time_that_was_typed_as_the_horizon_lies_within_it(dtype):
    """The event at 0.3 is a case, and has a higher risk than one of the two that outlive it."""
    time = np.array([0, 0.3, 0.5, 0.7], dtype)
    rows = {"target": time, "event": [1, 1, 1, 0], "score": [9, 2, 3, 1]}
    assert er.evaluate("dynamic_auc(horizon=0.3)", rows).results[0].value == 0.75


def test_columns_of_wholly_other_times_are_refused_unless_their_unit_differs():
    table = {"target": [100, 900], "event": [1, 1], "s1": [0.5] * 2, "s3": [0.5] * 2}
    assert values("survival_brier(times=[200,600])", table, roles={"survival": "s*"}) == [0.25]
    for times, columns in ("[200,300]", "s*"), ("[3]", "s1"):
        with pytest.raises(er.InputError, match="the times that the columns hold"):
            values(f"survival_brier(times={times})", table, roles={"survival": columns})


def test_a_lone_column_that_is_named_for_another_time_is_refused():
    table = {"target": [100, 900], "event": [1, 1], "s500": [0.5] * 2, "year1": [0.5] * 2}
    with pytest.raises(er.InputError, match="the times that the columns hold"):
        values("survival_brier(times=[365])", table, roles={"survival": "s500"})
    assert values("survival_brier(times=[365])", table, roles={"survival": "year1"}) == [0.25]
    for time, name in (500.5, "s500"), (3, "year1"):
        assert values(f"survival_brier(times=[{time}])", table, roles={"survival": name}) == [0.25]
