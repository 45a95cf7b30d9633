"""The formulas. With several outputs, each gives the plain mean of the outputs' values."""

import math
from functools import partial
from typing import Annotated, Any

import numpy as np

import evalregistry as er
from evalregistry_regression import terms
from evalregistry_regression.medians import MedianError
from evalregistry_regression.moments import Covary
from evalregistry_regression.ranks import RankCorrelation
from evalregistry_regression.statistics import LargestError, SumPinball, SumTerms, by_output

Signed = Annotated[er.Sums, partial(SumTerms, term=terms.signed)]
Absolute = Annotated[er.Sums, partial(SumTerms, term=terms.absolute)]
Squared = Annotated[er.Sums, partial(SumTerms, term=terms.squared)]
SquaredLog = Annotated[er.Sums, partial(SumTerms, term=terms.squared_log)]
Relative = Annotated[er.Sums, partial(SumTerms, term=terms.relative)]
Symmetric = Annotated[er.Sums, partial(SumTerms, term=terms.symmetric)]
Magnitude = Annotated[er.Sums, partial(SumTerms, term=terms.magnitude)]

_TARGET, _PREDICTION, _ERROR = (("target",) * 2, ("prediction",) * 2, ("error",) * 2)
_BOTH = ("target", "prediction")
TargetVariance = Annotated[list[Any], partial(Covary, pairs=(_TARGET,))]
Variances = Annotated[list[Any], partial(Covary, pairs=(_ERROR, _TARGET))]
Covariances = Annotated[list[Any], partial(Covary, pairs=(_BOTH, _TARGET, _PREDICTION))]

_MOST_DETAILS = 100


def _terms(evidence: er.Evidence) -> er.Array:
    return np.asarray(by_output(evidence.units["rows"]).mean(axis=0))


def _roots(evidence: er.Evidence) -> er.Array:
    return np.asarray(np.sqrt(by_output(evidence.units["rows"])).mean(axis=0))


_loss = partial(er.metric, higher_is_better=False, range=(0, math.inf))


def _finite(values: Any) -> Any:
    """The inputs are finite, so anything else is an overflow, from which no value may be made."""
    if not (math.isfinite(values) if isinstance(values, float) else np.isfinite(values).all()):
        raise er.InputError(
            "The values are so large that their squares or sums overflow. Remove any that stand "
            "for missing data, such as 1e308, or divide both sides by a common factor."
        )
    return values


def _over_outputs(values: Any) -> float | er.Outcome:
    if _finite(values).size == 1:
        return float(values.item())
    details = {f"output_{index}": value for index, value in enumerate(values[:_MOST_DETAILS])}
    return er.Outcome(_finite(values.mean()), details=details)


def _finite_mean(sums: er.Sums, reason: str) -> Any:
    if not np.isfinite(sums.total).all():
        raise er.Undefined(reason)
    return sums.mean


def _positive(values: Any, reason: str) -> Any:
    if not (_finite(values) > 0).all():
        raise er.Undefined(reason)
    return values


@_loss(samples=_terms, known_as=["mean_squared_error", "l2"])
def mse(squared: Squared) -> float | er.Outcome:
    """Mean squared error.

    The mean of (prediction - target)^2. A few large errors dominate it.
    """
    return _over_outputs(squared.mean)


@_loss(samples=_roots, known_as=["root_mean_squared_error"])
def rmse(squared: Squared) -> float | er.Outcome:
    """Root mean squared error.

    The square root of mse, in the target's unit. The root is taken for each output.
    """
    return _over_outputs(np.sqrt(squared.mean))


@_loss(samples=_terms, known_as=["mean_absolute_error", "l1"])
def mae(absolute: Absolute) -> float | er.Outcome:
    """Mean absolute error.

    The mean of |prediction - target|.
    """
    return _over_outputs(absolute.mean)


@_loss(ratio=True, samples=_terms, known_as=["mean_absolute_percentage_error"])
def mape(relative: Relative) -> float | er.Outcome:
    """Mean absolute percentage error, as a ratio.

    The mean of |prediction - target| / |target|, so 0.25 is 25%. Undefined if a target is 0.
    """
    return _over_outputs(_finite_mean(relative, "a target is 0; wape allows that"))


@_loss(
    range=(0, 2), ratio=True, samples=_terms, known_as=["symmetric_mean_absolute_percentage_error"]
)
def smape(symmetric: Symmetric) -> float | er.Outcome:
    """Symmetric mean absolute percentage error, as a ratio from 0 to 2.

    The mean of 2 |prediction - target| / (|target| + |prediction|). Undefined if both are 0 in
    some row.
    """
    reason = "a target and its prediction are both 0; wape allows that"
    return _over_outputs(_finite_mean(symmetric, reason))


@_loss(ratio=True, known_as=["wmape", "weighted_mean_absolute_percentage_error"])
def wape(absolute: Absolute, magnitude: Magnitude) -> float | er.Outcome:
    """Weighted absolute percentage error, as a ratio.

    The sum of |prediction - target| over the sum of |target|. Single targets may be 0.
    """
    return _over_outputs(absolute.total / _positive(magnitude.total, "every target is 0"))


@er.metric(higher_is_better=None, samples=_terms)
def mean_error(signed: Signed) -> float | er.Outcome:
    """Mean error, or bias.

    The mean of prediction - target: positive if the predictions are too high, and best at 0.
    """
    return _over_outputs(signed.mean)


@_loss(samples=_terms, known_as=["median_absolute_error"])
def median_ae(medians: Annotated[er.Array, MedianError]) -> float | er.Outcome:
    """Median absolute error.

    The median of |prediction - target|, where a weight counts as so many copies of its row.
    It keeps a number for every row.
    """
    return _over_outputs(medians)


@_loss(samples=lambda evidence: by_output(evidence.units["rows"]).max(axis=0))
def max_error(largest: Annotated[float, LargestError]) -> float:
    """Largest absolute error.

    The maximum of |prediction - target| over all rows and outputs.
    """
    return float(_finite(largest))


@er.metric(higher_is_better=True, range=(-math.inf, 1), known_as=["r_squared"])
def r2(squared: Squared, variances: TargetVariance) -> float | er.Outcome:
    """Coefficient of determination.

    1 - mse / variance of the target: 0 for always predicting the mean, and negative for worse.
    It is not the squared correlation. Undefined for a constant target.
    """
    return _over_outputs(1 - squared.mean / _positive(variances[0], "the target is constant"))


@er.metric(higher_is_better=True, range=(-math.inf, 1))
def explained_variance(variances: Variances) -> float | er.Outcome:
    """Share of the target's variance that the predictions explain.

    1 - variance of the error / variance of the target. Unlike r2, it forgives a constant bias.
    """
    error, target = variances
    return _over_outputs(1 - error / _positive(target, "the target is constant"))


@_loss(samples=_roots, known_as=["msle", "mean_squared_log_error"])
def rmsle(squared: SquaredLog) -> float | er.Outcome:
    """Root mean squared logarithmic error.

    The rmse of log(1 + prediction) against log(1 + target). Undefined for values of -1 or less.
    """
    reason = "a target or prediction is -1 or less, where log(1 + x) does not exist"
    return _over_outputs(np.sqrt(_finite_mean(squared, reason)))


@_loss(samples=_terms, known_as=["quantile_loss"])
def pinball(losses: Annotated[er.Sums, SumPinball]) -> float | er.Outcome:
    """Pinball loss of a predicted quantile.

    Each unit by which a prediction falls short costs quantile, and each by which it overshoots
    costs 1 - quantile. At 0.5 it is half the mae.
    """
    return _over_outputs(losses.mean)


@er.metric(higher_is_better=True, range=(-1, 1))
def pearson(covariances: Covariances) -> float | er.Outcome:
    """Pearson's correlation of target and prediction.

    Their covariance over the product of their standard deviations. Undefined if one is constant.
    """
    covariance, target, prediction = covariances
    scale = np.sqrt(_positive(target, "the target is constant"))
    scale = scale * np.sqrt(_positive(prediction, "the prediction is constant"))
    return _over_outputs((_finite(covariance) / scale).clip(-1, 1))


@er.metric(higher_is_better=True, range=(-1, 1))
def spearman(correlations: Annotated[er.Array, RankCorrelation]) -> float | er.Outcome:
    """Spearman's rank correlation of target and prediction.

    Pearson's correlation of the ranks. Ties share their mean rank, and a weight counts as so many
    copies of its row. It keeps both columns.
    """
    if np.isnan(correlations).any():
        raise er.Undefined("the target or the prediction is constant")
    return _over_outputs(correlations.clip(-1, 1))
