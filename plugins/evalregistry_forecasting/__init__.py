"""Forecasting metrics: scaled errors, and scores of samples, quantiles and intervals."""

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
