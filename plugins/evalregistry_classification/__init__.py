"""Binary, multiclass and multilabel classification.

- `metrics` has the formulas, and `inference` the intervals and tests that some bring.
- `statistics` gathers what the formulas receive: `counts` of labels, or `curves` of scores.
- `inputs` reads and checks one batch: labels, scores, sets, tokens and the names of columns.
- `task` decides on all the data which classes there are, which is positive and how to average.
- `labels` refuses those that are more likely a mistake, and `arrays` has fast arithmetic.
"""

from collections.abc import Callable
from typing import Any

import evalregistry as er
from evalregistry_classification.counts.confusion import ConfusionTable, JointCounts
from evalregistry_classification.counts.totals import Totals
from evalregistry_classification.curves.averaging import Curves
from evalregistry_classification.inputs.cells import labels_of
from evalregistry_classification.metrics import (
    agreement,
    areas,
    calibration,
    curve_tables,
    decisions,
    rates,
    row_scores,
    thresholds,
)
from evalregistry_classification.statistics.counting import Confusion, CountLabels, WholeConfusion
from evalregistry_classification.statistics.curves import Ranked
from evalregistry_classification.statistics.pairs import Contingency

__all__ = [
    "Confusion",
    "ConfusionTable",
    "Contingency",
    "CountLabels",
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
        agreement, rates, decisions, areas, thresholds, curve_tables, row_scores, calibration
    )


@er.hookimpl
def evalregistry_sets() -> dict[str, list[str]]:
    return {
        "binary": ["accuracy", "precision", "recall", "f1", "mcc", "roc_auc", "average_precision"],
        "multiclass": ["accuracy", "balanced_accuracy", "f1(average=macro)", "mcc", "class_report"],
    }
