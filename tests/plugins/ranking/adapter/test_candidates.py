"""Candidates with scores: ranks in place of scores, missing scores, and padding."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

import evalregistry as er

GRADES = [[0, 1, 0], [1, 0, 0]]


def forms(grades, scores):
    """The same candidates in each form that has scores."""
    cells = [
        (query, f"d{at}", grade, score)
        for query, rows in enumerate(zip(grades, scores, strict=True))
        for at, (grade, score) in enumerate(zip(*rows, strict=True))
    ]
    table = pd.DataFrame(cells, columns=["query", "doc", "target", "output"])
    qrels, run = ({q: {c[1]: c[at] for c in cells if c[0] == q} for q in (0, 1)} for at in (2, 3))
    return {
        "lists": {"target": grades, "score": scores},
        "matrices": {"target": np.array(grades, float), "score": np.array(scores, float)},
        "table": {"data": table, "score": "output"},
        "table with ids": {"data": table, "score": "output", "id": "doc"},
        "dicts": {"target": qrels, "prediction": run},
        "rows of dicts": {"target": list(qrels.values()), "prediction": list(run.values())},
        "two tables": {"target": table, "prediction": table, "score": "output"},
        "ids beside scores": {
            "target": list(qrels.values()),
            "prediction": list(map(list, run.values())),
            "score": scores,
        },
    }


every_form = pytest.mark.parametrize("form", forms(GRADES, GRADES))


def value(metric, **arguments):
    return er.evaluate(metric, **arguments).results[0].value


@every_form
@pytest.mark.parametrize("first", [0, 1])
def test_scores_that_count_the_candidates_may_be_ranks(form, first):
    roles = forms(GRADES, (np.array([[1, 0, 2], [1, 2, 0]]) + first).tolist())[form]
    with pytest.raises(er.InputError, match=r"ranks=true.*ranks=false"):
        value("mrr", **roles)
    assert value("mrr(ranks=true)", **roles) == (1 + 1 / 2) / 2
    assert value("mrr(ranks=false)", **roles) == pytest.approx((1 / 3 + 1 / 2) / 2)


@every_form
@pytest.mark.parametrize("scores", [[[3, 2, 1], [3, 2, 1]], [[3, 2, 1], [4, 1, 2]]])
def test_other_whole_numbers_are_scores(form, scores):
    assert value("mrr", **forms(GRADES, scores)[form]) == 0.75


def test_ranks_are_noticed_though_they_come_one_at_a_time():
    accumulator = er.Composer("mrr").accumulator()
    for rank in (2, 1, 3):
        accumulator.update(query=["q"], target=[rank == 1], score=[rank])
    with pytest.raises(er.InputError, match="ranks=true"):
        accumulator.compute()


def test_a_column_called_rank_holds_ranks_even_with_gaps():
    table = {"query": [1, 1, 1], "target": [0, 0, 1], "Rank": [9, 5, 1]}
    assert value("mrr", data=table, score="Rank") == 1
    assert value("mrr(ranks=false)", data=table, score="Rank") == 1 / 3


def test_ranks_do_not_reverse_a_list_or_reach_a_table_metric():
    assert value("mrr(ranks=true)", target=[{"a"}], prediction=[["a", "b"]]) == 1
    result = er.evaluate(["mrr(ranks=true)", "roc_auc"], query=[1, 1], target=[1, 0], score=[1, 2])
    assert [row.value for row in result.results] == [1, 0]


def test_the_metrics_must_read_the_input_alike():
    with pytest.raises(er.UsageError, match=r"ranks.*every ranking metric"):
        er.evaluate(["mrr(ranks=true)", "map"], target=[[0, 1]], score=[[1, 2]])


@every_form
@pytest.mark.parametrize("missing", ["drop", "wrong"])
def test_a_missing_score_keeps_its_judgment(form, missing):
    roles = forms([[1, 1, 0], [1, 0, 0]], [[0.9, None, 0.1], [None, None, None]])[form]
    with pytest.raises(er.InputError, match="missing='wrong'"):
        value("recall@3", **roles)
    row = er.evaluate("recall@3", **roles, missing=missing).results[0]
    assert (row.value, row.n) == (0.25, 2)


def test_a_comparison_drops_no_candidate_for_one_system_alone():
    table = {"query": [1, 1], "target": [0, 1], "a": [0.9, 0.5], "b": [None, 0.5]}
    systems = {name: {"score": name} for name in "ab"}
    with pytest.raises(er.InputError, match="missing='wrong'"):
        er.compare("mrr", table, systems=systems, missing="drop")
    (found,) = er.compare("mrr", table, systems=systems, missing="wrong").comparisons
    assert found.difference == 0.5


@pytest.mark.parametrize("gap", [None, np.nan, ""])
def test_a_missing_list_ranks_nothing(gap):
    for roles in (
        {"target": [{"a"}, {"b"}], "prediction": [gap, ["b"]]},
        {"target": [{"a"}, {"b"}], "prediction": [gap, {"b": 0.5}]},
        {"target": {1: {"a"}, 2: {"b"}}, "prediction": {1: gap, 2: ["b"]}},
        {"target": [[1, 0], [1]], "score": [gap, [0.5]]},
    ):
        for missing in ("error", "drop"):
            with pytest.raises(er.InputError, match="missing='wrong'"):
                value("mrr", **roles, missing=missing)
        assert value("mrr", **roles, missing="wrong") == 0.5


def test_an_update_may_have_only_missing_lists():
    accumulator = er.Composer("mrr").accumulator(missing="wrong")
    accumulator.update(target=[{"a"}], prediction=[None])
    accumulator.update(target=[{"a"}], prediction=[["a"]])
    assert accumulator.compute()["mrr"] == 0.5


@every_form
@pytest.mark.parametrize(("metric", "padding"), [("mrr(ignore=-1)", -1), ("mrr", -100)])
def test_an_ignored_candidate_takes_no_rank(form, metric, padding):
    grades = [[1, 0, padding], [0, padding, 1]]
    assert value(metric, **forms(grades, [[-0.5, -2, 0.0], [0.3, 0.9, 0.1]])[form]) == 0.75


@every_form
def test_a_query_of_only_padding_is_skipped(form):
    roles = forms([[0, 1], [-1, -1]], [[0.9, 0.1], [0.5, 0.4]])[form]
    row = er.evaluate("mrr(ignore=-1)", **roles).results[0]
    assert (row.value, row.n) == (0.5, 1)


def test_a_padded_candidate_needs_no_score():
    assert value("mrr(ignore=-1)", target=[[0, 1, -1]], score=[[0.9, 0.1, np.nan]]) == 0.5


def test_grades_that_end_in_minus_one_may_be_padded():
    roles = {"target": [[1, 0, -1], [0, 1, 0]], "score": [[0.5, 0.1, 0.9], [0.1, 0.9, 0.2]]}
    with pytest.raises(er.InputError, match="ignore=-1"):
        value("mrr", **roles)
    assert value("mrr(ignore=-100)", **roles) == 0.75
    assert value("mrr", target=[[1, -1]], score=[[0.1, 0.9]]) == 0.5
    assert value("mrr", target=[[-1, 0, 1]], score=[[0.9, 0.1, 0.5]]) == 0.5


@pytest.mark.parametrize("form", [list, np.array])
def test_lists_of_one_candidate(form):
    assert value("ndcg", target=form([[2], [0]]), score=form([[0.3], [0.1]])) == 0.5


def test_columns_of_width_one_beside_their_queries():
    roles = {"target": np.array([[0], [1]]), "score": np.array([[0.9], [0.1]])}
    assert value("mrr", **roles, query=[7, 7], id=["a", "b"]) == 0.5


SCORES = np.array([[0.1, 0.9, 0.5], [0.7, 0.2, 0.3]])
HELD_OUT = {
    "a list": [2, 1],
    "an array": np.array([2, 1]),
    "a column": np.array([[2], [1]]),
    "sets": [{2}, {1}],
    "sparse": scipy.sparse.csr_array([[0, 0, 1], [0, 1, 0]]),
}


@pytest.mark.parametrize("form", HELD_OUT)
def test_a_held_out_item_is_a_column_of_the_scores(form):
    assert value("mrr", target=HELD_OUT[form], score=SCORES) == pytest.approx((1 / 2 + 1 / 3) / 2)
    assert value("hit_rate@2", target=HELD_OUT[form], score=SCORES.tolist()) == 0.5


@pytest.mark.parametrize("items", [["a", "b", "c"], [2, 0, 1]])
def test_named_columns_of_scores_are_matched_by_name(items):
    score = pd.DataFrame(SCORES, columns=items)
    assert value("hit_rate@1", target=[items[1], items[0]], score=score) == 1


@pytest.mark.parametrize("target", [[3, 1], [-2, 1], ["a", "b"]])
def test_a_held_out_item_must_be_among_the_columns(target):
    with pytest.raises(er.InputError, match=r"row 1.*no column"):
        value("mrr", target=target, score=SCORES)


def test_held_out_items_beside_a_metric_of_classes():
    result = er.evaluate(
        ["mrr", "accuracy"], target=[1, 2], score=[[0.1, 0.6, 0.3], [0.5, 0.2, 0.3]]
    )
    assert (result["mrr"], result["accuracy"]) == (0.75, 0.5)


candidates = st.tuples(st.sampled_from([0, 1, 2, 9]), st.sampled_from([0.25, 0.5, 0.75, None]))


@settings(max_examples=40)
@given(st.lists(st.lists(candidates, max_size=4), min_size=1, max_size=4), st.randoms())
def test_padding_and_gaps_agree_with_a_plain_run_however_the_rows_arrive(queries, random):
    queries = [[(1, 0.1), *query] for query in queries]
    rows = [(q, d, *cell) for q, query in enumerate(queries) for d, cell in enumerate(query)]
    qrels, run = ({q: {} for q in range(len(queries))} for _ in range(2))
    for query, document, grade, score in rows:
        if grade != 9:
            qrels[query][document] = grade
            run[query] |= {} if score is None else {document: score}
    metrics = ["map", "ndcg@2", "judged@3", "bpref"]
    accumulator = er.Composer(metrics, options={"ignore": 9}).accumulator(missing="wrong")
    random.shuffle(rows)
    for part in filter(None, [rows[::2], rows[1::2]]):
        columns = map(list, zip(*part, strict=True))
        accumulator.update(**dict(zip(["query", "id", "target", "score"], columns, strict=True)))
    expected = er.evaluate(metrics, target=qrels, prediction=run)
    found = [row.value for row in accumulator.compute().results]
    assert found == pytest.approx([row.value for row in expected.results])
