"""Forecasting metrics: scaled errors, and scores of samples, quantiles and intervals.

- ``metrics``: the formulas.
- ``statistics``: the sums behind them.
- ``adapter``: reads wide and long tables, with their history.
- ``examples``: small data sets for the conformance kit.
- ``steps``: a wide table's steps, as the columns of a matrix.
- ``series``: a long table's rows, grouped by series and checked.
- ``histories``: the scale of each history, and the spacing of its times.
"""

from collections.abc import Callable
from typing import Any

import evalregistry as er
from evalregistry_forecasting import metrics
from evalregistry_forecasting.adapter import Forecasts


@er.hookimpl
def evalregistry_metrics() -> list[Callable[..., Any]]:
    return er.metrics_in(metrics)


@er.hookimpl
def evalregistry_adapters() -> list[er.Adapter]:
    return [Forecasts()]
