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
