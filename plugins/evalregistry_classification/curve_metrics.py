"""Areas, operating points and tables over all thresholds."""

import functools
from collections.abc import Callable
from typing import Annotated, Literal

import attrs
import numpy as np

import evalregistry as er
from evalregistry_classification import priors, stacks
from evalregistry_classification.curves import delong
from evalregistry_classification.curves.averaging import Curves
from evalregistry_classification.curves.curve import (
    Curve,
    Points,
    Steps,
    near_reciprocal,
    precision,
    some,
)
from evalregistry_classification.curves.statistic import Ranked, RankedOrBinned, Thresholds

Share = Annotated[float, er.Within(0, 1)]


def _roc_area(curve: Curve, max_fpr: float) -> float:
    negatives = some(curve.negatives.total, "negative")
    if max_fpr == 1:
        return max(1 - curve.integrate(lambda at: at.fp + at.fp_above) / (2 * negatives), 0)

    def width(at: Steps) -> er.Array:
        """How far the area reaches from each step to max_fpr. Tied scores make a sloped step."""
        start, end = at.fp_above / negatives, at.fp / negatives
        slope = np.clip(max_fpr, start, end) - start
        under_slope = slope**2 / (2 * np.where(slope > 0, end - start, 1))
        return under_slope + np.maximum(max_fpr - end, 0)  # type: ignore[no-any-return]

    return min(0.5 + (curve.integrate(width) - max_fpr**2 / 2) * _stretch(max_fpr), 1)


def _stretch(max_fpr: float) -> float:
    """McClish's scale, on which chance is 0.5 and a perfect ranking 1."""
    return 0.5 / (max_fpr - max_fpr**2 / 2)


def _half_of_ties(curve: Curve) -> float:
    negatives = some(curve.negatives.total, "negative")
    return curve.integrate(lambda at: at.fp - at.fp_above) / (2 * negatives)


@er.metric(
    higher_is_better=True,
    range=(0, 1),
    interval=delong.interval,
    test=delong.paired_test,
    prior=priors.high_and_low,
    known_as=["auroc", "auc", "area_under_roc"],
)
def roc_auc(
    curves: RankedOrBinned,
    *,
    multi_class: Literal["ovr", "ovo"] = "ovr",
    max_fpr: Annotated[float, er.Within(1e-12, 1)] | None = None,
) -> er.Outcome:
    """The area under the ROC curve: the chance that a positive row outranks a negative one.

    A tie counts as half. Each class stands against the rest or, with multi_class=ovo, against each
    other class (Hand and Till 2001). max_fpr gives the area up to that false positive rate, scaled
    so that chance is 0.5 (McClish 1989). Equals scikit-learn's roc_auc_score.

    bins=N counts probabilities in N bins of equal width, in constant memory. The exact area is then
    within the detail error_bound of the value.
    """
    curves = curves.one_vs_one() if multi_class == "ovo" else curves
    area = curves.mean(functools.partial(_roc_area, max_fpr=max_fpr or 1))
    if not curves.binned:
        return area
    bound = float(curves.mean(_half_of_ties).value) * _stretch(max_fpr or 1)  # type: ignore[arg-type]
    note = f"from binned scores: the exact area is within {bound:.2g}"
    return attrs.evolve(area, notes=[*area.notes, note], details={"error_bound": bound})


@er.metric(
    higher_is_better=True,
    range=(0, 1),
    prior=priors.high_and_low,
    resampler=stacks.average_precisions,
    known_as=["auprc", "aupr", "aucpr", "ap"],
)
def average_precision(curves: Ranked) -> er.Outcome:
    """The mean precision at the thresholds of the positive rows.

    The sum of precision times the rise in recall, without interpolation; tied scores share one
    threshold. Equals scikit-learn's average_precision_score.
    """
    return curves.mean(lambda curve: min(curve.integrate(lambda at: precision(at.tp, at.fp)), 1))


@er.metric(
    higher_is_better=True,
    range=(0, 1),
    prior=priors.high_and_low,
    known_as=["auprc", "aupr", "aucpr", "auc_pr"],
)
def pr_auc(curves: Ranked) -> er.Outcome:
    """The area under the precision-recall curve, by trapezoids.

    The curve starts at recall 0 and precision 1. Straight lines flatter tied scores, so prefer
    average_precision. Equals scikit-learn's auc of precision_recall_curve.
    """

    def height(at: Steps) -> er.Array:
        return (precision(at.tp, at.fp) + precision(at.tp_above, at.fp_above)) / 2  # type: ignore[no-any-return]

    return curves.mean(lambda curve: min(curve.integrate(height), 1))


def _best(curve: Curve, merit: Callable[[Steps], er.Array]) -> dict[str, float]:
    """The point where ``merit`` is largest. A tie goes to the lowest threshold."""

    def best_in(at: Steps) -> tuple[float, float, float, float]:
        merits = np.where(at.gain > 0, merit(at), -np.inf)
        place = merits.argmax()
        return merits[place], at.thresholds[place], at.tp[place], at.tp[place] + at.fp[place]

    most, threshold, tp, predicted = max(curve.map(best_in), key=lambda point: point[0])
    if most == -np.inf:
        return {}
    recall = tp / curve.positives.total
    return {"merit": most, "threshold": threshold, "precision": tp / predicted, "recall": recall}


def _details(curves: Curves, point: dict[str, float]) -> dict[str, float]:
    threshold = float(curves.as_threshold(np.array([point["threshold"]]))[0])
    return {"threshold": threshold, "precision": point["precision"], "recall": point["recall"]}


@er.metric(higher_is_better=None)
def best_threshold(curves: Thresholds, *, by: Literal["f1", "youden", "mcc"] = "f1") -> er.Outcome:
    """The threshold at which score >= threshold does best.

    By F1, by Youden's J (recall + specificity - 1, so also by balanced accuracy) or by MCC. Of
    equals, the lowest. The details give that value, precision and recall; they flatter, since the
    threshold was picked on the same rows.
    """
    curve = curves.only()
    positives = some(curve.positives.total, "positive")
    negatives = 0 if by == "f1" else some(curve.negatives.total, "negative")
    scale = near_reciprocal(positives + negatives)
    high, low = positives * scale, negatives * scale

    def merit(at: Steps) -> er.Array:
        if by == "f1":
            return 2 * at.tp / (at.tp + at.fp + positives)  # type: ignore[no-any-return]
        youden = (at.tp * low - at.fp * high) / (positives * low)
        if by == "youden":
            return youden
        spread = (at.tp + at.fp) * scale * ((positives - at.tp) + (negatives - at.fp))
        return youden * np.sqrt(positives * low / np.where(spread > 0, spread, np.inf))

    details = _details(curves, point := _best(curve, merit))
    return er.Outcome(details.pop("threshold"), details={by: point["merit"], **details})


def constrained(
    curves: Curves, merit: Callable[[Curve, Steps], er.Array], limit: str = "reaches the minimum"
) -> er.Outcome:
    """The largest merit, which is -inf at the thresholds that break the limit."""

    def best(curve: Curve) -> dict[str, float]:
        return _best(curve, functools.partial(merit, curve))

    if len(curves.contests) > 1:
        return curves.mean(lambda curve: best(curve).get("merit", 0.0))
    if not (point := best(curves.only())):
        return er.Outcome(0.0, [f"no threshold {limit}, so nothing is predicted positive"])
    return er.Outcome(point["merit"], details=_details(curves, point))


@er.metric(higher_is_better=True, range=(0, 1))
def recall_at_precision(curves: Ranked, *, minimum: Share) -> er.Outcome:
    """The highest recall at any threshold whose precision is at least the minimum.

    0, with a note, if none reaches it. For one curve, the details give the threshold.
    """

    def merit(curve: Curve, at: Steps) -> er.Array:
        return np.where(precision(at.tp, at.fp) >= minimum, at.tp / curve.positives.total, -np.inf)

    return constrained(curves, merit)


@er.metric(higher_is_better=True, range=(0, 1))
def precision_at_recall(curves: Ranked, *, minimum: Share) -> er.Outcome:
    """The highest precision at any threshold whose recall is at least the minimum.

    For one curve, the details give the threshold.
    """

    def merit(curve: Curve, at: Steps) -> er.Array:
        return np.where(at.tp / curve.positives.total >= minimum, precision(at.tp, at.fp), -np.inf)

    return constrained(curves, merit)


def _pr_columns(points: Points) -> dict[str, er.Array]:
    thresholds, tp, fp = points
    positives = some(tp[-1], "positive")
    fp += tp
    fp[0], fp[1:] = 1, np.divide(tp[1:], fp[1:], out=fp[1:])
    return {"threshold": thresholds, "recall": np.divide(tp, positives, out=tp), "precision": fp}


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
