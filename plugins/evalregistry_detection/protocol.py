"""The constants of COCO's and VOC's protocols, and the options that choose among them."""

import math
from typing import Annotated, Literal, TypeAlias

import numpy as np

import evalregistry as er

# These are the very floats of pycocotools, in which 0.9 is 0.8999999999999999.
IOUS = np.linspace(0.5, 0.95, 10)
#: How many evenly spaced recalls a curve is read at. The last two stand for the whole area under
#: it, and for metrics that need no curve.
COCO_POINTS, WHOLE_AREA, NO_CURVE = 101, 0, -1

#: The ranges of size, in square pixels. Both ends belong to a range.
AREAS = {
    "all": (0, math.inf),
    "small": (0, 32**2),
    "medium": (32**2, 96**2),
    "large": (96**2, math.inf),
}
#: How far people's marks of each of COCO's 17 keypoints spread, as a share of the object's scale.
SIGMAS = tuple(
    hundredths / 100 / 10
    for hundredths in (26, 25, 25, 35, 35, 79, 79, 72, 72, 62, 62, 107, 107, 87, 87, 89, 89)
)

#: A verdict has a bit for a hit at each threshold, and from this bit on, one for being ignored.
IGNORED = 16

Area: TypeAlias = Literal["all", "small", "medium", "large"]
Iou: TypeAlias = Annotated[float, er.Within(0.001, 1)]
Cap: TypeAlias = Annotated[int, er.Within(1)]
Labels: TypeAlias = tuple[er.Label, ...]


def step_of(iou: float) -> int | None:
    """The place of a threshold among COCO's ten, if it is one of them."""
    return next((step for step, own in enumerate(IOUS.tolist()) if abs(own - iou) < 1e-12), None)


def unless_usual(iou: float | None) -> float | None:
    """None for the thresholds that COCO's one pass settles, so that their metrics share it."""
    return None if iou is None or step_of(iou) is not None else iou


def thresholds(iou: float | None) -> er.Array:
    """Those to match at. As in pycocotools, rounding does not keep equal boxes from reaching 1."""
    if iou is None:
        return IOUS
    step = step_of(iou)
    return np.array([min(iou, 1 - 1e-10) if step is None else IOUS[step]])


def ranges_of(areas: er.Array) -> er.Array:
    """For each area, a bit for each range that it lies in."""
    bits = np.ones(len(areas), np.uint8)
    for place, (low, high) in enumerate([*AREAS.values()][1:], 1):
        bits |= ((areas >= low) & (areas <= high)).view(np.uint8) << place
    return bits
