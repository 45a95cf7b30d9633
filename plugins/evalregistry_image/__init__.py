"""Image metrics: pixel errors, PSNR, SSIM and MS-SSIM."""

from collections.abc import Callable
from typing import Any

import evalregistry as er
from evalregistry_image import metrics
from evalregistry_image.adapter import Images
from evalregistry_image.batching import ImageList
from evalregistry_image.pairs import ImagePairs, where
from evalregistry_image.reader import ImageReader
from evalregistry_image.statistics import Pairs, PreparePairs

__all__ = ["ImageList", "ImagePairs", "ImageReader", "Images", "Pairs", "PreparePairs", "where"]


@er.hookimpl
def evalregistry_metrics() -> list[Callable[..., Any]]:
    return er.metrics_in(metrics)


@er.hookimpl
def evalregistry_adapters() -> list[er.Adapter]:
    return [Images()]
