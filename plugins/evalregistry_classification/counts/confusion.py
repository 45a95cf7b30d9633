"""What formulas of labels receive: each class against the rest, and how to average them."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_classification.labels import Labels
from evalregistry_classification.task import Average

#: The first six fields of a `ConfusionTable`.
Entries = tuple[er.Array, er.Array, er.Array, er.Array, er.Array, er.Array]


@attrs.frozen(eq=False)
class JointCounts:
    """The pairs that occur: ``counts[i]`` rows have ``target[i]`` and ``prediction[i]``.

    In a bootstrap replicate, some counts and totals may be 0.
    """

    target: er.Coded
    prediction: er.Coded
    counts: er.Array

    @functools.cached_property
    def total(self) -> float:
        return float(self.counts.sum())

    @functools.cached_property
    def target_totals(self) -> er.Array:
        """The count of each of ``target.values``."""
        return np.bincount(self.target.codes, self.counts, len(self.target.values))

    @functools.cached_property
    def prediction_totals(self) -> er.Array:
        """The count of each of ``prediction.values``."""
        return np.bincount(self.prediction.codes, self.counts, len(self.prediction.values))


class Outcomes(NamedTuple):
    """True and false positives and negatives, with an entry for each class or kind of row."""

    tp: er.Array
    fp: er.Array
    fn: er.Array
    tn: er.Array

    @classmethod
    def of(cls, pairs: JointCounts) -> "Outcomes":
        """The outcomes of each class. Both sides of the pairs must use the same list of values."""
        target, prediction = pairs.target.codes, pairs.prediction.codes
        size = len(pairs.target.values)
        wrong = pairs.counts * (target != prediction)
        tp = np.bincount(target, pairs.counts - wrong, size)
        fp, fn = np.bincount(prediction, wrong, size), np.bincount(target, wrong, size)
        actual, predicted = tp + fn, tp + fp
        # Both terms equal tn, apart from the rounding of weights. The smaller one is exactly 0
        # where all targets, or all predictions, are of this class.
        tn = np.minimum(actual.sum() - actual - fp, predicted.sum() - predicted - fn)
        return cls(tp, fp, fn, np.maximum(tn, 0))


@attrs.frozen(eq=False)
class ConfusionTable:
    """Weighted counts. ``tp``, ``fp``, ``fn`` and ``tn`` have an entry for each thing to average.

    That is the positive class (``average=binary``), all classes pooled (``micro``), each class that
    occurs (``macro``, ``weighted``) or each kind of row (``samples``).
    """

    tp: er.Array
    fp: er.Array
    fn: er.Array
    tn: er.Array
    #: Negative rows whose prediction is missing. They are wrong, but in neither ``fp`` nor ``tn``.
    unanswered: er.Array
    #: How much each entry counts in the average.
    shares: er.Array
    average: Average | None
    #: Every class, whatever is averaged, and its outcomes. None, last, is a missing prediction.
    labels: Sequence[Any]
    classes: Outcomes
    #: Which of the classes the entries come from.
    chosen: er.Array
    #: The whole matrix, or None for multilabel data.
    pairs: JointCounts | None
    #: The rows that are wholly right, and all rows.
    right: float
    total: float

    @property
    def has_missing(self) -> bool:
        """Whether some predictions are missing."""
        return None in self.labels[-1:]

    @property
    def size(self) -> int:
        """The number of classes: the labels, without the one of a missing prediction."""
        return len(self.labels) - self.has_missing

    def rate(self, part: er.Array, whole: er.Array, reason: str = "it is 0 / 0") -> float:
        """The average of ``part / whole``. As in scikit-learn, 0 / 0 counts as 0 among others."""
        if not np.count_nonzero(defined := whole > 0) or not (shares := self.shares.sum()):
            raise er.Undefined(reason)
        return float((self.shares * (part / np.where(defined, whole, 1))).sum() / shares)

    @classmethod
    def of_pairs(
        cls,
        pairs: JointCounts,
        average: Average | None,
        listed: Labels | None,
        positive: object,
        ignore: object = None,
    ) -> "ConfusionTable":
        """The table of one label a row. Any ``listed`` labels must lead the pairs' values."""
        classes, labels = Outcomes.of(pairs), pairs.target.values
        if average == "binary":
            chosen = np.array([labels.index(positive)])
        else:
            chosen = _occurring(classes, len(listed) if listed and average else len(labels))
            for other in None, ignore:  # Neither is a class to average over.
                if average and other in labels:
                    chosen = chosen[chosen != labels.index(other)]
        right, total = float(classes.tp.sum()), float((classes.tp + classes.fn).sum())
        entries = _entries(classes, chosen, average)
        if average not in (None, "binary") and labels[-1] is None:
            entries = _with_missing(entries, pairs, chosen, average)
        return cls(*entries, average, labels, classes, chosen, pairs, right, total)

    @classmethod
    def of_indicators(
        cls,
        classes: Outcomes,
        rows: Outcomes,
        weights: er.Array,
        average: Average | None,
        labels: Sequence[Any],
    ) -> "ConfusionTable":
        chosen = _occurring(classes, len(labels))
        entries = _entries(classes, chosen, average)
        if average == "samples":
            entries = *rows, np.zeros(len(weights)), weights
        right, total = float((weights * (rows.fp + rows.fn == 0)).sum()), float(weights.sum())
        return cls(*entries, average, labels, classes, chosen, None, right, total)


def _occurring(classes: Outcomes, first: int) -> er.Array:
    """Those of the first classes that are some row's target or prediction."""
    return (classes.tp + classes.fp + classes.fn)[:first].nonzero()[0]  # type: ignore[no-any-return]


def _entries(classes: Outcomes, chosen: er.Array, average: Average | None) -> Entries:
    counts = np.array(classes).take(chosen, axis=1)
    tp, fp, fn, tn = counts.sum(axis=1, keepdims=True) if average == "micro" else counts
    none = np.zeros(len(tp))
    return tp, fp, fn, tn, none, tp + fn if average == "weighted" else none + 1


def _with_missing(
    entries: Entries, pairs: JointCounts, chosen: er.Array, average: Average | None
) -> Entries:
    """A missing prediction is a miss for its target's class, and a true negative for none."""
    tp, fp, fn, tn, _, shares = entries
    size = len(pairs.target.values)
    missing = np.bincount(
        pairs.target.codes, pairs.counts * (pairs.prediction.codes == size - 1), size
    )
    negatives = missing.sum() - missing[chosen]
    if average != "micro":
        return tp, fp, fn, np.maximum(tn - negatives, 0), negatives, shares
    # Pooled, it is one false positive, like any other wrong answer.
    wrong, negatives = missing[chosen].sum(), negatives.sum(keepdims=True)
    unanswered = np.maximum(negatives - wrong, 0)
    return tp, fp + wrong, fn, np.maximum(tn - negatives, 0), unanswered, shares
