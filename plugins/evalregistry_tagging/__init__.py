"""Metrics for sequence labelling: named entities, chunks and slots."""

from collections.abc import Callable
from typing import Any

import evalregistry as er
from evalregistry_tagging import adapter, metrics


@er.hookimpl
def evalregistry_metrics() -> list[Callable[..., Any]]:
    return er.metrics_in(metrics)


@er.hookimpl
def evalregistry_adapters() -> list[er.Adapter]:
    return [adapter.Sentences()]
