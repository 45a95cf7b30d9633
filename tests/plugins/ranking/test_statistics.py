"""The query as the unit: of updates, notes, slices, samples, intervals and comparisons."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import pytrec_eval
from scipy import stats

import evalregistry as er

EXAMPLE = Path(__file__).parents[3] / "examples/ranking"
FILES = {"target": EXAMPLE / "qrels.txt", "prediction": EXAMPLE / "neural.txt"}


def lines(name):
    return (EXAMPLE / name).read_text().splitlines()[1:]


QRELS = pytrec_eval.parse_qrel(lines("qrels.txt"))
RUNS = {name: pytrec_eval.parse_run(lines(f"{name}.txt")) for name in ("keyword", "neural")}
RUN = RUNS["neural"]
TOPICS = dict(line.split(",") for line in lines("topics.csv")[1:])


def oracle(run=RUN):
    found = pytrec_eval.RelevanceEvaluator(QRELS, {"map"}).evaluate(run)
    return np.array([found[query]["map"] for query in QRELS])


def as_lists(run):
    liked = [{document for document, grade in QRELS[q].items() if grade} for q in QRELS]
    return liked, [list(run[query]) for query in QRELS]


@pytest.mark.parametrize("streamed", [False, True])
def test_notes_count_each_kind_of_query(streamed):
    qrels = {"found": {"a": 1}, "absent": {"a": 1}, "hopeless": {"a": 0}}
    roles = {"target": qrels, "prediction": dict.fromkeys(["x", "found", "hopeless", "y"], ("a",))}
    accumulator = er.Composer("map").accumulator()
    accumulator.update(**roles)
    row = (accumulator.compute() if streamed else er.evaluate("map", **roles)).get("map")
    assert (row.value, row.n, row.unit, row.options["ties"]) == (1 / 3, 3, "query", "id")
    assert sorted(row.notes) == [
        "queries in which nothing is relevant: 1",
        "queries skipped because they have no judgments: 2",
        "queries that score 0 because nothing is ranked: 1",
    ]


def test_ids_that_never_match_get_a_note():
    row = er.evaluate("map", target={"q": {"D7"}}, prediction={"q": ["7"]}).get("map")
    assert "ids" in row.notes[0]


def test_a_query_scattered_over_updates_and_accumulators():
    composer = er.Composer("map")
    parts = [composer.accumulator() for _ in range(3)]
    for at, accumulator in enumerate(parts):
        accumulator.update(target={}, prediction={q: dict([*RUN[q].items()][at::3]) for q in RUN})
    with pytest.raises(er.InputError, match="no query in common"):
        parts[0].compute()
    parts[1].update(target=QRELS, prediction={})
    for other in parts[1:]:
        parts[0].merge(pickle.loads(pickle.dumps(other)))
    assert parts[0].compute()["map"] == pytest.approx(oracle().mean())


def test_the_only_shared_query_weighs_nothing():
    sides = {"target": {"a": {"d"}, "b": {"d"}}, "prediction": {"a": ["d"]}}
    with pytest.raises(er.InputError, match="in common, apart from any of weight 0"):
        er.evaluate("map", **sides, weight={"a": 0, "b": 1})


def test_a_table_scattered_over_updates():
    random = np.random.default_rng(0)
    table = {"query": random.integers(0, 9, 200), "target": random.integers(0, 3, 200)}
    table |= {"score": random.integers(0, 9, 200) / 2, "id": np.arange(200)}
    accumulator = er.Composer("ndcg@5").accumulator()
    for start in range(0, 200, 30):
        kind = str if start % 60 else int
        part = {role: column[start : start + 30].copy() for role, column in table.items()}
        accumulator.update(**part | {role: part[role].astype(kind) for role in ("query", "id")})
        part["score"][:] = 0
    assert accumulator.compute()["ndcg@5"] == pytest.approx(
        er.evaluate("ndcg@5", **table)["ndcg@5"]
    )


def test_rows_without_queries_are_new_queries():
    composer = er.Composer("mrr")
    first, second = (composer.accumulator(samples=True) for _ in range(2))
    score = np.array([[3.0, 2.0, 1.0]])
    first.update(target=[[1, 0, 0]], score=score)
    score[:] = 1, 2, 4
    first.update(target=[[1, 0, 0]], score=score)
    second.update(target=[[0, 1]], score=[[2, 1]])
    samples = first.merge(second).compute().samples()
    assert list(samples["query"]) == [1, 2, 3]
    assert list(samples["mrr"]) == [1, 1 / 3, 1 / 2]


def test_lists_of_candidates_join_single_ones():
    accumulator = er.Composer("mrr").accumulator()
    accumulator.update(target=[0, 1], score=[2, 1], query=[1, 1])
    accumulator.update(target=[[0, 0]], score=[[7, 5]], query=[1])
    assert accumulator.compute()["mrr"] == 0.25


def test_a_bad_update_changes_nothing():
    accumulator = er.Composer("mrr").accumulator()
    accumulator.update(target={"q": {"a"}}, prediction={"q": ["b", "a"]})
    with pytest.raises(er.InputError, match="twice"):
        accumulator.update(target={"r": {"a"}}, prediction={"r": ["a", "a"]})
    with pytest.raises(er.InputError, match="same roles"):
        accumulator.update(target=[{"a"}], prediction=[["a"]])
    assert accumulator.compute()["mrr"] == 0.5


@pytest.mark.parametrize("by", [f"{EXAMPLE}/topics.csv:topic", TOPICS, list(TOPICS.values())])
def test_slices(by):
    result = er.evaluate("map", target=QRELS, prediction={"unjudged": {"a": 1}} | RUN, by=by)
    topics = np.array(list(TOPICS.values()))
    assert {next(iter(row.slice.values())): row.value for row in result.results[1:]} == (
        pytest.approx({topic: oracle()[topics == topic].mean() for topic in topics})
    )


def test_weights():
    weights = np.arange(24.0)
    expected = pytest.approx(np.average(oracle(), weights=weights))
    by_query = dict(reversed(list(zip(QRELS, weights, strict=True))))
    assert er.evaluate("map", **FILES, weight=by_query)["map"] == expected
    liked, shown = as_lists(RUN)
    assert er.evaluate("map", target=liked, prediction=shown, weight=weights)["map"] == expected


def test_a_tables_slices_and_weights_belong_to_the_query():
    table = {"query": [1, 2, 1, 2], "target": [1, 1, 0, 0], "score": [2, 1, 1, 2]}
    table |= {"w": [3, 1, 3, 1], "site": list("abab"), "varies": list("aabb")}
    result = er.evaluate("mrr", table, weight="w", by="site")
    assert [row.value for row in result.results] == [3.5 / 4, 1, 0.5]
    with pytest.raises(er.InputError, match="same query"):
        er.evaluate("mrr", table, by="varies")


@pytest.mark.parametrize("weights", [[1, 0, 1, 1], [0, 1, 1, 1], [0, 0, 0, 1], [1, 2, 1, 1]])
def test_rows_of_a_query_must_agree_on_its_weight(weights):
    table = pd.DataFrame(
        {"query": [1, 1, 2, 2], "target": [1, 0, 1, 0], "score": [1, 2, 2, 1], "w": weights}
    )
    rows = [table[at : at + 1] for at in range(4)]
    accumulator = er.Composer("mrr").accumulator()
    for data in (table, rows):
        with pytest.raises(er.InputError, match="same query has another weight"):
            er.evaluate("mrr", data, weight="w")
    with pytest.raises(er.InputError, match="same query has another weight"):
        accumulator.update(table, weight="w")
    for row in rows:
        accumulator.update(row, weight="w")
    with pytest.raises(er.InputError, match="same query has another weight"):
        accumulator.compute()


def test_a_query_of_weight_zero_is_left_out():
    table = {"query": [1, 2, 1, 2], "target": [1, 1, 0, 0], "score": [2, 1, 1, 2]}
    row = er.evaluate("mrr", **table, weight=[0, 3, 0, 3]).get("mrr")
    assert (row.value, row.n, row.notes) == (0.5, 1, ["rows left out for a weight of 0: 2"])


def test_samples_and_worst():
    result = er.evaluate("map", **FILES, samples=True, worst=3)
    assert list(result.samples()["query"]) == list(QRELS)
    assert list(result.samples()["map"]) == pytest.approx(oracle())
    assert list(result.worst[0].table["query"]) == [
        list(QRELS)[at] for at in oracle().argsort()[:3]
    ]


def test_the_interval_resamples_queries():
    interval = er.evaluate("map", **FILES, interval=0.9, resamples=20_000).get("map").interval
    theirs = stats.bootstrap([oracle()], np.mean, confidence_level=0.9, method="percentile", rng=0)
    assert (interval.low, interval.high) == pytest.approx(theirs.confidence_interval, abs=0.01)


@pytest.mark.parametrize("form", ["files", "dicts", "lists"])
def test_comparisons_pair_the_queries(form):
    target, systems = {
        "files": (FILES["target"], {name: EXAMPLE / f"{name}.txt" for name in RUNS}),
        "dicts": (QRELS, {"keyword": RUNS["keyword"], "neural": dict(reversed(RUN.items()))}),
        "lists": (as_lists(RUN)[0], {name: as_lists(run)[1] for name, run in RUNS.items()}),
    }[form]
    old, new = map(oracle, RUNS.values())
    (found,) = er.compare("map", target=target, systems=systems, test="t").comparisons
    assert found.difference == pytest.approx((new - old).mean())
    assert found.p_value == pytest.approx(stats.ttest_rel(new, old).pvalue)
    assert (found.wins, found.losses) == ((new > old).sum(), (new < old).sum())
    (found,) = er.compare("map", target=target, systems=systems, resamples=20_000).comparisons
    theirs = stats.permutation_test([new - old], np.mean, permutation_type="samples", rng=0)
    assert found.p_value == pytest.approx(theirs.pvalue, abs=0.005)


def test_a_long_table_of_systems():
    table = {"query": [1, 1, 2, 2] * 2, "doc": list("abab") * 2, "target": [1, 0, 1, 0] * 2}
    table |= {"score": [1, 2, 1, 2, 2, 1, 1, 2], "model": ["old"] * 4 + ["new"] * 4}
    (found,) = er.compare("mrr", table, id="doc", system="model").comparisons
    assert (found.difference, found.wins, found.ties) == (0.25, 1, 1)
