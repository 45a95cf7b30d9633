from typing import Annotated

import attrs
import numpy as np
import pytest

import evalregistry as er
from tests.custom import gap, median_gap

DATA = {"target": [1, None, 2, 3], "prediction": [2, 0, 7, 0], "name": list("abcd")}


def test_samples_keep_their_row_numbers():
    result = er.evaluate([gap, "rmse", median_gap], DATA, samples=True, missing="drop")
    assert result.samples().to_dict(as_series=False) == {
        "row": [1, 3, 4],
        "target": [1, 2, 3],
        "prediction": [2, 7, 0],
        "gap": [1, 5, 3],
        "rmse": [1, 5, 3],
    }


def test_the_worst_follow_the_direction():
    result = er.evaluate([gap, "mean_error"], DATA, id="name", worst=2, missing="drop")
    assert [worst.table["id"].tolist() for worst in result.worst] == [["c", "d"]] * 2
    result = er.evaluate("accuracy", target=[1, 0, 1], prediction=[1, 1, 1], worst=1)
    assert result.worst[0].table["row"].tolist() == [2]


def test_samples_of_a_comparison_name_their_system():
    systems = {"old": [1, 2], "new": [3, 4]}
    samples = er.compare(gap, target=[0, 0], systems=systems, samples=True).samples()
    assert samples["system", "gap"].rows() == [("old", 1), ("old", 2), ("new", 3), ("new", 4)]


def test_asking_for_samples_that_do_not_exist():
    with pytest.raises(er.UsageError, match="single unit"):
        er.evaluate(median_gap, target=[1], prediction=[1], samples=True)
    with pytest.raises(er.UsageError, match="samples=True"):
        er.evaluate(gap, target=[1], prediction=[1]).samples()


def test_the_worst_segments_show_every_reference():
    data = {"a": ["x y", "p q"], "b": ["x z", "p r"], "prediction": ["x y", "s t"]}
    (worst,) = er.evaluate("chrf", data, target=["a", "b"], worst=1).worst
    assert worst.table["target"].tolist() == ["p q | p r"]


@attrs.frozen
class Without(er.SumRows):
    left_out: int = 0

    def roles(self, available):
        return ("target",)

    def measure(self, batch):
        kept = batch.take(np.flatnonzero(batch["target"] != self.left_out))
        return kept.derive({"rows": kept["target"][:, None] * 10.0})


@er.metric(higher_is_better=True)
def tenfold(sums: Annotated[er.Sums, Without]):
    return sums.mean


def test_metrics_that_leave_out_different_units_keep_their_values_on_the_right_rows():
    registry = er.Registry(discover=False)
    registry.register(tenfold)
    names = ["tenfold(left_out=1)", "tenfold(left_out=2)"]
    result = er.evaluate(names, target=[1, 2, 3], samples=True, registry=registry)
    rows = result.samples().fill_nan(None).sort("row")["row", *names].rows()
    assert rows == [(1, None, 10), (2, 20, None), (3, 30, 30)]


def test_the_worst_rows_of_an_undefined_value_are_those_that_cause_it():
    result = er.evaluate("rmsle", target=[1, 2, 3], prediction=[90, -5, 3], worst=1)
    assert result.get("rmsle").undefined
    assert result.worst[0].table["prediction"].tolist() == [-5]


def test_the_worst_rows_of_a_share_without_a_direction_are_its_misses():
    bounds = {"lower": [0, 0, 0], "upper": [2, 2, 2]}
    result = er.evaluate("interval_coverage", target=[1, 5, 1], roles=bounds, worst=1)
    assert result.worst[0].table["interval_coverage"].tolist() == [0]
