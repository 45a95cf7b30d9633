"""How far a classifier's rates differ between groups of people.

`statistics` counts classification's outcomes for each group, and `metrics` compares their rates.
"""

from collections.abc import Callable
from typing import Any

import evalregistry as er
from evalregistry_fairness import metrics


@er.hookimpl
def evalregistry_metrics() -> list[Callable[..., Any]]:
    return er.metrics_in(metrics)
