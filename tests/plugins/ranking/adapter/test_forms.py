"""Every form of one ranking gives the same values, and bad input names its cause."""

import collections
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import pytrec_eval

import evalregistry as er

MEASURES = {"map": "map", "ndcg@3": "ndcg_cut_3", "mrr": "recip_rank", "recall@2": "recall_2"}
random = np.random.default_rng(0)
GRADES = (random.random((9, 6)) < 0.4).astype(int)
SCORES = random.permutation(54).reshape(9, 6) / 8
ORDER = np.argsort(-SCORES)
QRELS = {str(q): {str(d): int(g) for d, g in enumerate(row)} for q, row in enumerate(GRADES)}
RUN = {str(q): {str(d): float(s) for d, s in enumerate(row)} for q, row in enumerate(SCORES)}
LIKED = [np.flatnonzero(row).tolist() for row in GRADES]
LONG = pd.DataFrame(
    [(q, d, GRADES[q, d], SCORES[q, d]) for q in range(9) for d in range(6)],
    columns=["query", "doc", "target", "score"],
).sample(frac=1, random_state=0)
JUDGED = LONG[["query", "doc", "target"]].set_axis(["query_id", "doc_id", "relevance"], axis=1)
SCORED = LONG[["query", "doc", "score"]].set_axis(["qid", "docno", "score"], axis=1)
RANKS = SCORED.groupby("qid")["score"].rank(ascending=False)
Qrel = collections.namedtuple("Qrel", "query_id doc_id relevance")
NESTED = {"user": list(range(9)), "liked": LIKED, "shown": ORDER.tolist()}
BY_NAME = {"target": "liked", "prediction": "shown"}


def expected():
    found = pytrec_eval.RelevanceEvaluator(QRELS, set(MEASURES.values())).evaluate(RUN).values()
    return pytest.approx([np.mean([each[name] for each in found]) for name in MEASURES.values()])


def values(**arguments):
    return [row.value for row in er.evaluate(MEASURES, **arguments).results]


FORMS = {
    "dicts": {"target": QRELS, "prediction": RUN},
    "dicts as score": {"target": QRELS, "score": RUN},
    "numbers and text": {"target": dict(enumerate(map(set, LIKED))), "prediction": RUN},
    "padded keys": {
        "target": {f" {q}": {f"{d}\t": str(g) for d, g in QRELS[q].items()} for q in QRELS},
        "prediction": {float(q): {float(d): s for d, s in RUN[q].items()} for q in RUN},
    },
    "lists by query": {"target": QRELS, "prediction": dict(reversed(list(enumerate(ORDER))))},
    "sets and lists": {"target": list(map(set, LIKED)), "prediction": ORDER.tolist()},
    "sets and a matrix": {"target": list(map(frozenset, LIKED)), "prediction": ORDER},
    "arrays": {"target": list(map(np.array, LIKED)), "prediction": ORDER.astype(str)},
    "lists of dicts": {"target": list(QRELS.values()), "prediction": list(RUN.values())},
    "candidates": {"target": LIKED, "prediction": np.tile(range(6), (9, 1)), "score": SCORES},
    "lists with queries": {"target": LIKED, "prediction": ORDER, "query": list("abcdefghi")},
    "lists with ids": {"target": LIKED, "prediction": ORDER, "id": list("abcdefghi")},
    "series": {"target": pd.Series(LIKED), "prediction": pd.Series(ORDER.tolist())[::-1]},
    "matrices": {"target": GRADES.astype(bool), "score": SCORES},
    "nested lists": {"target": GRADES.tolist(), "score": SCORES.tolist()},
    "wide frames": {"target": pd.DataFrame(GRADES), "score": pd.DataFrame(SCORES)},
    "masked": {
        "target": np.pad(GRADES, [(0, 0), (2, 0)]),
        "score": np.pad(SCORES, [(0, 0), (2, 0)], constant_values=-np.inf),
    },
    "ragged": {
        "target": [[*row, *[0] * q] for q, row in enumerate(GRADES)],
        "score": [[*row, *[-1] * q] for q, row in enumerate(SCORES)],
    },
    "table": {"data": LONG},
    "table with ids": {"data": pl.from_pandas(LONG), "id": "doc"},
    "table in pieces": {"data": [LONG[:20], LONG[20:].astype(str)], "id": "doc"},
    "columns": {role: LONG[role].tolist() for role in ("query", "target", "score")},
    "table of lists": {"data": NESTED, **BY_NAME},
    "pandas lists": {"data": pd.DataFrame(NESTED), "query": "user", **BY_NAME},
    "polars lists": {"data": pl.DataFrame(NESTED), **BY_NAME},
    "pandas": {"target": JUDGED, "prediction": SCORED.astype({"qid": str})},
    "polars and arrow": {"target": pl.from_pandas(JUDGED), "prediction": pa.table(SCORED)},
    "pyterrier": {"target": QRELS, "prediction": SCORED.assign(docid=range(54), query="words")},
    "ranks": {"target": QRELS, "prediction": SCORED.drop(columns="score").assign(rank=RANKS)},
    "interactions": {"target": JUDGED.astype(float).to_dict("list"), "prediction": RUN},
    "records": {
        "target": [Qrel(*row) for row in JUDGED.to_numpy()],
        "prediction": SCORED.to_dict("records"),
    },
    "own names": {
        "target": JUDGED.set_axis(["사용자", "상품", "rating"], axis=1),
        "prediction": SCORED.set_axis(["사용자", "상품", "점수"], axis=1),
        "query": "사용자",
        "id": "상품",
        "score": "점수",
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same(form):
    assert values(**FORMS[form]) == expected()


@pytest.mark.parametrize("form", FORMS)
def test_every_form_through_an_accumulator(form):
    accumulator = er.Composer(MEASURES).accumulator()
    accumulator.update(**FORMS[form])
    assert [row.value for row in accumulator.compute().results] == expected()


def test_tensors():
    torch = pytest.importorskip("torch")
    score = torch.tensor(SCORES, dtype=torch.bfloat16, requires_grad=True)
    assert values(target=torch.tensor(GRADES), score=score) == expected()
    liked = [torch.tensor(row, dtype=torch.long) for row in LIKED]
    assert values(target=liked, prediction=score.topk(6).indices) == expected()


WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path),
    "csv.gz": lambda frame, path: frame.to_csv(path, sep=";", decimal=",", index=False),
    "tsv": lambda frame, path: frame.to_csv(path, sep="\t", index=False),
    "txt": lambda frame, path: path.write_text(frame.to_string(index=False)),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "json": lambda frame, path: frame.to_json(path),
    "records.json": lambda frame, path: frame.to_json(path, orient="records"),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_table_files(suffix, tmp_path):
    paths = {role: tmp_path / f"{role} [1].{suffix}" for role in ("target", "prediction", "data")}
    for frame, path in zip([JUDGED, SCORED, LONG], paths.values(), strict=True):
        WRITERS[suffix](frame, path)
    assert values(data=paths.pop("data"), id="doc") == expected()
    assert values(**paths) == expected()


def test_json_files(tmp_path):
    qrels, run, lines = (tmp_path / name for name in ("qrels.json", "run.json", "lists.jsonl"))
    qrels.write_text(json.dumps(QRELS, indent=2), "utf-8-sig", newline="\r\n")
    run.write_text(json.dumps(RUN))
    assert values(target=qrels, prediction=run) == expected()
    qrels.write_text(json.dumps(LIKED))
    run.write_text(json.dumps(ORDER.tolist()))
    assert values(target=qrels, prediction=run) == expected()
    pl.DataFrame(NESTED).write_ndjson(lines)
    assert values(data=lines, query="user", **BY_NAME) == expected()
    assert values(target=f"{lines}:liked", prediction=f"{lines}:shown") == expected()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"0": {"a": 2, "a": 1}}', "'a' twice"),
        ('{"0": {"a": 2,', "not JSON.*line 1"),
        ("[" * 100_000, "not JSON"),
        ('{"0": {"a": null}}', "missing value.*'a'"),
        ('{"0": {"a": {"b": 1}}}', "not a number"),
        ("7", "one value"),
    ],
    ids=range(6),
)
def test_bad_json(text, message, tmp_path):
    (tmp_path / "run.json").write_text(text)
    with pytest.raises(er.InputError, match=message):
        values(target=QRELS, prediction=tmp_path / "run.json")


def test_one_relevant_item_for_each_user():
    for target in (["b", "c"], np.array(["b", "c"]), pd.Series(["b", "c"])):
        assert er.evaluate("mrr", target=target, prediction=[["a", "b"], ["c"]])["mrr"] == 0.75


def test_rows_without_grades_are_the_relevant_ones():
    liked = {"user_id": [1, 2], "item_id": ["b", "c"]}
    assert er.evaluate("mrr", target=liked, prediction={1: ["a", "b"], 2: ["c"]})["mrr"] == 0.75


def test_ids_are_text_in_one_unicode_form():
    run = {"q": ["7", "e\u0301"]}
    assert er.evaluate("mrr", target={"q": {"007", "\xe9"}}, prediction=run)["mrr"] == 0.5


@pytest.mark.parametrize("suffix", [None, "csv", "parquet", "txt"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_masked_candidates_in_a_table_come_last(suffix, dtype, tmp_path):
    scores = np.where(SCORES < 2, -np.inf, np.where(SCORES > 6, np.inf, SCORES)).astype(dtype)
    table = LONG.assign(score=scores[LONG["query"], LONG["doc"]])
    if suffix:
        WRITERS[suffix.replace("txt", "tsv")](table, table := tmp_path / f"table.{suffix}")
    clipped = scores.clip(-9, 9)
    assert values(data=table) == pytest.approx(values(target=GRADES, score=clipped))
    assert values(target=GRADES, score=scores) == values(target=GRADES, score=clipped)


def test_masked_candidates_beside_missing_ones_and_in_updates():
    accumulator = er.Composer("mrr").accumulator(missing="drop")
    accumulator.update(target=[1, 0], score=[-np.inf, None], query=["q", "q"])
    accumulator.update(target=[0], score=[-1e300], query=["q"])
    assert accumulator.compute()["mrr"] == 0.5


@pytest.mark.parametrize(("score", "problem"), [(-np.inf, "must be finite"), ("1_0", "a number")])
def test_a_table_metric_refuses_what_it_would_alone(score, problem):
    table = {"query": [1, 1], "target": [0, 1], "score": [score, 2]}
    composer = er.Composer(["mrr", "roc_auc"])
    for call in (composer.run, composer.accumulator().update):
        with pytest.raises(er.InputError, match=problem):
            call(table)


def test_a_table_metric_beside():
    result = er.evaluate(["map", "mse"], LONG, prediction="score", score="score", id="doc")
    assert result["mse"] == pytest.approx(((GRADES - SCORES) ** 2).mean())
    assert result["map"] == values(data=LONG)[0]


def test_a_multilabel_metric_beside():
    roles = {"target": [[0, 1], [1, 0]], "score": [[9, 1], [8, 3]]}
    result = er.evaluate(["mrr", "roc_auc"], **roles, options={"multilabel": True})
    assert (result["mrr"], result["roc_auc"]) == (0.75, 0)


def test_missing_values_can_be_dropped():
    for form in (
        {"target": [[0, 0, 1]], "score": [[np.nan, 2, 1]]},
        {"target": [0, 0, 1], "score": [None, 2, 1], "query": [5, 5, 5]},
        {"target": {"q": {"c"}}, "prediction": {"q": {"a": None, "b": 2, "c": 1}}},
    ):
        with pytest.raises(er.InputError, match="missing"):
            er.evaluate("mrr", **form)
        row = er.evaluate("mrr", missing="drop", **form).get("mrr")
        assert row.value == 0.5
        assert any(note.endswith("dropped for a missing value: 1") for note in row.notes)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target": RUN, "prediction": QRELS}, "swapped"),
        ({"target": SCORED.assign(rank=RANKS), "prediction": RUN}, "swapped"),
        ({"target": SCORED, "prediction": JUDGED}, "swapped"),
        ({"target": ORDER, "prediction": list(map(set, LIKED))}, "is a set.*swapped"),
        ({"target": {"q1": {"a"}}, "prediction": RUN}, "no query in common.*'q1'.*'0'"),
        ({"target": {}, "prediction": {}}, "no query in common"),
        ({"target": [{1}, {2}], "prediction": [[1], [2, 3, "2"]]}, "row 2.*'2' twice"),
        ({"target": QRELS, "prediction": {0: {1: 2.5, "1": 1.5}}}, "query '0'.*'1' twice"),
        ({"target": QRELS, "prediction": {0: [1], "unjudged": [2, 2]}}, "'unjudged'.*'2' twice"),
        ({"target": QRELS, "prediction": {0: [1], "0": [2]}}, "two lists"),
        ({"target": [1, 2], "prediction": [[1], [2]], "query": [7, "7"]}, "two ranked lists"),
        ({"data": pd.concat([LONG, LONG[:1]]), "id": "doc"}, "twice"),
        ({"target": GRADES, "prediction": ORDER}, "twice.*score="),
        ({"target": GRADES, "prediction": SCORES}, "fraction.*score="),
        ({"target": [{"a"}], "prediction": [[("a", 0.5), ("b", 0.2)]]}, "not one id|shape"),
        ({"target": [{"a"}], "prediction": [["a", None]]}, "missing"),
        ({"target": ["a", "b"], "prediction": ["a", "b"]}, "a list of documents"),
        ({"target": ["[1 2 ... 9]"], "prediction": [[1]]}, "not a list"),
        ({"target": [1, 0], "score": [0.5, 0.2]}, "query="),
        ({"target": [{1: 1}], "score": [{1: 0.5}]}, "prediction="),
        ({"target": QRELS, "prediction": {0: [1, 2]}, "score": {0: [1, 2]}}, "only name"),
        ({"target": {0: {1: 0.3}}, "prediction": {0: {1: 2, 2: 0}}}, "swapped"),
        ({"target": GRADES[:, :5], "score": SCORES}, "Unequal lengths"),
        ({"target": LIKED[1:], "prediction": ORDER}, "Unequal lengths"),
        ({"target": np.ones((2, 2, 2)), "score": np.ones((2, 2, 2))}, "shape"),
        ({"target": [[np.inf, 1]], "score": [[1, 2]]}, "infinite grade"),
        ({"target": QRELS, "prediction": ORDER}, "does not name its queries"),
        ({"target": QRELS, "prediction": "no such run.txt"}, "no file"),
        ({"target": QRELS, "prediction": SCORED.rename(columns={"docno": "x"})}, "id="),
        (
            {"target": QRELS, "prediction": SCORED.assign(score="high")},
            "'high', which is not a number",
        ),
        ({"target": JUDGED.rename(columns={"relevance": "x"}), "prediction": RUN}, "grades"),
        ({"target": GRADES, "score": SCORES, "options": {"ties": "id"}}, "ties=average"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises((er.InputError, er.UsageError), match=message):
        values(**arguments)


def test_values_and_trec_files_need_neither_polars_nor_numba():
    script = """
import sys, evalregistry as er
er.evaluate("map", target={"q": {"a": 1}}, prediction={"q": {"a": 2.5}})
er.evaluate("map", target=[{"a"}], prediction=[["a"]])
er.evaluate("map", target=[1, 0], score=[1, 2], query=["q", "q"], id=["a", "b"])
er.evaluate("map", target="examples/ranking/qrels.txt", prediction="examples/ranking/neural.txt")
assert not {"polars", "numba"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("form", ["dicts", "lists", "ragged"])
def test_a_table_metric_beside_rankings_is_refused(form):
    other, roles = {
        "dicts": ("mse", FORMS["dicts"]),
        "lists": ("accuracy", {"target": LIKED, "prediction": ORDER.tolist()}),
        "ragged": ("roc_auc", {"target": [[0, 1], [1]], "score": [[0.2, 0.4], [0.1]]}),
    }[form]
    with pytest.raises(er.UsageError, match=f"{other} reads target as a plain column.*separate"):
        er.evaluate([other, "mrr"], **roles)


@pytest.mark.parametrize("name", ["judgement", "weight", "id", "grade#2"])
@pytest.mark.parametrize("suffix", WRITERS)
def test_misnamed_grades_are_not_all_relevant(suffix, name, tmp_path):
    path = tmp_path / f"qrels.{suffix}"
    WRITERS[suffix](JUDGED.rename(columns={"relevance": name}).reset_index(drop=True), path)
    with pytest.raises(er.InputError, match="no column of grades"):
        values(target=path, prediction=RUN)


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_file_of_relevant_documents_needs_no_grades(suffix, tmp_path):
    path = tmp_path / f"qrels.{suffix}"
    WRITERS[suffix](JUDGED[JUDGED["relevance"] > 0].drop(columns="relevance"), path)
    means = values(target=path, prediction=RUN)
    assert means == values(target={q: d for q, d in enumerate(LIKED) if d}, prediction=RUN)


def test_grades_without_a_name_or_only_in_later_records(tmp_path):
    (tmp_path / "qrels.csv").write_text("qid,docid,\n0,1,0\n0,2,1\n")
    with pytest.raises(er.InputError, match="no column of grades"):
        values(target=tmp_path / "qrels.csv", prediction=RUN)
    records = [{"qid": 0, "docid": 1}, {"qid": 0, "docid": 2, "relevance": 0}]
    with pytest.raises(er.InputError, match="missing value"):
        values(target=records, prediction=RUN)
    with pytest.raises(er.InputError, match="not in every row"):
        values(target=[*records, None], prediction=RUN)


@pytest.mark.filterwarnings("error")
def test_lazy_frames():
    assert values(target=pl.LazyFrame(JUDGED.to_dict("list")), prediction=RUN) == expected()


def test_a_folder_is_refused_with_the_pattern_for_its_shards(tmp_path):
    with pytest.raises(er.InputError, match=r"prediction: .* is a folder.*\*'"):
        values(target=QRELS, prediction=tmp_path)


def test_json_lines_with_objects_of_grades_and_scores(tmp_path):
    lines = [json.dumps({"gold": QRELS[query], "run": RUN[query]}) for query in QRELS]
    (tmp_path / "all.jsonl").write_text("\n".join(lines))
    assert values(data=tmp_path / "all.jsonl", target="gold", prediction="run") == expected()


def test_a_table_with_a_list_of_scores_in_a_row_is_refused():
    run = pl.DataFrame({"qid": [0, 1], "docno": [0, 1], "score": [[0.5, 0.2], [0.1, 0.3]]})
    with pytest.raises(er.InputError, match=r"prediction .*row 1"):
        values(target=QRELS, prediction=run)
