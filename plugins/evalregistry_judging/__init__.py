"""What judges say: preferences between systems, agreement between raters, and corrected means.

- ``metrics``: the formulas.
- ``statistics``: sums of battles, the ratings of each item, and a judge's scores beside labels.
- ``adapter``: reads battles, and ratings or labels with gaps.
- ``examples``: data for the conformance kit.
- ``verdicts``: who won each battle.
- ``bradley_terry``: ratings from battles.
- ``agreement``: the disagreement within items and overall.
- ``intervals``: the intervals and the test, which need no resampling.
"""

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
