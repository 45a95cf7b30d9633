import numpy as np
import pandas as pd
import pytest

import evalregistry as er
from tests import custom
from tests.custom import gap, median_gap

TABLE = pd.DataFrame(custom.table())


@pytest.mark.parametrize("interval", [None, 0.9])
@pytest.mark.parametrize("weight", [None, "w"])
def test_a_slice_equals_the_filtered_data(interval, weight):
    arguments = {"weight": weight, "interval": interval, "resamples": 50}
    metrics = ["mse", "r2", "spearman"]
    result = er.evaluate(metrics, TABLE, by=["colour", "fold,colour"], **arguments)
    assert [row.slice for row in result.results[:6:3]] == [{}, {"colour": "green"}]
    assert len(result.results) == 3 * (1 + 3 + 9)
    for row in result.results[3:]:
        rows = TABLE[(TABLE[list(row.slice)] == pd.Series(row.slice)).all(axis=1)]
        alone = er.evaluate(row.metric, rows, **arguments).get(row.metric)
        assert (row.value, row.n) == (pytest.approx(alone.value, rel=1e-12), len(rows))
        if interval:
            assert row.interval.low == pytest.approx(alone.interval.low)


def test_slices_inherit_options_resolved_on_all_data():
    labels = ["a", "b", "c", "a", "b"]
    result = er.evaluate("f1", target=labels, prediction=list("abcab"), by=[1, 1, 1, 2, 2])
    assert result.get("f1", slice={"group": 2}).options["average"] == "macro"


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        ({"by": ["x", "y", "x"]}, "group"),
        ({"by": pd.Series(["x", "y", "x"], name="site")}, "site"),
        ({"by": {"site": ["x", " y", "x "]}}, "site"),
        ({"by": {"c": "x", "b": "y", "a": "x", "unused": "z"}, "id": ["a", "b", "c"]}, "group"),
    ],
)
def test_the_forms_of_by(arguments, name):
    result = er.evaluate(gap, target=[0, 0, 0], prediction=[1, 5, 3], **arguments)
    assert result.to_dict() == {"gap": 3, f"gap/{name}_x": 2, f"gap/{name}_y": 5}


def test_rows_without_a_group_are_a_slice_of_their_own():
    result = er.evaluate(gap, target=[0, 0], prediction=[1, 5], by=[True, None])
    assert [(row.slice, row.value) for row in result.results] == [
        ({}, 3),
        ({"group": True}, 1),
        ({"group": None}, 5),
    ]


@pytest.mark.parametrize(
    ("bins", "expected"),
    [
        ([40, 18], {"(-inf, 18)": 1, "[18, 40)": 2, "[40, inf)": 3}),
        (2, {"(-inf, 40)": 3, "[40, inf)": 3}),
    ],
)
def test_bins(bins, expected):
    data = {"target": [0] * 6, "prediction": [0] * 6, "age": [70, 18, 3, 39.5, 40, 100]}
    result = er.evaluate(gap, data, by="age", bins={"age": bins})
    assert [(row.slice["age"], row.n) for row in result.results[1:]] == list(expected.items())


def test_across_gives_the_mean_and_deviation_over_folds():
    folds = (TABLE.target - TABLE.prediction).abs().groupby(TABLE.fold).median()
    (spread,) = er.evaluate(median_gap, TABLE, across="fold").spreads
    assert (spread.mean, spread.std, spread.folds) == pytest.approx((folds.mean(), folds.std(), 3))


def test_too_many_slices_are_refused():
    values = np.arange(150_000) / 7
    with pytest.raises(er.InputError, match="--bins"):
        er.evaluate(gap, target=values, prediction=values, by=values)


def test_a_boolean_column_names_its_slices_false_and_true():
    result = er.evaluate("mae", target=[0, 0], prediction=[1, 2], by={"new": [True, False]})
    assert result.to_dict() == {"mae": 1.5, "mae/new_False": 2, "mae/new_True": 1}


def sizes(result):
    return {next(iter(row.slice.values())): row.n for row in result.results[1:]}


@pytest.mark.parametrize(
    "dates",
    [
        ["2024-01-31", "2024/2/1 09:30", "2024. 2. 29.", "2024년 12월 30일", None],
        np.array(["2024-01-31", "2024-02-01T09:30", "2024-02-29", "2024-12-30", "NaT"], "M8[s]"),
        [20240131, 20240201, 20240229, 20241230, None],
    ],
)
def test_dates_are_binned_by_period(dates):
    def binned(period):
        roles = {"target": [0] * 5, "prediction": [1] * 5, "by": {"day": dates}}
        return sizes(er.evaluate("mae", **roles, bins={"day": period}))

    assert binned("month") == {"2024-01": 1, "2024-02": 2, "2024-12": 1, None: 1}
    assert binned("quarter") == {"2024Q1": 3, "2024Q4": 1, None: 1}
    assert binned("week") == {"2024-W05": 2, "2024-W09": 1, "2025-W01": 1, None: 1}


@pytest.mark.parametrize("date", ["01/02/2024", "2024-13-01"])
def test_a_doubtful_date_is_refused_at_its_update(date):
    accumulator = er.Composer("mae").accumulator(bins={"day": "month"})
    with pytest.raises(er.InputError, match="year first"):
        accumulator.update(target=[0], prediction=[1], by={"day": [date]})


@pytest.mark.parametrize("cell", [list, set, np.array, str])
@pytest.mark.parametrize("settings", [{}, {"interval": 0.9, "samples": True}])
def test_tags_give_overlapping_slices(cell, settings):
    tags = [cell(own) for own in (["a", "b"], ["b", "b"], [], ["c", "a"])]
    table = {"target": [0] * 4, "prediction": [1, 2, 4, 8], "tags": tags}
    result = er.evaluate("mae", table, by="tags", **settings)
    assert [(row.slice.get("tags"), row.value, row.n) for row in result.results] == [
        (None, 3.75, 4),
        ("a", 4.5, 2),
        ("b", 1.5, 2),
        ("c", 8, 1),
        (None, 4, 1),
    ]


def test_the_name_of_a_bin_is_no_list_of_tags():
    by = ["(0, 5]", "[10, 20]"]
    assert sizes(er.evaluate("mae", target=[0, 0], prediction=[1, 1], by=by)) == dict.fromkeys(
        by, 1
    )


def test_a_frame_has_a_column_for_each_slice_column():
    by = {"city": ["a", "b"], "n": [7, 7]}
    frame = er.evaluate("mae", target=[0, 0], prediction=[1, 3], by=by).to_frame()
    assert frame["city"].to_list() == [None, "a", "b", None]
    assert frame["slice.n"].to_list() == [None, None, None, 7]
