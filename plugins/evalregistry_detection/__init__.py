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


@er.hookimpl
def evalregistry_sets() -> dict[str, list[str]]:
    sizes = ["(area=small)", "(area=medium)", "(area=large)"]
    precisions = ["", "(iou=0.5)", "(iou=0.75)", *sizes]
    recalls = ["(max_detections=1)", "(max_detections=10)", "", *sizes]
    return {"coco": [f"coco_ap{own}" for own in precisions] + [f"coco_ar{own}" for own in recalls]}
