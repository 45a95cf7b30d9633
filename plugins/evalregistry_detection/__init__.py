"""Object detection: COCO's and VOC's average precision, for boxes, masks and keypoints.

The data goes through these modules in turn:

- ``adapter/`` reads each form of input into the lists that ``annotations`` describes.
  ``records`` has the types of COCO JSON.
- ``scenes`` finds the sizes and overlaps in a batch of images, with ``masks`` for their runs.
- ``statistics`` matches detections to objects, by the constants in ``protocol``.
- ``matches`` ranks the matched detections of all images, with the sort in ``ordering``.
- ``metrics/`` has the formulas.

``kernels/`` holds the compiled loops, and ``examples`` the conformance kit's data.
"""

from collections.abc import Callable
from typing import Any

import evalregistry as er
from evalregistry_detection.adapter import Detections
from evalregistry_detection.metrics import scores, tables


@er.hookimpl
def evalregistry_metrics() -> list[Callable[..., Any]]:
    return er.metrics_in(scores, tables)


@er.hookimpl
def evalregistry_adapters() -> list[er.Adapter]:
    return [Detections()]


@er.hookimpl
def evalregistry_sets() -> dict[str, list[str]]:
    sizes = ["(area=small)", "(area=medium)", "(area=large)"]
    precisions = ["", "(iou=0.5)", "(iou=0.75)", *sizes]
    recalls = ["(max_detections=1)", "(max_detections=10)", "", *sizes]
    return {"coco": [f"coco_ap{own}" for own in precisions] + [f"coco_ar{own}" for own in recalls]}
