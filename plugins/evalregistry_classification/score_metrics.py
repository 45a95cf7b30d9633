"""Metrics of each row's own scores: losses, top-k accuracy and calibration."""

import math
from typing import Annotated

import numpy as np

import evalregistry as er
from evalregistry_classification import calibration_intervals
from evalregistry_classification.agreement_metrics import wilson_of_rows
from evalregistry_classification.calibration import Calibration
from evalregistry_classification.row_values import (
    HingeLosses,
    LogLosses,
    Mean,
    SquaredErrors,
    TopHits,
)
from evalregistry_classification.shapes import unit_values
from evalregistry_classification.skill import BrierSkill, LogLossSkill, Skill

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


@er.metric(higher_is_better=True, range=(-math.inf, 1), known_as=["mcfadden_r2"])
def d2_log_loss(skill: Annotated[Skill, LogLossSkill]) -> float:
    """The share of the log loss that is saved, against always predicting the classes' shares.

    1 - log_loss / entropy of the target: McFadden's pseudo R². Equals scikit-learn's
    d2_log_loss_score.
    """
    return float(1 + skill.loss / (skill.shares @ np.log(skill.shares)))


@er.metric(higher_is_better=True, range=(-math.inf, 1), known_as=["brier_skill_score"])
def d2_brier(skill: Annotated[Skill, BrierSkill]) -> float:
    """The Brier skill score: the share of brier that is saved, against the classes' shares.

    1 - brier / that of always predicting those shares. Equals scikit-learn's d2_brier_score.
    """
    constant = skill.shares @ (1 - skill.shares) / (2 if skill.width <= 2 else 1)
    return float(1 - skill.loss / constant)


@er.metric(higher_is_better=False, range=(0, math.inf), samples=_row_values)
def hinge(mean: Annotated[Mean, HingeLosses]) -> float:
    """The mean of max(0, 1 - margin), for scores as decision_function gives them.

    The margin is a single score, negated for a negative row; or the true class's score less the
    largest other (Crammer and Singer 2001). For multilabel data it is the mean over the labels.
    Equals scikit-learn's hinge_loss.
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
