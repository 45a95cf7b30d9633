"""Metrics and tables of the whole confusion matrix."""

import functools
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

import evalregistry as er
from evalregistry_classification.counts.confusion import ConfusionTable, JointCounts
from evalregistry_classification.inference import priors, replicates
from evalregistry_classification.inference.proportions import wilson_of_rows
from evalregistry_classification.statistics.counting import WholeConfusion
from evalregistry_classification.statistics.shapes import unit_values

#: Beyond so many classes, the confusion matrix leaves out its empty cells.
MOST_FULL_CLASSES = 256

_agreement = functools.partial(er.metric, prior=priors.right_and_wrong)


def _pairs(counts: ConfusionTable) -> JointCounts:
    if counts.pairs is None:
        raise er.UsageError(
            "It has no multilabel form. Use f1, jaccard or hamming_loss or, for one-hot rows, "
            "set multilabel=false."
        )
    return counts.pairs


@_agreement(
    higher_is_better=True,
    range=(0, 1),
    interval=wilson_of_rows,
    resampler=replicates.accuracies,
    samples=unit_values(lambda statistic, rows: statistic.errors(rows) == 0),
    known_as=["acc"],
)
def accuracy(counts: WholeConfusion) -> er.Outcome:
    """The share of rows that are predicted right.

    A multilabel row is right only if all its labels are. A note says when always predicting the
    most common class would do as well. Equals scikit-learn's accuracy_score.
    """
    value, actual = counts.right / counts.total, counts.classes.tp + counts.classes.fn
    share = actual.max(initial=0) / counts.total
    if counts.pairs is None or value > share * (1 + 1e-12):
        return er.Outcome(value)
    label = counts.labels[int(actual.argmax())]
    return er.Outcome(
        value, [f"always predicting {label!r}, the most common class, scores {share:.4g}"]
    )


@_agreement(
    higher_is_better=False,
    range=(0, 1),
    interval=lambda evidence, level: evidence.finished.pairs and wilson_of_rows(evidence, level),
    samples=unit_values(lambda statistic, rows: statistic.errors(rows)),
    known_as=["hamming"],
)
def hamming_loss(counts: WholeConfusion) -> float:
    """The share of labels that are predicted wrong.

    1 - accuracy for one label a row; for multilabel data, the share of wrong cells. Equals
    scikit-learn's hamming_loss.
    """
    if counts.pairs is not None:
        return float(counts.fn.sum() / counts.total)
    wrong = float(counts.fp.sum() + counts.fn.sum())
    if not counts.labels:
        raise er.Undefined("no row has any label")
    return wrong / (wrong + float(counts.classes.tp.sum() + counts.classes.tn.sum()))


@_agreement(
    higher_is_better=True,
    range=(0, 1),
    resampler=replicates.balanced_accuracies,
    known_as=["balanced_acc", "bacc", "uar"],
)
def balanced_accuracy(counts: WholeConfusion) -> float:
    """The mean recall of the classes in the target.

    Chance scores 1 / classes, however imbalanced they are. Equals scikit-learn's
    balanced_accuracy_score.
    """
    _pairs(counts)
    actual = counts.tp + counts.fn
    return float((counts.tp[actual > 0] / actual[actual > 0]).mean())


@_agreement(higher_is_better=True, range=(-1, 1), known_as=["matthews", "matthews_corr_coef"])
def mcc(counts: WholeConfusion) -> float:
    """Matthews' correlation between target and prediction.

    (TP TN - FP FN) / sqrt((TP + FP)(TP + FN)(TN + FP)(TN + FN)), with each product summed over the
    classes (Gorodkin 2004). Undefined where either side is constant; otherwise equals
    scikit-learn's matthews_corrcoef.
    """
    _pairs(counts)
    tp, fp, fn, tn = (count / counts.total for count in counts.classes)
    spreads = ((tp + fn) * (tn + fp)).sum(), ((tp + fp) * (tn + fn)).sum()
    for side, totals in (("target", tp + fn), ("prediction", tp + fp)):
        if np.count_nonzero(totals) < 2:
            raise er.Undefined(f"the {side} has only one class")
    return min(max(float((tp * tn - fp * fn).sum() / np.sqrt(spreads[0] * spreads[1])), -1), 1)


@_agreement(higher_is_better=True, range=(-1, 1), known_as=["kappa", "qwk"])
def cohen_kappa(
    counts: WholeConfusion, *, weights: Literal["linear", "quadratic"] | None = None
) -> float:
    """Agreement beyond what chance would give.

    1 - observed / expected disagreement (Cohen 1960). With weights, a disagreement counts by the
    distance, or its square, between the classes' places in labels: numbers are sorted, and words
    must be listed. Equals scikit-learn's cohen_kappa_score.
    """
    pairs = _pairs(counts)
    if len(counts.chosen) < 2:
        raise er.Undefined("target and prediction have only one class")
    if weights and counts.has_missing:  # A missing prediction is as far off as can be.
        farthest = np.where(2 * pairs.target.codes < counts.size, counts.size - 1, 0)
        codes = np.where(pairs.prediction.codes == counts.size, farthest, pairs.prediction.codes)
        pairs = JointCounts(pairs.target, er.Coded(codes, counts.labels), pairs.counts)
    actual, predicted = pairs.target_totals / pairs.total, pairs.prediction_totals / pairs.total
    distance = np.abs(pairs.target.codes - pairs.prediction.codes)
    if weights is None:
        distance, expected = distance > 0, actual @ (1 - predicted)
    elif weights == "linear":  # A distance counts the boundaries between two classes.
        below, guessed_below = actual.cumsum(), predicted.cumsum()
        expected = below @ (1 - guessed_below) + guessed_below @ (1 - below)
    else:
        places = np.arange(len(actual))
        centred = places - actual @ places
        distance, expected = distance**2, (actual + predicted) @ centred**2
    return max(float(1 - (pairs.counts * distance).sum() / pairs.total / expected), -1)


@er.metric(higher_is_better=None, chart=er.Chart("matrix", "prediction", ("target",), "count"))
def confusion_matrix(counts: WholeConfusion) -> dict[str, Any]:
    """How often each target gets each prediction.

    A table of target, prediction and count, in the order of labels and then sorted. Beyond 256
    classes, empty cells are left out. Multilabel data gets tp, fp, fn and tn for each label.
    """
    labels, size = _label_column(counts.labels), len(counts.labels)
    if (pairs := counts.pairs) is None:
        outcomes = {name: _whole(count) for name, count in counts.classes._asdict().items()}
        return {"label": labels, **outcomes}
    cells = pairs.target.codes * size + pairs.prediction.codes
    shown = np.arange(counts.size * size) if size <= MOST_FULL_CLASSES else np.unique(cells)
    return {
        "target": labels[shown // size],
        "prediction": labels[shown % size],
        "count": _whole(np.bincount(shown.searchsorted(cells), pairs.counts, len(shown))),
    }


@er.metric(higher_is_better=None, known_as=["classification_report"])
def class_report(counts: WholeConfusion) -> dict[str, Any]:
    """Precision, recall, F1 and support of each class.

    A table with a row for each label. A rate of 0 / 0 is left empty.
    """
    tp, fp, fn, _ = (count[: counts.size] for count in counts.classes)
    with np.errstate(invalid="ignore"):
        return {
            "label": _label_column(counts.labels[: counts.size]),
            "precision": tp / (tp + fp),
            "recall": tp / (tp + fn),
            "f1": 2 * tp / (2 * tp + fp + fn),
            "support": _whole(tp + fn),
        }


def _label_column(labels: Sequence[Any]) -> er.Array:
    shown = ["(missing)" if label is None else label for label in labels]
    return np.asarray(er.Coded(np.arange(len(labels)), shown))


def _whole(counts: er.Array) -> er.Array:
    """Counts as integers, unless weights make them fractions."""
    are_whole = counts.max(initial=0) < 2**53 and not (counts % 1).any()
    return counts.astype(np.int64) if are_whole else counts
