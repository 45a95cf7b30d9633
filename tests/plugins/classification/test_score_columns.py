"""Score columns are never matched to classes by a guess, nor change between updates."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics as sk
from sklearn.tree import DecisionTreeClassifier

import evalregistry as er

METRICS = ["accuracy", "roc_auc", "top_k_accuracy@1"]
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
}


def perfect(target):
    """The scores and the classes of a model that makes no mistake."""
    features = np.arange(len(target))[:, None]
    model = DecisionTreeClassifier().fit(features, target)
    return model.predict_proba(features), model.classes_.tolist()


def saved(target, suffix, folder):
    WRITERS[suffix](pd.DataFrame({"y": target}), path := folder / f"target.{suffix}")
    return f"{path}:y"


def texts(numbers):
    return list(map(str, numbers))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    ("target", "suffix"),
    [
        *[(texts(range(1, 13)), suffix) for suffix in WRITERS],
        (texts(range(12)), "parquet"),
        (texts(range(12)), "jsonl"),
        (["true", "false", "half-true", "barely-true"], "csv"),
        (["+1", "-1"], "parquet"),
    ],
)
def test_a_file_s_numerals_may_be_sorted_either_way(metric, target, suffix, tmp_path):
    score, classes = perfect(target)
    roles = {"target": saved(target, suffix, tmp_path), "score": score}
    with pytest.raises(er.InputError, match="as in predict_proba"):
        er.evaluate(metric, **roles)
    assert er.evaluate(metric, **roles, options={"labels": classes})[metric] == 1


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    ("target", "suffix"),
    [
        *[(list(range(12)), suffix) for suffix in WRITERS],
        (list(range(1, 13)), "parquet"),
        ([1, 2, 3], "csv"),
        (["-1", "0", "1"], "parquet"),
        (["True", "False"], "parquet"),
        (["0", "1", "few", "many"], "csv"),
    ],
)
def test_a_file_s_classes_need_no_labels_otherwise(metric, target, suffix, tmp_path):
    roles = {"target": saved(target, suffix, tmp_path), "score": perfect(target)[0]}
    assert er.evaluate(metric, **roles)[metric] == 1


@pytest.mark.parametrize("metric", METRICS)
def test_the_text_of_any_update_counts(metric):
    accumulator = er.Composer(metric).accumulator()
    accumulator.update(target=[-1], score=[[0.0, 1.0]])
    accumulator.update(target=["+1"], score=[[1.0, 0.0]])
    with pytest.raises(er.InputError, match="as in predict_proba, 1, -1"):
        accumulator.compute()


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("target", [["fox", "cat", "dog"], list(range(1, 13))])
def test_a_frame_of_a_bare_matrix_names_no_class(metric, frame, target):
    assert er.evaluate(metric, target=target, score=frame(perfect(target)[0]))[metric] == 1


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    ("names", "target"),
    [
        (["p_1", "p_2", "p_3"], [1, 2]),
        (["p_2", "p_1", "p_3"], [1, 2]),
        (["p_0", "p_1", "p_2"], [1, 3]),
        (["p_2", "p_1"], [0, 1]),
        (["p_1", "p_2", "p_4"], [0, 1]),
        (["p_1", "other"], [0, 1]),
        (["p_cat", "p_dog"], ["cat", "fox"]),
        (["positive", "negative"], [0, 1]),
        (["probYes", "probNo"], [True, False]),
        (["spam", "not_spam"], [0, 1]),
        (["spam", "ham"], [0, 1]),
        (["ham", "spam"], [0, 1]),
        (["positive", "negative", "neutral"], [0, 1]),
    ],
)
def test_names_that_put_the_classes_elsewhere_are_refused(metric, names, target):
    with pytest.raises(er.InputError, match="Cannot match"):
        er.evaluate(metric, target=target, score=named(names))


@pytest.mark.parametrize(
    "names",
    [
        ["V1", "V2", "V3"],
        ["class-0", "class-1"],
        ["p_false", "p_true"],
        ["p_00", "p_01"],
        ["negative", "positive"],
        ["not_spam", "spam"],
    ],
)
def test_names_that_agree_or_only_count_the_columns(names):
    assert er.evaluate("accuracy", target=[0, 1], score=named(names))["accuracy"] == 1


@pytest.mark.parametrize("listed", [False, True])
@pytest.mark.parametrize(
    ("names", "classes"),
    [
        *[
            ([form.format(name) for name in ("fox", "cat", "dog")], ["fox", "cat", "dog"])
            for form in ("p_{}", "prob({})", "{}_score", "p{}")
        ],
        (["P_Cow", "p_cat"], ["cow", "cat"]),
        (["p_fox", "p_cat", "other"], ["fox", "cat", "other"]),
        (["p_rat", "p_cat"], ["rat", "cat"]),
        (["p_spam", "p_not_spam"], ["spam", "not_spam"]),
        (["p_Iris-virginica", "p_Iris-setosa"], ["Iris-virginica", "Iris-setosa"]),
        (["p_1", "p_2", "p_3"], [1, 2, 3]),
        (["p_3", "p_1", "p_2"], [3, 1, 2]),
        (["V1", "V2", "V3"], [0, 1, 2]),
        (["c1", "c2", "c3"], ["c1", "c2", "c3"]),
        (["p_1", "p_0"], [1, 0]),
        (["p_11", "p_10"], [11, 10]),
        (["p_1", "p_-1"], [1, -1]),
        (["p_1.0", "p_0.0"], [1, 0]),
        (["p_02", "p_00", "p_01"], [2, 0, 1]),
        (["p_02", "p_01"], ["02", "01"]),
        (["p_true", "p_false"], [True, False]),
    ],
)
def test_classes_under_a_shared_prefix_or_suffix(names, classes, listed):
    random = np.random.default_rng(0)
    places = np.arange(60) % len(names)
    score = random.dirichlet(np.ones(len(names)), 60)
    hits, own = score.argmax(axis=1) == places, score[np.arange(60), places]
    areas = [sk.roc_auc_score(places == at, column) for at, column in enumerate(score.T)]
    expected = [hits.mean(), hits.mean(), -np.log(own).mean(), np.mean(areas)]
    metrics = ["accuracy", "top_k_accuracy@1", "log_loss", "roc_auc(average=macro)"]
    composer = er.Composer(metrics)
    options = {"labels": classes} if listed else {}
    whole = er.evaluate(
        metrics,
        target=[classes[at] for at in places],
        score=dict(zip(names, score.T, strict=True)),
        options=options,
    )
    merged = composer.accumulator(options=options)
    for at, label in enumerate(classes):  # No part can tell what the other classes are.
        rows, part = score[places == at], composer.accumulator(options=options)
        part.update(target=[label] * len(rows), score=dict(zip(names, rows.T, strict=True)))
        merged.merge(pickle.loads(pickle.dumps(part)))
    for result in (whole, merged.compute()):
        assert [row.value for row in result.results] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("names", "classes"),
    [(["p_cow", "p_cat", "p_cod"], ["cow", "cat", "cod"]), (["p_-1", "p_0", "p_1"], [-1, 0, 1])],
)
def test_a_class_that_never_occurs_is_spelled_like_the_others(names, classes):
    row = er.evaluate("accuracy", target=classes[:2], score=named(names)).results[0]
    assert (row.value, row.options["labels"]) == (1, classes)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (["p_fox", "p_cat", "p_dog"], ["cat", "dog", "fox"]),
        (["p_fox", "p_cat", "p_rest"], ["cat", "fox", "dog"]),
        (["p_0", "p_1", "p_2"], [2, 0, 1]),
    ],
)
def test_labels_may_not_contradict_the_names(metric, names, labels):
    with pytest.raises(er.UsageError, match="one order"):
        er.evaluate(metric, target=labels[:2], score=named(names), options={"labels": labels})


@pytest.mark.parametrize("metric", ["accuracy", "top_k_accuracy@1"])
@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (["p_0", "p_1", "p_2"], [1, 2, 3]),
        (["p_1", "p_2", "p_3"], [1, 2, 3]),
        (["p_1", "p_2", "p_3"], [1, 2, 0]),
        (["positive", "negative"], [1, 0]),
    ],
)
def test_labels_settle_what_the_names_leave_open(metric, names, labels):
    roles = {"target": labels[:2], "score": named(names)}
    assert er.evaluate(metric, **roles, options={"labels": labels})[metric] == 1


def test_numbered_names_may_count_numerals_sorted_as_words():
    score = dict(zip([f"p_{at}" for at in range(12)], np.eye(12), strict=True))
    with pytest.raises(er.InputError, match="as in predict_proba"):
        er.evaluate("accuracy", target=texts(range(12)), score=score)


@pytest.mark.parametrize("metric", ["roc_auc", "f1", "accuracy", "balanced_accuracy", "mcc"])
@pytest.mark.parametrize(
    ("name", "other", "positive"),
    [
        *[(name, "yes", "no") for name in ("p_yes", "P(Yes)", "yes_prob", "score_yes", "yes")],
        *[(name, 0, 1) for name in ("p_0", "proba_0", "p_false")],
        ("p_-1", -1, 1),
    ],
)
def test_a_single_score_of_the_other_class(metric, name, other, positive):
    target, score = [other, other, positive, positive], [0.1, 0.6, 0.7, 0.9]
    options = {"positive": positive}
    with pytest.raises(er.InputError, match=rf"named after the class.*labels=\[{positive}\]"):
        er.evaluate(metric, target=target, score={name: score}, options=options)
    meant = {**options, "labels": [positive]}
    found = er.evaluate(metric, target=target, score={name: score}, options=meant)
    assert found[metric] == er.evaluate(metric, target=target, score=score, options=options)[metric]


@pytest.mark.parametrize("target", [[0, 1], [1, 2], ["spam", "not_spam"], ["no", "yes"]])
@pytest.mark.parametrize(
    "name",
    ["p", "p0", "p1", "score", "score_0", "score_new", "fold_0", "model_0", "p_not_spam", "no_aug"],
)
def test_ordinary_names_of_a_single_score(name, target):
    roles = {"target": target, "score": {name: [0.1, 0.9]}}
    assert er.evaluate("roc_auc", **roles, options={"positive": target[1]})["roc_auc"] == 1


def named(names):
    return dict(zip(names, np.eye(len(names))[:, :2], strict=True))


@pytest.mark.parametrize("rows", [1, 100_000])
@pytest.mark.parametrize("metric", ["accuracy", "f1", "log_loss", "ece", "roc_auc(bins=9)"])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        (np.eye(2, 3), np.eye(2, 4)),
        (np.eye(2), np.array([0.2, 0.9])),
        (np.array([0.2, 0.9]), np.eye(2)),
        (named(["p0", "p1", "p2"]), named(["p0", "p1", "p3"])),
        (named(["p0", "p1", "p2"]), named(["p1", "p0", "p2"])),
        (named(["p0", "p1", "p2"]), np.eye(2, 3)),
    ],
)
def test_other_columns_are_refused_at_the_update(metric, first, second, rows):
    accumulator, other = (er.Composer(metric).accumulator() for _ in range(2))
    if isinstance(first, dict):
        repeated = {name: column.repeat(rows) for name, column in first.items()}
    else:
        repeated = first.repeat(rows, axis=0)
    accumulator.update(target=np.repeat([0, 1], rows), score=repeated)
    before = pickle.loads(pickle.dumps(accumulator)).compute().results
    with pytest.raises(er.InputError, match="Earlier rows came with"):
        accumulator.update(target=[0, 1], score=second)
    other.update(target=[0, 1], score=second)
    with pytest.raises(er.InputError, match="Earlier rows came with"):
        accumulator.merge(other)
    assert accumulator.compute().results == before
