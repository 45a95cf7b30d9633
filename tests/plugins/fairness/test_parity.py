import numpy as np
import pytest

import evalregistry as er
from evalregistry.testing import parametrize_laws
from tests.reference import DATA, needs_reference

METRICS = [
    "demographic_parity_difference",
    "demographic_parity_ratio",
    "equal_opportunity_difference",
    "equalized_odds_difference",
]


def people(rows=300, bias=0.2, seed=0):
    random = np.random.default_rng(seed)
    group, target = random.integers(0, 3, rows), random.integers(0, 2, rows)
    prediction = random.binomial(1, 0.2 + 0.35 * target + bias * group)
    return {"target": target, "prediction": prediction, "group": np.array(list("abc"))[group]}


def row(metric, group, **roles):
    return er.evaluate(metric, roles={"group": group}, **roles).results[0]


@pytest.mark.parametrize("has_weights", [False, True])
@pytest.mark.parametrize("metric", METRICS)
def test_they_agree_with_fairlearn(metric, has_weights):
    function = getattr(pytest.importorskip("fairlearn.metrics"), metric)
    data = people()
    weight = np.random.default_rng(1).uniform(0.1, 3, 300) if has_weights else None
    target, prediction, group = data.values()
    expected = function(target, prediction, sensitive_features=group, sample_weight=weight)
    assert row(metric, weight=weight, **data).value == pytest.approx(expected, rel=1e-9)


# Shuffled targets make a classifier no less fair, so the law of direction says nothing here.
@parametrize_laws(METRICS, people(60), skip=["direction"], tolerance=1e-12)
def test_the_laws(check):
    check()


def test_a_group_without_positives_is_left_out_and_both_ends_are_named():
    data = {"target": [1, 1, 1, 1, 0], "prediction": [1, 1, 1, 0, 0], "group": list("aabbc")}
    found = row("equal_opportunity_difference", **data)
    assert (found.value, found.details) == (0.5, {"lowest recall: b": 0.5, "highest recall: a": 1})
    assert found.notes == ["left out of recall, without positive rows: 'c'"]
    assert "fewer than two groups" in row(f"{METRICS[2]}(groups=[a,c])", **data).undefined


def test_words_need_a_positive_class_and_scores_take_a_threshold():
    data = people()
    words = {role: np.array(["no", "yes"])[data[role]] for role in ("target", "prediction")}
    with pytest.raises(er.InputError, match="positive="):
        row(METRICS[0], **data | words)
    for metric in METRICS:
        expected = row(metric, **data).value
        assert row(f"{metric}(positive=yes)", **data | words).value == expected
        scored = {
            "target": words["target"],
            "score": 9 * data["prediction"],
            "group": data["group"],
        }
        assert row(f"{metric}(positive=yes,threshold=5)", **scored).value == expected


def test_parity_needs_no_target():
    group = list("aabb")
    assert row(METRICS[0], group, prediction=[1, 1, 0, 1]).value == 0.5
    assert row(METRICS[1], group, score=[0.9, 0.8, 0.1, 0.7]).value == 0.5
    assert row(f"{METRICS[1]}(positive=n)", group, prediction=list("ynnn")).value == 0.5
    assert "nothing was predicted" in row(METRICS[1], group, prediction=[0] * 4).undefined
    with pytest.raises(er.UsageError, match="needs a target"):
        row(METRICS[2], group, prediction=[1, 1, 0, 1])


def test_groups_keeps_some_and_refuses_one_that_no_row_has():
    data = people()
    kept = {role: column[data["group"] != "c"] for role, column in data.items()}
    found = row(f"{METRICS[3]}(groups=[a,b])", interval=0.95, **data)
    assert found.details == row(METRICS[3], interval=0.95, **kept).details
    with pytest.raises(er.UsageError, match="no row has that group"):
        row(f"{METRICS[3]}(groups=[a,z])", **data)


def test_ignored_rows_count_for_no_group():
    roles = {"target": [0, 1, -100, 0], "prediction": [1, 1, 0, 1], "group": list("aabb")}
    assert row(f"{METRICS[0]}(ignore=-100)", **roles).value == 0


def test_several_columns_make_a_group_of_each_combination():
    table = {"hired": [1, 0, 1, 1], "sex": list("ffmm"), "band": [1, 2, 1, 2]}
    found = row(METRICS[0], ["sex", "band"], data=table, prediction="hired")
    assert (found.value, found.details["lowest selection_rate: f & 2"]) == (1, 0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"group": [0.5, 1.5]}, "into ranges"),
        ({"group": [{"a"}, {"a", "b"}]}, "in one group"),
        ({"target": [[0, 1], [1, 1]]}, "one label a row"),
    ],
)
def test_measurements_or_sets_as_groups_and_multilabel_targets_are_refused(change, message):
    with pytest.raises(er.InputError, match=message):
        row(METRICS[0], **{"target": [0, 1], "prediction": [0, 1], "group": [0, 1]} | change)


@pytest.mark.parametrize("metric", METRICS)
def test_a_p_value_replaces_the_interval_and_follows_the_seed(metric):
    assert "p_value" not in row(metric, **people()).details
    settings = {"interval": 0.95, "resamples": 200}
    found = row(metric, **settings, **people())
    assert found.interval is None
    assert found.details["p_value"] < 0.01
    p = [row(metric, seed=seed, **settings, **people(bias=0)).details for seed in (1, 1, 2)]
    assert p[0] == p[1] != p[2]


def test_the_p_value_is_that_of_the_rows_in_any_order_and_near_that_with_equal_weights():
    data, settings = people(bias=0), {"interval": 0.95, "resamples": 1000}
    p = row(METRICS[3], **settings, **data).details["p_value"]
    backwards = {role: column[::-1] for role, column in data.items()}
    assert row(METRICS[3], **settings, **backwards).details["p_value"] == p
    weighted = row(METRICS[3], **settings, **data, weight=np.full(len(data["group"]), 0.3))
    assert weighted.details["p_value"] == pytest.approx(p, abs=0.06)


@pytest.mark.parametrize("metric", METRICS[2:])
def test_unequal_base_rates_alone_seldom_give_a_small_p_value(metric):
    random, group = np.random.default_rng(0), np.arange(400) % 2

    def p_value():
        target = random.binomial(1, 0.06 + 0.8 * group)
        roles = {"target": target, "prediction": random.binomial(1, 0.3 + 0.3 * target)}
        return row(metric, group, interval=0.95, resamples=199, **roles).details["p_value"]

    assert sum(p_value() <= 0.05 for _ in range(20)) <= 3


@pytest.mark.parametrize("metric", [METRICS[0], METRICS[3]])
def test_copies_of_a_person_add_no_evidence_if_they_are_one_cluster(metric):
    copies = {role: column.repeat(30) for role, column in people(60, bias=0).items()}
    settings = {"interval": 0.95, "resamples": 200}
    assert row(metric, **settings, **copies).details["p_value"] < 0.01
    clustered = row(metric, unit=np.arange(60).repeat(30), **settings, **copies)
    assert clustered.details["p_value"] > 0.05


def test_slices_and_comparisons_work():
    data = people(2000)
    roles = {"target": data["target"], "roles": {"group": data["group"]}}
    half = np.arange(2000) // 1000
    sliced = er.evaluate(METRICS[3], prediction=data["prediction"], by=half, **roles).results[1]
    assert sliced.value == row(METRICS[3], **{role: data[role][:1000] for role in data}).value
    systems = {"biased": data["prediction"], "fair": people(2000, bias=0)["prediction"]}
    (comparison,) = er.compare(
        METRICS[3],
        systems={name: {"prediction": systems[name]} for name in systems},
        resamples=200,
        **roles,
    ).comparisons
    assert comparison.difference < 0
    assert comparison.p_value < 0.01


@needs_reference
def test_compas_has_the_gaps_that_propublica_published():
    roles = {"target": "two_year_recid", "prediction": "high"}
    for metric, gap in (METRICS[2], 0.4772 - 0.2799), (METRICS[3], 0.4485 - 0.2345):
        metric += "(groups=[African-American,Caucasian])"
        found = row(metric, "race", data=DATA / "fairness/compas/two-years.csv", **roles)
        assert found.value == pytest.approx(gap, abs=1e-4)
