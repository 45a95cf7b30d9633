"""Arrays of any layout as (N, H, W, C)."""

import functools
from typing import Any, Literal, TypeAlias

import numpy as np

import evalregistry as er

AxisOrder: TypeAlias = Literal["HW", "HWC", "CHW", "NHWC", "NCHW", "NHW"]

_MOST_CHANNELS = 4  # A longer axis is taken for channels only if the layout says so.


def as_batch(array: er.Array, layout: AxisOrder | None, name: str, listed: bool) -> er.Array:
    """A view with four axes. ``listed`` marks an item of a list, which may lack the layout's N."""
    if not (view := _view(array.shape, layout, listed)):
        raise er.InputError(f"{name} has the shape {array.shape}, {_problem(array.shape, layout)}")
    return np.transpose(array[view[0]], view[1])


@functools.lru_cache(256)
def _view(
    shape: tuple[int, ...], layout: AxisOrder | None, listed: bool
) -> tuple[tuple[Any, ...], list[int]] | None:
    """The index that appends the axes that a shape lacks, and the order of all four."""
    axes = layout or _evident(shape)
    if listed and len(shape) < len(axes):
        axes = "HW" if len(shape) == 2 else axes.removeprefix("N")
    if not axes or len(axes) != len(shape) or 0 in shape[axes[0] == "N" :]:
        return None
    lacking = [axis for axis in "NHWC" if axis not in axes]
    return (..., *[None] * len(lacking)), [[*axes, *lacking].index(axis) for axis in "NHWC"]


def _evident(shape: tuple[int, ...]) -> str:
    """The only layout that fits a shape, or "" if several do."""
    if len(shape) not in (3, 4):
        return "HW" if len(shape) == 2 else ""
    first, last = shape[-3] <= _MOST_CHANNELS, shape[-1] <= _MOST_CHANNELS
    if len(shape) == 4:
        return "" if first == last else "NCHW" if first else "NHWC"
    # Two or four planes are as likely a batch of grey images as one image with alpha.
    return "" if first == last else "HWC" if last else "CHW" if shape[0] in (1, 3) else ""


def _problem(shape: tuple[int, ...], layout: AxisOrder | None) -> str:
    if 0 in shape:
        return "so it has no pixels."
    if layout:
        return f"which does not fit layout={layout}. Correct the layout or the array."
    if choices := {3: "HWC, CHW or NHW", 4: "NHWC or NCHW"}.get(len(shape)):
        return f"which leaves the order of its axes in doubt. Set layout to {choices}."
    return "but an image has 2 or 3 axes, and a batch one more. Reshape it."
