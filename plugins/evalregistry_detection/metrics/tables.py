"""The metrics of detection that give a table."""

import collections
import math
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np

import evalregistry as er
from evalregistry_detection.annotations import Class
from evalregistry_detection.matches import Totals, class_order, is_chosen
from evalregistry_detection.metrics.scores import class_mean
from evalregistry_detection.protocol import COCO_RECALLS, Area, Cap, Iou, Labels
from evalregistry_detection.statistics import CocoMatches, PairClasses, UsualMatches

BACKGROUND = "(background)"
MEAN = "(mean)"


@er.metric(higher_is_better=None, known_as=["COCOeval"])
def coco_summary(
    matches: CocoMatches, *, max_detections: Cap | None = None, labels: Labels | None = None
) -> er.Outcome:
    """The 12 numbers that pycocotools prints, in its order. Keypoints have 10.

    Each row is named by the metric that gives it alone. One that is undefined, as for a size that
    no object has, is empty, and a note says why.
    """
    cap, has_points = matches.cap(max_detections), matches.ranking.match == "keypoints"
    sizes: list[Area] = ["medium", "large"] if has_points else ["small", "medium", "large"]
    by_iou: list[dict[str, Any]] = [{}, {"iou": 0.5}, {"iou": 0.75}]
    by_cap: list[dict[str, Any]] = [{"max_detections": 1}, {"max_detections": 10}, {}]
    by_size: list[dict[str, Any]] = [{"area": size} for size in sizes]
    rows = [("coco_ap", options) for options in by_iou + by_size]
    rows += [("coco_ar", options) for options in (by_iou if has_points else by_cap) + by_size]

    def key(options: er.Options) -> tuple[Any, ...]:
        return options.get("iou"), options.get("area", "all"), options.get("max_detections", cap)

    def traced(wanted: tuple[Any, ...]) -> Totals | er.Undefined:
        iou, area, most = wanted
        try:
            return matches.totals(iou, labels, area, most, recalls=COCO_RECALLS)
        except er.Undefined as reason:
            return reason

    keys = dict.fromkeys(key(options) for _, options in rows)
    found = dict(zip(keys, er.parallel_map(traced, keys), strict=True))
    overall = found[key({})]
    assert isinstance(overall, Totals)
    class_mean(overall, overall.recall)  # Without any objects, the whole table is undefined.
    names, values, notes = [], [], matches.notes(overall, labels, cap)
    for metric, options in rows:
        names.append(metric + "".join(f"({name}={own})" for name, own in options.items()))
        totals = found[key(options)]
        try:
            if isinstance(totals, er.Undefined):
                raise totals
            own = totals.average_precision if metric == "coco_ap" else totals.recall
            values.append(class_mean(totals, own, options.get("area", "all")))
        except er.Undefined as reason:
            values.append(math.nan)
            notes.append(str(reason))
    return er.Outcome({"metric": names, "value": values}, [*dict.fromkeys(notes)])


@er.metric(higher_is_better=None)
def detection_report(
    usual: UsualMatches,
    matches: CocoMatches,
    *,
    iou: Iou = 0.5,
    threshold: float = 0.5,
    max_detections: Cap | None = None,
    labels: Labels | None = None,
) -> er.Outcome:
    """A row for each class: its objects, precision, recall, F1 and average precision.

    `detections`, `precision`, `recall` and `f1` are at `iou` and `threshold`. `ap`, `ap50`, `ap75`
    and `ar` are the class's `coco_ap` and `coco_ar`, which use all the scores.
    """
    counts, cap = matches.totals(iou, labels, threshold=threshold), usual.cap(max_detections)
    overall, loose, strict = (
        usual.totals(own, labels, cap=cap, recalls=COCO_RECALLS) for own in (None, 0.5, 0.75)
    )
    (shown,) = (overall.objects + overall.false_alarms + counts.false_alarms).nonzero()
    if not len(shown):
        raise er.Undefined("there are no objects and no detections")
    blank = np.where(overall.objects > 0, 0, np.nan)
    columns = {
        "objects": _counts(counts.objects),
        "detections": _counts(counts.hits + counts.false_alarms),
        "precision": counts.precision,
        "recall": counts.recall,
        "f1": counts.f1,
        "ap": overall.average_precision + blank,
        "ap50": loose.average_precision + blank,
        "ap75": strict.average_precision + blank,
        "ar": overall.recall,
    }
    names = _names(matches.ranking.classes)[shown]
    table = {"label": names, **{name: own[shown] for name, own in columns.items()}}
    return er.Outcome(table, usual.notes(overall, labels, cap))


@er.metric(higher_is_better=None, chart=er.Chart("line", "recall", ("precision",), "label"))
def detection_pr_curve(
    matches: CocoMatches,
    *,
    iou: Iou = 0.5,
    area: Area = "all",
    max_detections: Cap | None = None,
    labels: Labels | None = None,
) -> er.Outcome:
    """Each class's interpolated precision at COCO's 101 recall points.

    A curve's mean is that class's `coco_ap` at the same `iou`. With several classes, the first
    curve is their mean.
    """
    classes, cap = matches.ranking.classes, matches.cap(max_detections)
    curves = np.zeros((len(classes), len(COCO_RECALLS)))
    totals = matches.totals(iou, labels, area, cap, recalls=COCO_RECALLS, curves=curves)
    class_mean(totals, totals.recall, area)  # It says why, if there is no curve.
    names, curves = _names(classes)[totals.objects > 0], curves[totals.objects > 0]
    if len(names) > 1:
        names, curves = er.objects([MEAN, *names]), np.vstack([curves.mean(axis=0), curves])
    table = {
        "label": names.repeat(len(COCO_RECALLS)),
        "recall": np.tile(COCO_RECALLS, len(names)),
        "precision": curves.ravel(),
    }
    return er.Outcome(table, matches.notes(totals, labels, cap))


@er.metric(higher_is_better=None, chart=er.Chart("matrix", "prediction", ("target",), "count"))
def detection_confusion(
    images: Annotated[er.Batch, PairClasses], *, labels: Labels | None = None
) -> dict[str, Any]:
    """How often each class was taken for each other one, at `iou` and `threshold`.

    A missed object is taken for the background, and a false alarm is the background taken for a
    class. Detections take objects of their own class first, so the diagonal holds the hits of
    `detection_recall`. Pairs that never occur have no row. `labels` keeps the rows of some classes.
    """
    objects, detections = images.lists("objects"), images.lists("detections")
    alarms = detections.where(detections.flat["is_on_background"])
    background = er.Coded(np.zeros(alarms.offsets[-1], np.intp), [None])
    true = er.Coded.concatenate([objects.flat["labels"], background])
    predicted = er.Coded.concatenate([objects.flat["taken_for"], alarms.flat["labels"]])
    width = len(predicted.values)
    cells, numbers = np.unique(true.codes * width + predicted.codes, return_inverse=True)
    counts = np.bincount(numbers, images["weight"][np.append(objects.owners, alarms.owners)])
    classes = sorted({*true.values, *predicted.values} - {None}, key=class_order)
    places = {own: place for place, own in enumerate([*classes, None])}
    down = np.array([places[own] for own in true.values])[cells // width]
    across = np.array([places[own] for own in predicted.values])[cells % width]
    chosen = np.append(is_chosen(classes, labels), False)
    order = np.lexsort((across, down))
    order = order[(chosen[down] | chosen[across])[order]]
    if not len(order):
        raise er.Undefined("there are no objects and no detections")
    names = er.objects([*_names(classes), BACKGROUND])
    return {
        "target": names[down[order]],
        "prediction": names[across[order]],
        "count": _counts(counts[order]),
    }


def _names(classes: Sequence[Class]) -> er.Array:
    """Two classes of one name are told apart by their ids."""
    uses = collections.Counter(own.name for own in classes)
    return er.objects(
        own.name if uses[own.name] == 1 else f"{own.name} ({own.id})" for own in classes
    )


def _counts(weights: er.Array) -> er.Array:
    is_whole = (weights == weights.round()).all() and weights.max(initial=0) < 2**53
    return weights.astype(np.int64) if is_whole else weights
