"""Segmentation metrics: overlap, surface distances and panoptic quality.

The data goes through these modules in turn:

- ``adapter/`` reads label maps, on top of the image plugin's adapter.
- ``maps`` checks a batch of them, and counts the pixels that each two labels share.
- ``statistics/`` makes sums for each class. ``codings`` refuses sides that are coded differently.
- ``metrics`` has the formulas.

``kernels`` holds the compiled loops, and ``examples`` the conformance kit's data.
"""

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
