"""Kendall's tau-b, against SciPy."""

import numpy as np
import pytest
from scipy.stats import kendalltau

import evalregistry as er


@pytest.mark.parametrize("digits", [-1, 0, 1, 15])
def test_kendall_agrees_with_scipy_and_a_weight_is_so_many_rows(digits):
    random = np.random.default_rng(0)
    target = random.normal(0, 4, (1100, 2)).round(digits)
    prediction = (target + random.normal(0, 4, (1100, 2))).round(digits)
    for weight in (None, random.integers(0, 4, 1100)):
        columns = [own.repeat(1 if weight is None else weight, 0).T for own in (target, prediction)]
        expected = np.mean([kendalltau(*output).statistic for output in zip(*columns, strict=True)])
        result = er.evaluate("kendall", target=target, prediction=prediction, weight=weight)
        assert result["kendall"] == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(("target", "prediction"), [([1, 1], [1, 2]), ([1, 2], [3, 3]), ([1], [1])])
def test_kendall_is_undefined_for_a_constant_side(target, prediction):
    (row,) = er.evaluate("kendall", target=target, prediction=prediction).results
    assert "constant" in row.undefined
