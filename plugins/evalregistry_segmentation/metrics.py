"""Overlap, surface distances and panoptic quality of label maps."""

import math
from typing import Annotated, Any

import numpy as np

import evalregistry as er
from evalregistry_segmentation.statistics import overlaps, panoptic, surfaces
from evalregistry_segmentation.statistics.overlaps import Over
from evalregistry_segmentation.statistics.sums import ImageSums, Totals, share

_NO_CLASS = "neither side has a class to score"
_MOST_IN_FULL = 256


def _own_scores(evidence: er.Evidence) -> er.Array:
    return evidence.units["own score"]


_RATIO: Any = {"higher_is_better": True, "range": (0, 1), "samples": _own_scores}
_DISTANCE: Any = {"higher_is_better": False, "range": (0, math.inf), "samples": _own_scores}


def _absent(totals: Totals) -> list[str]:
    absent = sorted(set(totals.asked) - set(totals.labels.tolist()))
    note = f"classes on neither side, left out: {len(absent):,} ({er.listing(absent, 5)})"
    return [note] if absent else []


def _over_classes(totals: Totals, scores: er.Array) -> er.Outcome:
    if not len(scores):
        raise er.Undefined(_NO_CLASS)
    return er.Outcome(scores.mean(), _absent(totals))


def _over_images(totals: Totals) -> er.Outcome:
    sums = ImageSums(*totals.by_image.tolist())
    if not sums.weight:
        raise er.Undefined(_NO_CLASS)
    counts = {
        "images with no class to score, left out": sums.unscored,
        "classes on neither side of an image, left out of its mean": (
            (sums.images - sums.unscored) * len(totals.labels) - sums.classes
        ),
    }
    counted = [f"{note}: {count:,.0f}" for note, count in counts.items() if count > 0]
    value = math.inf if sums.infinite else sums.score / sums.weight
    return er.Outcome(value, [*counted, *_absent(totals)])


def _of_surfaces(totals: Totals) -> er.Outcome:
    if totals.pooled_scores is None:
        outcome, is_missed = _over_images(totals), totals.sums[:, 1] > 0
    else:
        outcome = _over_classes(totals, totals.pooled_scores)
        is_missed = np.isinf(totals.pooled_scores)
    if outcome.value != math.inf:
        return outcome
    note = (
        f"infinite, since only one side of some image has the class "
        f"{er.listing(totals.labels[is_missed].tolist(), 5)}; missed=diagonal, or a number, "
        "replaces such distances"
    )
    return er.Outcome(math.inf, [note, *outcome.notes])


@er.metric(known_as=["mean_iou", "mean_intersection_over_union"], **_RATIO)
def miou(totals: Annotated[Totals, overlaps.CountPixels], *, over: Over = "pixels") -> er.Outcome:
    """Mean intersection over union of the classes of label maps.

    For each class, the pixels that have it on both sides as a share of those that have it on
    either, pooled over all images. Then the mean over the classes that occur, with class 0.
    over=images takes each image's mean over its own classes, and then the mean of these.

    labels picks the classes, and background says whether 0 is one. ignore drops the pixels with
    that target. threshold turns both sides into value >= threshold. An array of three or more axes
    needs layout, such as NHW, DHW, or NCHW for logits.
    """
    if over == "images":
        return _over_images(totals)
    return _over_classes(totals, overlaps.iou(totals.sums))


@er.metric(**_RATIO)
def pixel_accuracy(
    totals: Annotated[Totals, overlaps.CountForAccuracy], *, over: Over = "pixels"
) -> er.Outcome:
    """The share of pixels with the right class.

    The pixels of all images are pooled, unless over=images. With labels or background=false, only
    the pixels whose target is a chosen class count. See miou for the other options.
    """
    if over == "images":
        return _over_images(totals)
    right, true, _ = totals.sums.sum(axis=0)
    if not true:
        raise er.Undefined("the target has no pixel to score")
    return er.Outcome(right / true)


@er.metric(known_as=["dice_score", "dice_coefficient", "dsc"], **_RATIO)
def dice(totals: Annotated[Totals, overlaps.CountForDice], *, over: Over = "images") -> er.Outcome:
    """The Dice coefficient of the classes of label maps.

    For each class but 0, twice the pixels that have it on both sides, divided by the sum of the two
    sides' pixels. Then each image's mean over its classes, and the mean over the images. A class on
    one side only scores 0, and one on neither side is left out. over=pixels pools the images first.
    See miou for the other options.
    """
    if over == "images":
        return _over_images(totals)
    return _over_classes(totals, overlaps.dice(totals.sums))


@er.metric(known_as=["hausdorff_distance"], **_DISTANCE)
def hausdorff(totals: Annotated[Totals, surfaces.Hausdorff]) -> er.Outcome:
    """The greatest distance from either side's surface to the other's.

    A surface is the voxels of a class that have a face on its outside. Distances run between their
    centres. spacing gives a voxel's size along each of the array's axes; unset, it is the NIfTI
    header's, or else 1. The value is each image's mean over its classes but 0, then the mean over
    the images. A class on one side only is infinitely far, unless missed is a number, or diagonal
    for the length of the image's diagonal. over=pixels pools each class's distances over all
    images. See miou for the other options.
    """
    return _of_surfaces(totals)


@er.metric(known_as=["hausdorff95"], **_DISTANCE)
def hd95(totals: Annotated[Totals, surfaces.Percentile95]) -> er.Outcome:
    """The 95th percentile of the distances between the two surfaces.

    The larger of the two directions' percentiles, as in MONAI. directions=pooled takes one
    percentile of all the distances, as MedPy does. See hausdorff for the rest.
    """
    return _of_surfaces(totals)


@er.metric(known_as=["average_symmetric_surface_distance"], **_DISTANCE)
def assd(totals: Annotated[Totals, surfaces.MeanDistance]) -> er.Outcome:
    """Average symmetric surface distance.

    The mean of both directions' distances together, so the larger surface counts for more. See
    hausdorff for the rest.
    """
    return _of_surfaces(totals)


@er.metric(known_as=["nsd", "normalized_surface_dice"], **_RATIO)
def surface_dice(totals: Annotated[Totals, surfaces.WithinTolerance]) -> er.Outcome:
    """The share of both surfaces that lies within a tolerance of the other.

    It counts voxels, not areas, as MONAI does. tolerance is in the units of spacing. A class on one
    side only scores 0. See hausdorff for the rest.
    """
    return _of_surfaces(totals)


@er.metric(known_as=["pq"], **_RATIO)
def panoptic_quality(totals: Annotated[Totals, panoptic.MatchSegments]) -> er.Outcome:
    """Panoptic quality: how many segments are found, and how well they fit.

    Two segments match if their IoU is above 0.5. For each category, the matches' IoU is added up
    over all images, and divided by the matches plus half of the unmatched segments. Then the mean
    over the categories. The details are its two factors, segmentation and recognition quality.

    In a plain map each number but 0 is an instance, all of one category, and labels picks numbers.
    In COCO panoptic JSON, labels picks categories, and void and crowds follow panopticapi.

    Kirillov, He, Girshick, Rother and Dollár (2019), CVPR.
    """
    if not len(totals.labels):
        raise er.Undefined("neither side has a segment")
    overlap, matches, mistakes = totals.sums.T
    details = {
        "segmentation_quality": np.mean(overlap / np.where(matches, matches, 1)),
        "recognition_quality": np.mean(matches / (matches + mistakes / 2)),
    }
    return er.Outcome(panoptic.quality(totals.sums).mean(), details=details)


@er.metric(higher_is_better=None)
def segmentation_report(totals: Annotated[Totals, overlaps.CountPixels]) -> er.Outcome:
    """IoU, Dice, precision, recall and support of each class, over all pixels.

    A table with a row for each class that occurs. Its support is the number of true pixels. A rate
    of 0 / 0 is left empty. See miou for the options.
    """
    if not len(totals.labels):
        raise er.Undefined(_NO_CLASS)
    right, true, predicted = totals.sums.T
    table = {
        "label": totals.labels,
        "iou": overlaps.iou(totals.sums),
        "dice": overlaps.dice(totals.sums),
        "precision": share(right, predicted),
        "recall": share(right, true),
        "support": _as_counts(true),
    }
    return er.Outcome(table, _absent(totals))


@er.metric(higher_is_better=None, chart=er.Chart("matrix", "prediction", ("target",), "count"))
def pixel_confusion(totals: Annotated[Totals, overlaps.CountConfusions]) -> dict[str, Any]:
    """The number of pixels with each target and prediction.

    A table with a row for each pair of labels. Beyond 256 labels, empty cells are left out. The
    option labels picks the targets. See miou for the other options.
    """
    pairs = np.array([totals.labels.real, totals.labels.imag], np.int64)
    labels, places = np.unique(pairs, return_inverse=True)
    if not len(labels):
        raise er.Undefined("the target has no pixel to score")
    true, predicted = places.reshape(2, -1)
    size, cells = len(labels), true * len(labels) + predicted
    shown = np.arange(size * size) if size <= _MOST_IN_FULL else np.unique(cells)
    return {
        "target": labels[shown // size],
        "prediction": labels[shown % size],
        "count": _as_counts(np.bincount(shown.searchsorted(cells), totals.sums[:, 0], len(shown))),
    }


def _as_counts(sums: er.Array) -> er.Array:
    """Integers, unless weights have made them fractions."""
    return sums.astype(np.int64) if sums.max() < 2**53 and not (sums % 1).any() else sums
