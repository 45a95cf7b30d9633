"""Score columns are never matched to classes by a guess, nor change between updates."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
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
        (["p_-1", "p_0", "p_1"], [0, 1]),
        (["p_true", "p_false"], [1, 0]),
        ([f"p_{number:02}" for number in [1, 0, *range(2, 12)]], [1, 0]),
    ],
)
def test_names_that_put_the_classes_elsewhere_are_refused(metric, names, target):
    with pytest.raises(er.InputError, match="Cannot match"):
        er.evaluate(metric, target=target, score=named(names))


@pytest.mark.parametrize(
    "names", [["V1", "V2", "V3"], ["class-0", "class-1"], ["p_false", "p_true"], ["p_00", "p_01"]]
)
def test_names_that_agree_or_only_count_the_columns(names):
    assert er.evaluate("accuracy", target=[0, 1], score=named(names))["accuracy"] == 1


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
        (named("abc"), named("abd")),
        (named("abc"), named("bac")),
        (named("abc"), np.eye(2, 3)),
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
