"""What judges say: preferences between systems, agreement between raters, and corrected means."""

from collections.abc import Callable
from typing import Any

import evalregistry as er
from evalregistry_judging import metrics
from evalregistry_judging.adapter import BattleTables, RatingTables


@er.hookimpl
def evalregistry_metrics() -> list[Callable[..., Any]]:
    return er.metrics_in(metrics)


@er.hookimpl
def evalregistry_adapters() -> list[er.Adapter]:
    return [BattleTables(), RatingTables()]
