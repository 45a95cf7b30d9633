"""The metrics of detection that give one number."""

import functools
import math
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

import evalregistry as er
from evalregistry_detection.matches import Confusions, Matches, Ranking, Totals, share
from evalregistry_detection.metrics.intervals import interval
from evalregistry_detection.ordering import best_first
from evalregistry_detection.protocol import (
    COCO_POINTS,
    IGNORED,
    NO_CURVE,
    WHOLE_AREA,
    Area,
    Cap,
    Iou,
    Labels,
)
from evalregistry_detection.statistics import AtThreshold, CocoMatches, VocMatches

_VOC_POINTS = {"all": WHOLE_AREA, 11: 11}


def _mean_over_classes(field: str, points: int) -> dict[str, Any]:
    """The metadata of a metric that is the mean of a field of `Totals` over the classes."""

    def totals(matches: Matches, options: er.Options) -> Totals:
        area, cap = options.get("area", "all"), matches.cap_in(options)
        own_points = _VOC_POINTS[options["points"]] if "points" in options else points
        try:
            return matches.totals(options["iou"], options["labels"], area, cap, own_points)
        except er.Undefined:
            shape = *matches.weights.shape[:-1], len(matches.ranking.group_classes)
            return Totals(*np.zeros((4, *shape)))

    def values(matches: Matches, options: er.Options) -> er.Array:
        return totals(matches, options).class_mean(field)

    def samples(evidence: er.Evidence) -> er.Array:
        """Each image's mean over its own classes."""
        ranking = Ranking.of(evidence.units, evidence.statistic.match, by_image=True)
        size = evidence.units.size
        own = totals(Matches(ranking, np.ones(size)), evidence.options)
        counts = own.objects > 0
        images, scores = ranking.group_images[counts], getattr(own, field)[counts]
        return share(np.bincount(images, scores, size), np.bincount(images, minlength=size))

    def resampler(evidence: er.Evidence) -> Callable[[er.Array], er.Array]:
        whole = Matches.of(evidence.units, evidence.statistic.match)
        return lambda counts: values(
            Matches(whole.ranking, counts * whole.weights), evidence.options
        )

    metadata = {
        "higher_is_better": True,
        "range": (0, 1),
        "samples": samples,
        "resampler": resampler,
    }
    if points == NO_CURVE:
        return metadata
    return metadata | {"interval": functools.partial(interval, values), "serves_clusters": True}


def _pooled_over_classes(field: str) -> dict[str, Any]:
    """The metadata of a metric that is a field of `Totals`, from the counts of all classes."""

    def counts(evidence: er.Evidence) -> er.Array:
        return Confusions.of(evidence.units).by_image(evidence.options["labels"])

    def values(counts: er.Array) -> er.Array:
        return np.asarray(getattr(Totals(*counts), field))

    def resampler(evidence: er.Evidence) -> er.Summed[float]:
        terms = counts(evidence) * evidence.units.weights()
        return er.Summed(terms.T, lambda sums: values(sums.T))

    return {
        "higher_is_better": True,
        "range": (0, 1),
        "samples": lambda evidence: values(counts(evidence)),
        "resampler": resampler,
    }


def class_mean(totals: Totals, field: str, area: Area = "all") -> float:
    """A field's mean over the classes that have objects."""
    if not totals.objects.any():
        raise er.Undefined(
            "there are no objects to find" if area == "all" else f"no object is {area}"
        )
    return float(totals.class_mean(field))


def _pooled(confusions: Confusions, labels: Labels | None, field: str, reason: str) -> float:
    """``reason`` says why the value is undefined, if it is."""
    value = float(getattr(Totals(*confusions.by_image(labels) @ confusions.weights), field))
    if math.isnan(value):
        raise er.Undefined(reason)
    return value


_AVERAGE_PRECISION = _mean_over_classes("average_precision", COCO_POINTS)


@er.metric(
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
    totals = matches.totals(iou, labels, area, cap, COCO_POINTS)
    value = class_mean(totals, "average_precision", area)
    return er.Outcome(value, matches.notes(totals, labels, cap))


@er.metric(**_mean_over_classes("recall", NO_CURVE), known_as=["mar_1", "mar_10", "mar_100"])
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
    value = class_mean(totals, "recall", area)
    return er.Outcome(value, matches.notes(totals, labels, cap))


@er.metric(**_AVERAGE_PRECISION)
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
    totals = matches.totals(iou, labels, points=_VOC_POINTS[points])
    value = class_mean(totals, "average_precision")
    return er.Outcome(value, matches.notes(totals, labels, None))


@er.metric(**_pooled_over_classes("precision"))
def detection_precision(confusions: AtThreshold, *, labels: Labels | None = None) -> float:
    """The share of detections that find an object, of those that score at least `threshold`.

    The counts are pooled over the classes, also those without objects. Matching is COCO's, at one
    `iou`. A detection of a crowd or of a difficult object is left out.
    """
    return _pooled(confusions, labels, "precision", "no detection's score reaches the threshold")


@er.metric(**_pooled_over_classes("recall"))
def detection_recall(confusions: AtThreshold, *, labels: Labels | None = None) -> float:
    """The share of objects that are found by a detection that scores at least `threshold`.

    The counts are pooled over the classes. Matching is COCO's, at one `iou`.
    """
    return _pooled(confusions, labels, "recall", "there are no objects to find")


@er.metric(**_pooled_over_classes("f1"))
def detection_f1(confusions: AtThreshold, *, labels: Labels | None = None) -> float:
    """The harmonic mean of `detection_precision` and `detection_recall`."""
    return _pooled(confusions, labels, "f1", "there are no objects and no detections")


def _cutter(matches: Matches, iou: float, labels: Labels | None) -> Callable[[er.Array], er.Array]:
    """A function from rows of the images' weights to what `best_cuts` gives, and the objects."""
    from evalregistry_detection.kernels.curves import best_cuts

    ranking, chosen = matches.ranking, matches.chosen(labels)
    verdicts = ranking.verdicts[:, 0] >> matches.steps(iou)[0]
    (kept,) = (chosen.repeat(np.diff(ranking.offsets)) & (verdicts & 1 << IGNORED == 0)).nonzero()
    kept = kept[best_first(np.zeros(len(kept), np.intp), ranking.scores[kept])]
    detections = ranking.scores[kept], ranking.images[kept], verdicts[kept] & 1
    counts = chosen[ranking.object_groups] & ranking.counts_in
    objects = np.bincount(ranking.object_images, counts, len(matches.weights))

    def cuts(weights: er.Array) -> er.Array:
        totals = (weights * objects).sum(axis=1)
        return np.vstack([best_cuts(detections, totals, weights), totals])

    return cuts


def _thresholds(evidence: er.Evidence) -> Callable[[er.Array], er.Array]:
    whole = Matches.of(evidence.units, evidence.statistic.match)
    cuts = _cutter(whole, evidence.options["iou"], evidence.options["labels"])
    return lambda counts: cuts(counts * whole.weights)[0]


@er.metric(higher_is_better=None, resampler=_thresholds)
def detection_threshold(
    matches: CocoMatches, *, iou: Iou = 0.5, labels: Labels | None = None
) -> er.Outcome:
    """The score threshold at which `detection_f1` is highest. Of equals, it is the lowest.

    That F1, its precision and its recall come as details. They flatter the model, since the
    threshold was chosen on the same images.
    """
    (threshold,), (hits,), (kept,), (objects,) = _cutter(matches, iou, labels)(
        matches.weights[None]
    )
    if math.isnan(threshold):
        raise er.Undefined("no detection finds an object")
    details = {
        "f1": 2 * hits / (objects + kept),
        "precision": hits / kept,
        "recall": hits / objects,
    }
    return er.Outcome(threshold, details=details)
