"""How well clusters agree with known classes, and how well they are separated."""

from collections.abc import Callable
from typing import Any

import evalregistry as er
from evalregistry_clustering import geometry_metrics, metrics


@er.hookimpl
def evalregistry_metrics() -> list[Callable[..., Any]]:
    return er.metrics_in(metrics, geometry_metrics)
