"""The forms that segments come in, and what the core builds on the statistics."""

import json
import multiprocessing
import os
import pickle
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import polars as pl
import pytest

import evalregistry as er
from evalregistry_text import Ngrams, Words
from tests.plugins.text.samples import corpus, noise, row, score

METRICS = [
    *("bleu", "chrf(word_order=2)", "ter", "nist", "meteor(synonyms=false)", "wer", "cer"),
    *("rouge1", "rouge2(stem=true)", "rougeL", "rougeLsum", "exact_match"),
]
PREDICTIONS = ['"Yes", he said, 007', "NA", "", "고양이가 잔다", "# no comment", "1.50"]
FIRST = ['"Yes", she said, 7', "NA", "nothing", "고양이가 논다", "# no remark", "1.5"]
SECOND = ["yes he said 007", "null", "", "고양이는 잔다", "no comment", "1.50"]


def values(*data, **arguments):
    result = er.evaluate(METRICS, *data, **arguments)
    return pytest.approx([each.value for each in result.results], rel=1e-12, nan_ok=True)


@pytest.fixture(scope="module")
def expected():
    return values(target=list(zip(FIRST, SECOND, strict=True)), prediction=PREDICTIONS).expected


@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_line_files(tmp_path, expected, start, end):
    files = [tmp_path / name for name in ("system.ko", "ref.A", "ref.txt")]
    for file, texts in zip(files, [PREDICTIONS, FIRST, SECOND], strict=True):
        file.write_bytes((start + end.join(texts) + end).encode())
    assert values(target=files[1:], prediction=files[0]) == expected


def test_tables_and_json_lines(tmp_path, expected):
    columns = {"out": PREDICTIONS, "a": FIRST, "b": SECOND}
    pl.DataFrame(columns).write_parquet(tmp_path / "all.parquet")
    pd.DataFrame(columns).to_csv(tmp_path / "all.csv", index=False)
    filled = [[*filter(None, cells)] for cells in zip(FIRST, SECOND, strict=True)]
    without_blanks = values(target=filled, prediction=PREDICTIONS).expected
    for data in columns, pd.DataFrame(columns), pl.DataFrame(columns), *tmp_path.iterdir():
        assert values(data, target=["a", "b"], prediction="out") == without_blanks, data
    records = [{"out": out, "refs": refs} for out, *refs in zip(*columns.values(), strict=True)]
    (tmp_path / "all.jsonl").write_text("\n".join(map(json.dumps, records)))
    for data in tmp_path / "all.jsonl", pd.DataFrame(records), pl.DataFrame(records):
        assert values(data, target="refs", prediction="out") == expected, data


def test_arrays_and_padded_lists(expected):
    matrix = np.array([FIRST, SECOND]).T
    assert values(target=matrix, prediction=np.array(PREDICTIONS)) == expected
    assert values(target=list(map(tuple, matrix)), prediction=[*np.array(PREDICTIONS)]) == expected
    assert values(target=[[*each, None] for each in matrix], prediction=PREDICTIONS) == expected


@pytest.mark.parametrize(
    ("target", "prediction", "message"),
    [
        (["a", "b", "c"], ["a", "b"], "3.*2"),
        ([["a", "b"]], ["a", "b"], r"zip\(\*target\)"),
        (["a", []], ["a", "b"], "row 2.*one or more"),
        ([[["a", "b"]]], ["a b"], "must be a text"),
        (["a b"], [["a", "b"]], "one text"),
        (["a", None], ["a", "b"], "missing"),
        (["a"], [b"a"], "one text"),
        (["", "b"], ["", b"b"], "row 2.*one text"),
        (["", b"b"], ["", "b"], "row 2.*must be a text"),
        ("the cat", "a cat", "list"),
    ],
)
def test_bad_input_is_named(target, prediction, message):
    with pytest.raises(er.Error, match=message):
        score("bleu", prediction, target)


def test_undecodable_bytes_name_the_option(tmp_path):
    (file := tmp_path / "system.ko").write_bytes("고양이가 잔다\n".encode("cp949"))
    with pytest.raises(er.InputError, match="encoding"):
        score("wer", file, file)
    assert row("wer", file, ["고양이가 논다"], encoding="cp949").value == 0.5


@pytest.mark.parametrize("texts", [[""], ["", " ", "\n"], ["\0"], ["\ud800 .", "-\n"]])
def test_texts_with_next_to_nothing(texts):
    for each in er.evaluate(METRICS, target=texts, prediction=texts, samples=True).results:
        assert each.undefined or each.range[0] <= each.value <= each.range[1]


def test_batches_slices_and_weights_agree_with_plain_data():
    predictions, lists = corpus(0, noise, size=90)
    whole = values(target=lists, prediction=predictions)
    accumulators = [er.Composer(METRICS).accumulator() for _ in range(2)]
    for start in range(0, 90, 7):
        part = slice(start, start + 7)
        accumulators[start % 2].update(target=lists[part], prediction=predictions[part])
    accumulators[0].merge(pickle.loads(pickle.dumps(accumulators[1])))
    assert [each.value for each in accumulators[0].compute().results] == whole

    sliced = er.evaluate(METRICS, target=lists, prediction=predictions, by=[0, 1, 2] * 30).results
    last = [each.value for each in sliced if list(each.slice.values()) == [2]]
    assert last == values(target=lists[2::3], prediction=predictions[2::3])

    weighted = values(target=lists, prediction=predictions, weight=[2] * 30 + [1] * 60)
    assert (
        values(target=lists + lists[:30], prediction=predictions + predictions[:30]).expected
        == weighted
    )


def test_many_chunks_give_what_one_does():
    predictions, lists = corpus(1, size=40)
    metrics = [metric for metric in METRICS if metric != "nist"]
    many = er.evaluate(metrics, target=lists * 60, prediction=predictions * 60)
    for metric in metrics:
        assert many[metric] == pytest.approx(score(metric, predictions, lists), rel=1e-12)


@pytest.mark.parametrize("metric", ["chrf", "nist"])
def test_a_replicate_is_the_score_of_the_drawn_segments(metric):
    predictions, lists = corpus(2, size=12)
    statistic = er.default_registry.metric(metric).parameters.builders[0][0]()
    batch = er.Batch({"target": er.objects(lists), "prediction": er.objects(predictions)})
    counts = np.random.default_rng(0).integers(0, 3, (4, 12))
    for drawn, value in zip(
        counts, statistic.resampler(statistic.measure(batch))(counts), strict=True
    ):
        sides = [batch[role].repeat(drawn).tolist() for role in ("prediction", "target")]
        found = value.score() if metric == "nist" else value
        assert found == pytest.approx(score(metric, *sides))


def test_systems_are_compared_on_every_metric():
    predictions, lists = corpus(3, size=40, references=1)
    better = {"prediction": [each[0] for each in lists]}
    systems = {
        "old": {"prediction": predictions},
        "same": {"prediction": predictions},
        "new": better,
    }
    for each in er.compare(METRICS, target=lists, systems=systems, resamples=200).comparisons:
        assert each.p_value == 1 if each.system == "same" else each.p_value < 0.01


def test_own_metrics_read_words_counts_and_plain_text():
    @er.mean_metric(higher_is_better=False)
    def novel(segments: Words):
        return [len(set(own).difference(*theirs)) for own, theirs in segments]

    @er.metric(higher_is_better=True)
    def brevity(counts: Ngrams):
        return counts.brevity_penalty

    @er.mean_metric(higher_is_better=None, kind="text")
    def excess(target, prediction):
        return [len(own) - len(theirs) for own, theirs in zip(prediction, target, strict=True)]

    result = er.evaluate(
        [novel, brevity, excess], target=["a b c d", "x"], prediction=["a, e", "x"]
    )
    assert [each.value for each in result.results] == pytest.approx([1, np.exp(-1 / 4), -1.5])


def test_a_subclass_of_str_counts_as_its_characters():
    class Answer(str):
        def __str__(self):  # As an enumeration of strings does.
            return "Answer.YES"

    yes = Answer("yes")
    for references in [yes, yes], [[yes], [yes]], [yes, [yes, None]]:
        assert score("exact_match", [yes, np.str_("yes")], references) == 1


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker():
    predictions, lists = corpus(4)
    data = predictions * 100, lists * 100
    value = score("bleu", *data)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(score, ("bleu", *data)).get(60) == value


def test_it_compiles_where_no_cache_can_be_written():
    program = (
        "import numba.core.caching as caching, evalregistry as er\n"
        "caching.CacheImpl._locator_classes = []\n"
        "print(er.evaluate('cer', target=['abcd'], prediction=['abc'])['cer'])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "0.25\n"


def test_a_blank_cell_is_no_reference(tmp_path):
    predictions = ["a b c", "c d", "e"]
    frame = pd.DataFrame({"one": ["a b c d e f", "c d", ""], "two": [None, "c e", ""]})
    frame.assign(prediction=predictions).to_csv(tmp_path / "table.csv", index=False)
    expected = values(target=["a b c d e f", ["c d", "c e"], ""], prediction=predictions).expected
    assert values(target=frame, prediction=predictions) == expected
    assert values(tmp_path / "table.csv", target=["one", "two"]) == expected
    found = er.evaluate("ter", tmp_path / "table.csv", target=["one", "two"]).get("ter")
    assert (found.value, found.notes) == (4 / 8, ["blank cells of references left out: 2"])


def test_names_of_reference_files_are_not_taken_for_segments(tmp_path):
    files = {"a.en": "a b c d e f\nc d\n", "b.en": "\nc d\n", "out.en": "a b c d\nc d\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    *references, prediction = (str(tmp_path / name) for name in files)
    # As in sacreBLEU, the empty line is a reference: 2 edits over the mean lengths 3 and 2.
    assert er.evaluate("ter", target=references, prediction=prediction)["ter"] == 2 / 5
    with pytest.raises(er.InputError, match=r"no file .*c\.en"):
        er.evaluate("ter", target=[references[0], "c.en"], prediction=prediction)


def test_small_weights_keep_smoothed_bleu_a_ratio():
    roles = {"target": ["a b c d e"], "prediction": ["a b x d e"]}
    assert 0 < er.evaluate("bleu", **roles, weight=[0.001])["bleu"] < 1


def test_a_table_metric_beside_lists_of_references_is_refused():
    with pytest.raises(er.UsageError, match="accuracy reads target as a plain column"):
        er.evaluate(["accuracy", "bleu"], target=[["a", "b"], ["c"]], prediction=["a", "c"])


def test_dicts_pair_by_id():
    target, prediction = {"u1": "a b", "u2": ["c d", "c e"]}, {"u2": "c e", "u1": "a x"}
    result = er.evaluate("wer", target=target, prediction=prediction, by={"u2": "B", "u1": "A"})
    assert [(each.value, each.n) for each in result.results] == [(0.25, 2), (0.5, 1), (0, 1)]
    with pytest.raises(er.InputError, match="prediction lacks the id 'u2'"):
        er.evaluate("wer", target=target, prediction={"u1": "a b"})


def test_a_text_is_never_a_column_of_characters():
    with pytest.raises(er.InputError, match="single value 'a b'"):
        er.evaluate("wer", {"target": "a b", "prediction": "a c"})


def test_references_that_are_split_into_words_are_refused():
    texts = ["the cat sat on the mat", "it is raining again"]
    with pytest.raises(er.InputError, match="split into words"):
        er.evaluate("bleu", target=[text.split() for text in texts], prediction=texts)
    answers = {"target": [["Paris", "paris"], ["4", "four"]], "prediction": ["it is Paris", "four"]}
    assert er.evaluate("exact_match", **answers)["exact_match"] == 0.5


def test_another_thread_may_change_the_lists_of_references():
    lists = [["a b c"] for _ in range(3000)]
    done = threading.Event()

    def change():
        while not done.is_set():
            for references in lists:
                references[1:] = [] if len(references) > 1 else ["u v w x y z"] * 3

    interval, thread = sys.getswitchinterval(), threading.Thread(target=change)
    sys.setswitchinterval(1e-5)
    thread.start()
    try:
        # Whichever state of a list is read, its first reference is the nearest: one edit in three.
        assert {score("wer", ["a b d"] * 3000, lists) for _ in range(20)} == {1 / 3}
    finally:
        done.set()
        thread.join()
        sys.setswitchinterval(interval)
