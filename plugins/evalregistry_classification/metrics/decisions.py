"""What it is worth to act on the predictions of one class: likelihood ratios, cost and benefit."""

import functools
import math
from typing import Annotated, Any

import numpy as np

import evalregistry as er
from evalregistry_classification.counts.confusion import ConfusionTable
from evalregistry_classification.curves.averaging import Curves
from evalregistry_classification.curves.curve import some
from evalregistry_classification.inference import priors
from evalregistry_classification.inference.proportions import wilson_of_rows
from evalregistry_classification.statistics.counting import Confusion, CountRisks
from evalregistry_classification.statistics.curves import RISK_STEPS, BinRisks

Cost = Annotated[float, er.Within(0, 1e100)]


_decision = functools.partial(er.metric, prior=priors.right_and_wrong)


def _shares(counts: ConfusionTable) -> list[float]:
    """TP, FP, FN and TN of the positive class, as shares of all rows."""
    if counts.average != "binary":
        raise er.UsageError(
            "It is a measure of one class. Give one label a row and, if there are more than two "
            "classes, pick one with average=binary and positive=..."
        )
    return [count.item() / counts.total for count in (counts.tp, counts.fp, counts.fn, counts.tn)]


@_decision(
    higher_is_better=None, range=(0, 1), interval=wilson_of_rows, known_as=["detection_prevalence"]
)
def selection_rate(counts: Confusion) -> float:
    """The share of rows that are predicted positive.

    (TP + FP) / rows. Equals fairlearn's selection_rate.
    """
    tp, fp, _, _ = _shares(counts)
    return min(tp + fp, 1)


@_decision(higher_is_better=True, range=(0, math.inf), known_as=["positive_likelihood_ratio"])
def lr_plus(counts: Confusion) -> float:
    """The positive likelihood ratio: by what factor a positive prediction raises the odds.

    recall / fpr. Undefined without a false positive. Equals the first of scikit-learn's
    class_likelihood_ratios.
    """
    tp, fp, fn, tn = _shares(counts)
    recall, fpr = tp / some(tp + fn, "positive"), fp / some(fp + tn, "negative")
    if not fpr:
        raise er.Undefined("there is no false positive")
    return recall / fpr


@_decision(higher_is_better=False, range=(0, math.inf), known_as=["negative_likelihood_ratio"])
def lr_minus(counts: Confusion) -> float:
    """The negative likelihood ratio: by what factor a negative prediction lowers the odds.

    fnr / specificity. Undefined without a true negative. Equals the second of scikit-learn's
    class_likelihood_ratios.
    """
    tp, fp, fn, tn = _shares(counts)
    fnr, specificity = fn / some(tp + fn, "positive"), tn / some(fp + tn, "negative")
    if not specificity:
        raise er.Undefined("there is no true negative")
    return fnr / specificity


@_decision(higher_is_better=False, range=(0, math.inf), known_as=["classification_cost"])
def expected_cost(counts: Confusion, *, fp: Cost, fn: Cost) -> float:
    """The mean cost of a row, given what a false positive and a false negative cost.

    (fp FP + fn FN) / rows. A right prediction costs nothing.
    """
    _, false_alarms, misses, _ = _shares(counts)
    return fp * false_alarms + fn * misses


def _benefit(tp: Any, fp: Any, threshold: Any) -> Any:
    return tp - fp * threshold / (1 - threshold)


@_decision(higher_is_better=True, range=(-math.inf, 1))
def net_benefit(
    counts: Annotated[ConfusionTable, CountRisks],
    *,
    threshold: Annotated[float, er.Within(0, 1, open=True)],
) -> er.Outcome:
    """The gain, in true positives a row, of acting wherever the probability reaches the threshold.

    (TP - FP threshold / (1 - threshold)) / rows (Vickers and Elkin 2006). Acting on no row gives 0,
    and the detail treat_all is what acting on every row gives. Equals dcurves' dca.
    """
    tp, fp, fn, tn = _shares(counts)
    treat_all = _benefit(tp + fn, fp + tn, threshold)
    return er.Outcome(_benefit(tp, fp, threshold), details={"treat_all": treat_all})


@er.metric(higher_is_better=None, chart=er.Chart("line", "threshold", ("net_benefit",)))
def decision_curve(
    curves: Annotated[Curves, functools.partial(BinRisks, bins=RISK_STEPS, scale_free=False)],
) -> dict[str, er.Array]:
    """The net benefit at each threshold, beside that of acting on every row.

    A table of threshold, net_benefit and treat_all, for the thresholds 0, 0.01, ..., 0.99. Equals
    dcurves' dca.
    """
    curve, steps = curves.only(), np.arange(RISK_STEPS)
    sides, thresholds = (curve.positives, curve.negatives), steps / RISK_STEPS
    rows = sum(side.total for side in sides)
    tp, fp = (side.weight_from(side.scores.searchsorted(steps)) / rows for side in sides)
    return {
        "threshold": thresholds,
        "net_benefit": _benefit(tp, fp, thresholds),
        "treat_all": _benefit(tp[0], fp[0], thresholds),
    }
