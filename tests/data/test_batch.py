import numpy as np
import pandas as pd
import polars as pl
import pytest

import evalregistry as er


@pytest.mark.parametrize("precision", ["float16", "float32", "float64"])
def test_a_number_reaches_the_limit_that_it_was_written_as(precision):
    limits = np.arange(1, 100) / 100
    scores = limits.astype(precision).astype(float)
    batch = er.Batch({"score": scores}, {"score": er.Origin(precision=precision)})
    assert (scores == batch.as_stored("score", limits)).all()


def test_a_limit_that_the_numbers_cannot_hold_stays_as_it_is():
    batch = er.Batch({"score": np.zeros(1)}, {"score": er.Origin(precision="float32")})
    assert batch.as_stored("score", [0.70000000001, 1e300]).tolist() == [0.70000000001, 1e300]


@pytest.mark.parametrize("precision", ["float16", "float32"])
def test_narrow_floats_are_written_as_numpy_prints_them(precision):
    narrow = np.append(np.random.default_rng(0).normal(0, 30, 2000), [0, 0.7]).astype(precision)
    batch = er.Batch({"target": narrow.astype(float)}, {"target": er.Origin(precision=precision)})
    assert batch.as_written("target").tolist() == [float(str(number)) for number in narrow]


@pytest.mark.parametrize("form", [np.asarray, list, pd.Series, pl.Series])
def test_a_duration_is_refused_as_a_number_since_its_unit_would_be_a_guess(form):
    durations = np.array([1, 2], "m8[D]").astype("m8[ns]")
    with pytest.raises(er.InputError, match="Divide a duration by its unit"):
        er.evaluate("mae", target=form(durations), prediction=[1, 2])
