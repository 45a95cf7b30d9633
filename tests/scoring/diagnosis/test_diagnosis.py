import itertools
import json
import math
from importlib import resources

import jsonschema
import numpy as np
import pandas as pd
import pytest

import evalregistry as er
from tests.adapters.reading import refused


def table(size=6000, seed=0, weakness=0.4):
    """Errors are 10%, and those of ``new`` are ``weakness`` more on tablets from the age of 60."""
    random = np.random.default_rng(seed)
    rows = pd.DataFrame({"device": random.choice(["phone", "tablet", "desktop"], size)})
    rows["age"] = np.resize(np.arange(20, 70), size)
    rows["number"], rows["target"] = random.permutation(size), random.integers(0, 2, size)
    is_weak = (rows.device == "tablet") & (rows.age >= 60)
    rows["old"] = rows.target ^ (random.random(size) < 0.1)
    rows["new"] = rows.target ^ (random.random(size) < 0.1 + weakness * is_weak)
    return rows


TABLE = table()
WEAK = {"age": ">= 60", "device": "tablet"}
IS_WEAK = (TABLE.device == "tablet") & (TABLE.age >= 60)


@er.metric(higher_is_better=False)
def mistakes(target, prediction):
    return np.mean(target != prediction)


@pytest.mark.parametrize("metric", ["accuracy", "f1", "rmse", mistakes])
def test_a_finding_has_the_figures_of_its_slice(metric):
    (found,) = er.evaluate(metric, TABLE, prediction="new", search="device,age").findings
    inside = er.evaluate(metric, TABLE[IS_WEAK], prediction="new", interval=0.95).results[0]
    rest = er.evaluate(metric, TABLE[~IS_WEAK], prediction="new").results[0]
    assert (found.conditions, found.n, found.baseline) == (WEAK, IS_WEAK.sum(), None)
    assert (found.value, found.rest) == pytest.approx((inside.value, rest.value))
    assert found.interval == inside.interval and found.p_adjusted < 1e-6


def test_all_leaves_out_ids_and_every_systems_output(tmp_path):
    TABLE.assign(name=TABLE.number.map("n{}".format)).to_csv(path := tmp_path / "a.csv")
    result = er.compare("accuracy", path, systems={"old": "old", "new": "new"}, search="all")
    (found,) = result.findings
    assert result.provenance["searched"] == ["device", "age"]
    assert (found.conditions, found.system, found.baseline) == (WEAK, "new", "old")
    own = TABLE[IS_WEAK]
    assert found.value == pytest.approx(
        (own.new == own.target).mean() - (own.old == own.target).mean()
    )


def test_a_system_that_is_nowhere_worse_has_no_finding():
    systems = {"weak": "new", "better": "old"}
    assert not er.compare("accuracy", TABLE, systems=systems, search="device,age").findings


def test_noise_seldom_gives_a_finding():
    results = (
        er.evaluate("accuracy", table(1000, seed, 0), prediction="new", search="device,age")
        for seed in range(20)
    )
    assert sum(bool(result.findings) for result in results) <= 1


def test_a_few_unlucky_clusters_are_no_finding():
    cluster = np.arange(4000) // 100
    roles = {"target": np.zeros(4000), "prediction": cluster < 4, "search": {"site": cluster // 4}}
    assert er.evaluate("mae", **roles).findings[0].conditions == {"site": "0"}
    assert not er.evaluate("mae", **roles, unit=cluster).findings


def test_findings_depend_on_neither_batches_nor_order():
    roles = {"prediction": "new", "search": ["device", "age"], "id": "number"}
    accumulator, shuffled = (
        er.Composer("accuracy").accumulator(),
        TABLE.sample(frac=1, random_state=0),
    )
    for start in range(0, len(TABLE), 2500):
        accumulator.update(shuffled[start : start + 2500], **roles)
    assert accumulator.compute().findings == er.evaluate("accuracy", TABLE, **roles).findings


def test_a_gap_in_a_column_is_a_slice_too():
    age = np.where(np.arange(2000) % 10, np.arange(2000) % 47 + 0.5, np.nan)
    result = er.evaluate(
        "mae", target=np.zeros(2000), prediction=np.isnan(age), search={"age": age}
    )
    assert [found.conditions for found in result.findings] == [{"age": "(missing)"}]


def test_only_the_columns_of_a_whole_query_are_searched():
    query = np.arange(1600) // 2
    rows = {"query": query, "target": np.arange(1600) % 2, "topic": query % 4, "length": query % 2}
    rows |= {"score": np.where(query % 4, 1, -1) * rows["target"] * 0.5, "length": range(1600)}
    result = er.evaluate("mrr", rows, search="all")
    assert (result.provenance["searched"], result.findings[0].conditions) == (
        ["topic"],
        {"topic": "0"},
    )
    with refused("the same query has another search"):
        er.evaluate("mrr", rows, search="length")


def test_a_gap_is_tested_by_shuffling_the_groups():
    errors, groups = np.array([1, 2, 6, 5, 8, 9, 4.0]), np.array(list("aaabbbb"))
    roles = {"target": errors * 0, "prediction": errors, "by": groups}
    (gap,) = er.evaluate("mae", **roles, gaps=True, resamples=4000).gaps
    assert (gap.best, gap.worst) == ({"group": "a"}, {"group": "b"})
    assert (gap.difference, gap.ratio) == pytest.approx((3.5, 3 / 6.5))
    every_way = [sum(three) for three in itertools.combinations(errors, 3)]
    exact = np.mean([abs(own / 3 - (35 - own) / 4) >= 3.5 - 1e-9 for own in every_way])
    assert gap.p_value == pytest.approx(exact, abs=0.02)


def test_rows_of_few_kinds_are_shuffled_as_counts_to_the_exact_p_value():
    is_right, group = np.repeat([[1, 0, 1, 0], [0, 0, 1, 1]], [30, 20, 22, 28], axis=1)
    roles = {"target": np.ones(100, int), "prediction": is_right, "by": group}
    (gap,) = er.evaluate("accuracy", **roles, gaps=True, resamples=3000).gaps
    # Of the 52 right rows, 30 or more fall into one of the two groups of 50.
    ways = sum(math.comb(52, right) * math.comb(48, 50 - right) for right in range(30, 51))
    assert gap.p_value == pytest.approx(2 * ways / math.comb(100, 50), abs=0.02)


def test_counts_are_shuffled_within_clusters_that_span_groups():
    cluster, group = np.arange(400) // 200, (np.arange(400) % 200 < np.repeat([20, 180], 200)) * 1
    roles = {"groups": group, "kinds": er.encode(cluster), "resamples": 200}

    def gap_of(table):
        return np.ptp(table[:, 1] / table.sum(axis=1))

    assert er.shuffle_test(gap_of, **roles) < 0.01
    assert er.shuffle_test(gap_of, **roles, clusters=cluster) == 1


def test_clusters_change_groups_whole():
    cluster = np.arange(400) // 100
    roles = {"target": cluster * 0, "prediction": cluster, "by": cluster // 2, "gaps": True}
    assert er.evaluate("mae", **roles).gaps[0].p_value < 0.001
    assert er.evaluate("mae", **roles, unit=cluster).gaps[0].p_value == pytest.approx(
        1 / 3, abs=0.05
    )


def test_rows_are_shuffled_within_clusters_that_span_groups():
    cluster, group = np.arange(400) // 100, (np.arange(400) % 100 < np.arange(400) // 4) * 1
    roles = {"target": cluster * 0, "prediction": cluster, "by": group, "gaps": True}
    assert er.evaluate("mae", **roles).gaps[0].p_value < 0.001
    assert er.evaluate("mae", **roles, unit=cluster).gaps[0].p_value == 1


@pytest.mark.parametrize(("power", "z"), [(0.8, 0.8416), (0.95, 1.6449)])
def test_a_sample_size_follows_the_textbook_formula(power, z):
    systems = {"old": "old", "new": "new"}
    (size,) = er.compare("accuracy", TABLE, systems=systems, detect=0.02, power=power).sample_sizes
    gains = (TABLE.new == TABLE.target) * 1 - (TABLE.old == TABLE.target)
    assert size.low < (1.96 + z) ** 2 * gains.var() / 0.02**2 < size.high < 1.3 * size.low


def test_equal_systems_show_no_sample_size():
    systems = {"a": "old", "b": "old"}
    assert er.compare("accuracy", TABLE, systems=systems, detect=0.02).sample_sizes[0].n is None


@pytest.mark.parametrize(
    ("metric", "asked", "message"),
    [
        ("mae", {"detect": 0.1}, "Use compare"),
        ("mae", {"gaps": True}, "--by"),
        ("mae", {"search": "agee"}, "Did you mean 'age'"),
        ("mean_error", {"search": "age"}, "better when higher or when lower"),
    ],
)
def test_what_cannot_be_diagnosed_is_refused(metric, asked, message):
    with refused(message):
        er.evaluate(metric, TABLE[:99], prediction="new", **asked)


def test_a_diagnosis_is_saved_whole():
    asked = {"search": "all", "by": "device", "gaps": True, "detect": 0.01}
    result = er.compare("accuracy", TABLE, systems={"old": "old", "new": "new"}, **asked)
    schema = json.loads(resources.files("evalregistry").joinpath("result.schema.json").read_text())
    jsonschema.validate(json.loads(result.to_json()), schema)
    assert result.findings and result.gaps and result.sample_sizes
    assert er.Result.from_json(result.to_json()) == result


def found_in(column, is_weak):
    roles = {"target": is_weak * 0, "prediction": is_weak * 1}
    (found,) = er.evaluate("mae", {**roles, "x": column}, search="all").findings
    assert found.n == is_weak.sum()
    return found.conditions["x"]


@pytest.mark.parametrize("kind", ["M8[D]", "M8[s]", str])
def test_dates_are_searched_in_ranges(kind):
    days = np.arange(1000) % 200
    dates = (np.datetime64("2024-01-01") + days).astype(kind)
    assert found_in(dates, days >= 160) == ">= 2024-06-09"


def test_a_column_that_is_mostly_zero_is_cut_above_zero():
    refund = np.append(np.zeros(1900), np.arange(5.0, 105))
    assert found_in(refund, refund > 0) == ">= 5"


def test_a_condition_on_narrow_floats_takes_the_rows_that_it_names():
    share = (np.arange(2000) % 20 / 20).astype(np.float32)
    assert found_in(share, share >= 0.7) == ">= 0.7"


def test_infinity_can_be_searched():
    ratio = np.resize([1, 2, 3, np.inf], 1000)
    assert found_in(ratio, ratio > 3) == "inf"


@pytest.mark.parametrize(("size", "unit"), [(100, None), (3000, "device")])
def test_too_little_data_is_not_said_to_have_no_weak_slice(size, unit):
    result = er.evaluate("accuracy", TABLE[:size], prediction="new", search="age", unit=unit)
    assert "not searched" in repr(result) and "found no slice" not in repr(result)


def test_a_metric_without_a_gap_says_why():
    roles = {"target": [1, 2], "prediction": [1, 3], "by": ["a", "a"]}
    result = er.evaluate(["mae", "mean_error"], **roles, gaps=True)
    assert [row.notes[-1].split(":")[0] for row in result.results[:2]] == [
        "no gap",
        "not diagnosed",
    ]


def test_a_difference_beyond_the_metrics_range_is_refused():
    with refused("write 0.01"):
        er.compare("accuracy", TABLE[:99], systems={"old": "old", "new": "new"}, detect=2)


@pytest.mark.parametrize("seed", [56, 68, 83])
def test_a_few_missed_positives_are_no_finding(seed):
    random = np.random.default_rng(seed)
    target = random.random(2000) < 0.02
    roles = {"target": target, "prediction": target & (random.random(2000) < 0.85)}
    assert not er.evaluate("recall", **roles, search={"noise": random.random(2000)}).findings


def test_a_difference_that_no_data_could_show_is_refused():
    systems = {"old": np.arange(40) % 3, "new": np.arange(40) % 5}
    with pytest.raises(er.UsageError, match="no data could show"):
        er.compare("mae", target=np.zeros(40), systems=systems, detect=1e-200)
