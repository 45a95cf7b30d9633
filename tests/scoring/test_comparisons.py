import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import evalregistry as er
from tests import custom
from tests.custom import gap, median_gap

SYSTEMS = {"old": {"prediction": "prediction"}, "new": {"prediction": "better"}}
TABLE = pd.DataFrame(custom.table(seed=3))


def gaps(table):
    return [(table.target - table[column]).abs().to_numpy() for column in ("better", "prediction")]


def permutation_p(table, statistic, resamples):
    def difference(new, old, axis):
        return statistic(new, axis) - statistic(old, axis)

    return stats.permutation_test(
        gaps(table), difference, permutation_type="samples", n_resamples=resamples, rng=0
    ).pvalue


@pytest.mark.parametrize(("metric", "statistic"), [(gap, np.mean), (median_gap, np.median)])
def test_randomisation_agrees_with_scipy(metric, statistic):
    (found,) = er.compare(
        metric, TABLE, systems=SYSTEMS, test="randomisation", resamples=5000
    ).comparisons
    new, old = gaps(TABLE)
    assert found.difference == pytest.approx(statistic(new) - statistic(old))
    assert found.p_value == pytest.approx(permutation_p(TABLE, statistic, 20_000), abs=0.02)
    assert found.interval.low < found.difference < found.interval.high


def test_few_units_are_swapped_in_every_way():
    (found,) = er.compare(gap, TABLE[:9], systems=SYSTEMS).comparisons
    assert found.p_value == pytest.approx(permutation_p(TABLE[:9], np.mean, np.inf), abs=1e-12)


def test_the_t_test_agrees_with_scipy_and_the_bootstrap_with_it():
    new, old = gaps(TABLE)
    expected = stats.ttest_rel(new, old)
    (found,) = er.compare(gap, TABLE, systems=SYSTEMS, test="t").comparisons
    assert found.p_value == pytest.approx(expected.pvalue)
    assert (found.interval.low, found.interval.high) == pytest.approx(
        expected.confidence_interval()
    )
    assert (found.wins, found.ties, found.losses) == (sum(new < old), 0, sum(new > old))
    (found,) = er.compare(gap, TABLE, systems=SYSTEMS, test="bootstrap", resamples=9999).comparisons
    assert found.p_value == pytest.approx(expected.pvalue, abs=0.02)


@pytest.mark.parametrize("metric", [median_gap, "rmse"])
def test_the_t_test_needs_a_mean(metric):
    with pytest.raises(er.UsageError, match="not a mean"):
        er.compare(metric, TABLE, systems=SYSTEMS, test="t")


@pytest.mark.parametrize("test", ["auto", "bootstrap", "t"])
def test_identical_systems_give_p_1(test):
    systems = {"a": "prediction", "b": "prediction"}
    (found,) = er.compare(gap, TABLE, systems=systems, test=test, weight="w").comparisons
    assert (found.difference, found.p_value, found.p_adjusted, found.ties) == (0, 1, 1, 200)


def test_holm_runs_over_a_metrics_slices_and_leaves_the_overall_comparison_alone():
    found = er.compare([gap, "mse"], TABLE, systems=SYSTEMS, by="colour", test="t").comparisons
    overall, *sliced = (each for each in found if each.metric == "gap")
    family = sorted(sliced, key=lambda each: each.p_value)
    expected = np.maximum.accumulate([each.p_value for each in family] * np.array([3, 2, 1]))
    assert [each.p_adjusted for each in family] == pytest.approx(np.minimum(expected, 1))
    assert overall.p_adjusted == overall.p_value


@pytest.mark.parametrize("test", ["auto", "randomisation", "bootstrap", "t"])
@pytest.mark.parametrize("method", ["auto", "bootstrap"])
@pytest.mark.parametrize("digits", [0, 9])
def test_an_interval_excludes_0_exactly_when_its_test_rejects(test, method, digits):
    table = pd.DataFrame(custom.table(1500)).round(digits).assign(part=np.arange(1500) % 40)
    settings = {"test": test, "interval_method": method, "interval": 0.8, "resamples": 200}
    found = er.compare(gap, table, systems=SYSTEMS, by="part", **settings).comparisons
    rejects = [each.p_value <= 0.2 for each in found]
    assert rejects == [not each.interval.low <= 0 <= each.interval.high for each in found]
    assert 5 < sum(rejects) < 35


@pytest.mark.parametrize(("wins", "losses"), [(4, 0), (6, 0), (40, 21), (90, 3)])
def test_a_mean_of_hits_gets_mcnemars_exact_test(wins, losses):
    old, new = np.repeat([[0, 1, 1], [1, 0, 1]], [wins, losses, 96], axis=1)
    (found,) = er.compare("accuracy", target=old * 0 + 1, systems={"a": old, "b": new}).comparisons
    assert found.p_value == pytest.approx(stats.binomtest(wins, wins + losses).pvalue)
    assert (found.interval.low > 0) == (found.p_value < 0.05)


@pytest.mark.parametrize("test", ["auto", "randomisation", "bootstrap"])
def test_few_resamples_do_not_limit_how_small_a_p_value_can_be(test):
    table = TABLE.assign(better=(TABLE.target + TABLE.prediction) / 2 + TABLE.better / 99)
    (found,) = er.compare(gap, table, systems=SYSTEMS, test=test, resamples=20).comparisons
    assert 2.0**-200 < found.p_value < 1e-6


def test_equal_values_with_other_tails_are_seldom_told_apart():
    random, rows = np.random.default_rng(0), 150 * 100
    systems = {"normal": random.normal(size=rows), "long": random.lognormal(0, 1, rows) / np.e}

    def rejected(test):
        found = er.compare(
            "mse",
            target=np.zeros(rows),
            systems=systems,
            by=np.arange(rows) % 150,
            test=test,
            resamples=200,
        ).comparisons
        return np.mean([each.p_value <= 0.05 for each in found[1:]])

    assert rejected("auto") < 0.07 < rejected("t")


def test_a_metric_can_decline_a_test():
    def never(old, new, level):
        raise er.Undefined("it has no paired form")

    metric = er.mean_metric(higher_is_better=True, name="m", test=never)(
        lambda prediction: prediction
    )
    (found,) = er.compare(metric, TABLE, systems=SYSTEMS).comparisons
    assert math.isnan(found.p_value)
    assert (found.interval, found.notes) == (None, ["no test: it has no paired form"])


def test_systems_can_have_options_of_their_own():
    roles = {"target": [0, 0, 1, 1] * 5, "score": [0.1, 0.55, 0.7, 0.9] * 5}
    systems = {"old": {}, "new": {"options": {"threshold": 0.6}}}
    (found,) = er.compare("accuracy", **roles, systems=systems).comparisons
    assert (found.difference, found.wins, found.losses) == (0.25, 5, 0)
    assert found.p_value == pytest.approx(2 / 2**5, abs=0.02)


def long_table():
    wide = TABLE.assign(name=[f"{number:03}" for number in range(len(TABLE))])
    return wide.melt(["name", "target"], ["prediction", "better"], "model", "guess")


def test_a_long_table_equals_the_wide_one():
    systems = {"prediction": "prediction", "better": "better"}
    expected = er.compare(gap, TABLE, systems=systems).comparisons
    roles = {"system": "model", "prediction": "guess"}
    assert er.compare(gap, long_table(), **roles).comparisons == expected
    shuffled = long_table().sample(frac=1, random_state=0)
    baseline = {"prediction": {}}
    assert er.compare(gap, shuffled, **roles, id="name", systems=baseline).comparisons == expected
    with pytest.raises(er.InputError, match="--id"):
        er.compare(gap, shuffled, **roles)


def test_a_unit_that_one_system_lacks_is_an_error():
    roles = {"system": "model", "prediction": "guess", "id": "name"}
    for missing in ("error", "drop"):
        with pytest.raises(er.InputError, match="'better' lacks the id '199'"):
            er.compare(gap, long_table()[:-1], **roles, missing=missing)


def test_a_row_dropped_for_one_system_is_dropped_for_all():
    systems = {"old": [1, 2, 9], "new": [None, 1, 2]}
    result = er.compare(gap, target=[0, 0, 0], systems=systems, missing="drop")
    assert [(row.value, row.n) for row in result.results] == [(5.5, 2), (1.5, 2)]


def test_an_undefined_value_has_no_test():
    systems = {"old": [1, 2, 3], "new": [1, 1, 1]}
    (found,) = er.compare("pearson", target=[1, 2, 3], systems=systems).comparisons
    assert math.isnan(found.p_value)
    assert "undefined" in found.notes[0]


def test_folds_do_not_count_as_comparisons():
    result = er.compare(gap, TABLE, systems=SYSTEMS, across="fold")
    assert result.comparisons == er.compare(gap, TABLE, systems=SYSTEMS).comparisons
    assert [spread.system for spread in result.spreads] == ["old", "new"]


@pytest.mark.parametrize("role", ["weight", "by", "unit"])
@pytest.mark.parametrize("step", [1, -1])
def test_a_role_that_only_one_system_has_is_refused(role, step):
    systems = [("old", {"prediction": [1, 2]}), ("new", {"prediction": [2, 2], role: [1, 9]})]
    with pytest.raises(er.InputError, match=f"{role} is given for only one"):
        er.compare("mae", target=[0, 0], systems=dict(systems[::step]))


def test_systems_may_be_numbered_and_share_an_iterator():
    result = er.compare("mae", target=iter([0, 0]), systems={1: [1, 2], 2: [2, 2]})
    assert result.get("mae", system=2).value == 2
    with pytest.raises(er.UsageError, match="systems cannot be"):
        er.compare("mae", target=[0, 0], systems=[[1, 2], [2, 2]])


@pytest.mark.parametrize("step", [1, -1])
def test_ids_that_only_one_system_has_are_refused(step):
    systems = [("old", {"prediction": [1, 2]}), ("new", {"prediction": [2, 2], "id": ["b", "a"]})]
    with pytest.raises(er.InputError, match="id is given for only one"):
        er.compare("mae", target=[0, 0], systems=dict(systems[::step]))


@pytest.mark.parametrize("test", ["randomisation", "bootstrap", "t"])
def test_with_ids_the_order_of_each_systems_rows_does_not_matter(test):
    def compared(old, new):
        systems = {
            name: {"target": rows.target, "prediction": rows[name], "id": rows.index.to_numpy()}
            | {"by": rows.colour}
            for name, rows in (("prediction", old), ("better", new))
        }
        found = er.compare(gap, systems=systems, test=test, resamples=200).comparisons
        return np.array([[c.difference, c.p_value, c.interval.low, c.wins] for c in found])

    shuffled = [TABLE.sample(frac=1, random_state=seed) for seed in (0, 1)]
    assert compared(*shuffled) == pytest.approx(compared(TABLE, TABLE))


def test_a_long_tables_targets_are_checked_against_their_own_partners():
    table = {"m": list("aaabbb"), "target": [None, 2, 3, 1, 2, None], "prediction": [0] * 6}
    result = er.compare(gap, table, system="m", missing="drop")
    assert [(row.value, row.n) for row in result.results] == [(2, 1), (2, 1)]
    table |= {"target": [1, 2, 3, 3, 9, None], "name": list("xyzzyx")}
    with pytest.raises(er.InputError, match=r"row 5.* is 9, in 'b', but its partner in 'a'"):
        er.compare(gap, table, system="m", id="name", missing="drop")
    with pytest.raises(er.InputError, match=r"row 6, index 5\) is missing"):
        er.compare(gap, table | {"target": [1, 2, 3, 1, 2, None]}, system="m", id="@position")


def test_the_t_test_resamples_nothing():
    calls = []

    @er.metric(higher_is_better=False, samples=lambda evidence: evidence.units["prediction"])
    def level(prediction):
        calls.append(len(prediction))
        return np.mean(prediction)

    er.compare(level, systems={"old": [1.0, 2.0, 4.0], "new": [2.0, 2.5, 3.0]}, test="t")
    assert len(calls) == 2


@pytest.mark.parametrize(("metric", "option"), [("fbeta", "beta"), ("ece", "bins")])
def test_an_option_that_acts_after_measuring_rules_out_swapping(metric, option):
    roles = {"target": TABLE.target > 0.5, "score": stats.norm.cdf(TABLE.prediction)}
    systems = {"old": {}, "new": {"options": {option: 9}}}
    (found,) = er.compare(
        metric, **roles, systems=systems, options={option: 2}, test="randomisation"
    ).comparisons
    assert found.test == "bootstrap"


def decline(old, new, level):
    raise er.Undefined("resamples have fewer distinct values")


@er.metric(higher_is_better=True, test=decline)
def variety(prediction):
    return len(set(prediction))


@pytest.mark.parametrize("test", ["auto", "bootstrap", "randomisation"])
def test_a_metric_that_declines_gets_no_interval_under_any_test(test):
    systems = {"old": np.arange(40) % 5, "new": np.arange(40)}
    (found,) = er.compare(variety, systems=systems, test=test).comparisons
    assert found.interval is None
    assert "fewer distinct values" in found.notes[0]
    assert found.p_value < 0.01 if test == "randomisation" else np.isnan(found.p_value)


@pytest.mark.parametrize("metric", ["mae", "accuracy"])
def test_systems_with_their_own_data_must_agree_on_the_target(metric):
    old = {"y": [1, 2, 3, 4], "prediction": [1, 2, 3, 5]}
    backwards = {name: column[::-1] for name, column in old.items()}
    systems = {"old": {"data": old}, "new": {"data": backwards}}
    with pytest.raises(er.InputError, match="its partner in 'old' has another"):
        er.compare(metric, systems=systems, target="y")
    old["id"], backwards["id"] = [*"abcd"], [*"dcba"]
    (comparison,) = er.compare(metric, systems=systems, target="y", id="id").comparisons
    assert (comparison.difference, comparison.p_value) == (0, 1)


def test_two_copies_of_a_target_may_be_rounded_differently():
    exact = {"target": [1 / 3, 2 / 3, 2], "prediction": [0, 0, 0]}
    systems = {"old": {"data": exact}, "new": {"data": exact | {"target": [0.333, 0.667, 2]}}}
    rows = er.compare("mae", systems=systems).results
    assert [row.value for row in rows] == pytest.approx([1, 1])


def test_a_plugins_role_among_a_systems_keywords_gets_an_error_that_names_its_place():
    given = {"target": [1, 2], "score": [2, 1]}
    with pytest.raises(er.UsageError, match="goes in roles="):
        er.compare("c_index", **given, systems={"a": {"event": [1, 1]}, "b": {"event": [1, 1]}})


@pytest.mark.parametrize("target", ["y", ["y"], 0])
def test_an_outlier_does_not_hide_that_two_copies_of_the_target_differ(target):
    old, new = ({"y": [*own, 1e5], "prediction": [0] * 5} for own in ([1, 2, 3, 4], [4, 3, 2, 1]))
    with pytest.raises(er.InputError, match="has another"):
        er.compare("mae", systems={"old": {"data": old}, "new": {"data": new}}, target=target)


def test_rankings_may_come_in_each_systems_own_data():
    old, new = ({"target": [["a"], ["b"]], "prediction": [["a"], own]} for own in (["b"], ["c"]))
    result = er.compare("mrr", systems={"old": {"data": old}, "new": {"data": new}})
    assert [row.value for row in result.results] == [1, 0.5]


def test_each_systems_data_may_code_the_labels_in_its_own_way():
    old = {"target": [0, 1, 1, 0], "prediction": [0, 1, 1, 1]}
    new = {"target": [-1, 1, 1, -1], "prediction": [-1, 1, -1, 1]}
    result = er.compare("accuracy", systems={"old": {"data": old}, "new": {"data": new}})
    assert [row.value for row in result.results] == [0.75, 0.5]


def test_a_long_tables_sparse_targets_must_agree_too():
    from scipy.sparse import csr_array

    target = csr_array(np.eye(3, dtype=int)[[0, 1, 1, 0]])
    with pytest.raises(er.InputError, match="has another"):
        er.compare("f1", target=target, prediction=target, system=[*"aabb"])
