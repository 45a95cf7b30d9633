"""Choosing rows by ``where``, columns by a pattern, and ids of several columns."""

import pandas as pd
import pytest

import evalregistry as er
from evalregistry.cli import main
from tests.adapters.reading import refused

TABLE = pd.DataFrame(
    {
        "task": list("aabb"),
        "n": [1, 2, 1, 2],
        "target": [0, 0, 0, None],
        "prediction": [1, 2, 4, 8],
    }
)


@pytest.fixture(params=["frame", "csv", "parquet"])
def saved(request, tmp_path):
    def save(frame, name="a", column=""):
        if request.param == "frame":
            return frame
        getattr(frame, f"to_{request.param}")(
            path := tmp_path / f"{name}.{request.param}", index=False
        )
        return f"{path}:{column}" if column else path

    return save


@pytest.mark.parametrize(
    ("where", "value", "n"),
    [({"task": "a"}, 1.5, 2), ({"n": "1"}, 2.5, 2), ({"task": ["a", "b"], "n": 1.0}, 2.5, 2)],
)
def test_only_the_rows_that_match_are_read(saved, where, value, n):
    row = er.evaluate("mae", saved(TABLE), where=where).get("mae")
    assert (row.value, row.n, row.notes) == (value, n, ["rows left out by where: 2"])


def test_a_value_that_chooses_no_row_is_noted():
    row = er.evaluate("mae", TABLE, where={"task": ["a", "B"]}).get("mae")
    assert "values of where that chose no row ('task=B'): 1" in row.notes


def test_an_error_names_the_row_of_the_whole_table(saved):
    with refused("row 4", "is missing"):
        er.evaluate("mae", saved(TABLE), where={"task": "b"})
    with refused("no rows where task=c", "task has values such as 'a', 'b'"):
        er.evaluate("mae", saved(TABLE), where={"task": "c"})
    with refused("has no column 'tsk'"):
        er.evaluate("mae", saved(TABLE), where={"tsk": "a"})


def test_where_holds_in_accumulators_and_comparisons():
    accumulator = er.Composer("mae").accumulator(where={"n": 1})
    accumulator.update(TABLE[:2])
    accumulator.update(TABLE[2:])
    assert accumulator.compute()["mae"] == 2.5
    assert er.compare("mae", TABLE, system="task", where={"n": 1}).comparisons[0].difference == 3


def test_rows_are_chosen_before_a_join(saved):
    truth = pd.DataFrame({"n": [1, 2, 3], "split": ["test", "test", "train"], "target": 0})
    roles = {
        "target": saved(truth, "t", "target"),
        "prediction": saved(TABLE[["task", "n", "prediction"]], "p", "prediction"),
    }
    assert er.evaluate("mae", **roles, id="n", where={"task": "b", "split": "test"})["mae"] == 6
    with refused("lacks the id '3'"):
        er.evaluate("mae", **roles, id="n", where={"task": "b"})
    with refused("no rows where split=dev", "'test', 'train'"):
        er.evaluate("mae", **roles, id="n", where={"split": "dev"})


def test_values_beside_a_join_are_given_for_all_rows_of_the_first_table(saved):
    truth = pd.DataFrame({"n": [1, 2, 3], "split": ["test", "train", "test"], "target": 0})
    guess = pd.DataFrame({"n": [3, 2, 1], "prediction": [30, 20, 10]})
    roles = {"target": saved(truth, "t", "target"), "prediction": saved(guess, "p", "prediction")}
    result = er.evaluate("mae", **roles, id="n", where={"split": "test"}, weight=[3, 9, 1])
    assert result["mae"] == (3 * 10 + 30) / 4


def test_an_id_may_have_several_columns(saved):
    truth = TABLE[["task", "n"]].assign(target=[0, 2, 4, 8])
    guess = TABLE[["n", "task", "prediction"]][::-1]
    roles = {"target": saved(truth, "t", "target"), "prediction": saved(guess, "p", "prediction")}
    result = er.evaluate("mae", **roles, id=["task", "n"], samples=True)
    assert result["mae"] == 0.25
    assert result.samples()["id"].to_list() == ["a|1", "a|2", "b|1", "b|2"]


def test_the_parts_of_an_id_stay_apart():
    table = {"a": ["x|y", "x"], "b": ["z", "y|z"], "target": [0, 0], "prediction": [1, 3]}
    assert er.evaluate("mae", table, id=["a", "b"])["mae"] == 2


def test_a_pattern_takes_many_columns(saved):
    table = pd.DataFrame({"P_dog": [0.9, 0.2], "p_cat": [0.1, 0.8], "target": ["dog", "cat"]})
    assert er.evaluate("accuracy", saved(table), score="p_*")["accuracy"] == 1
    with refused("no column 'q_*'"):
        er.evaluate("accuracy", saved(table), score="q_*")


def test_a_pattern_passes_over_the_target_and_a_saved_index(saved):
    table = pd.DataFrame({"Unnamed: 0": [7, 8], "y": [1, 2], "y_1": [3, 4], "y_2": [3, 4]})
    for pattern in ("y*", "*"):
        assert er.evaluate("crps", saved(table), target="y", prediction=pattern)["crps"] == 2
    bounds = {"lower": "y_1", "upper": "y_2"}
    given = {"target": "y", "prediction": "y*", "roles": bounds}
    assert er.evaluate(["crps(fair=true)", "interval_width"], table, **given).results[0].value == 2


def test_a_column_with_exactly_that_name_comes_first():
    assert er.evaluate("mae", {"target": [0], "y*": [1], "y1": [5]}, prediction="y*")["mae"] == 1


def test_the_command_line_and_an_evaluation_file_choose_alike(tmp_path, capsys, monkeypatch):
    TABLE.to_csv(data := tmp_path / "a.csv", index=False)
    (job := tmp_path / "job.toml").write_text("data = 'a.csv'\nid = ['task', 'n']\nwhere.n = 1")
    flags = [str(data), "--where", "n=1", "--id", "task", "--id", "n"]
    for arguments in flags, [str(job)]:
        monkeypatch.setattr("sys.argv", ["evalregistry", "run", *arguments, "-m", "mae"])
        assert not main()
        assert "2.5000" in capsys.readouterr().out


def test_where_keeps_two_versions_from_passing_for_one_number(saved):
    table = TABLE[:3].assign(python=["3.1", "3.10", "3.9"])
    with pytest.raises(er.InputError, match=r"both 3\.1 and 3\.10"):
        er.evaluate("mae", saved(table), where={"python": "3.10"})
    assert er.evaluate("mae", saved(table), where={"python": 3.9})["mae"] == 4


def test_where_reads_a_float32_as_it_was_typed(saved):
    table = TABLE[:3].assign(rate=[0.1, 0.2, 0.3]).astype({"rate": "float32"})
    assert er.evaluate("mae", saved(table), where={"rate": 0.2})["mae"] == 2
