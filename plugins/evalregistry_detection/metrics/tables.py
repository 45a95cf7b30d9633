"""The metrics of detection that give a table."""

import collections
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import evalregistry as er
from evalregistry_detection.annotations import Class
from evalregistry_detection.matches import Totals, is_chosen
from evalregistry_detection.metrics.scores import class_mean
from evalregistry_detection.protocol import COCO_POINTS, NO_CURVE, Area, Cap, Iou, Labels
from evalregistry_detection.statistics import AtThreshold, CocoMatches, UsualMatches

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
            return matches.totals(iou, labels, area, most, COCO_POINTS if most == cap else NO_CURVE)
        except er.Undefined as reason:
            return reason

    keys = dict.fromkeys(key(options) for _, options in rows)
    found = dict(zip(keys, er.parallel_map(traced, keys), strict=True))
    overall = found[key({})]
    assert isinstance(overall, Totals)
    class_mean(overall, "recall")  # Without any objects, the whole table is undefined.
    names, values, notes = [], [], matches.notes(overall, labels, cap)
    for metric, options in rows:
        names.append(metric + "".join(f"({name}={own})" for name, own in options.items()))
        totals = found[key(options)]
        try:
            if isinstance(totals, er.Undefined):
                raise totals
            field = "average_precision" if metric == "coco_ap" else "recall"
            values.append(class_mean(totals, field, options.get("area", "all")))
        except er.Undefined as reason:
            values.append(math.nan)
            notes.append(str(reason))
    return er.Outcome({"metric": names, "value": values}, [*dict.fromkeys(notes)])


@er.metric(higher_is_better=None)
def detection_report(
    matches: UsualMatches,
    confusions: AtThreshold,
    *,
    max_detections: Cap | None = None,
    labels: Labels | None = None,
) -> er.Outcome:
    """A row for each class: its objects, precision, recall, F1 and average precision.

    `detections`, `precision`, `recall` and `f1` are at `iou` and `threshold`. `ap`, `ap50`, `ap75`
    and `ar` are the class's `coco_ap` and `coco_ar`, which use all the scores.
    """
    counts, cap = confusions.by_class(matches.ranking.classes), matches.cap(max_detections)
    overall, loose, strict = (
        matches.totals(own, labels, cap=cap, points=COCO_POINTS) for own in (None, 0.5, 0.75)
    )
    occurs = overall.objects + overall.false_alarms + counts.false_alarms > 0
    (shown,) = (occurs & matches.chosen(labels)).nonzero()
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
    return er.Outcome(table, matches.notes(overall, labels, cap))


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
    curves = np.zeros((len(classes), COCO_POINTS))
    totals = matches.totals(iou, labels, area, cap, COCO_POINTS, curves)
    class_mean(totals, "recall", area)  # It says why, if there is no curve.
    names, curves = _names(classes)[totals.objects > 0], curves[totals.objects > 0]
    if len(names) > 1:
        names, curves = er.objects([MEAN, *names]), np.vstack([curves.mean(axis=0), curves])
    table = {
        "label": names.repeat(COCO_POINTS),
        "recall": np.tile(np.linspace(0, 1, COCO_POINTS), len(names)),
        "precision": curves.ravel(),
    }
    return er.Outcome(table, matches.notes(totals, labels, cap))


@er.metric(higher_is_better=None, chart=er.Chart("matrix", "prediction", ("target",), "count"))
def detection_confusion(confusions: AtThreshold, *, labels: Labels | None = None) -> dict[str, Any]:
    """How often each class was taken for each other one, at `iou` and `threshold`.

    A missed object is taken for the background, and a false alarm is the background taken for a
    class. Detections take objects of their own class first, so the diagonal holds the hits of
    `detection_recall`. Pairs that never occur have no row. `labels` keeps the rows of some classes.
    """
    names = er.objects([*_names(confusions.classes), BACKGROUND])
    pairs = confusions.true * len(names) + confusions.predicted
    cells, numbers = np.unique(pairs, return_inverse=True)
    true, predicted = np.divmod(cells, len(names))
    chosen = np.append(is_chosen(confusions.classes, labels), False)
    shown = chosen[true] | chosen[predicted]
    if not shown.any():
        raise er.Undefined("there are no objects and no detections")
    return {
        "target": names[true[shown]],
        "prediction": names[predicted[shown]],
        "count": _counts(np.bincount(numbers, confusions.weights[confusions.images])[shown]),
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
