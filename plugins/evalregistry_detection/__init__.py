"""Object detection: COCO's and VOC's average precision, for boxes, masks and keypoints."""

from collections.abc import Callable
from typing import Any

import evalregistry as er
from evalregistry_detection import metrics, tables
from evalregistry_detection.adapter import Detections


@er.hookimpl
def evalregistry_metrics() -> list[Callable[..., Any]]:
    return er.metrics_in(metrics, tables)


@er.hookimpl
def evalregistry_adapters() -> list[er.Adapter]:
    return [Detections()]
