"""Regression metrics."""

from collections.abc import Callable
from typing import Any

import evalregistry as er
from evalregistry_regression import metrics
from evalregistry_regression.pairs import PairCounts, Pairs, Ranking

__all__ = ["PairCounts", "Pairs", "Ranking"]


@er.hookimpl
def evalregistry_metrics() -> list[Callable[..., Any]]:
    return er.metrics_in(metrics)


@er.hookimpl
def evalregistry_sets() -> dict[str, list[str]]:
    return {"regression": ["mae", "rmse", "r2", "median_ae", "mean_error"]}
