"""Both sides speak of the same labels, and a stray one costs an accumulator nothing."""

import enum
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

import evalregistry as er
from evalregistry_classification import task


def row(metric, target, prediction=None, **roles):
    return er.evaluate(metric, target=target, prediction=prediction, **roles).results[0]


@pytest.mark.parametrize(
    ("target", "prediction", "message"),
    [
        ([0, 0, 1], [1, -1, 1], "two codings"),
        ([1, 2, 2], [0, 1, 1], "two codings"),
        ([0, 255, 255], [False, True, True], "two codings"),
        ([1, 2, 3, 3], [0, 1, 2, 2], "two codings"),
        (["neg", "pos"], ["LABEL_0", "LABEL_1"], "no label in common"),
        ([2, 4], [0, 1], "no label in common"),
    ],
)
def test_other_labels_on_each_side_need_labels(target, prediction, message):
    with pytest.raises(er.InputError, match=f"{message}.*labels="):
        row("f1", target, prediction)
    options = {"labels": sorted({*target, *prediction})}
    expected = sk.f1_score(target, np.array(prediction).astype(type(target[0])), average="macro")
    assert row("f1", target, prediction, options=options).value == pytest.approx(expected)


@pytest.mark.parametrize(
    ("target", "prediction"),
    [
        (["cat"], ["dog"]),
        ([0, 0], [1, 2]),
        ([0, 1], [2, 2]),
        ([0, 1], [1, 0]),
        ([0, 1], [0, 2]),
        ([0, 1, 2], [1, 2, 3]),
        ([0, 1, 1], [-1, 0, 1]),
        (["New York", "Rome"], ["San Jose", "Rome"]),
        (["[0, 10]", "(10, 20]"], ["[0, 10]", "[CLS]"]),
    ],
)
def test_a_tiny_or_poor_input_is_scored(target, prediction):
    expected = sk.f1_score(target, prediction, average="macro")
    assert row("f1(average=macro)", target, prediction).value == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["accuracy", "f1(ignore=0)", "roc_auc", "log_loss", "ari"])
def test_padding_is_never_a_class(metric):
    with pytest.raises(er.InputError, match=r"row 3.* is -100.*ignore=-100"):
        er.evaluate(metric, {"target": [0, 1, -100], "prediction": [0, 1, 1], "score": [0, 1, 1]})


@pytest.mark.parametrize("average", ["macro", "micro", "weighted"])
def test_an_ignored_class_stays_out_of_the_average(average):
    target, prediction = np.random.default_rng(0).integers(0, 4, (2, 50))
    kept = target != 0
    expected = sk.f1_score(target[kept], prediction[kept], labels=[1, 2, 3], average=average)
    metric = f"f1(ignore=0,average={average})"
    assert row(metric, target, prediction).value == pytest.approx(expected)
    assert row(metric, target, score=np.eye(4)[prediction]).value == pytest.approx(expected)


@pytest.mark.parametrize("bins", [None, 1_000_000])
def test_nor_is_its_column_pooled_with_the_others(bins):
    score, target = np.random.default_rng(0).dirichlet([1] * 3, 30), np.arange(30) % 3
    expected = sk.roc_auc_score(
        np.eye(3)[target][target > 0, 1:], score[target > 0, 1:], average="micro"
    )
    found = row("roc_auc(ignore=0,average=micro)", target, score=score, options={"bins": bins})
    assert found.value == pytest.approx(expected)


def test_a_binary_task_stays_so_if_the_ignored_label_is_predicted():
    found = row("f1(ignore=255)", [0, 1, 1, 255], [0, 1, 255, 0])
    assert (found.value, found.options["average"]) == (2 / 3, "binary")


def test_a_matrix_of_logits_needs_to_be_declared():
    target, logits = [0, 0, 1, 1], np.array([[3.0, 1], [4, 2], [-2, 0], [-3, -1]])
    with pytest.raises(er.InputError, match=r"logits=true.*logits=false"):
        row("roc_auc", target, score=logits)
    assert row("roc_auc(logits=true)", target, score=logits).value == 1
    assert row("roc_auc(logits=false)", target, score=logits).value == 0
    logarithms = logits - np.logaddexp(*logits.T)[:, None]
    assert row("roc_auc", target, score=logarithms).value == 1
    assert "logits=false" in row("roc_auc", target, score=logits[:, 1]).signature


@pytest.mark.parametrize("metric", ["f1", "roc_auc"])
@pytest.mark.parametrize("average", ["none", "None", None])
def test_average_none_points_to_the_class_report(metric, average):
    with pytest.raises(er.UsageError, match="class_report"):
        er.Composer(metric).run(target=[0, 1], score=[0, 1], options={"average": average})
    assert row(f"{metric}(average=null)", [0, 1], score=[0, 1]).value == 1


@pytest.mark.parametrize("form", [np.asarray, pd.Series, list])
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_a_score_that_was_typed_as_the_threshold_reaches_it(form, dtype):
    for threshold in (0.1, 0.3, 0.7, 0.9):
        score = form(np.array([threshold, np.nextafter(dtype(threshold), dtype(0))], dtype))
        assert row(f"accuracy(threshold={threshold})", [1, 0], score=score).value == 1
    score = form(np.array([0.5], dtype))
    assert row("accuracy(threshold=0.500000001)", [0], score=score).value == 1


@pytest.mark.parametrize("form", [list, pd.Series])
def test_a_member_of_a_string_enumeration_is_its_value(form):
    kind = enum.Enum("Kind", {"A": "a", "B": "b"}, type=str)
    found = row("recall", form([kind.A, kind.B, kind.B]), list("aab"), options={"positive": kind.B})
    assert (found.value, found.options["positive"]) == (0.5, "b")


ANSWERS = np.array(list("aaabbbcc")), np.array(list("ab?b?ac?"))


def with_gaps(labels):
    return [None if label == "?" else label for label in labels]


@pytest.mark.parametrize("average", ["macro", "weighted"])
@pytest.mark.parametrize("name", ["precision", "recall", "f1", "jaccard"])
def test_a_missing_prediction_is_no_class_of_its_own(name, average):
    expected = getattr(sk, f"{name}_score")(*ANSWERS, labels=list("abc"), average=average)
    found = row(f"{name}(average={average})", ANSWERS[0], with_gaps(ANSWERS[1]), missing="wrong")
    assert found.value == pytest.approx(expected)
    assert found.notes == ["missing predictions counted as wrong: 3"]


@pytest.mark.parametrize(
    ("metric", "value"),
    [
        ("accuracy", 3 / 8),
        ("precision(average=micro)", 3 / 8),
        ("fpr(average=micro)", (2 + 3 * 2) / 16),
        ("specificity", (2 / 5 + 2 / 5 + 4 / 6) / 3),
        ("balanced_accuracy", (1 / 3 + 1 / 3 + 1 / 2) / 3),
        ("mcc", sk.matthews_corrcoef(*ANSWERS)),
        ("cohen_kappa", sk.cohen_kappa_score(*ANSWERS)),
        (
            "cohen_kappa(weights=linear,labels=[a,b,c])",
            sk.cohen_kappa_score(ANSWERS[0], list("abcbcaca"), weights="linear"),
        ),
    ],
)
def test_it_is_wrong_for_every_metric(metric, value):
    found = row(metric, ANSWERS[0], with_gaps(ANSWERS[1]), missing="wrong", interval=0.9)
    assert found.value == pytest.approx(value)


@pytest.mark.parametrize("metric", ["precision", "recall", "f1", "specificity", "npv", "accuracy"])
@pytest.mark.parametrize("shape", [(6,), (3, 2)])
def test_where_there_are_two_answers_it_is_the_other_one(metric, shape):
    target, gaps, flipped = np.reshape(
        [[0, 1, 0, 1, 1, 1], [0, 1, np.nan, np.nan, 1, np.nan], [0, 1, 1, 0, 1, 0]], (3, *shape)
    )
    assert row(metric, target, gaps, missing="wrong").value == row(metric, target, flipped).value


def test_missing_lists_and_tokens_are_wrong_too():
    target = [["a", "b", "a"], ["b"]]
    found = row("accuracy(lists=tokens)", target, [["a", None, "a"], None], missing="wrong")
    assert found.value == 0.5
    found = row("recall(average=micro)", list(map(set, target)), [{"a"}, None], missing="wrong")
    assert found.value == 1 / 3


def test_tables_show_missing_predictions_as_a_column_only():
    roles = {"target": list("ab"), "prediction": ["a", None], "missing": "wrong"}
    matrix, report = er.evaluate(["confusion_matrix", "class_report"], **roles).results
    assert matrix.table["prediction"].tolist() == ["a", "b", "(missing)"] * 2
    assert matrix.table["count"].tolist() == [1, 0, 0, 0, 0, 1]
    assert report.table["label"].tolist() == ["a", "b"]


def test_the_error_about_a_missing_prediction_advises_that_first():
    with pytest.raises(er.InputError, match=r"missing='wrong'.*missing='drop'"):
        row("f1", [0, 1], [0, None])
    with pytest.raises(er.InputError, match="Not all of these metrics"):
        row("ari", [0, 1], [0, None], missing="wrong")


BITS = {"target": np.array([0, 1]), "prediction": np.array([0, 1])}
WORDS = {"target": ["ham", "spam"], "prediction": ["ham", "spam"]}
SINGLE = {"target": [0, 1], "score": [0.1, 0.9]}
MATRIX = {"target": [0, 1, 2], "score": np.eye(3)}


@pytest.mark.parametrize("interval", [None, 0.9])
@pytest.mark.parametrize(
    ("metric", "good", "stray"),
    [
        ("roc_auc", SINGLE, {"target": [0, 7]}),
        ("log_loss", SINGLE, {"target": [0, -1]}),
        ("accuracy", SINGLE, {"target": [0, "1x"]}),
        ("accuracy", BITS, {"target": np.array([0, -100])}),
        ("ari", BITS, {"target": np.array([0, -100])}),
        ("f1(positive=1)", BITS, {"prediction": np.array([0, 4097])}),
        ("f1(average=binary)", BITS, {"prediction": np.array([0, 2])}),
        ("accuracy", BITS, {"target": [0, "Total"]}),
        ("cohen_kappa(weights=linear,labels=[0,1])", BITS, {"target": np.array([0, 2])}),
        ("accuracy", WORDS, {"target": ["Spam", "Spam"], "prediction": ["ham", "ham"]}),
        ("f1(positive=spam)", WORDS, {"prediction": ["ham", "spma"]}),
        ("f1", MATRIX, {"target": [0, 1, 3]}),
        ("brier(labels=[0,1,2])", MATRIX, {"target": [0, 1, "x"]}),
        (
            "log_loss",
            {"target": ["ham", "spam"], "score": {"ham": [1, 0], "spam": [0, 1]}},
            {"target": ["x", "x"]},
        ),
        ("f1", {"target": [{"a"}], "prediction": [{"a"}]}, {"prediction": [{"A"}]}),
        ("f1", {"target": [[0, 1]], "score": [np.eye(2)]}, {"target": [[0, 2]]}),
    ],
)
def test_a_stray_label_is_refused_at_its_update(metric, good, stray, interval):
    settings = {"interval": interval, "resamples": 20} if interval else {}
    accumulator, clean = (er.Composer(metric).accumulator(**settings) for _ in range(2))
    for _ in range(3):
        accumulator.update(**good)
        with pytest.raises(er.InputError):
            accumulator.update(**{**good, **stray})
        clean.update(**good)
    ours, theirs = (each.compute().results[0] for each in (accumulator, clean))
    assert (ours.value, ours.n) == (theirs.value, theirs.n)


def test_the_labels_of_a_refused_update_are_forgotten():
    accumulator = er.Composer(["accuracy", "f1(positive=b)"]).accumulator()
    accumulator.update(target=["b"], prediction=["b"])
    with pytest.raises(er.InputError):
        accumulator.update(target=["A"], prediction=["c"])
    accumulator.update(target=["a"], prediction=["a"])
    assert accumulator.compute()["accuracy"] == 1


@pytest.mark.parametrize(
    ("metric", "updates"),
    [
        ("f1", [([0, 1], [-1, 1]), ([-1], [0])]),
        ("f1", [(["a", "b"], ["c", "d"]), (["c"], ["c"])]),
        ("f1", [([0], [2]), ([1, 2], [1, 1])]),
        ("f1(positive=b)", [(["a"], ["a"]), (["b"], ["b"])]),
        ("f1(positive=c,average=binary)", [(["a"], ["b"]), (["c"], ["c"])]),
        ("f1(labels=[b],average=macro)", [(["a"], ["a"]), (["b"], ["b"])]),
        ("f1", [([at], [at]) for at in range(12)]),
    ],
)
def test_what_later_rows_can_mend_is_not_refused(metric, updates, monkeypatch):
    monkeypatch.setattr(task, "MOST_REMEMBERED", 5)
    accumulator = er.Composer(metric).accumulator()
    for target, prediction in updates:
        accumulator.update(target=target, prediction=prediction)
    whole = map(np.concatenate, zip(*updates, strict=True))
    assert accumulator.compute()[metric] == row(metric, *whole).value


@pytest.mark.parametrize("nest", [lambda label: label, lambda label: [label, label]])
def test_one_long_word_among_numbers_takes_no_room_for_each(nest):
    values = [*map(nest, [0, 1] * 20_000), nest("x" * 50_000)]
    tracemalloc.start()
    column, _ = er.as_column(values, "target", "label")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert column.flat[0] == 0 and peak < 10e6


def test_many_columns_under_a_long_prefix_and_suffix():
    classes = [f"class {at}x" for at in range(3000)]
    names = [f"{'a model_' * 20}{label}{'_of a run' * 20}" for label in classes]
    score = pd.DataFrame(np.eye(2, 3000, 1), columns=names)
    found = row("accuracy", classes[1:3], score=score)
    assert (found.value, found.options["labels"]) == (1, classes)
