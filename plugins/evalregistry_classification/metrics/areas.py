"""Numbers that sum up a whole curve, or interpolate along it."""

import functools
import math
from collections.abc import Callable
from typing import Annotated, Literal

import attrs
import numpy as np

import evalregistry as er
from evalregistry_classification.curves.curve import Curve, Steps, precision, some
from evalregistry_classification.inference import delong, noise_bounds, priors, replicates
from evalregistry_classification.statistics.curves import Ranked, RankedOrBinned

_area = functools.partial(er.metric, higher_is_better=True, range=(0, 1), prior=priors.high_and_low)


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


@_area(
    interval=delong.interval,
    test=delong.paired_test,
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


@_area(resampler=replicates.average_precisions, known_as=["auprc", "aupr", "aucpr", "ap"])
def average_precision(curves: Ranked) -> er.Outcome:
    """The mean precision at the thresholds of the positive rows.

    The sum of precision times the rise in recall, without interpolation; tied scores share one
    threshold. Equals scikit-learn's average_precision_score.
    """
    return curves.mean(lambda curve: min(curve.integrate(lambda at: precision(at.tp, at.fp)), 1))


@_area(known_as=["auprc", "aupr", "aucpr", "auc_pr"])
def pr_auc(curves: Ranked) -> er.Outcome:
    """The area under the precision-recall curve, by trapezoids.

    The curve starts at recall 0 and precision 1. Straight lines flatter tied scores, so prefer
    average_precision. Equals scikit-learn's auc of precision_recall_curve.
    """

    def height(at: Steps) -> er.Array:
        return (precision(at.tp, at.fp) + precision(at.tp_above, at.fp_above)) / 2  # type: ignore[no-any-return]

    return curves.mean(lambda curve: min(curve.integrate(height), 1))


@_area(
    interval=noise_bounds.only_beyond_chance,
    serves_clusters=True,
    known_as=["kolmogorov_smirnov", "ks_2samp", "max_ks"],
)
def ks(curves: Ranked) -> er.Outcome:
    """The Kolmogorov-Smirnov statistic: the widest gap between the two classes' scores.

    The largest |tpr - fpr| at any threshold, so reversed scores give the same value. Equals SciPy's
    ks_2samp of the positive and the negative rows' scores.
    """

    def widest(curve: Curve) -> float:
        positives, negatives = curve.totals

        def in_block(at: Steps) -> float:
            ahead = at.tp / positives - at.fp / negatives
            behind = at.fp_above / negatives - at.tp_above / positives
            return float(max(ahead.max(), behind.max()))

        return max(curve.map(in_block))

    return curves.mean(widest)


def _recall_where(curve: Curve, progress: Callable[[er.Array, er.Array], er.Array]) -> float:
    """The recall where a function of tp and fp, which rises along the curve, reaches 1."""

    def share_before(at: Steps) -> er.Array:
        """Tied scores make one straight step, of which a part may lie before that point."""
        start, end = progress(at.tp_above, at.fp_above), progress(at.tp, at.fp)
        shares = (end <= 1).astype(np.float64)
        cut = np.flatnonzero((start < 1) & (end > 1))
        shares[cut] = (1 - start[cut]) / (end[cut] - start[cut])
        return shares

    return min(curve.integrate(share_before), 1)


@_area(higher_is_better=False, known_as=["equal_error_rate"])
def eer(curves: Ranked) -> er.Outcome:
    """The equal error rate: the false positive rate where it equals the false negative rate.

    The crossing is interpolated along the ROC curve, so tied scores share the cut.
    """

    def crossing(curve: Curve) -> float:
        positives, negatives = curve.totals
        return 1 - _recall_where(curve, lambda tp, fp: tp / positives + fp / negatives)

    return curves.mean(crossing)


@_area(range=(0, math.inf))
def lift(curves: Ranked, *, fraction: Annotated[float, er.Within(1e-12, 1)]) -> er.Outcome:
    """How many times as common positives are among the highest scores as among all rows.

    The recall of the top fraction of the rows, over that fraction: 1 for random scores. Rows that
    are tied at the cut count in part.
    """

    def of_curve(curve: Curve) -> float:
        rows = curve.positives.total + curve.negatives.total
        return _recall_where(curve, lambda tp, fp: (tp + fp) / (fraction * rows)) / fraction

    return curves.mean(of_curve)
