"""Metrics of each row's own scores: losses, top-k accuracy and calibration."""

import math
from typing import Annotated

import numpy as np

import evalregistry as er
from evalregistry_classification import calibration_intervals
from evalregistry_classification.agreement_metrics import wilson_of_rows
from evalregistry_classification.calibration import Calibration
from evalregistry_classification.row_values import LogLosses, Mean, SquaredErrors, TopHits
from evalregistry_classification.shapes import unit_values

_row_values = unit_values(lambda statistic, rows: statistic.values(rows))


@er.metric(
    higher_is_better=False,
    range=(0, math.inf),
    samples=_row_values,
    known_as=["cross_entropy", "nll", "bce", "mlogloss", "logloss"],
)
def log_loss(mean: Annotated[Mean, LogLosses]) -> er.Outcome:
    """The mean of -ln(probability of the true class): cross-entropy.

    Probabilities are clipped to [clip, 1 - clip], by default at 2.2e-16, and a note counts the rows
    at the lower end; clip=0 turns that off. For multilabel data it is the mean over the labels.
    The target may be soft: probabilities in place of 0 and 1. Equals scikit-learn's log_loss on
    float64.
    """
    note = f"{'labels' if mean.multilabel else 'rows'} clipped: {mean.clipped:,}"
    return er.Outcome(mean.value, [note] if mean.clipped else [])


@er.metric(higher_is_better=False, range=(0, 2), samples=_row_values)
def brier(mean: Annotated[Mean, SquaredErrors]) -> float:
    """The mean squared error of the probabilities.

    For two classes, (p - y)^2, from 0 to 1; for more, its sum over the classes, from 0 to 2 (Brier
    1950); for multilabel data, its mean over the labels. Equals scikit-learn's brier_score_loss.
    """
    return mean.value


@er.metric(
    higher_is_better=True,
    range=(0, 1),
    samples=_row_values,
    interval=wilson_of_rows,
    known_as=["top_k", "top5"],
)
def top_k_accuracy(mean: Annotated[Mean, TopHits]) -> float:
    """The share of rows whose target is among the k highest scores.

    Of equal scores the later column ranks higher. Equals scikit-learn's top_k_accuracy_score.
    """
    return min(mean.value, 1)


@er.metric(
    higher_is_better=False,
    range=(0, 1),
    interval=calibration_intervals.interval,
    test=calibration_intervals.paired_test,
    serves_clusters=True,
    known_as=["calibration_error"],
)
def ece(bins: Calibration) -> float:
    """Expected calibration error: how far probabilities are from how often they come true.

    The mean of |share that came true - mean probability| over bins of equal width, weighted by
    their rows (Guo et al. 2017). A single score is the positive class's probability, a matrix gives
    each row's largest, and multilabel data pools all labels. A bin includes its upper edge.
    """
    return float(np.abs(bins.observed - bins.stated).sum() / bins.weight.sum())


@er.metric(higher_is_better=None, chart=er.Chart("line", "predicted", ("observed",), diagonal=True))
def calibration_curve(bins: Calibration) -> dict[str, er.Array]:
    """The reliability diagram: for each bin of probabilities, how often they came true.

    A table of predicted (the mean probability), observed and count, for the bins of ece that hold
    rows. For a single score, it equals scikit-learn's calibration_curve.
    """
    weight, stated, observed = (column[bins.weight > 0] for column in bins)
    return {"predicted": stated / weight, "observed": observed / weight, "count": weight}
