"""Rates of one class against the rest, averaged over classes."""

import functools
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import numpy as np

import evalregistry as er
from evalregistry_classification.counts.confusion import ConfusionTable
from evalregistry_classification.inference import priors, replicates
from evalregistry_classification.inference.proportions import wilson_of
from evalregistry_classification.statistics.counting import Confusion

Formula = TypeVar("Formula", bound=Callable[..., er.Outcome])

_NO_POSITIVES = "the target has no positive rows"
_NO_NEGATIVES = "the target has no negative rows"
_NEITHER = "no row is positive or predicted positive"


def _rate(counts: ConfusionTable, part: er.Array, whole: er.Array, reason: str) -> er.Outcome:
    value = counts.rate(part, whole, reason)
    return er.Outcome(value, [] if counts.average == "binary" else _notes(counts, whole, reason))


def _notes(counts: ConfusionTable, whole: er.Array, reason: str) -> list[str]:
    def named(places: er.Array) -> str:
        return er.listing([counts.labels[place] for place in places.tolist()], 5)

    notes = []
    if not whole.all():
        which = "some rows" if counts.average == "samples" else named(counts.chosen[whole == 0])
        notes.append(f"counted as 0 for {which}, where {reason}")
    if len(counts.chosen) < counts.size and counts.average != "samples":
        others = np.delete(np.arange(counts.size), counts.chosen)
        notes.append(f"left out, as absent, ignored or not in labels: {named(others)}")
    return notes


def _rate_metric(**metadata: Any) -> Callable[[Formula], Formula]:
    """Mark a formula that only passes sums of the counts to `_rate`."""

    def mark(formula: Formula) -> Formula:
        resampler = functools.partial(replicates.rates, formula)
        shared: Any = {"range": (0, 1), "prior": priors.right_and_wrong, "resampler": resampler}
        return er.metric(**shared, **metadata)(formula)

    return mark


def _proportion(
    trials: Callable[[ConfusionTable], er.Array], **metadata: Any
) -> Callable[[Formula], Formula]:
    """Mark a rate that for one class is a share of so many rows, and so has Wilson's interval."""

    def interval(evidence: er.Evidence, level: float) -> er.Interval | None:
        if evidence.finished.average != "binary":
            return None
        return wilson_of(evidence, float(trials(evidence.finished)[0]), level)

    return _rate_metric(interval=interval, **metadata)


@_proportion(lambda counts: counts.tp + counts.fp, higher_is_better=True, aliases=["ppv"])
def precision(counts: Confusion) -> er.Outcome:
    """The share of positive predictions that are right.

    TP / (TP + FP). In an average over classes, one that occurs but is never predicted counts as 0,
    with a note, and one that occurs nowhere is left out. Equals scikit-learn's precision_score.
    """
    return _rate(counts, counts.tp, counts.tp + counts.fp, "nothing was predicted positive")


@_proportion(
    lambda counts: counts.tp + counts.fn,
    higher_is_better=True,
    aliases=["tpr", "sensitivity"],
    known_as=["true_positive_rate"],
)
def recall(counts: Confusion) -> er.Outcome:
    """The share of positive rows that are found.

    TP / (TP + FN). In an average over classes, one that is only ever predicted counts as 0, with a
    note, and one that occurs nowhere is left out. Equals scikit-learn's recall_score.
    """
    return _rate(counts, counts.tp, counts.tp + counts.fn, _NO_POSITIVES)


@_proportion(
    lambda counts: counts.tn + counts.fp,
    higher_is_better=True,
    known_as=["tnr", "true_negative_rate"],
)
def specificity(counts: Confusion) -> er.Outcome:
    """The share of negative rows that are predicted negative.

    TN / (TN + FP), the true negative rate.
    """
    return _rate(counts, counts.tn, counts.tn + counts.fp + counts.unanswered, _NO_NEGATIVES)


@_proportion(
    lambda counts: counts.tn + counts.fn,
    higher_is_better=True,
    known_as=["negative_predictive_value"],
)
def npv(counts: Confusion) -> er.Outcome:
    """The share of negative predictions that are right.

    TN / (TN + FN), the negative predictive value.
    """
    return _rate(counts, counts.tn, counts.tn + counts.fn, "nothing was predicted negative")


@_proportion(
    lambda counts: counts.tn + counts.fp,
    higher_is_better=False,
    known_as=["false_positive_rate", "fallout"],
)
def fpr(counts: Confusion) -> er.Outcome:
    """The share of negative rows that are predicted positive.

    FP / (FP + TN), the false positive rate.
    """
    wrong = counts.fp + counts.unanswered
    return _rate(counts, wrong, counts.tn + wrong, _NO_NEGATIVES)


@_proportion(
    lambda counts: counts.tp + counts.fn,
    higher_is_better=False,
    known_as=["false_negative_rate", "miss_rate"],
)
def fnr(counts: Confusion) -> er.Outcome:
    """The share of positive rows that are missed.

    FN / (FN + TP), the false negative rate.
    """
    return _rate(counts, counts.fn, counts.tp + counts.fn, _NO_POSITIVES)


@_proportion(
    lambda counts: counts.tp + counts.fp + counts.fn,
    higher_is_better=True,
    known_as=["iou", "intersection_over_union"],
)
def jaccard(counts: Confusion) -> er.Outcome:
    """The overlap of true and predicted positives: intersection over union.

    TP / (TP + FP + FN). Equals scikit-learn's jaccard_score.
    """
    return _rate(counts, counts.tp, counts.tp + counts.fp + counts.fn, _NEITHER)


@_rate_metric(higher_is_better=True, known_as=["f_score", "f_measure"])
def f1(counts: Confusion) -> er.Outcome:
    """The harmonic mean of precision and recall.

    2 TP / (2 TP + FP + FN). A macro average is the mean of the classes' F1, leaving out any class
    that occurs nowhere. Equals scikit-learn's f1_score.
    """
    return fbeta(counts, beta=1.0)


@_rate_metric(higher_is_better=True, known_as=["f2", "f_beta"])
def fbeta(counts: Confusion, *, beta: Annotated[float, er.Within(0, 1e100)]) -> er.Outcome:
    """F1 with recall counting beta times as much as precision.

    (1 + beta^2) TP / ((1 + beta^2) TP + beta^2 FN + FP). Equals scikit-learn's fbeta_score.
    """
    hits = (1 + beta**2) * counts.tp
    return _rate(counts, hits, hits + beta**2 * counts.fn + counts.fp, _NEITHER)
