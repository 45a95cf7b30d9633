"""Tables with a row for each threshold."""

import numpy as np

import evalregistry as er
from evalregistry_classification.curves.curve import Points, some
from evalregistry_classification.statistics.curves import Ranked


@er.metric(higher_is_better=None, chart=er.Chart("line", "fpr", ("tpr",), "label", diagonal=True))
def roc_curve(curves: Ranked) -> er.Outcome:
    """The true against the false positive rate, at every threshold.

    A table of threshold, fpr and tpr: infinity, then each distinct score, descending. Several
    classes get a curve each, and a column label.
    """

    def columns(points: Points) -> dict[str, er.Array]:
        thresholds, tp, fp = points
        tp /= some(tp[-1], "positive")
        fp /= some(fp[-1], "negative")
        return {"threshold": thresholds, "fpr": fp, "tpr": tp}

    return curves.table(columns)


def _pr_columns(points: Points) -> dict[str, er.Array]:
    thresholds, tp, fp = points
    positives = some(tp[-1], "positive")
    fp += tp
    fp[0], fp[1:] = 1, np.divide(tp[1:], fp[1:], out=fp[1:])
    return {"threshold": thresholds, "recall": np.divide(tp, positives, out=tp), "precision": fp}


@er.metric(
    higher_is_better=None,
    chart=er.Chart("line", "recall", ("precision",), "label"),
    known_as=["precision_recall_curve"],
)
def pr_curve(curves: Ranked) -> er.Outcome:
    """Precision against recall, at every threshold.

    A table of threshold, recall and precision: infinity, with precision 1, then each distinct
    score, descending. Several classes get a curve each, and a column label.
    """
    return curves.table(_pr_columns)


@er.metric(
    higher_is_better=None,
    chart=er.Chart("line", "threshold", ("precision", "recall", "f1"), "label"),
)
def threshold_curve(curves: Ranked) -> er.Outcome:
    """Precision, recall and F1 of score >= threshold, at every threshold.

    A table with a row for each distinct score, descending. Several classes get a curve each, and a
    column label.
    """

    def columns(points: Points) -> dict[str, er.Array]:
        thresholds, recall, precise = (column[1:] for column in _pr_columns(points).values())
        f1 = precise + recall
        np.divide(precise, f1, out=f1, where=f1 > 0)
        f1 *= recall
        f1 *= 2
        return {"threshold": thresholds, "precision": precise, "recall": recall, "f1": f1}

    return curves.table(columns)


@er.metric(
    higher_is_better=None,
    chart=er.Chart("line", "fraction", ("recall",), "label", diagonal=True),
    known_as=["lift_curve", "cumulative_gain"],
)
def gain_curve(curves: Ranked) -> er.Outcome:
    """The share of positives that are found against the share of rows that are taken.

    A table of threshold, fraction and recall: infinity, then each distinct score, descending. The
    lift is recall / fraction. Several classes get a curve each, and a column label.
    """

    def columns(points: Points) -> dict[str, er.Array]:
        thresholds, tp, taken = points
        taken += tp
        tp /= some(tp[-1], "positive")
        taken /= taken[-1]
        return {"threshold": thresholds, "fraction": taken, "recall": tp}

    return curves.table(columns)


@er.metric(higher_is_better=None, chart=er.Chart("line", "fpr", ("fnr",), "label"))
def det_curve(curves: Ranked) -> er.Outcome:
    """The detection error trade-off: the false negative against the false positive rate.

    A table of threshold, fpr and fnr: infinity, then each distinct score, descending. Several
    classes get a curve each, and a column label. scikit-learn's det_curve gives the same points,
    but cuts off both ends.
    """

    def columns(points: Points) -> dict[str, er.Array]:
        thresholds, tp, fp = points
        positives = some(tp[-1], "positive")
        fp /= some(fp[-1], "negative")
        fn = np.subtract(positives, tp, out=tp)
        return {"threshold": thresholds, "fpr": fp, "fnr": np.divide(fn, positives, out=fn)}

    return curves.table(columns)
