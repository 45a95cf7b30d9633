"""Compared systems must agree on what no model gives: the target, an event, a group."""

import numpy as np
import pytest

import evalregistry as er

PATIENTS = {"target": [1, 2, 3, 4], "event": [1, 0, 1, 1], "score": [4, 3, 1, 2]}
PEOPLE = {"prediction": [1, 0, 1, 1], "group": [*"ffmm"]}
TAGS = {"target": [["B-PER", "O"], ["O", "O"]], "prediction": [["B-PER", "O"], ["O", "B-LOC"]]}
STEPS = {"series": [*"aabb"], "time": [5, 6, 5, 6], "target": [1, 2, 3, 4], "prediction": [1] * 4}
PAST = {"series": [*"aabb"], "time": [1, 2, 1, 2], "target": [1, 2, 3, 5]}
FORECAST_ROLES = {"history": PAST, "series": "series", "time": "time"}


def compared(metric, old, new, **roles):
    result = er.compare(metric, systems={"old": {"data": old}, "new": {"data": new}}, **roles)
    return [row.value for row in result.results]


def backwards(table):
    return {name: column[::-1] for name, column in table.items()}


@pytest.mark.parametrize(
    ("metric", "table", "changed"),
    [
        ("c_index", PATIENTS, {"event": [0, 1, 0, 0]}),
        ("demographic_parity_difference", PEOPLE, {"group": [*"fmfm"]}),
    ],
)
def test_copies_that_disagree_are_refused(metric, table, changed):
    message = f"^{next(iter(changed))} .* its partner in 'old' has another"
    with pytest.raises(er.InputError, match=message):
        compared(metric, table, table | changed)
    long = {name: table[name] + (table | changed)[name] for name in table}
    size = len(next(iter(table.values())))
    with pytest.raises(er.InputError, match=message):
        er.compare(metric, long | {"model": ["old"] * size + ["new"] * size}, system="model")


def test_copies_may_spell_a_truth_in_their_own_ways():
    as_flags = PATIENTS | {"event": [True, False, True, True]}
    assert compared("c_index", PATIENTS, as_flags) == [0.75, 0.75]
    as_words = PEOPLE | {"group": ["여", "여", "남", "남"]}
    assert compared("demographic_parity_difference", PEOPLE, as_words) == [0.5, 0.5]


@pytest.mark.parametrize(
    ("metric", "table"),
    [
        ("mae", {"target": [1, 2, 3], "prediction": [1, 2, 5]}),
        ("mrr", {"target": [["a"], ["b", "c"]], "prediction": [["a"], ["a", "b"]]}),
        ("entity_f1", TAGS),
    ],
)
def test_own_targets_that_are_the_same_in_another_order_are_refused(metric, table):
    other = backwards(table)
    renamed = {"data": {"y": other["target"], "prediction": other["prediction"]}, "target": "y"}
    for old, new in (table, other), ({"data": table}, renamed), ({"data": table}, {"data": other}):
        with pytest.raises(er.InputError, match=r"has another|in another order"):
            er.compare(metric, systems={"old": old, "new": new})
    result = er.compare(metric, systems={"old": table, "new": other}, id="@position")
    assert result.comparisons[0].difference == 0


def test_own_targets_may_be_other_values():
    old, new = {"target": [1, 2], "prediction": [1, 4]}, {"target": [2, 4], "prediction": [2, 8]}
    result = er.compare("mae", systems={"old": old, "new": new})
    assert [row.value for row in result.results] == [1, 2]


def test_rows_that_share_a_prediction_pair_whatever_their_targets():
    systems = {"old": {"target": [0, 1]}, "new": {"target": [1, 0]}}
    result = er.compare("accuracy", prediction=[0, 1], systems=systems)
    assert [row.value for row in result.results] == [1, 0]


def test_judgments_and_candidates_may_come_in_any_order_within_a_row():
    old = {"target": [["a", "b"], ["c"]], "prediction": [["a"], ["a", "c"]]}
    assert compared("mrr", old, old | {"target": [["b", "a"], ["c"]]}) == [0.75, 0.75]
    old = {"target": [[1, 0], [0, 1]], "score": [[2.5, 0.5]] * 2}
    assert compared("mrr", old, backwards(old)) == [0.75, 0.75]


def test_forecasts_must_cover_the_same_steps_in_any_order():
    metric = "mase(season=1)"
    assert compared(metric, STEPS, backwards(STEPS), roles=FORECAST_ROLES) == [0.875, 0.875]
    shorter = {name: column[::2] for name, column in STEPS.items()}
    for other in shorter, STEPS | {"target": [1, 2, 3, 9]}:
        with pytest.raises(er.InputError, match="the same rows of each series"):
            compared(metric, STEPS, other, roles=FORECAST_ROLES)


def test_a_step_is_never_dropped_for_one_system_alone():
    def compare(old, new):
        table, systems = STEPS | {"old": old, "new": new}, {"old": "old", "new": "new"}
        settings = {"systems": systems, "missing": "drop", "roles": FORECAST_ROLES}
        return [row.value for row in er.compare("mase(season=1)", table, **settings).results]

    with pytest.raises(er.InputError, match="the same rows of each series"):
        compare([1, 1, 1, 1], [np.nan, 1, 1, 1])
    assert compare([np.nan, 1, 1, 1], [np.nan, 1, 1, 1]) == [1.125, 1.125]
    assert compare([1, 1, 1, 1], [np.nan, np.nan, 1, 1]) == [1.25, 1.25]


def test_a_small_series_is_checked_on_its_own_scale():
    table = STEPS | {"target": [1, 2, 30_000, 90_000]}
    for other in table | {"target": [3, 6, 30_000, 90_000]}, {n: table[n][1:] for n in table}:
        with pytest.raises(er.InputError, match="is 'a', which has"):
            compared("mase(season=1)", table, other, roles=FORECAST_ROLES)
    rounded = table | {"target": [1.001, 1.999, 30_000, 90_000]}
    first, second = compared("mase(season=1)", table, rounded, roles=FORECAST_ROLES)
    assert first == pytest.approx(second)


def test_tags_may_be_padded_and_spelled_as_each_model_needs():
    old = {"target": [[-100, 1, 2, 0]], "prediction": [[0, 1, 2, 0]]}
    new = {"target": [[1, -100, 2, 0, -100]], "prediction": [[1, 2, 2, 0, 0]]}
    assert compared("entity_f1(tags=[O,B-PER,I-PER])", old, new) == [1, 1]
    iobes = TAGS | {"target": [["S-PER", "O"], ["O", "O"]]}
    assert compared("entity_f1", TAGS, iobes) == pytest.approx([2 / 3, 2 / 3])


def test_a_texts_references_may_come_in_any_order():
    old = {"target": [["the cat", "a cat"], ["dog"]], "prediction": ["a cat", "cow"]}
    new = old | {"target": [["a cat", "the cat"], ["dog"]]}
    assert compared("exact_match", old, new) == [0.5, 0.5]
