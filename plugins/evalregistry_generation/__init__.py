"""Metrics for what a language model generates, and readers for the logs of evaluation harnesses.

- `metrics` has the formulas, over the sums that `statistics` makes.
- `adapter` has a reader for each harness. A log is a table, so any metric can score it.
- `intervals` has the interval of a mean of grades from 0 to 1.
"""

from collections.abc import Callable
from typing import Any

import evalregistry as er
from evalregistry_generation import metrics
from evalregistry_generation.adapter import evalplus, inspect, lm_eval


@er.hookimpl
def evalregistry_metrics() -> list[Callable[..., Any]]:
    return er.metrics_in(metrics)


@er.hookimpl
def evalregistry_adapters() -> list[er.Adapter]:
    return [lm_eval.LmEvalSamples(), inspect.InspectLog(), evalplus.EvalPlusResults()]
