"""Survival metrics: how well a model orders and predicts times to an event, under censoring.

- ``metrics``: the formulas.
- ``statistics``: keep the rows, and sort them once for all resamples.
- ``follow_up``: the rows in the order of their times, with Kaplan-Meier's censoring weights.
"""

from collections.abc import Callable
from typing import Any

import evalregistry as er
from evalregistry_survival import metrics


@er.hookimpl
def evalregistry_metrics() -> list[Callable[..., Any]]:
    return er.metrics_in(metrics)
