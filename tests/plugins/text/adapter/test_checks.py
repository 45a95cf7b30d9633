"""Written lists, subwords, missing predictions and metrics of labels."""

import json

import numpy as np
import pandas as pd
import pytest

import evalregistry as er
from tests.plugins.text.samples import row, score

REFERENCES = [["Paris", "paris"], ["it's Rome", 'the "eternal" city'], ["Oslo, Norway"]]
ANSWERS = ["paris", 'the "eternal" city', "Bergen"]


@pytest.mark.parametrize("form", [list, tuple, set, np.array, json.dumps])
@pytest.mark.parametrize("separator", [",", "\t"])
def test_lists_of_references_are_read_as_pandas_writes_them(tmp_path, form, separator):
    file = tmp_path / ("a.csv" if separator == "," else "a.tsv")
    frame = pd.DataFrame({"target": list(map(form, REFERENCES)), "prediction": ANSWERS})
    frame.to_csv(file, sep=separator, index=False)
    for data in file, pd.read_csv(file, sep=separator):
        result = er.evaluate(["exact_match", "wer"], data)
        assert (result["exact_match"], result["wer"]) == (2 / 3, 2 / 6)


@pytest.mark.parametrize(
    "text",
    ["[laughs]", "[1] see", "[1]", "[]", "(1, 2)", '["Go", he said]', '("Yes, sir")', "{'a': 1}"],
)
def test_other_text_in_brackets_stays_text(text):
    assert score("exact_match", [text], [text]) == 1
    assert score("exact_match", [text, "b", "c"], [text, "['a', 'b']", "c"]) == 1


def test_lists_that_may_be_meant_as_text_are_refused():
    outputs = ["['a', 'b']", "['c']"]
    with pytest.raises(er.InputError, match=r"a list, as its target is.*verbatim=true"):
        score("exact_match", outputs, outputs)
    assert score("exact_match", outputs, outputs, verbatim=True) == 1
    for unclear, problem in ("[1945]", "text or a list"), ("[]", "one or more texts"):
        with pytest.raises(er.InputError, match=f"row 2.*{problem}"):
            score("wer", ["a", "1945"], ["['a']", unclear])
    assert score("exact_match", ["a", "", "1945"], ["['a']", "[]", "[]"]) == pytest.approx(2 / 3)
    assert score("exact_match", ["[1, 2]", "[3]"], ["[1, 2]", "[4]"]) == 0.5


@pytest.mark.parametrize(
    ("pieces", "mark"),
    [
        ("the wea@@ ther is fine", "@@"),
        ("the wea ##ther is fine", "##"),
        ("▁the ▁wea ther ▁is", "▁"),
    ],
)
@pytest.mark.parametrize("metric", ["bleu", "chrf", "wer"])
def test_subwords_are_refused_on_either_side(metric, pieces, mark):
    split, whole = [pieces, "so it is", "yes"] * 100, ["the weather is fine"] * 300
    for sides in (split, whole), (whole, split), (whole, [[text] for text in split]):
        with pytest.raises(er.InputError, match=f"subwords by the mark {mark}"):
            score(metric, *sides)


def test_an_update_of_one_segment_shows_its_subwords():
    accumulator = er.Composer("wer").accumulator()
    accumulator.update(target=["a b"], prediction=["a c"])
    with pytest.raises(er.InputError, match="subwords"):
        accumulator.update(target=["weather today"], prediction=["wea@@ ther to@@ day"])
    assert accumulator.compute()["wer"] == 0.5


def test_subwords_are_scored_on_request():
    for options in {"verbatim": True}, {"tokenize": "none"}:
        assert score("wer", ["to@@ day"], ["to@@ night"], **options) == 0.5


@pytest.mark.parametrize(
    "texts",
    [
        ["## Title\nSome ## marks", "@@ -1,2 +1,3 @@ def f", "SELECT @@version", "▁▂▃ up", "C## x"]
        * 2,
        ["one stray wea@@ ther", "in", "a few texts"],
    ],
)
def test_the_same_signs_in_ordinary_text_are_scored(texts):
    assert score("wer", texts, texts) == 0


def test_a_missing_prediction_can_count_as_an_empty_one(tmp_path):
    metrics, target = ["wer", "bleu(max_order=1)", "chrf", "exact_match"], ["a b", "c d e", "f"]
    expected = er.evaluate(metrics, target=target, prediction=["a b", "", ""]).to_dict()
    (tmp_path / "ref.csv").write_text("id,text\n1,a b\n2,c d e\n3,f\n")
    (tmp_path / "hyp.jsonl").write_text('{"id": 2, "text": null}\n{"id": 1, "text": "a b"}\n')
    for roles in (
        {"target": target, "prediction": ["a b", None, np.nan]},
        {"target": dict(zip("xyz", target, strict=True)), "prediction": {"y": None, "x": "a b"}},
        {
            "target": f"{tmp_path}/ref.csv:text",
            "prediction": f"{tmp_path}/hyp.jsonl:text",
            "id": "id",
        },
    ):
        assert er.evaluate(metrics, **roles, missing="wrong").to_dict() == expected
    with pytest.raises(er.InputError, match=r"target.* is missing"):
        row("wer", ["a", "b"], ["a", None], missing="wrong")


@pytest.mark.parametrize("metric", ["f1", "precision", "recall"])
@pytest.mark.parametrize(
    "target", [["the old piano", "a red bicycle"] * 2, ["Paris", "Rome", "Oslo", "Bern"]]
)
def test_a_metric_of_classes_is_refused_beside_text_metrics(metric, target):
    prediction = [text.removeprefix("the ") for text in target]
    with pytest.raises(er.UsageError, match=f"^{metric} would take each whole text for a class"):
        er.evaluate(["exact_match", metric], target=target, prediction=prediction)


def test_classes_may_be_scored_as_labels_and_as_text():
    roles = {"target": ["very good", "bad", "bad"], "prediction": ["very good", "bad", "very good"]}
    result = er.evaluate(["accuracy", "f1(positive=bad)", "exact_match"], **roles)
    assert [found.value for found in result.results] == pytest.approx([2 / 3] * 3)
    roles = {"target": ["a b", "c d"], "prediction": ["a b", "c"]}
    result = er.evaluate(["accuracy", "f1(average=micro)", "exact_match"], **roles)
    assert [found.value for found in result.results] == [0.5] * 3
