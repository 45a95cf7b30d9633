"""Metrics for what a language model generates, and readers for the logs of evaluation harnesses."""

from collections.abc import Callable
from typing import Any

import evalregistry as er
from evalregistry_generation import metrics
from evalregistry_generation.logs import evalplus, inspect, lm_eval


@er.hookimpl
def evalregistry_metrics() -> list[Callable[..., Any]]:
    return er.metrics_in(metrics)


@er.hookimpl
def evalregistry_adapters() -> list[er.Adapter]:
    return [lm_eval.LmEvalSamples(), inspect.InspectLog(), evalplus.EvalPlusResults()]
