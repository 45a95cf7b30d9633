"""The laws on the forms of input and the options that the adapters' examples lack."""

import numpy as np
import pytest

from evalregistry.testing import check_metric

RANDOM = np.random.default_rng(0)
CELLS = np.where(RANDOM.random((40, 3)) < 0.2, np.nan, RANDOM.integers(0, 4, (40, 3)))
LONG = {"query": np.arange(120) % 40, "rating": CELLS.T.ravel()}
GRADED = {"model_a": list("xyz" * 20), "model_b": list("yzx" * 20), "winner": RANDOM.random(60)}
CASES = [
    ("krippendorff_alpha(level=ordinal)", {"rating": CELLS}),
    ("krippendorff_alpha(level=ratio)", {"rating": CELLS + RANDOM.random(CELLS.shape)}),
    ("krippendorff_alpha(level=nominal)", LONG),
    ("bt_table(scale=[0,1], prior=1)", GRADED),
    ("win_rate(of=x, scale=[1,0])", GRADED),
]


@pytest.mark.parametrize(("metric", "data"), CASES, ids=[metric for metric, _ in CASES])
def test_the_laws_hold(metric, data):
    assert {"merging", "weights"} <= set(check_metric(metric, data))
