"""Binary, multiclass and multilabel classification."""

from collections.abc import Callable
from typing import Any

import evalregistry as er
from evalregistry_classification import (
    agreement_metrics,
    curve_metrics,
    rate_metrics,
    score_metrics,
)
from evalregistry_classification.confusion import ConfusionTable
from evalregistry_classification.counting import Confusion, WholeConfusion
from evalregistry_classification.curves.averaging import Curves
from evalregistry_classification.curves.statistic import Ranked
from evalregistry_classification.pairs import Contingency, JointCounts

__all__ = [
    "Confusion",
    "ConfusionTable",
    "Contingency",
    "Curves",
    "JointCounts",
    "Ranked",
    "WholeConfusion",
]


@er.hookimpl
def evalregistry_metrics() -> list[Callable[..., Any]]:
    return er.metrics_in(agreement_metrics, rate_metrics, curve_metrics, score_metrics)


@er.hookimpl
def evalregistry_sets() -> dict[str, list[str]]:
    return {
        "binary": ["accuracy", "precision", "recall", "f1", "mcc", "roc_auc", "average_precision"],
        "multiclass": ["accuracy", "balanced_accuracy", "f1(average=macro)", "mcc", "class_report"],
    }
