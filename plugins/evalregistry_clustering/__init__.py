"""How well clusters agree with known classes, and how well they are separated.

- ``metrics``: the formulas. Those with known classes use classification's ``Contingency``.
- ``statistics``: those that read the features.
- ``distances``: all pairs' distances, a tile at a time, and the silhouettes that they give.
- ``chance``: the mutual information of random clusters.
- ``intervals``: where an interval would mislead.
"""

from collections.abc import Callable
from typing import Any

import evalregistry as er
from evalregistry_clustering.metrics import agreement, geometry


@er.hookimpl
def evalregistry_metrics() -> list[Callable[..., Any]]:
    return er.metrics_in(agreement, geometry)
