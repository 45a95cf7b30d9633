import json

import numpy as np
import polars as pl
import pytest

import evalregistry as er
from evalregistry.testing import parametrize_laws

RANDOM = np.random.default_rng(0)
SCORES = [(-RANDOM.integers(1, 9, size) / 2).tolist() for size in RANDOM.integers(1, 7, 60)]
BEST = np.array([*map(np.argmax, SCORES)])
TARGET = np.where(RANDOM.random(60) < 0.6, BEST, 0)
DATA = {"target": TARGET.tolist(), "score": SCORES}


@pytest.mark.parametrize("metric", ["accuracy", "accuracy(lists=choices)"])
def test_the_likeliest_choice_is_the_prediction_in_any_format(metric, tmp_path):
    frame = pl.DataFrame(DATA)
    frame.write_parquet(tmp_path / "a.parquet")
    frame.write_ndjson(tmp_path / "a.jsonl")
    pl.DataFrame({**DATA, "score": [*map(json.dumps, SCORES)]}).write_csv(tmp_path / "a.csv")
    for data in [DATA, frame, frame.to_pandas(), *tmp_path.iterdir()]:
        assert er.evaluate(metric, data)[metric] == pytest.approx(np.mean(BEST == TARGET))


def test_a_question_without_scores_counts_as_wrong_only_if_that_is_asked_for():
    roles = {"target": [0, 1, 2], "score": [[-1, -2], None, [-3, -2, -1]]}
    assert er.evaluate("accuracy", **roles, missing="wrong")["accuracy"] == pytest.approx(2 / 3)
    unanswered = {"target": [0, 1], "score": [[], []], "missing": "wrong"}
    assert er.evaluate("accuracy(lists=choices)", **unanswered).results[0].value == 0
    with pytest.raises(er.InputError, match="is missing"):
        er.evaluate("accuracy", **roles)


@pytest.mark.parametrize("target", [[1, 3], ["A", "B"], [-1, 0]])
def test_a_target_that_is_no_position_is_refused(target):
    with pytest.raises(er.InputError, match="the position of one of the row's scores"):
        er.evaluate("accuracy", target=target, score=[[-1, -2], [-3, -2, -1]])


def test_unequal_rows_of_other_scores_must_be_declared():
    roles = {"target": [0, 2], "score": [[0.9, 0.1], [0.1, 0.2, 0.7]]}
    with pytest.raises(er.InputError, match="set lists=choices"):
        er.evaluate("accuracy", **roles)
    assert er.evaluate("accuracy(lists=choices)", **roles).results[0].value == 1


def test_choices_do_not_mix_with_class_scores():
    accumulator = er.Composer("accuracy").accumulator()
    accumulator.update(target=[0, 1], score=[[-1.0, -2.0], [-2.0, -1.0]])
    with pytest.raises(er.InputError):
        accumulator.update(**DATA)


@parametrize_laws("accuracy(lists=choices)", DATA)
def test_laws(check):
    check()
