"""The metrics of detection that give one number."""

import functools
import math
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

import evalregistry as er
from evalregistry_detection.matches import WHOLE_AREA, Matches, Totals, share
from evalregistry_detection.metrics.intervals import interval
from evalregistry_detection.protocol import (
    COCO_RECALLS,
    IGNORED,
    VOC_RECALLS,
    Area,
    Cap,
    Iou,
    Labels,
)
from evalregistry_detection.statistics import CocoMatches, VocMatches, per_image

_VOC_POINTS = {"all": WHOLE_AREA, 11: VOC_RECALLS}


def _totals(matches: Matches, options: er.Options, recalls: er.Array | None = None) -> Totals:
    return matches.totals(
        options["iou"],
        options["labels"],
        options.get("area", "all"),
        matches.cap_in(options),
        options.get("threshold", -math.inf),
        _VOC_POINTS[options["points"]] if "points" in options else recalls,
    )


def _class_means(field: str, recalls: er.Array | None = None) -> Callable[[er.Evidence], er.Array]:
    """Each image's mean over its own classes, as a metric's ``samples``."""

    def samples(evidence: er.Evidence) -> er.Array:
        matches, size = per_image(evidence), evidence.units.size
        try:
            totals = _totals(matches, evidence.options, recalls)
        except er.Undefined:
            return np.full(size, np.nan)
        counts = totals.objects > 0
        images, values = matches.ranking.group_images[counts], getattr(totals, field)[counts]
        return share(np.bincount(images, values, size), np.bincount(images, minlength=size))

    return samples


def _pooled_samples(field: str) -> Callable[[er.Evidence], er.Array]:
    def samples(evidence: er.Evidence) -> er.Array:
        matches = per_image(evidence)
        totals = _totals(matches, evidence.options)
        return np.asarray(
            getattr(totals.summed(matches.ranking.group_images, evidence.units.size), field)
        )

    return samples


def class_mean(totals: Totals, values: er.Array, area: Area = "all") -> float:
    """The mean over the classes that have objects."""
    if not totals.objects.any():
        raise er.Undefined(
            "there are no objects to find" if area == "all" else f"no object is {area}"
        )
    return float(values[totals.objects > 0].mean())


def _average_precision(matches: Matches, options: er.Options) -> float:
    totals = _totals(matches, options, COCO_RECALLS)
    return class_mean(totals, totals.average_precision)


_AVERAGE_PRECISION: dict[str, Any] = {
    "range": (0, 1),
    "samples": _class_means("average_precision", COCO_RECALLS),
    "interval": functools.partial(interval, _average_precision),
    "serves_clusters": True,
}


@er.metric(
    higher_is_better=True,
    **_AVERAGE_PRECISION,
    known_as=["MeanAveragePrecision", "mAP50", "mAP50_95", "map_50", "map_75", "bbox_mAP"],
)
def coco_ap(
    matches: CocoMatches,
    *,
    iou: Iou | None = None,
    area: Area = "all",
    max_detections: Cap | None = None,
    labels: Labels | None = None,
) -> er.Outcome:
    """COCO's average precision (mAP) of boxes, masks or keypoints, as pycocotools computes it.

    Each class's precision is read at 101 recall points. The value is the mean over those, over the
    classes that have objects, and over the overlaps from 0.5 to 0.95 unless `iou` gives one.

    `match` says what is compared: `box`, `mask` or `keypoints` (whose tolerances are `sigmas`).
    `area` keeps the objects of one size. `max_detections` counts for each image and class, and is
    100, or 20 for keypoints. `labels` picks classes by name or id.

    Text files need `box_format`; arrays are `xyxy` unless it is set. `names` names class numbers.
    """
    cap = matches.cap(max_detections)
    totals = matches.totals(iou, labels, area, cap, recalls=COCO_RECALLS)
    value = class_mean(totals, totals.average_precision, area)
    return er.Outcome(value, matches.notes(totals, labels, cap))


@er.metric(
    higher_is_better=True,
    range=(0, 1),
    samples=_class_means("recall"),
    known_as=["mar_1", "mar_10", "mar_100"],
)
def coco_ar(
    matches: CocoMatches,
    *,
    iou: Iou | None = None,
    area: Area = "all",
    max_detections: Cap | None = None,
    labels: Labels | None = None,
) -> er.Outcome:
    """COCO's average recall: the share of objects that the best `max_detections` find.

    It is the mean over the classes that have objects, and over the overlaps from 0.5 to 0.95 unless
    `iou` gives one. The options are those of `coco_ap`.
    """
    cap = matches.cap(max_detections)
    totals = matches.totals(iou, labels, area, cap)
    value = class_mean(totals, totals.recall, area)
    return er.Outcome(value, matches.notes(totals, labels, cap))


@er.metric(higher_is_better=True, **_AVERAGE_PRECISION)
def voc_ap(
    matches: VocMatches,
    *,
    iou: Iou = 0.5,
    points: Literal["all", 11] = "all",
    labels: Labels | None = None,
) -> er.Outcome:
    """PASCAL VOC's average precision of boxes, as the mean over the classes that have objects.

    It is the area under the interpolated curve, as from VOC2010 on. `points=11` is VOC2007's mean
    of 11 recall points. Both end pixels belong to a box, and a detection whose best object is
    taken is a false alarm. Difficult objects are neither misses nor hits.
    """
    totals = matches.totals(iou, labels, recalls=_VOC_POINTS[points])
    value = class_mean(totals, totals.average_precision)
    return er.Outcome(value, matches.notes(totals, labels, None))


def _pooled(totals: Totals, field: str, reason: str) -> float:
    (value,) = getattr(totals.summed(np.zeros(len(totals.hits), np.intp), 1), field)
    if math.isnan(value):
        raise er.Undefined(reason)
    return float(value)


@er.metric(higher_is_better=True, range=(0, 1), samples=_pooled_samples("precision"))
def detection_precision(
    matches: CocoMatches, *, iou: Iou = 0.5, threshold: float = 0.5, labels: Labels | None = None
) -> float:
    """The share of detections that find an object, of those that score at least `threshold`.

    The counts are pooled over the classes, also those without objects. Matching is COCO's, at one
    `iou`. A detection of a crowd or of a difficult object is left out.
    """
    totals = matches.totals(iou, labels, threshold=threshold)
    return _pooled(totals, "precision", f"no detection scores {threshold:g} or more")


@er.metric(higher_is_better=True, range=(0, 1), samples=_pooled_samples("recall"))
def detection_recall(
    matches: CocoMatches, *, iou: Iou = 0.5, threshold: float = 0.5, labels: Labels | None = None
) -> float:
    """The share of objects that are found by a detection that scores at least `threshold`.

    The counts are pooled over the classes. Matching is COCO's, at one `iou`.
    """
    totals = matches.totals(iou, labels, threshold=threshold)
    return _pooled(totals, "recall", "there are no objects to find")


@er.metric(higher_is_better=True, range=(0, 1), samples=_pooled_samples("f1"))
def detection_f1(
    matches: CocoMatches, *, iou: Iou = 0.5, threshold: float = 0.5, labels: Labels | None = None
) -> float:
    """The harmonic mean of `detection_precision` and `detection_recall`."""
    totals = matches.totals(iou, labels, threshold=threshold)
    return _pooled(totals, "f1", "there are no objects and no detections")


@er.metric(higher_is_better=None)
def detection_threshold(
    matches: CocoMatches, *, iou: Iou = 0.5, labels: Labels | None = None
) -> er.Outcome:
    """The score threshold at which `detection_f1` is highest. Of equals, it is the lowest.

    That F1, its precision and its recall come as details. They flatter the model, since the
    threshold was chosen on the same images.
    """
    ranking, chosen = matches.ranking, matches.chosen(labels)
    objects = matches.objects()[chosen].sum()
    order = ranking.pooled_order
    if labels is not None:
        order = order[chosen.repeat(np.diff(ranking.offsets))[order]]
    verdicts = ranking.verdicts[order, 0] >> matches.steps(iou)[0]
    weights = matches.weights[ranking.images[order]] * (~verdicts >> IGNORED & 1)
    order, verdicts, weights = (own[weights > 0] for own in (order, verdicts, weights))
    hits, detections = (weights * (verdicts & 1)).cumsum(), weights.cumsum()
    if not hits.any():
        raise er.Undefined("no detection finds an object")
    scores = ranking.scores[order]
    (ends,) = np.append(scores[1:] < scores[:-1], True).nonzero()
    f1 = 2 * hits[ends] / (objects + detections[ends])
    best = np.flatnonzero(f1 >= f1.max() * (1 - 1e-12))[-1]
    found, kept = hits[ends[best]], detections[ends[best]]
    details = {"f1": f1[best], "precision": found / kept, "recall": found / objects}
    return er.Outcome(scores[ends[best]], details=details)
