import multiprocessing
from typing import Annotated

import attrs
import numpy as np
import pytest

import evalregistry as er
from tests import custom
from tests.custom import gap, median_gap, share_above


def test_the_levels_of_custom_metrics():
    result = er.evaluate([gap, median_gap, share_above], target=[1, 2, 3], prediction=[-1, 2, 10])
    assert result.to_dict() == {"gap": 3, "median_gap": 2, "share_above": 2 / 3}
    assert gap(1, 3, power=2) == 4


def test_a_custom_metric_does_not_wrap_around_or_change_its_input():
    target, prediction = np.uint8([10, 200]), np.uint8([42, 8])
    assert er.evaluate(gap, target=target, prediction=prediction)[gap] == 112

    @er.mean_metric(higher_is_better=False)
    def in_place(target):
        target -= 1
        return target

    with pytest.raises(er.PluginError, match=r"'in_place' of the plugin 'local'.*read-only"):
        er.evaluate(in_place, target=np.ones(2))


def test_equal_statistics_are_computed_once_in_one_pass():
    seen = []

    @attrs.frozen
    class Watched(custom.CountAbove):
        def summarize(self, batch):
            seen.append(self.limit)
            return super().summarize(batch)

    @er.metric(higher_is_better=True)
    def scaled(counts: Annotated[np.ndarray, Watched], *, by: int = 1):
        return counts[0] * by

    registry = er.Registry(discover=False)
    registry.register(scaled)
    metrics = ["scaled", "scaled(by=2)", "scaled(limit=1)"]
    result = er.evaluate(metrics, iter([{"prediction": [1, 2]}]), registry=registry)
    assert ([result[metric] for metric in metrics], seen) == ([2, 4, 1], [0, 1])


def test_inline_options_win_and_a_signature_gives_the_value_again():
    arguments = {"target": [0], "prediction": [2], "registry": custom.registry()}
    result = er.evaluate(["gap", "gap(power=3)"], options={"power": 2}, **arguments)
    assert result.to_dict() == {"gap": 4, "gap_power_3": 8}
    assert (signature := result.get("gap").signature) == "local.gap(power=2.0,version=1)"
    assert er.evaluate(signature, **arguments)[signature] == 4


@pytest.mark.parametrize(
    ("metrics", "arguments", "message"),
    [
        ("gapp", {}, "Did you mean 'gap'"),
        ("gap(pwer=2)", {}, "Did you mean 'power'"),
        ("gap(power=two)", {}, "a number"),
        ("gap(version=2)", {}, "version 2"),
        ([], {}, "No metric"),
        ("gap", {"options": {"powr": 1}}, "Did you mean 'power'"),
        ("gap", {"predictions": "x"}, "Did you mean 'prediction'"),
        ("gap", {"roles": {"source": "x"}}, "No metric reads a role 'source'"),
        ("median_gap", {"weight": "w"}, "median_gap cannot use weights"),
        ("gap", {"interval": 95}, "between 0 and 1"),
        ("gap", {"encoding": "utf-9"}, "no encoding"),
        ("gap", {"bins": {"age": 3}}, "not sliced by"),
        ("gap", {"require": "gap"}, "Cannot read the requirement"),
    ],
)
def test_a_wrong_declaration_fails_before_data_is_read(metrics, arguments, message):
    def data():
        pytest.fail("the data was read")
        yield

    with pytest.raises(er.UsageError, match=message):
        er.evaluate(metrics, data(), registry=custom.registry(), **arguments)


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"target": [1, 2], "prediction": [1]}, "target has 2, prediction has 1"),
        ({"target": [1, None], "prediction": [1, 2]}, r"target \(row 2, index 1\) is missing"),
        ({"target": [1, 2], "prediction": [1, np.nan]}, "--missing drop"),
        ({"target": [1, 2], "prediction": [1, np.inf]}, "must be finite"),
        ({"target": [1, "two"], "prediction": [1, 2]}, "'two', which is not a number"),
        ({"target": [[1, 2], [3]], "prediction": [1, 2]}, "as many as each other row"),
        ({"target": [1], "prediction": [1], "weight": [-1]}, "0 or more"),
        ({"target": [1, 2], "prediction": [1, 2], "id": ["a", "a"]}, "came before"),
        ({"target": [], "prediction": []}, "no rows"),
        ({"target": 1, "prediction": 1}, "in a list"),
        ({"target": [1]}, "needs a prediction"),
    ],
)
def test_bad_input_says_what_and_where(roles, message):
    with pytest.raises((er.InputError, er.UsageError), match=message):
        er.evaluate("mse", **roles)


def test_an_error_deep_in_a_large_input_names_its_row():
    prediction = np.zeros(400_000)
    prediction[333_333] = np.nan
    with pytest.raises(er.InputError, match="index 333333"):
        er.evaluate("mse", target=np.zeros(400_000), prediction=prediction)


def test_dropped_rows_are_dropped_for_all_metrics_and_counted():
    roles = {"target": [None, 1, 1], "prediction": [5, 3, -1]}
    result = er.evaluate([gap, share_above], missing="drop", **roles)
    assert result.to_dict() == {"gap": 2, "share_above": 0.5}
    assert result.get(gap).notes == ["rows dropped for a missing value: 1"]
    assert result.get(gap).n == 2


def test_a_plugin_can_have_a_role_of_its_own():
    @er.mean_metric(higher_is_better=True)
    def skill(target, prediction, naive):
        return abs(target - naive) - abs(target - prediction)

    data = {"target": [1, 2], "prediction": [1, 3], "last": [4, 4]}
    assert er.evaluate(skill, data, roles={"naive": "last"})[skill] == 2


def test_the_wrong_decorator_is_explained():
    @er.mean_metric(higher_is_better=True)
    def one_number(target):
        return target.mean()

    @er.metric(higher_is_better=True)
    def many_numbers(target):
        return target

    for metric, advice in ((one_number, r"use er\.metric"), (many_numbers, r"use er\.mean_metric")):
        with pytest.raises(er.PluginError, match=advice):
            er.evaluate(metric, target=[1, 2])


def large_mse():
    assert er.evaluate("mse", target=np.zeros(10**6), prediction=np.ones(10**6))["mse"] == 1


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork")
def test_a_forked_child_gets_a_pool_of_its_own():
    large_mse()
    child = multiprocessing.get_context("fork").Process(target=large_mse, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.parametrize(
    "argument",
    [
        {"metrics": None},
        {"metrics": [["mae"]]},
        {"options": "quantile=1"},
        {"options": {1: 2}},
        {"roles": "source"},
        {"roles": {1: [1]}},
        {"bins": 3},
        {"require": 3},
        {"require": "mae<baseline", "baseline": 3},
        {"progress": True},
        {"registry": "mine"},
    ],
    ids=str,
)
def test_an_argument_of_the_wrong_type_is_a_usage_error(argument):
    with pytest.raises(er.UsageError):
        er.evaluate(**{"metrics": "mae", "target": [1], "prediction": [1], **argument})


def test_a_word_among_numbers_is_not_blamed_on_a_custom_metric():
    @er.mean_metric(higher_is_better=False)
    def distance(target, prediction):
        return abs(target - prediction)

    with pytest.raises(er.InputError, match="prediction has 'none' among numbers"):
        er.evaluate(distance, target=[1, 2], prediction=[1.5, "none"])


@pytest.mark.parametrize(
    ("metric", "hint"),
    [
        ("f1_score", "Did you mean 'f1'"),
        ("ndcg_cut.10", "Did you mean 'ndcg'"),
        ("recip_rank", "Did you mean 'mrr'"),
        ("zzzz", "evalregistry list"),
        ("f1(pos_label=1)", "'positive'"),
    ],
)
def test_another_tools_name_gets_a_hint(metric, hint):
    with pytest.raises(er.UsageError, match=hint):
        er.Composer(metric)


def test_a_role_given_as_an_accumulators_setting_is_sent_to_update():
    with pytest.raises(er.UsageError, match=r"update\(by="):
        er.Composer("f1").accumulator(by="country")


def test_a_bare_system_is_the_score_where_a_metric_needs_one():
    systems = {"old": [0.6, 0.4, 0.5, 0.9], "new": [0.1, 0.2, 0.8, 0.9]}
    result = er.compare(["roc_auc", "accuracy"], target=[0, 0, 1, 1], systems=systems)
    assert [row.value for row in result.results] == [0.75, 1, 0.75, 1]


def test_a_metric_string_is_planned_anew_once_the_registry_changes():
    registry = er.Registry(discover=False)
    for value in 1, 2:
        registry.register(
            lambda target, *, value=value: value, name="x", higher_is_better=True, replace=True
        )
        assert er.evaluate("x", target=[0], registry=registry)["x"] == value


def test_a_systems_further_roles_join_the_shared_ones():
    shared = {"target": iter([1, 2, 3, 4]), "lower": iter([0, 0, 0, 0])}
    systems = {"old": {"roles": {"upper": [1, 1, 1, 1]}}, "new": {"roles": {"upper": [3, 3, 3, 3]}}}
    result = er.compare("interval_coverage", roles=shared, systems=systems)
    assert [row.value for row in result.results] == [0.25, 0.75]


def test_a_systems_own_role_wins_however_the_shared_one_is_given():
    shared = {"target": [1, 2], "prediction": [9, 9]}
    systems = {"old": [1, 3], "new": {"roles": {"prediction": [1, 2]}}}
    for given in {"roles": shared}, shared:
        assert [row.value for row in er.compare("mae", systems=systems, **given).results] == [
            0.5,
            0,
        ]


def test_a_named_set_without_scores_still_has_a_role_that_is_an_iterator():
    systems = {"a": {"prediction": [0, 1, 0, 0]}, "b": {"prediction": [0, 1, 1, 0]}}
    result = er.compare("@binary", target=iter([0, 1, 1, 0]), systems=systems)
    assert [row.value for row in result.results if row.metric == "accuracy"] == [0.75, 1]
