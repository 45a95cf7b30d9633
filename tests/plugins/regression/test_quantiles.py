"""The resamplers that look only at the rows near a quantile, against the drawn rows themselves."""

import numpy as np
import pytest
from sklearn.metrics import mean_pinball_loss

import evalregistry as er
from evalregistry_regression.statistics.quantiles import MedianError, NullPinball
from evalregistry_regression.statistics.sums import LargestError

ROWS, GROUPS = 20_000, 12


@pytest.mark.parametrize("digits", [0, 15])
@pytest.mark.parametrize("are_alike", [False, True])
def test_groups_of_rows_resample_as_their_rows_do(digits, are_alike):
    """Where a group's rows are alike, as a cluster's may be, a resample's quantile moves far."""
    random = np.random.default_rng(0)
    groups, weight = random.integers(0, GROUPS, ROWS), random.integers(1, 3, ROWS)
    values = (random.exponential(size=ROWS) + 5 * groups * are_alike).round(digits)
    counts = np.vstack([random.poisson(1, (4, GROUPS)), np.eye(GROUPS, dtype=int)[[0, -1]]])
    batch = er.Batch({"rows": values, "target": values, "weight": weight * 1.0})
    drawn = [values.repeat(own[groups] * weight) for own in counts]

    def resampled(statistic):
        return np.ravel(statistic.resampler(batch).grouped(groups, GROUPS)(counts)).tolist()

    assert resampled(MedianError()) == list(map(np.median, drawn))
    assert resampled(LargestError()) == list(map(np.max, drawn))
    for level in 0, 0.5, 0.9, 1:
        best = [np.full(len(own), np.quantile(own, level, method="inverted_cdf")) for own in drawn]
        losses = [mean_pinball_loss(*pair, alpha=level) for pair in zip(drawn, best, strict=True)]
        assert resampled(NullPinball(level)) == pytest.approx(losses, rel=1e-9)
