"""Binary, multiclass and multilabel classification."""

from collections.abc import Callable
from typing import Any

import evalregistry as er
from evalregistry_classification import agreement_metrics, rate_metrics
from evalregistry_classification.confusion import ConfusionTable
from evalregistry_classification.counting import Confusion, WholeConfusion
from evalregistry_classification.pairs import Contingency, JointCounts

__all__ = ["Confusion", "ConfusionTable", "Contingency", "JointCounts", "WholeConfusion"]


@er.hookimpl
def evalregistry_metrics() -> list[Callable[..., Any]]:
    return [*agreement_metrics.METRICS, *rate_metrics.METRICS]
