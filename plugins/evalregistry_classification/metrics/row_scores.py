"""Means of a value that each row gets from its own scores: losses and ranks."""

import math
from functools import partial
from typing import Annotated

import numpy as np

import evalregistry as er
from evalregistry_classification.inference.proportions import wilson_of_rows
from evalregistry_classification.statistics.label_ranks import (
    CoverLabels,
    RankLabels,
    precisions,
    wrong_pairs,
)
from evalregistry_classification.statistics.losses import (
    BrierSkill,
    HingeLosses,
    LogLosses,
    LogLossSkill,
    Skill,
    SquaredErrors,
    TopHits,
)
from evalregistry_classification.statistics.means import Mean
from evalregistry_classification.statistics.shapes import unit_values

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
    samples=_row_values,
    higher_is_better=True,
    range=(0, 1),
    known_as=["label_ranking_average_precision"],
)
def lrap(mean: Annotated[Mean, partial(RankLabels, formula=precisions)]) -> float:
    """Label ranking average precision: the share of true labels down to each true label.

    The mean over a row's true labels, and then over the rows. A row without a true label scores 1.
    Equals scikit-learn's label_ranking_average_precision_score.
    """
    return min(mean.value, 1)


@er.metric(samples=_row_values, higher_is_better=False, range=(0, 1), known_as=["ranking_loss"])
def label_ranking_loss(mean: Annotated[Mean, partial(RankLabels, formula=wrong_pairs)]) -> float:
    """The share of a row's pairs of a true and a false label that are in the wrong order.

    A tie is wrong, and a row without such a pair scores 0. Equals scikit-learn's
    label_ranking_loss.
    """
    return min(mean.value, 1)


@er.metric(samples=_row_values, higher_is_better=False, range=(0, math.inf))
def coverage_error(mean: Annotated[Mean, CoverLabels]) -> float:
    """How many of a row's highest scores it takes to cover all its true labels.

    At best it is the mean number of true labels. Equals scikit-learn's coverage_error.
    """
    return mean.value
