"""The points and curves by which scorecards, detectors and screening tests are judged."""

import functools
import math
from collections.abc import Callable
from typing import Annotated

import numpy as np

import evalregistry as er
from evalregistry_classification import priors
from evalregistry_classification.curve_metrics import Share, constrained
from evalregistry_classification.curves.curve import Curve, Points, Steps, some
from evalregistry_classification.curves.statistic import Ranked

_KOLMOGOROV_1_PERCENT = 1.63  # Random scores pass so many errors once in a hundred samples.

_share = functools.partial(er.metric, higher_is_better=True, range=(0, 1))


def _totals(curve: Curve) -> tuple[float, float]:
    return some(curve.positives.total, "positive"), some(curve.negatives.total, "negative")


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


def _only_beyond_chance(evidence: er.Evidence, level: float) -> None:
    """Decline an interval of ks for a gap that noise could give, where it would often exclude 0."""

    def spread(curve: Curve) -> float:
        positives, negatives = _totals(curve)
        return math.sqrt(2 + positives / negatives + negatives / positives)

    weights = evidence.units.weights() / evidence.units.weights().max()
    error = evidence.finished.mean(spread).value * math.sqrt(weights @ weights) / weights.sum()
    if evidence.value < _KOLMOGOROV_1_PERCENT * error:
        raise er.Undefined("random scores could give so wide a gap on so few rows")


@_share(
    prior=priors.high_and_low,
    interval=_only_beyond_chance,
    serves_clusters=True,
    known_as=["kolmogorov_smirnov", "ks_2samp", "max_ks"],
)
def ks(curves: Ranked) -> er.Outcome:
    """The Kolmogorov-Smirnov statistic: the widest gap between the two classes' scores.

    The largest |tpr - fpr| at any threshold, so reversed scores give the same value. Equals SciPy's
    ks_2samp of the positive and the negative rows' scores.
    """

    def widest(curve: Curve) -> float:
        positives, negatives = _totals(curve)

        def in_block(at: Steps) -> float:
            ahead = at.tp / positives - at.fp / negatives
            behind = at.fp_above / negatives - at.tp_above / positives
            return float(max(ahead.max(), behind.max()))

        return max(curve.map(in_block))

    return curves.mean(widest)


@_share(higher_is_better=False, prior=priors.high_and_low, known_as=["equal_error_rate"])
def eer(curves: Ranked) -> er.Outcome:
    """The equal error rate: the false positive rate where it equals the false negative rate.

    The crossing is interpolated along the ROC curve, so tied scores share the cut.
    """

    def crossing(curve: Curve) -> float:
        positives, negatives = _totals(curve)
        return 1 - _recall_where(curve, lambda tp, fp: tp / positives + fp / negatives)

    return curves.mean(crossing)


@er.metric(higher_is_better=True, range=(0, math.inf), prior=priors.high_and_low)
def lift(curves: Ranked, *, fraction: Annotated[float, er.Within(1e-12, 1)]) -> er.Outcome:
    """How many times as common positives are among the highest scores as among all rows.

    The recall of the top fraction of the rows, over that fraction: 1 for random scores. Rows that
    are tied at the cut count in part.
    """

    def of_curve(curve: Curve) -> float:
        rows = curve.positives.total + curve.negatives.total
        return _recall_where(curve, lambda tp, fp: (tp + fp) / (fraction * rows)) / fraction

    return curves.mean(of_curve)


@_share(known_as=["tpr_at_fpr", "sensitivity_at_specificity"])
def recall_at_fpr(curves: Ranked, *, maximum: Share) -> er.Outcome:
    """The highest recall at any threshold whose false positive rate is at most the maximum.

    It does not interpolate: 0, with a note, if even the highest score of a positive row lets in too
    many negative ones. For one curve, the details give the threshold.
    """

    def merit(curve: Curve, at: Steps) -> er.Array:
        positives, negatives = _totals(curve)
        return np.where(at.fp / negatives <= maximum, at.tp / positives, -np.inf)

    return constrained(curves, merit, "stays within the maximum")


@_share(known_as=["specificity_at_sensitivity"])
def specificity_at_recall(
    curves: Ranked, *, minimum: Annotated[float, er.Within(1e-12, 1)]
) -> er.Outcome:
    """The highest specificity at any threshold whose recall is at least the minimum.

    For one curve, the details give the threshold.
    """

    def merit(curve: Curve, at: Steps) -> er.Array:
        positives, negatives = _totals(curve)
        return np.where(at.tp / positives >= minimum, 1 - at.fp / negatives, -np.inf)

    return constrained(curves, merit)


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
