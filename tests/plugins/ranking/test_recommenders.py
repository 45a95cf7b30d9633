"""The shapes in which recommenders and vector indexes give their results."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import evalregistry as er


def value(metric, **arguments):
    return er.evaluate(metric, **arguments).results[0].value


@pytest.mark.parametrize(
    "form", ["csr_matrix", "csc_array", "coo_array", "lil_matrix", "dok_array"]
)
def test_a_sparse_matrix_holds_the_grades_of_its_columns(form):
    target = getattr(scipy.sparse, form)(np.array([[0, 0, 3, 0], [0, 1, 0, 2], [0, 0, 0, 0]]))
    shown = np.array([[2, 0], [1, 0], [0, 1]])
    assert value("recall@2", target=target, prediction=shown) == 0.5
    assert value("dcg@1", target=target, prediction=shown.tolist()) == pytest.approx(4 / 3)


def test_a_sparse_matrix_stays_sparse():
    users = np.arange(20_000)
    target = scipy.sparse.identity(len(users), format="csr")
    tracemalloc.start()
    found = value("mrr", target=target, prediction=np.stack([users + 1, users], axis=1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == 0.5
    assert peak < 30e6


@pytest.mark.parametrize("form", [list, np.array, lambda rows: dict(enumerate(rows))])
@pytest.mark.parametrize(("pad", "option"), [(-1, ""), (-100, ""), (0, "(ignore=0)")])
def test_padding_is_no_document(form, pad, option):
    given = {"target": form([[4, 2], [7, pad]]), "prediction": form([[4, 2, 9], [3, pad, pad]])}
    assert value(f"hit_rate@3{option}", **given) == 0.5
    given["prediction"] = form([[4, 2, 9], [3, 7, pad]])
    assert value(f"recall@2{option}", **given) == 1


def test_padding_among_words_and_beside_scores():
    assert value("mrr", target=[["a", -1]], prediction=[["b", -1, -1]]) == 0
    assert value("mrr(ignore=PAD)", target=[["a", "PAD"]], prediction=[["PAD", "b", "a"]]) == 0.5
    assert value("mrr", target=[[3]], prediction=[[3, -1, -1]], score=[[-0.5, 0, np.nan]]) == 1


@pytest.mark.parametrize("form", [np.array, pd.DataFrame])
@pytest.mark.parametrize("rows", [[[2, 1], [3, np.nan]], [["2", "1"], ["3", None]]])
def test_the_short_rows_of_a_matrix_may_end_in_gaps(form, rows):
    assert value("mrr", target=[{1}, {3}], prediction=form(rows)) == 0.75
    assert value("recall@1", target=form(rows), prediction=[[1], [3]]) == 0.75
    with pytest.raises(er.InputError, match=r"row 2.*missing='wrong'"):
        value("mrr", target=[{1}, {3}], prediction=form([rows[0], rows[1][1:] * 2]))


def test_minus_one_before_a_document_may_be_padding_or_an_id():
    given = {"target": [[4]], "prediction": [[-1, 4]]}
    with pytest.raises(er.InputError, match="ignore=-1"):
        value("mrr", **given)
    assert value("mrr(ignore=-1)", **given) == 1
    assert value("mrr(ignore=-100)", **given) == 0.5


@pytest.mark.parametrize("form", [list, np.array])
@pytest.mark.parametrize("spell", [int, "item {}".format])
@pytest.mark.parametrize("lengths", [(3, 1), (1, 1)])
def test_lists_in_the_cells_of_a_csv(form, spell, lengths, tmp_path):
    liked = [
        list(map(spell, row[:n])) for row, n in zip([[12, 11, 130], [7]], lengths, strict=True)
    ]
    shown = [list(map(spell, row)) for row in ([12, 5, 9], [1, 2, 7], [])]
    table = pd.DataFrame({"liked": map(form, [*liked, liked[1]]), "shown": map(form, shown)})
    table.to_csv(path := tmp_path / "lists.csv")
    assert value("mrr", data=path, target="liked", prediction="shown") == pytest.approx(4 / 9)
    assert value("mrr", target=f"{path}:liked", prediction=f"{path}:shown") == pytest.approx(4 / 9)


def test_grades_and_scores_in_the_cells_of_a_csv(tmp_path):
    (path := tmp_path / "lists.csv").write_text(
        'target,score\n[0 1],[9.e-01 1.e-01]\n"[1, 0, 0]","[0.5, 0.25, -inf]"\n'
    )
    assert value("mrr", data=path) == 0.75


def test_sets_in_the_cells_of_a_csv(tmp_path):
    table = pd.DataFrame({"target": [{"a", "b"}, set()], "prediction": [["c", "a"], ["a"]]})
    table.to_csv(path := tmp_path / "sets.csv")
    assert value("recall@2", data=path) == 0.25


LOG = pd.DataFrame({"user_id": [1, 2, 1], "item_id": [5, 6, 5]})
RUN = {1: [9, 5], 2: [6]}
NO_GRADES = {
    "seconds": [881250949, 891717742, 978887116],
    "milliseconds": [1.7e12, 1.8e12, 1.9e12],
    "dates": pd.to_datetime(["2024-01-01 10:00", "2024-01-02 11:00", "2024-01-03 12:00"]),
    "dates as text": ["1/2/2024", "1/3/2024", None],
    "dates in words": ["2 Jan 2024", "March 3, 2024", "2024 01 04"],
    "one word": ["click"] * 3,
}


@pytest.mark.parametrize("column", NO_GRADES)
@pytest.mark.parametrize("suffix", [None, "csv", "parquet"])
def test_a_log_of_interactions_may_have_columns_that_cannot_be_grades(column, suffix, tmp_path):
    target = LOG.assign(extra=NO_GRADES[column])
    if suffix:
        getattr(target, f"to_{suffix}")(target := tmp_path / f"log.{suffix}", index=False)
    assert value("map", target=target, prediction=RUN) == 0.75


@pytest.mark.parametrize("column", [[1, 0, 1], [250, 3, 12], ["yes", "no", "yes"], [0, 0, 0]])
def test_a_column_that_may_be_grades_is_not_ignored(column):
    with pytest.raises(er.InputError, match=r"no column of grades.*'extra'"):
        value("map", target=LOG.assign(extra=column, at=NO_GRADES["seconds"]), prediction=RUN)


@pytest.mark.parametrize(
    ("qrels", "dcg"),
    [
        ("1\t5\t3\t881250949\n2\t6\t4\t891717742\n", 2),
        ("1::5::3::881250949\n2::6::4::891717742\n", 2),
        ("1,5,3.0,2024-01-01\n2,6,4.0,2024-01-02\n", 2),
        ("1 0 5 3 881250949\n2 0 6 4 891717742\n", 2),
        ("1 5 881250949\n2 6 891717742\n", 0.5),
        ("user item timestamp\n1 5 881250949\n2 6 891717742\n", 0.5),
    ],
)
def test_a_timestamp_at_the_end_of_a_line_is_no_grade(qrels, dcg, tmp_path):
    (tmp_path / "u.data").write_text(qrels)
    (tmp_path / "run").write_text("1 9 0.9 881250949\n1 5 0.5 881250950\n2 6 0.1 881250951\n")
    assert value("dcg@1", target=tmp_path / "u.data", prediction=tmp_path / "run") == dcg


def test_a_role_is_never_ignored():
    with pytest.raises(er.UsageError, match="score='distance'"):
        value("mrr", target={1: {5}}, prediction={1: {5: 0.5}}, score="distance")
    with pytest.raises(er.UsageError, match=r"prediction.*id="):
        value("mrr", query=[1, 1], target=[0, 1], prediction=["a", "b"], score=[0.5, 0.1])


def test_a_user_that_a_joined_file_lacks_has_nothing_ranked(tmp_path):
    (tmp_path / "liked.csv").write_text("user,items\n1,[3]\n2,[5]\n")
    (tmp_path / "shown.csv").write_text('user,items\n2,"[1, 5]"\n')
    given = {"target": f"{tmp_path}/liked.csv:items", "prediction": f"{tmp_path}/shown.csv:items"}
    assert value("mrr", **given, id="user", missing="wrong") == 0.25


def test_without_files_no_string_is_a_path():
    qrels, run = "examples/ranking/qrels.txt", "examples/ranking/neural.txt"
    for given in ({"target": qrels, "prediction": run}, {"target": {1: {2}}, "score": run}):
        with pytest.raises(er.Error, match="files"):
            value("mrr", **given, files=False)
    assert value("mrr", target={qrels: {run}}, prediction={qrels: [run]}, files=False) == 1
    table = {"q": [1, 1], "grade": [0, 1], "model.v2": [0.9, 0.1]}
    assert value("mrr", data=table, query="q", target="grade", score="model.v2", files=False) == 0.5
