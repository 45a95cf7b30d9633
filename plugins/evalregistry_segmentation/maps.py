"""A batch's two sides as checked maps of small codes, and the pixels that each two labels share."""

from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

import evalregistry as er
from evalregistry_image import ROLES, ImageList, where
from evalregistry_segmentation.adapter import nifti

Sides: TypeAlias = tuple[er.Array, er.Array]

_LARGEST_LABEL = 2**53  # Past it, a float cannot hold every whole number.


class Maps(NamedTuple):
    """Two contiguous (N, H, W) or (N, D, H, W) arrays of codes into the rising ``labels``."""

    target: er.Array
    prediction: er.Array
    labels: er.Array
    #: Whether the axes are in reverse, which spares a copy of arrays in Fortran's order.
    is_reversed: bool
    #: The size of a voxel, if a file states it.
    spacing: tuple[float, ...] | None
    #: Under a threshold: the least and greatest value of each map of a side, unless it is boolean.
    extremes: tuple[er.Array, ...]


class Cells(NamedTuple):
    """The cells of each image's confusion matrix that are not 0, image after image."""

    image: er.Array
    true: er.Array
    predicted: er.Array
    pixels: er.Array

    def where(self, kept: er.Array | slice) -> "Cells":
        return Cells(*(column[kept] for column in self))


def maps_of(batch: er.Batch, threshold: float | None, ignore: int | None) -> Maps:
    """Made once for all statistics. ``ignore`` changes the maps only under a threshold."""
    key = None if threshold is None else (threshold, ignore)
    return batch.shared((Maps, key), lambda: _maps(batch, threshold, ignore))


def cells_of(batch: er.Batch, threshold: float | None, ignore: int | None) -> Cells:
    """The ignored pixels are still among them."""
    key = None if threshold is None else (threshold, ignore)
    return batch.shared((Cells, key), lambda: _cells(maps_of(batch, threshold, ignore)))


def _maps(batch: er.Batch, threshold: float | None, ignore: int | None) -> Maps:
    given, spacing = batch.shared("decoded maps", lambda: _decoded(batch))
    target, prediction = (
        _without_class_axis(side, batch, role, threshold)
        for role, side in zip(ROLES, given, strict=True)
    )
    extremes: tuple[er.Array, ...] = ()
    if threshold is not None:
        extremes = _extremes(target, batch, "target"), _extremes(prediction, batch, "prediction")
        mask, prediction = (_mask(side, threshold) for side in (target, prediction))
        if ignore in (0, 1):
            raise er.UsageError(f"A threshold leaves only 0 and 1. Remove ignore={ignore}.")
        if 0 < threshold <= 1 and target.dtype != bool:
            _refuse_void(target, extremes[0], batch, ignore)
        target = mask if ignore is None else np.where(target == ignore, np.int64(ignore), mask)
    is_reversed = abs(target.strides[1]) < abs(target.strides[-1]) and target.shape[1] > 1
    if is_reversed:
        axes = 0, *range(target.ndim - 1, 0, -1)
        target, prediction = target.transpose(axes), prediction.transpose(axes)
    codes, labels = _coded((target, prediction), batch)
    return Maps(*codes, labels, is_reversed, spacing, extremes)


def _decoded(batch: er.Batch) -> tuple[Sides, tuple[float, ...] | None]:
    columns = [batch.columns[role] for role in ROLES]
    firsts = [column.images[0] for column in columns if isinstance(column, ImageList)]
    volumes = list(filter(nifti.is_nifti, firsts))
    spacing = nifti.common_spacing(volumes) if volumes else None
    is_slow = any(isinstance(first, Path) for first in firsts)
    target, prediction = (er.parallel_map if is_slow else map)(batch.__getitem__, ROLES)
    if target.shape[1:-1] != prediction.shape[1:-1]:
        raise er.InputError(
            f"The shapes differ: {where(batch, 'target')} is {target.shape[1:-1]}, but "
            f"{where(batch, 'prediction')} is {prediction.shape[1:-1]}. Resize the prediction to "
            "the target's size. If it has a class axis, place that with layout, as in NHWC."
        )
    return (target, prediction), spacing


def _refuse_any(is_bad: er.Array, batch: er.Batch, role: str, problem: str) -> None:
    """Name the first map in which anything is marked."""
    if is_bad.any():
        image = int(is_bad.reshape(batch.size, -1).any(axis=1).argmax())
        raise er.InputError(f"{where(batch, role, image)} {problem}")


def _without_class_axis(
    side: er.Array, batch: er.Batch, role: str, threshold: float | None
) -> er.Array:
    if side.shape[-1] == 1:
        return side[..., 0]
    if threshold is not None:
        raise er.InputError(
            f"{where(batch, role)} has {side.shape[-1]} classes along an axis, of which the "
            "highest wins. Remove threshold, or pass one class's channel."
        )
    labels, highest = _highest(side)
    _refuse_any(np.isnan(highest), batch, role, "has a score that is NaN. Replace it.")
    # Only a prediction in floats may hold scores. Masks that overlap would lose pixels to argmax.
    may_be_scores = role == "prediction" and side.dtype.kind == "f"
    by_map = highest.reshape(batch.size, -1)
    for image in np.flatnonzero(((by_map == 0) | (by_map == 1)).all(axis=1) | (not may_be_scores)):
        is_one = side[image] == 1
        is_binary = (is_one | (side[image] == 0)).all()
        if (is_one.sum(axis=-1) != 1).any() if is_binary else not may_be_scores:
            raise er.InputError(
                f"{where(batch, role, int(image))} has a class axis, but is not one-hot. Give each "
                "pixel one class, background too. Score masks that overlap one channel at a time, "
                "and turn colours into labels first."
            )
    return labels


def _highest(scores: er.Array) -> Sides:
    """Each pixel's first class with the highest score, and that score."""
    if scores.strides[-1] == scores.itemsize:
        labels = scores.argmax(axis=-1)
        return labels, np.take_along_axis(scores, labels[..., None], -1)[..., 0]
    # argmax along any other axis would copy all the scores, and is several times slower.
    highest = scores[..., 0].copy()
    labels = np.zeros(highest.shape, np.min_scalar_type(scores.shape[-1]))
    for label in range(1, scores.shape[-1]):
        is_higher = scores[..., label] > highest
        np.maximum(labels, is_higher * labels.dtype.type(label), out=labels)
        np.maximum(highest, scores[..., label], out=highest)
    return labels, highest


def _extremes(side: er.Array, batch: er.Batch, role: str) -> er.Array:
    if side.dtype == bool:
        return np.empty((len(side), 0))
    axes = tuple(range(1, side.ndim))
    extremes = np.column_stack([side.min(axes), side.max(axes)]).astype(np.float64)
    _refuse_any(np.isnan(extremes), batch, role, "has a value that is NaN. Replace it.")
    return extremes


def _refuse_void(target: er.Array, extremes: er.Array, batch: er.Batch, ignore: int | None) -> None:
    """A threshold would turn the unlabelled pixels of a mask of 0 and 1 into one of the two."""
    for image, (low, high) in enumerate(extremes.tolist()):
        # Without the third value, the map may be a mask of -1 and 1, or of 0 and 255.
        void, third = (low, 0) if low < 0 else (255, 1)
        if void == ignore or void not in (low, high) or void % 1:
            continue
        labels = target[image]
        if (labels == third).any() and ((labels == 0) | (labels == 1) | (labels == void)).all():
            raise er.InputError(
                f"{where(batch, 'target', image)} is a mask of 0 and 1 with some {void:g}, which "
                f"usually marks pixels without a label. Set ignore={void:g}, or give booleans."
            )


def _mask(side: er.Array, threshold: float) -> er.Array:
    return side if side.dtype == bool else side >= threshold


def _coded(sides: Sides, batch: er.Batch) -> tuple[Sides, er.Array]:
    """Both sides as codes, in one byte if they fit, and the label of each code."""
    if all(side.dtype in (np.uint8, bool) for side in sides):
        target, prediction = (_packed(_as_bytes(side), np.uint8) for side in sides)
        return (target, prediction), np.arange(256)
    bounds = [_bounds(side, batch, role) for role, side in zip(ROLES, sides, strict=True)]
    low, high = min(0, *bounds[0], *bounds[1]), max(*bounds[0], *bounds[1])
    if high - low < 256:
        shifted = (
            np.subtract(side, low, dtype=np.int16, casting="unsafe") if low else side
            for side in sides
        )
        target, prediction = (_packed(side, np.uint8) for side in shifted)
        return (target, prediction), np.arange(low, low + 256)
    runs = [_runs(side.reshape(-1)) for side in sides]
    labels = np.unique(np.concatenate([values.astype(np.int64) for values, _ in runs]))
    code = np.uint8 if len(labels) <= 256 else np.uint32
    target, prediction = (
        _packed(labels.searchsorted(values.astype(np.int64)).astype(code).repeat(lengths), code)
        for values, lengths in runs
    )
    return (target.reshape(sides[0].shape), prediction.reshape(sides[0].shape)), labels


def _as_bytes(side: er.Array) -> er.Array:
    # A view will not do for booleans: Pillow stores True as 255.
    return np.minimum(side.view(np.uint8), 1) if side.dtype == bool else side


def _packed(codes: er.Array, code: type) -> er.Array:
    view: er.Array = np.ascontiguousarray(codes, code).view()
    view.setflags(write=False)  # Numba would compile a second kernel for writable arrays.
    return view


def _bounds(side: er.Array, batch: er.Batch, role: str) -> tuple[int, int]:
    """The least and the greatest label. It refuses values that are no labels."""
    if side.dtype.kind == "f":
        problem = (
            "has fractions or NaN, but labels are whole numbers. For probabilities, set "
            "threshold=0.5. For a score for each class, put C in the layout, as in NCHW."
        )
        _refuse_any(np.rint(side) != side, batch, role, problem)
    low, high = side.min().item(), side.max().item()
    if max(-low, high) > _LARGEST_LABEL:
        is_huge = np.abs(side.astype(np.float64)) >= _LARGEST_LABEL
        _refuse_any(is_huge, batch, role, "has a value too large for a label. Replace it.")
    return int(low), int(high)


def _runs(values: er.Array) -> Sides:
    """The value and the length of each run of equal values."""
    starts = np.append(0, np.flatnonzero(values[1:] != values[:-1]) + 1)
    return values[starts], np.diff(starts, append=len(values))


def _cells(maps: Maps) -> Cells:
    target, prediction = (side.reshape(len(side), -1) for side in (maps.target, maps.prediction))
    if target.dtype == np.uint8:
        from evalregistry_segmentation.kernels import count_pairs

        width, (lengths, pairs, pixels) = 256, count_pairs(target, prediction)
    else:
        width, found = len(maps.labels), []
        for true, predicted in zip(target, prediction, strict=True):
            run_pairs, run_lengths = _runs(true.astype(np.int64) * width + predicted)
            distinct, places = np.unique(run_pairs, return_inverse=True)
            found.append((distinct, np.bincount(places, run_lengths).astype(np.int64)))
        lengths = np.array([len(distinct) for distinct, _ in found])
        pairs, pixels = map(np.concatenate, zip(*found, strict=True))
    images = np.arange(len(target)).repeat(lengths)
    return Cells(images, maps.labels[pairs // width], maps.labels[pairs % width], pixels)
