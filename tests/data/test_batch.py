import numpy as np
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
