"""How well clusters agree with known classes."""

from collections.abc import Callable
from typing import Any

import evalregistry as er
from evalregistry_clustering import metrics


@er.hookimpl
def evalregistry_metrics() -> list[Callable[..., Any]]:
    return er.metrics_in(metrics)
