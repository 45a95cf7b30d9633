"""The formulas. With several outputs, each gives the plain mean of the outputs' values."""

import math
from functools import partial
from typing import Annotated, Any

import numpy as np

import evalregistry as er
from evalregistry_regression import terms
from evalregistry_regression.statistics.base import by_output, finite
from evalregistry_regression.statistics.correlations import PairCorrelation, RankCorrelation
from evalregistry_regression.statistics.deviances import NullDeviance, SumDeviances
from evalregistry_regression.statistics.moments import Covary
from evalregistry_regression.statistics.quantiles import MedianError, NullPinball
from evalregistry_regression.statistics.sums import LargestError, SumPinball, SumTerms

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
# For ccc, where the scale counts. A test would standardise a column named prediction.
ErrorCovariances = Annotated[list[Any], partial(Covary, pairs=(("target", "error"), _TARGET))]

_MOST_DETAILS = 100


def _terms(evidence: er.Evidence) -> er.Array:
    return np.asarray(by_output(evidence.units["rows"]).mean(axis=0))


def _roots(evidence: er.Evidence) -> er.Array:
    return np.asarray(np.sqrt(by_output(evidence.units["rows"])).mean(axis=0))


_loss = partial(er.metric, higher_is_better=False, range=(0, math.inf))
_skill = partial(er.metric, higher_is_better=True, range=(-math.inf, 1))
_correlation = partial(er.metric, higher_is_better=True, range=(-1, 1))


def _over_outputs(values: Any) -> float | er.Outcome:
    if finite(values).size == 1:
        return float(values.item())
    details = {f"output_{index}": value for index, value in enumerate(values[:_MOST_DETAILS])}
    return er.Outcome(finite(values.mean()), details=details)


def _finite_mean(sums: er.Sums, reason: str) -> Any:
    if not np.isfinite(sums.total).all():
        raise er.Undefined(reason)
    return sums.mean


def _positive(values: Any, reason: str) -> Any:
    if not (finite(values) > 0).all():
        raise er.Undefined(reason)
    return values


def _of_ranks(correlations: er.Array) -> float | er.Outcome:
    if np.isnan(correlations).any():
        raise er.Undefined("the target or the prediction is constant")
    return _over_outputs(correlations.clip(-1, 1))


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
    return float(finite(largest))


@_skill(known_as=["r_squared"])
def r2(squared: Squared, variances: TargetVariance) -> float | er.Outcome:
    """Coefficient of determination.

    1 - mse / variance of the target: 0 for always predicting the mean, and negative for worse.
    It is not the squared correlation. Undefined for a constant target.
    """
    return _over_outputs(1 - squared.mean / _positive(variances[0], "the target is constant"))


@_skill()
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


@_loss(samples=_terms, known_as=["mean_tweedie_deviance"])
def tweedie_deviance(deviances: Annotated[er.Sums, SumDeviances]) -> float | er.Outcome:
    """Mean Tweedie deviance.

    Power 0 is mse, 1 is poisson_deviance and 2 is gamma_deviance; between 1 and 2 it suits amounts
    with many zeros. Except at 0, predictions must be above 0. Equals scikit-learn's
    mean_tweedie_deviance.
    """
    return _over_outputs(deviances.mean)


@_loss(samples=_terms, known_as=["mean_poisson_deviance"])
def poisson_deviance(
    deviances: Annotated[er.Sums, partial(SumDeviances, power=1)],
) -> float | er.Outcome:
    """Mean Poisson deviance, for counts and frequencies.

    The mean of 2 (target ln(target / prediction) - target + prediction). A target may be 0, but
    predictions must be above 0. Equals scikit-learn's mean_poisson_deviance.
    """
    return _over_outputs(deviances.mean)


@_loss(samples=_terms, known_as=["mean_gamma_deviance"])
def gamma_deviance(
    deviances: Annotated[er.Sums, partial(SumDeviances, power=2)],
) -> float | er.Outcome:
    """Mean gamma deviance, for positive amounts whose errors grow with their size.

    The mean of 2 (ln(prediction / target) + target / prediction - 1). Both must be above 0. Equals
    scikit-learn's mean_gamma_deviance.
    """
    return _over_outputs(deviances.mean)


@_skill()
def d2_tweedie(
    deviances: Annotated[er.Sums, SumDeviances], of_mean: Annotated[Any, NullDeviance]
) -> float | er.Outcome:
    """Share of the Tweedie deviance that the predictions explain.

    1 - tweedie_deviance / that of always predicting the mean. At power 0 it is r2. Equals
    scikit-learn's d2_tweedie_score.
    """
    reason = "the target is constant, or its mean is no valid prediction"
    return _over_outputs(1 - deviances.mean / _positive(of_mean, reason))


@_skill()
def d2_pinball(
    losses: Annotated[er.Sums, SumPinball], of_quantile: Annotated[er.Array, NullPinball]
) -> float | er.Outcome:
    """Share of the pinball loss that the predictions explain.

    1 - pinball / that of always predicting the target's quantile. It keeps the target. Equals
    scikit-learn's d2_pinball_score.
    """
    return _over_outputs(1 - losses.mean / _positive(of_quantile, "a constant has no loss"))


@_skill()
def d2_absolute_error(
    absolute: Absolute, of_median: Annotated[er.Array, partial(NullPinball, quantile=0.5)]
) -> float | er.Outcome:
    """Share of the absolute error that the predictions explain.

    1 - mae / that of always predicting the median. It keeps the target. Equals scikit-learn's
    d2_absolute_error_score.
    """
    return _over_outputs(1 - absolute.mean / 2 / _positive(of_median, "the target is constant"))


@_correlation(known_as=["concordance_corrcoef"])
def ccc(squared: Squared, covariances: ErrorCovariances) -> float | er.Outcome:
    """Lin's concordance correlation: unlike pearson, it falls with a wrong scale or offset.

    2 covariance / (both variances + squared difference of the means), with moments over n (Lin
    1989). Equals yardstick's ccc with bias = TRUE.
    """
    covariance = finite(covariances[0] + covariances[1])  # Of the target and the prediction.
    # The mse is that denominator less twice the covariance.
    half = _positive(covariance + squared.mean / 2, "target and prediction are the same constant")
    return _over_outputs((covariance / half).clip(-1, 1))


@_correlation()
def pearson(covariances: Covariances) -> float | er.Outcome:
    """Pearson's correlation of target and prediction.

    Their covariance over the product of their standard deviations. Undefined if one is constant.
    """
    covariance, target, prediction = covariances
    scale = np.sqrt(_positive(target, "the target is constant"))
    scale = scale * np.sqrt(_positive(prediction, "the prediction is constant"))
    return _over_outputs((finite(covariance) / scale).clip(-1, 1))


@_correlation()
def spearman(correlations: Annotated[er.Array, RankCorrelation]) -> float | er.Outcome:
    """Spearman's rank correlation of target and prediction.

    Pearson's correlation of the ranks. Ties share their mean rank, and a weight counts as so many
    copies of its row. It keeps both columns.
    """
    return _of_ranks(correlations)


@_correlation(known_as=["kendalltau", "kendall_tau"])
def kendall(correlations: Annotated[er.Array, PairCorrelation]) -> float | er.Outcome:
    """Kendall's tau-b of target and prediction.

    The pairs of rows that both put in the same order, less those in opposite orders, over the
    geometric mean of the pairs that each does not tie. Undefined if one is constant.
    """
    return _of_ranks(correlations)
