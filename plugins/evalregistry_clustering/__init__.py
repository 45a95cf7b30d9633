"""How well clusters agree with known classes."""

from collections.abc import Callable
from typing import Any

import evalregistry as er
from evalregistry_clustering.metrics import METRICS


@er.hookimpl
def evalregistry_metrics() -> list[Callable[..., Any]]:
    return METRICS
