"""The formulas."""

import math
from functools import partial
from typing import Annotated

import numpy as np

import evalregistry as er
from evalregistry_forecasting.statistics.scaled import (
    ScaledAbsolute,
    ScaledIntervalScore,
    ScaledSquared,
)
from evalregistry_forecasting.statistics.scores import (
    SumCovered,
    SumIntervalScores,
    SumQuantileLosses,
    SumSampleScores,
    SumWidths,
)


def _scores(evidence: er.Evidence) -> er.Array:
    return evidence.units["rows"]


def _quantile_losses(evidence: er.Evidence) -> er.Array:
    return evidence.units["rows"][:, 0]


def _relative_losses(evidence: er.Evidence) -> er.Array:
    loss, magnitude = evidence.units["rows"].T
    return np.asarray(loss / np.where(magnitude, magnitude, np.nan))


_mean = partial(er.metric, range=(0, math.inf), samples=_scores)
_loss = partial(_mean, higher_is_better=False)


def _finite(value: float) -> float:
    if not math.isfinite(value):
        raise er.InputError(
            "The values are so large that their sums overflow. Remove any that stand for missing "
            "data, such as 1e308, or divide all by a common factor."
        )
    return float(value)


@_loss(known_as=["mean_absolute_scaled_error"])
def mase(errors: Annotated[er.Sums, ScaledAbsolute]) -> float:
    """Mean absolute scaled error.

    Each series' mean absolute error over its scale, averaged over the series. The scale is the mean
    absolute change over one season in the role history. Below 1, the forecast errs less than
    repeating the last season did there. A series without a scale is left out.
    """
    return _finite(errors.mean)


@_loss(known_as=["root_mean_squared_scaled_error"])
def rmsse(errors: Annotated[er.Sums, ScaledSquared]) -> float:
    """Root mean squared scaled error.

    As mase, with squares in place of absolute values. The root is taken for each series, before the
    mean. With season=1 and a weight for each series, it is the WRMSSE of one level of M5.
    """
    return _finite(errors.mean)


@_loss(known_as=["mean_scaled_interval_score"])
def msis(scores: Annotated[er.Sums, ScaledIntervalScore]) -> float:
    """Mean scaled interval score.

    Each series' interval_score over the scale of mase, averaged over the series, as in M4.
    """
    return _finite(scores.mean)


@_loss(known_as=["crps_ensemble"])
def crps(scores: Annotated[er.Sums, SumSampleScores]) -> float:
    """Continuous ranked probability score of a forecast given as samples.

    The prediction has a column for each sample. The score is their mean distance from the target,
    less half their mean distance from each other. With one sample it is the mae.
    """
    return _finite(scores.mean)


@_loss(samples=_quantile_losses, known_as=["weighted_interval_score"])
def wis(sums: Annotated[er.Sums, SumQuantileLosses]) -> float:
    """Weighted interval score of a forecast given as quantiles.

    Twice the mean pinball loss over the quantiles, in the target's units. The prediction has a
    column for each. Quantiles that cross are scored as they are, and counted in the notes.
    """
    loss, _ = sums.mean
    return _finite(loss)


@_loss(
    samples=_relative_losses,
    known_as=["weighted_quantile_loss", "mean_weighted_quantile_loss", "scaled_crps"],
)
def wql(sums: Annotated[er.Sums, SumQuantileLosses]) -> float:
    """Weighted quantile loss.

    wis over the mean |target|, both taken over all rows. Undefined if every target is 0.
    """
    loss, magnitude = map(_finite, sums.total)
    if not magnitude:
        raise er.Undefined("every target is 0")
    return loss / magnitude


def _wilson(evidence: er.Evidence, level: float) -> er.Interval | None:
    """Wilson's interval, where each row is one trial. A row with several steps is not."""
    covered = evidence.units["rows"]
    if "weight" in evidence.units or not np.isin(covered, (0, 1)).all():
        return None
    return er.wilson(covered.sum(), len(covered), level)


@_mean(higher_is_better=None, range=(0, 1), interval=_wilson, known_as=["picp"])
def interval_coverage(covered: Annotated[er.Sums, SumCovered]) -> float:
    """The share of targets that lie from lower to upper, ends included.

    It should be near the intervals' level. Neither more nor less is better.
    """
    return float(covered.mean)


@_loss(known_as=["winkler_score"])
def interval_score(scores: Annotated[er.Sums, SumIntervalScores]) -> float:
    """Winkler's score of prediction intervals.

    The width from lower to upper, plus 2 / (1 - level) times the distance by which the target lies
    outside.
    """
    return _finite(scores.mean)


@_mean(higher_is_better=None, known_as=["mpiw"])
def interval_width(widths: Annotated[er.Sums, SumWidths]) -> float:
    """The mean of upper - lower.

    Narrower is better only at the same coverage. interval_score weighs the two.
    """
    return _finite(widths.mean)
