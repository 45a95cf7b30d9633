"""Image metrics: pixel errors, PSNR, SSIM and MS-SSIM.

The data goes through these modules in turn:

- ``adapter/`` finds and pairs the images, and decodes their files. Segmentation builds on it.
- ``statistics`` checks, crops and converts each pair, with ``scales`` for its data range.
- ``pairs`` is what a metric receives, and ``planes`` the same pixels as kernels take them.
- ``metrics`` has the formulas, with ``similarity`` for those of SSIM.

``kernels/`` holds the compiled loops, and ``examples`` the conformance kit's data.
"""

from collections.abc import Callable
from typing import Any

import evalregistry as er
from evalregistry_image import metrics
from evalregistry_image.adapter import Images
from evalregistry_image.adapter.batching import ImageList
from evalregistry_image.adapter.reader import ImageReader
from evalregistry_image.pairs import ROLES, ImagePairs, where
from evalregistry_image.statistics import Pairs, PreparePairs

__all__ = [
    "ROLES",
    "ImageList",
    "ImagePairs",
    "ImageReader",
    "Images",
    "Pairs",
    "PreparePairs",
    "where",
]


@er.hookimpl
def evalregistry_metrics() -> list[Callable[..., Any]]:
    return er.metrics_in(metrics)


@er.hookimpl
def evalregistry_adapters() -> list[er.Adapter]:
    return [Images()]
