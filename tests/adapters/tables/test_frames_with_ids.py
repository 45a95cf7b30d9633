from typing import Annotated, ClassVar

import attrs
import numpy as np
import pandas as pd
import polars as pl
import pytest

import evalregistry as er
from tests.adapters.reading import read, refused

SOLUTION = {"Id": [1, 2, 3], "price": [10.0, 20.0, 30.0]}
SUBMISSION = {"Id": [1, 3, 2], "price": [11.0, 33.0, 22.0]}
JOINED, AS_THEY_STAND = (1 + 2 + 3) / 3, (1 + 13 + 8) / 3


def mae(*data, **roles):
    return er.evaluate("mae", *data, **roles)["mae"]


@pytest.fixture(params=["csv", "parquet", "ndjson", dict, pd.DataFrame, pl.DataFrame])
def table(request, write):
    def table(name, columns):
        if callable(request.param):
            return request.param(columns)
        getattr(pl.DataFrame(columns), f"write_{request.param}")(f"{name}.{request.param}")
        return f"{name}.{request.param}:price"

    return table


@pytest.mark.parametrize("name", ["Id", "id", "house_id", "PassengerId"])
@pytest.mark.parametrize("spell", [int, "n{}".format])
def test_tables_whose_ids_disagree_pair_only_as_told(table, name, spell):
    roles = {
        role: table(role, {name: list(map(spell, columns["Id"])), "price": columns["price"]})
        for role, columns in [("target", SOLUTION), ("prediction", SUBMISSION)]
    }
    with refused("row 2", f"'{spell(2)}', but", f"'{spell(3)}'", f"--id {name}", "--id @position"):
        mae(**roles)
    assert mae(**roles, id=name) == pytest.approx(JOINED)
    assert mae(**roles, id="@position") == pytest.approx(AS_THEY_STAND)


def test_the_data_is_one_of_the_tables(table):
    roles = {"target": "price", "prediction": table("p", SUBMISSION)}
    with refused("--id Id"):
        mae(SOLUTION, **roles)
    assert mae(SOLUTION, **roles, id="Id") == pytest.approx(JOINED)
    assert mae(SOLUTION, target="price", prediction="price", id="@position") == 0


@pytest.mark.parametrize("ids", [[1, 2, 3], ["1.0", "2.0", "3.0"], ["01", " 2", None]])
def test_ids_that_agree_are_no_output(table, ids):
    prediction = table("p", {"ID": ids, "price": SUBMISSION["price"]})
    assert mae(target=table("y", SOLUTION), prediction=prediction) == pytest.approx(AS_THEY_STAND)


def test_what_is_only_named_like_ids(write):
    write("y.csv", "id,class_id,v\n1,5,1\n2,5,2\n")
    write("p.csv", "id,class_id,v\n2,6,1\n2,5,2\n")
    assert mae(target="y.csv:id", prediction="p.csv:id") == 0.5
    languages = write("languages.txt", "id\nen\nid\n")
    assert read(target=languages, prediction=write("p.txt", "id\nid\nen\n"))["target"][0] == "id"
    scores = pd.DataFrame({"en": [0.9, 0.2, 0.4], "id": [0.1, 0.8, 0.6]})
    assert read(score=scores)["score"] == scores.to_numpy().tolist()
    assert read(target=pd.DataFrame({"class_id": [4, 5]})) == {"target": [4, 5]}


def test_joined_frames_keep_their_other_columns():
    target = pd.DataFrame({"key": ["a", "b"], "x": [1, 2], "y": [3, 4], "w": [1, 3]})
    prediction = pl.DataFrame({"key": ["b", "a"], "x": [2, 2], "y": [4, 4]})
    assert mae(target=target, prediction=prediction, id="key", weight="w") == 0.25
    with refused("prediction lacks the id 'a', which target has"):
        mae(target=target, prediction=prediction[:1], id="key", weight="w")


def test_dicts_join_on_their_keys(write):
    target = {"a": 1, "b": 2}
    assert mae(target=target, prediction={"b": np.float32(2), "a": 2}) == 0.5
    assert mae(target=target, prediction={"b": 2, "a": 2}, weight={"b": 3, "a": 1}) == 0.25
    assert mae(target=target, prediction=write("p.csv", "key,p\nb,2\na,2\n"), id="key") == 0.5
    labels = {"target": {1: "x", 2: "y"}, "prediction": {2: "y", 1: "x"}}
    assert er.evaluate("accuracy", **labels)["accuracy"] == 1
    with refused("prediction lacks the id 'b'", "target lacks the id 'c'"):
        mae(target=target, prediction={"c": 2, "a": 1})
    for prediction in ([1, 2], "p.csv:p"):
        with refused("target is a dict by id", "id=COLUMN"):
            mae(target=target, prediction=prediction)


def test_data_beside_roles_that_are_all_values(write):
    frame = pd.DataFrame({"note": ["a", "b"], "y": [1, 2], "p": [1, 4]})
    for data in (frame, pl.DataFrame(frame).lazy(), write("d.csv", frame.to_csv())):
        assert mae(data, target=frame.y, prediction=frame.p) == 1
    assert mae(frame, target=frame.y, prediction=frame.p, by="note") == 1
    with refused("the data has 2, target has 1"):
        mae(frame, target=frame.y[:1], prediction=frame.p[:1])


def test_close_ids_beside_far_ones_join():
    ids = [2**63 - 1, -(2**63), *range(50)]
    shuffled = np.random.default_rng(0).permutation(len(ids)).tolist()
    target = dict(zip(ids, range(len(ids)), strict=True))
    assert mae(target=target, prediction={ids[row]: row for row in shuffled}) == 0


def test_dicts_of_lists_are_by_id_where_the_metric_reads_lists():
    @attrs.frozen
    class Shortfall(er.SumRows):
        types: ClassVar = dict.fromkeys(["target", "prediction"], "list[number]")

        def roles(self, available):
            return "target", "prediction"

        def measure(self, batch):
            lengths = batch.lists("target").lengths - batch.lists("prediction").lengths
            return batch.derive({"rows": abs(lengths)})

    @er.metric(higher_is_better=False)
    def shortfall(sums: Annotated[er.Sums, Shortfall]):
        return sums.mean

    for first, value in ([1], 0), ([1, 5], 0.5):
        roles = {"target": {"a": first, "b": [2]}, "prediction": {"b": [2], "a": [1]}}
        row = er.evaluate(shortfall, **roles).get(shortfall)
        assert (row.value, row.n) == (value, 2)
