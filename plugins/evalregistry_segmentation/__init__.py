"""Segmentation metrics: overlap, surface distances and panoptic quality."""

from collections.abc import Callable
from typing import Any

import evalregistry as er
from evalregistry_segmentation import metrics
from evalregistry_segmentation.adapter import LabelMaps


@er.hookimpl
def evalregistry_metrics() -> list[Callable[..., Any]]:
    return er.metrics_in(metrics)


@er.hookimpl
def evalregistry_adapters() -> list[er.Adapter]:
    return [LabelMaps()]
