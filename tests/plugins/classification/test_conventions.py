"""Hand-worked values, and the rules for labels, columns and bad input."""

import math
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import evalregistry as er
from evalregistry_classification import Confusion

PETS = ["cat", "dog", "fox", "dog"]
CHANCES = {"dog": [0.2, 0.7, 0.1, 0.4], "fox": [0.1, 0.1, 0.8, 0.1], "cat": [0.7, 0.2, 0.1, 0.5]}
MATRIX = np.column_stack(list(CHANCES.values()))
LOSS = -np.log([0.7, 0.7, 0.8, 0.4]).mean()


def row(metric, target, prediction=None, **roles):
    return er.evaluate(metric, target=target, prediction=prediction, **roles).results[0]


@pytest.mark.parametrize(
    ("metric", "target", "prediction", "value"),
    [
        ("accuracy", [0, 0, 0, 0], [0, 1, 1, 1], 0.25),
        ("precision", [0, 0, 1, 1], [1, 0, 1, 1], 2 / 3),
        ("sensitivity", [0, 1, 1, 1], [1, 0, 0, 1], 1 / 3),
        ("tpr", [0, 1, 1, 1], [1, 0, 0, 1], 1 / 3),
        ("ppv", [0, 1, 1, 1], [1, 0, 0, 1], 1 / 2),
        ("f1", [0, 1, 1, 1], [1, 0, 0, 1], 0.4),
        ("f1", [-1, 1, 1, 1], [1, -1, -1, 1], 0.4),
        ("f1", [False, True, True, True], ["1", " 0", "0.0", "true"], 0.4),
        ("f1", [1, 0, 1], [0, 0, 0], 0),
        ("f1(ignore=-100)", [0, 1, -100, 1, 1], [1, 0, 7, 0, 1], 0.4),
        ("recall(positive=dog,average=binary)", PETS, ["cat", "dog", "dog", "fox"], 0.5),
        ("accuracy(labels=[a,A])", ["a", "A"], ["a", "a"], 0.5),
        ("accuracy", [1, 2, "3+"], [1, "3+", "3+"], 2 / 3),
        (
            "cohen_kappa(weights=linear,labels=[lo,mid,hi])",
            ["lo", "mid", "hi"],
            ["mid"] * 2 + ["hi"],
            4 / 7,
        ),
    ],
)
def test_values(metric, target, prediction, value):
    assert row(metric, target, prediction).value == pytest.approx(value)


@pytest.mark.parametrize(
    ("metric", "roles", "reason"),
    [
        ("precision", {"target": [1, 0], "prediction": [0, 0]}, "nothing was predicted positive"),
        ("f1", {"target": [0, 0], "prediction": [0, 0]}, "no row is positive"),
        ("mcc", {"target": [1, 0], "prediction": [1, 1]}, "prediction has only one class"),
        ("cohen_kappa", {"target": [1, 1], "prediction": [1, 1]}, "only one class"),
        (
            "npv",
            {"target": [0, 1, 1], "prediction": [1] * 3, "weight": [0.1, 0.2, 0.7]},
            "negative",
        ),
        ("roc_auc", {"target": [1, 1], "score": [0.1, 0.2]}, "no negative rows"),
        ("pr_curve", {"target": [0, 0], "score": [0.1, 0.2]}, "no positive rows"),
        ("f1(ignore=0)", {"target": [0, 0], "score": [[0.1, 0.9]] * 2}, "no row"),
        ("log_loss(ignore=0)", {"target": [0, 0], "score": [0.1, 0.9]}, "no row"),
    ],
)
def test_undefined(metric, roles, reason):
    found = row(metric, **roles)
    assert math.isnan(found.value) and reason in found.undefined


@pytest.mark.parametrize(
    ("metric", "target", "roles", "message"),
    [
        ("f1", ["ham", "spam"], {"prediction": ["ham", "ham"]}, "'ham', 'spam' is the positive"),
        ("accuracy", [1, 2], {"score": [0.1, 0.9]}, "positive class"),
        ("f1(positive=spma)", ["ham", "spam"], {"prediction": ["ham"] * 2}, "positive is 'spma'"),
        ("f1(positive=dog)", PETS, {"prediction": PETS}, "average=binary"),
        ("accuracy", ["spam", "Spam", "spam"], {"prediction": ["spam"] * 3}, "letter case"),
        ("accuracy", ["spam", "\uff53pam"], {"prediction": ["spam"] * 2}, "width"),
        ("accuracy", ["spam", "spam\u200b"], {"prediction": ["spam"] * 2}, "spaces"),
        ("accuracy", ["spam", "ham"], {"prediction": ["spam.", "ham"]}, "'spam.' differ .* stop"),
        ("accuracy", ["spam", "ham"], {"prediction": ["Spam\u3002", "ham"]}, "full stop"),
        ("accuracy", [True, False], {"prediction": ["True.", "false"]}, "1, 'True.' differ"),
        ("accuracy", ["no", "yes"], {"prediction": [0, 1]}, "numbers on one side"),
        ("accuracy", [0, 1, "Total"], {"prediction": [0, 1, 1]}, "totals row"),
        ("accuracy", [0, 1], {"prediction": [0.0, 0.7]}, r"row 2.* is 0.7.*score="),
        ("accuracy", [0.5, 1], {"prediction": [0, 1]}, "regression"),
        ("accuracy", PETS, {"prediction": MATRIX}, "one label a row.*score="),
        ("accuracy", [[0, 2], [1, 0]], {"prediction": [[0, 1], [1, 0]]}, "only 0 and 1"),
        ("accuracy", [[0, 1], [1, 1]], {"prediction": [0, 1]}, "two matrices of one shape"),
        ("accuracy", np.eye(3), {"score": np.eye(3) * 0.4}, "one-hot"),
        ("log_loss(logits=true)", np.eye(3), {"score": np.eye(3)}, "one-hot"),
        ("mcc", [[0, 1], [1, 1]], {"prediction": [[0, 1], [1, 1]]}, "no multilabel form"),
        ("f1(average=samples)", [0, 1], {"prediction": [0, 1]}, "not multilabel"),
        ("f1(labels=[a,b])", [0, 1], {"prediction": [0, 1]}, "Spell them"),
        ("f1(labels=[0,1,0])", [0, 1], {"prediction": [0, 1]}, "twice"),
        ("f1(threshold=0.5)", [0, 1], {"prediction": [0, 1]}, "needs a score"),
        ("f1(threshold=0.5)", PETS, {"score": MATRIX}, "3 score columns"),
        ("cohen_kappa(weights=linear)", PETS, {"prediction": PETS}, "order of the classes"),
        ("cohen_kappa(weights=linear,labels=[cat,fox])", PETS, {"prediction": PETS}, "all of them"),
        ("accuracy", np.zeros((2, 2, 2)), {"prediction": [0, 1]}, "target has shape .* use miou"),
        ("f1", [0, 1], {"score": [-0.5, 0.5]}, "logits=true.*threshold="),
        ("brier", [0, 1], {"score": [0.5, 1.5]}, "row 2.*logits=true"),
        ("roc_auc(bins=10)", [0, 1], {"score": [0.5, 1.5]}, "logits=true"),
        ("roc_auc(positive=dog)", PETS, {"score": MATRIX[:, 0]}, "two classes apart"),
        ("roc_auc", PETS, {"score": MATRIX[:, :2]}, "Cannot match the 2 score columns"),
        ("log_loss", PETS, {"score": [[0.5, 0.5]] * 4}, "Cannot match the 2 score columns"),
        ("log_loss", PETS, {"score": MATRIX[:, :2]}, r"row 1.*\[0.2, 0.1\].*add up to 1"),
        ("log_loss", PETS, {"score": dict(zip("xyz", MATRIX.T, strict=True))}, "labels="),
        ("log_loss(labels=[dog,fox,owl])", PETS, {"score": MATRIX}, "'cat', which labels does not"),
        ("log_loss(labels=[dog,fox])", PETS, {"score": MATRIX}, "2 classes, but there are 3"),
        ("ece(labels=[cat,dog,fox])", PETS, {"score": CHANCES}, "one order"),
        ("roc_auc(positive=b)", ["a", "b"], {"score": {"A": [0.9, 0.1]}}, "named after the class"),
        ("f1(positive=b)", ["a", "b"], {"score": {"a": [0.9, 0.1]}}, "named after the class"),
        ("top_k_accuracy", [0, 1], {"score": [0.1, 0.9]}, "score column for each class"),
        ("best_threshold", PETS, {"score": CHANCES}, "average=binary"),
        ("log_loss", ["a"], {"score": np.eye(1, 3000)}, "more than 2,048 score columns"),
        ("roc_auc(multi_class=ovo)", [0, 1], {"score": np.zeros((2, 1001))}, "at most 1,000"),
        ("roc_auc", [0, 1], {"score": np.zeros((2, 2, 2))}, "2 tokens, but the target has 1"),
        ("accuracy", ["0", "2"], {"score": np.eye(2, 12)}, "as in predict_proba"),
        ("top_k_accuracy", ["0", "2"], {"score": np.eye(2, 3000)}, "as in predict_proba"),
        ("brier(labels=[a,b,c])", [[0, 1], [1, 1]], {"score": np.eye(2)}, "3 classes, but"),
        ("f1", {"a": [0, 1], "b": [1, 1]}, {"prediction": {"b": [1, 1], "c": [0, 1]}}, "order"),
        ("f1", {"a": [0, 1], "b": [1, 1]}, {"score": {"y": [1, 1], "x": [0, 1]}}, "Cannot match"),
        ("brier", {"a": [0, 1], "b": [1, 1]}, {"score": {"p_b": [1, 1], "p_a": [0, 1]}}, "order"),
    ],
)
def test_refusals(metric, target, roles, message):
    with pytest.raises(er.Error, match=message) as caught:
        row(metric, target, **roles)
    assert not isinstance(caught.value, er.PluginError)


def test_the_limit_on_classes(monkeypatch):
    monkeypatch.setattr("evalregistry_classification.labels.MOST_CLASSES", 9)
    with pytest.raises(er.InputError, match="10 classes, and the limit is 9"):
        row("accuracy", range(10), range(10))


@pytest.mark.parametrize(
    ("score", "labels"),
    [
        (CHANCES, None),
        ({f" {name.upper()}": column for name, column in CHANCES.items()}, None),
        (MATRIX[:, [2, 0, 1]], None),
        (pd.DataFrame(MATRIX[:, [2, 0, 1]]), None),
        (MATRIX, list(CHANCES)),
        (dict(zip("xyz", MATRIX.T, strict=True)), list(CHANCES)),
    ],
)
def test_score_columns_find_their_classes(score, labels):
    names = ["log_loss", "accuracy", "roc_auc"]
    result = er.evaluate(names, target=PETS, score=score, options={"labels": labels})
    assert [result[name] for name in names] == pytest.approx([LOSS, 0.75, 1])


@pytest.mark.parametrize("score", [MATRIX, dict(zip(["V1", "V2", "V3"], MATRIX.T, strict=True))])
def test_numbered_classes_need_not_all_occur(score):
    found = row("log_loss", [2, 0, 0, 0], score=score)
    assert found.value == pytest.approx(-np.log([0.7, 0.7, 0.1, 0.4]).mean())
    assert found.options["labels"] == [0, 1, 2]


@pytest.mark.parametrize("metric", ["accuracy", "roc_auc", "top_k_accuracy@1"])
@pytest.mark.parametrize("form", [list, np.array, pd.Series, pd.Categorical])
def test_numbers_as_text_may_be_sorted_either_way(metric, form):
    roles = {"target": form(["10", "2", "3"]), "score": np.eye(3)}
    with pytest.raises(er.InputError, match="2, 3, 10 or, as in predict_proba, 10, 2, 3"):
        row(metric, **roles)
    assert row(metric, **roles, options={"labels": ["10", "2", "3"]}).value == 1


@pytest.mark.parametrize("metric", ["accuracy", "roc_auc", "top_k_accuracy@1"])
def test_batches_may_spell_their_classes_differently(metric):
    accumulator = er.Composer(metric).accumulator()
    for target in (["1", "2", "3"], [1, 2, 3]):
        accumulator.update(target=target, score=np.eye(3))
    assert accumulator.compute()[metric] == 1


@pytest.mark.parametrize(
    "columns", [{"b": 1, "a": 0}, {"B ": 1, "A": 0}, {"p_a": 0, "p_b": 1}, {"V1": 0, "V2": 1}]
)
def test_multilabel_columns_pair_by_name_or_else_in_order(columns):
    target, scores = {"a": [1, 1, 0], "b": [1, 0, 0]}, [[0.6, 0.7, 0.4], [0.9, 0.2, 0.1]]
    score = {name: scores[place] for name, place in columns.items()}
    result = er.evaluate(
        ["accuracy", "roc_auc", "brier", "class_report"], target=target, score=score
    )
    assert result["accuracy"] == result["roc_auc"] == 1
    assert result["brier"] == pytest.approx((0.01 + 0.04 + 0.01 + 0.16 + 0.09 + 0.16) / 6)
    assert result.get("class_report").table["label"].tolist() == ["a", "b"]


def test_options_are_resolved_on_all_data_and_slices_inherit_them():
    result = er.evaluate("f1", target=[0, 1, 2, 2], prediction=[0, 0, 2, 2], by={"g": list("aabb")})
    assert [each.options["average"] for each in result.results] == ["macro"] * 3
    assert [each.value for each in result.results] == pytest.approx([5 / 9, 1 / 3, 1])


def test_notes():
    assert "for 2, where nothing" in row("precision", [0, 1, 2], [0, 1, 1]).notes[0]
    assert row("f1(labels=[0,1,3])", [0, 1], [0, 1]).notes[0].endswith(": 3")
    assert "0.75" in row("accuracy", list("aaab"), list("aaba")).notes[0]
    assert row("accuracy", list("aaab"), list("aaab")).notes == []
    absent = row("roc_auc(labels=[dog,fox,cat])", ["cat", "dog", "dog", "dog"], score=MATRIX)
    assert absent.notes[0].endswith("'fox'")
    assert row("brier", [0, 1], score=[[0.5, 0.5], [0.5, 0.45]]).notes[0].endswith("up to 1: 1")


@pytest.mark.parametrize("score", [[1, 0.5], [[0, 1, 0], [0.5, 0.5, 0]]])
def test_clipping_is_stated(score):
    clipped = row("log_loss(clip=0.01)", [0, 1], score=score)
    assert clipped.value == pytest.approx(-math.log(0.01 * 0.5) / 2)
    assert clipped.notes == ["rows clipped: 1"]
    assert row("log_loss(clip=0)", [0, 1], score=score).value == math.inf


def test_large_logits_keep_their_order_and_digits():
    assert row("roc_auc(logits=true)", [0, 1], score=[800, 900]).value == 1
    assert row("log_loss(logits=true)", [0, 1], score=[30, 1000]).value == pytest.approx(15, 1e-12)


@pytest.mark.parametrize("weight", [None, [2, 2, 2, 2]])
def test_the_largest_floats_are_scores_like_any_other(weight):
    most = np.finfo(float).max  # As nan_to_num makes of infinity.
    roles = {"score": [most, most, -most, -most], "weight": weight, "interval": 0.9}
    assert row("roc_auc", [0, 1, 0, 0], **roles).value == pytest.approx(2.5 / 3)
    assert row("brier(logits=true)", [0, 1], score=[[most, -most], [0, 0]]).value == 0.125


@pytest.mark.parametrize("logits", [False, True])
def test_a_reported_threshold_gives_its_value_again(logits):
    random = np.random.default_rng(0)
    target = random.integers(0, 2, 300)
    roles = {"target": target, "score": random.normal(target), "options": {"logits": logits}}
    best = row("best_threshold", **roles)
    assert row(f"f1(threshold={best.value})", **roles).value == pytest.approx(best.details["f1"])
    found = row("recall_at_precision(minimum=0.8)", **roles)
    assert row(f"recall(threshold={found.details['threshold']})", **roles).value == found.value


def test_an_unreachable_precision():
    found = row("recall_at_precision(minimum=0.9)", [1, 0], score=[0.1, 0.9])
    assert (found.value, found.details) == (0, {}) and "no threshold" in found.notes[0]


def test_a_curve_for_each_class():
    table = row("roc_curve", PETS, score=CHANCES).table
    assert table["tpr"][table["label"] == "dog"].tolist() == [0, 0.5, 1, 1, 1]


def test_a_formula_of_ones_own_averages_as_the_builtin_ones_do():
    @er.metric(higher_is_better=True)
    def informedness(c: Confusion):
        return c.rate(c.tp, c.tp + c.fn) - c.rate(c.fp, c.fp + c.tn)

    result = er.evaluate([informedness, "recall", "fpr"], target=PETS, score=CHANCES)
    assert result["informedness"] == pytest.approx(result["recall"] - result["fpr"])


def test_a_binary_formula_may_return_its_one_entry():
    @er.metric(higher_is_better=True)
    def found(c: Confusion):
        return c.tp / (c.tp + c.fn)

    roles = {"target": [0, 1, 1, 1] * 20, "prediction": [0, 1, 1, 0] * 20, "interval": 0.9}
    own = er.evaluate(found, **roles).get(found)
    assert own.interval.low < own.value == 2 / 3 < own.interval.high


@pytest.mark.parametrize("scale", [1e-250, 1e-60, 1e60, 1e250])
def test_only_the_ratios_of_weights_matter(scale):
    names = ["roc_auc", "pr_auc", "best_threshold(by=mcc)", "best_threshold(by=youden)", "mcc"]
    draws, score, weight = np.random.default_rng(0).random((3, 60))
    roles = {"target": draws < score, "score": score}
    expected = er.evaluate(names, **roles, weight=weight).to_dict()
    assert er.evaluate(names, **roles, weight=weight * scale).to_dict() == pytest.approx(expected)


def test_full_stops_may_tell_classes_apart():
    tags = [".", "...", ",", "1.1.", "1.10.", "U.S."]
    assert er.evaluate("accuracy", target=tags, prediction=tags)["accuracy"] == 1
    listed = {"target": ["no", "no."], "prediction": ["no"] * 2}
    assert er.evaluate("accuracy", **listed, options={"labels": ["no", "no."]})["accuracy"] == 0.5


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_memory_follows_the_labels_seen():
    ids = 10**12 + 7919 * np.arange(50_000)
    names = ["f1", "mcc", "cohen_kappa(weights=quadratic)", "confusion_matrix"]
    assert peak_bytes(lambda: er.evaluate(names, target=ids, prediction=np.roll(ids, 1))) < 50e6


def test_fifty_thousand_score_columns():
    score = np.full((20, 50_000), 1e-5)
    score[np.arange(20), (target := np.arange(20) * 2500)] += 0.5
    result = er.evaluate(["log_loss", "top_k_accuracy@5", "accuracy"], target=target, score=score)
    assert list(result.to_dict().values()) == pytest.approx([-math.log(0.50001), 1, 1])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "metric", ["average_precision", "roc_curve", "pr_curve(logits=true)", "threshold_curve"]
)
def test_exact_curves_cost_under_forty_bytes_a_row(metric, weighted):
    target, score, weight = np.random.default_rng(0).random((3, 2_000_000))
    roles = {"target": target < 0.4, "score": score, "weight": weight if weighted else None}
    row(metric, [0, 1], score=[0, 1])
    assert peak_bytes(lambda: row(metric, **roles, threads=1)) < 40 * 2_000_000


def test_so_does_a_curve_that_is_listed_before_an_area():
    target, score, weight = np.random.default_rng(0).random((3, 2_000_000))
    run = er.Composer(["roc_curve", "roc_auc"], threads=1).run
    assert run(target=[0, 1], score=[0, 1]).results[0].metric == "roc_curve"
    assert peak_bytes(lambda: run(target=target < 0.4, score=score, weight=weight)) < 40 * 2_000_000


def test_so_do_weighted_areas_that_keep_their_own_copy():
    random, rows = np.random.default_rng(0), 4_000_000
    accumulator = er.Composer(["roc_auc", "best_threshold"], threads=1).accumulator()

    def work():
        for _ in range(40):
            target, score, weight = random.random((3, rows // 40))
            accumulator.update(target=target < 0.1, score=score, weight=weight)
        accumulator.compute()

    assert peak_bytes(work) < 40 * rows


def test_other_states_do_not_grow_with_the_rows():
    names = ["f1", "log_loss", "brier", "ece", "top_k_accuracy", "roc_auc(bins=20)"]
    accumulator, random, sizes = er.Composer(names).accumulator(), np.random.default_rng(0), []
    for _ in range(3):
        for _ in range(16):
            score = random.dirichlet(np.ones(3), 25_000)
            accumulator.update(target=random.integers(0, 3, 25_000), score=score)
        accumulator.compute()
        sizes.append(len(pickle.dumps(accumulator)))
    assert max(sizes) < 200_000
