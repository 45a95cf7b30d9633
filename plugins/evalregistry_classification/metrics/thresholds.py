"""The best threshold, and the best rate that any threshold gives within a limit."""

import functools
from collections.abc import Callable
from typing import Annotated, Literal

import numpy as np

import evalregistry as er
from evalregistry_classification.curves.averaging import Curves
from evalregistry_classification.curves.curve import Curve, Steps, near_reciprocal, precision, some
from evalregistry_classification.statistics.curves import Ranked, Thresholds

Share = Annotated[float, er.Within(0, 1)]


_best_rate = functools.partial(er.metric, higher_is_better=True, range=(0, 1))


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


def _constrained(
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


@_best_rate()
def recall_at_precision(curves: Ranked, *, minimum: Share) -> er.Outcome:
    """The highest recall at any threshold whose precision is at least the minimum.

    0, with a note, if none reaches it. For one curve, the details give the threshold.
    """

    def merit(curve: Curve, at: Steps) -> er.Array:
        return np.where(precision(at.tp, at.fp) >= minimum, at.tp / curve.positives.total, -np.inf)

    return _constrained(curves, merit)


@_best_rate()
def precision_at_recall(curves: Ranked, *, minimum: Share) -> er.Outcome:
    """The highest precision at any threshold whose recall is at least the minimum.

    For one curve, the details give the threshold.
    """

    def merit(curve: Curve, at: Steps) -> er.Array:
        return np.where(at.tp / curve.positives.total >= minimum, precision(at.tp, at.fp), -np.inf)

    return _constrained(curves, merit)


@er.metric(
    higher_is_better=True, range=(0, 1), known_as=["tpr_at_fpr", "sensitivity_at_specificity"]
)
def recall_at_fpr(curves: Ranked, *, maximum: Share) -> er.Outcome:
    """The highest recall at any threshold whose false positive rate is at most the maximum.

    It does not interpolate: 0, with a note, if even the highest score of a positive row lets in too
    many negative ones. For one curve, the details give the threshold.
    """

    def merit(curve: Curve, at: Steps) -> er.Array:
        positives, negatives = curve.totals
        return np.where(at.fp / negatives <= maximum, at.tp / positives, -np.inf)

    return _constrained(curves, merit, "stays within the maximum")


@_best_rate(known_as=["specificity_at_sensitivity"])
def specificity_at_recall(
    curves: Ranked, *, minimum: Annotated[float, er.Within(1e-12, 1)]
) -> er.Outcome:
    """The highest specificity at any threshold whose recall is at least the minimum.

    For one curve, the details give the threshold.
    """

    def merit(curve: Curve, at: Steps) -> er.Array:
        positives, negatives = curve.totals
        return np.where(at.tp / positives >= minimum, 1 - at.fp / negatives, -np.inf)

    return _constrained(curves, merit)
