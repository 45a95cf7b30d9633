"""Binary, multiclass and multilabel classification."""

from collections.abc import Callable
from typing import Any

import evalregistry as er
from evalregistry_classification import (
    agreement_metrics,
    curve_metrics,
    decision_metrics,
    label_ranking,
    rate_metrics,
    score_metrics,
    screening_metrics,
)
from evalregistry_classification.confusion import ConfusionTable
from evalregistry_classification.counting import Confusion, CountRows, WholeConfusion
from evalregistry_classification.curves.averaging import Curves
from evalregistry_classification.curves.statistic import Ranked
from evalregistry_classification.inputs import labels_of
from evalregistry_classification.pairs import Contingency, JointCounts
from evalregistry_classification.totals import Totals

__all__ = [
    "Confusion",
    "ConfusionTable",
    "Contingency",
    "CountRows",
    "Curves",
    "JointCounts",
    "Ranked",
    "Totals",
    "WholeConfusion",
    "labels_of",
]


@er.hookimpl
def evalregistry_metrics() -> list[Callable[..., Any]]:
    return er.metrics_in(
        agreement_metrics,
        rate_metrics,
        decision_metrics,
        curve_metrics,
        screening_metrics,
        score_metrics,
        label_ranking,
    )


@er.hookimpl
def evalregistry_sets() -> dict[str, list[str]]:
    return {
        "binary": ["accuracy", "precision", "recall", "f1", "mcc", "roc_auc", "average_precision"],
        "multiclass": ["accuracy", "balanced_accuracy", "f1(average=macro)", "mcc", "class_report"],
    }
