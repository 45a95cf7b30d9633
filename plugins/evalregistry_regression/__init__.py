"""Regression metrics.

- ``metrics``: the formulas.
- ``statistics``: the sums, moments, quantiles and ranks behind them.
- ``terms``: what one row adds to a sum.
- ``outputs``: pairs the columns of several outputs by their names.
- ``pairs`` and ``kernels``: count ordered pairs of rows. The survival plugin uses them too.
"""

from collections.abc import Callable
from typing import Any

import evalregistry as er
from evalregistry_regression import metrics
from evalregistry_regression.pairs import Pairs, Ranking, SortedOnce

__all__ = ["Pairs", "Ranking", "SortedOnce"]


@er.hookimpl
def evalregistry_metrics() -> list[Callable[..., Any]]:
    return er.metrics_in(metrics)


@er.hookimpl
def evalregistry_sets() -> dict[str, list[str]]:
    return {"regression": ["mae", "rmse", "r2", "median_ae", "mean_error"]}
