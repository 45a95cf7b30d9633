import os

import pandas as pd
import pytest

import evalregistry as er
from tests.adapters.reading import refused


@pytest.mark.parametrize(
    ("metric", "given", "unread"),
    [
        ("log_loss", "score", "query"),
        ("log_loss", "score", "prediction"),
        ("mae", "prediction", "score"),
    ],
)
def test_a_role_that_no_metric_can_read_is_refused(metric, given, unread):
    table = {"target": [0, 1], given: [0.2, 0.6], unread: [1, 1]}
    with refused(f"{unread} is given"):
        er.evaluate(metric, **table)
    with refused(f"{unread} is given"):
        er.evaluate(metric, table, **{unread: unread})
    assert er.evaluate(metric, table).results[0].n == 2  # A column is not asked for by its name.


def test_a_missing_answer_counts_as_wrong():
    roles = {"target": ["a", "b", "c"], "prediction": ["a", None, float("nan")]}
    with refused("row 2", "missing='wrong'", "missing='drop'"):
        er.evaluate("exact_match", **roles)
    row = er.evaluate("exact_match", **roles, missing="wrong").results[0]
    assert (row.value, row.n, row.notes) == (1 / 3, 3, ["missing predictions counted as wrong: 2"])


def test_an_id_without_a_prediction_counts_as_wrong(tmp_path):
    (truth := tmp_path / "t.csv").write_text("q,answer\n1,a\n2,b\n3,c\n")
    (guess := tmp_path / "p.csv").write_text("q,answer\n3,c\n")
    for data, roles in [
        (None, {"target": {1: "a", 2: "b", 3: "c"}, "prediction": {3: "c"}}),
        (None, {"target": truth, "prediction": guess, "id": "q"}),
        (guess, {"target": truth, "prediction": "answer", "id": "q"}),
    ]:
        with refused("lacks the id '1', '2'", "missing='wrong'"):
            er.evaluate("exact_match", data, **roles)
        assert er.evaluate("exact_match", data, **roles, missing="wrong")["exact_match"] == 1 / 3
    with refused("target lacks the id '9'"):
        er.evaluate("exact_match", target={1: "a"}, prediction={1: "a", 9: "b"}, missing="wrong")


@pytest.mark.parametrize("role", ["target", "prediction"])
def test_no_target_or_number_can_count_as_wrong(role):
    with refused(role, "Only a predicted label, text or list"):
        er.evaluate("mae", **{"target": [1], "prediction": [1], role: [None]}, missing="wrong")


def test_a_dask_frame_is_read_without_a_scheduler():
    frames = pytest.importorskip("dask.dataframe")
    table = frames.from_pandas(pd.DataFrame({"target": [1, 2, 3], "prediction": 0}), npartitions=2)
    assert er.evaluate("mae", table)["mae"] == 2


@pytest.mark.parametrize(
    ("metric", "arguments"),
    [
        ("exact_match", {"target": "a.csv", "prediction": ["x"]}),
        ("mae", {"data": "a.csv"}),
        ("mae", {"data": ["a.csv"]}),
        ("mae", {"data": "-"}),
        ("mae", {"target": "a.csv:target", "prediction": [1]}),
        ("mae", {"target": [1], "prediction": [1], "weight": "a.csv:target"}),
        ("mae", {"target": [1], "prediction": [1], "by": "a.csv:target"}),
        (
            "mae",
            {"target": [1], "prediction": [1], "baseline": "a.csv", "require": "mae<=baseline"},
        ),
        ("mrr", {"target": "a.csv", "prediction": {"q": ["d"]}}),
    ],
)
def test_a_service_can_turn_files_off(metric, arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text("target,prediction\n1,1\n")
    composer, asked, stat = er.Composer(metric, files=False), [], os.stat
    monkeypatch.setattr(os, "stat", lambda path, **more: asked.append(path) or stat(path, **more))
    for call in (
        lambda: er.evaluate(metric, **arguments, files=False),
        lambda: composer.run(**arguments, files=True),
    ):
        with refused("files=False"):
            call()
    assert not [path for path in asked if "a.csv" in str(path)]


def test_without_files_a_column_may_be_named_like_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.b").write_text("9\n")
    composer, table = er.Composer("mae", files=False), {"a.b": [1], "prediction": [3]}
    assert composer.run(table, target="a.b", by="a.b")["mae"] == 2
    with refused("files=False"):
        composer.accumulator().update(target="a.b", prediction=[3])
    with refused("files=False"):
        composer.compare(target=[1], systems={"a": [1], "b": "a.b"})


def test_a_query_beside_a_metric_of_labels_points_to_its_namesake_for_rankings():
    with pytest.raises(er.UsageError, match="Did you mean 'precision@10'"):
        er.evaluate("precision", target=[1, 0], score=[0.9, 0.2], query=["a", "a"])
