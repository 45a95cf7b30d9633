"""What the formulas receive: every detection's verdicts, in the order of class and score."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_detection import protocol
from evalregistry_detection.annotations import Class, Match
from evalregistry_detection.ordering import best_first
from evalregistry_detection.protocol import AREAS, Area, Labels

_NO_CAP = 2**31 - 1
_NO_CURVES = np.zeros((0, 0))
#: In place of recall points: the whole area under the curve.
WHOLE_AREA = np.zeros(0)


class Totals(NamedTuple):
    """For each group: the weight of its objects, and the rest as means over the thresholds."""

    objects: er.Array
    hits: er.Array
    false_alarms: er.Array
    average_precision: er.Array

    @property
    def recall(self) -> er.Array:
        return share(self.hits, self.objects)

    @property
    def precision(self) -> er.Array:
        return share(self.hits, self.hits + self.false_alarms)

    @property
    def f1(self) -> er.Array:
        return share(2 * self.hits, self.objects + self.hits + self.false_alarms)

    def summed(self, owners: er.Array, count: int) -> "Totals":
        return Totals(*(np.bincount(owners, own, count) for own in self))


def share(parts: er.Array, wholes: er.Array) -> er.Array:
    """NaN where there is no whole. Sums in different orders do not take it past 1."""
    ratios = np.divide(parts, wholes, out=np.full(len(parts), np.nan), where=wholes > 0)
    return np.asarray(np.minimum(ratios, 1))


@attrs.frozen(eq=False)
class Ranking:
    """The detections of each group, best first. A group is a class, or a class in one image."""

    match: Match
    in_pixels: bool
    classes: Sequence[Class]
    #: The class of each group, and its image if it has one.
    group_classes: er.Array
    group_images: er.Array
    #: Where each group starts among the detections.
    offsets: er.Array
    scores: er.Array
    images: er.Array
    ranks: er.Array
    verdicts: er.Array
    ends_step: er.Array
    object_groups: er.Array
    object_images: er.Array
    #: For each object, a bit for each range of size in which it counts.
    counts_in: er.Array

    @classmethod
    def of(cls, units: er.Batch, match: Match, by_image: bool = False) -> "Ranking":
        image_ranks = _ranks(units["order"].tolist())
        rows = image_ranks.argsort(kind="stable")  # In this order, ties need no further sorting.
        objects, detections = (units.lists(role)[rows] for role in ("objects", "detections"))
        given = [side.flat["labels"] for side in (objects, detections)]
        classes = sorted({*given[0].values, *given[1].values}, key=class_order)
        numbers = {own: number for number, own in enumerate(classes)}
        object_groups, groups = (
            np.array([numbers[own] for own in side.values], np.intp).take(side.codes)
            for side in given
        )
        object_images, images = (
            rows.repeat(objects.lengths),
            rows.astype(np.uint32).repeat(detections.lengths),
        )
        keys, width = np.arange(len(classes)), max(len(classes), 1)
        if by_image:
            both = np.append(
                object_images * width + object_groups, images * np.intp(width) + groups
            )
            keys, both = np.unique(both, return_inverse=True)
            object_groups, groups = np.split(both, [len(object_images)])
        fields = detections.flat
        ties = (image_ranks[rows] << 32).repeat(detections.lengths) | fields["ties"]
        order = best_first(groups, fields["scores"], ties)
        columns = fields["scores"], images, fields["ranks"], fields["verdicts"]
        scores, *others = er.parallel_map(lambda own: own.take(order, axis=0), columns)
        offsets = er.Lists.of(np.bincount(groups, minlength=len(keys))).offsets
        ends_step = np.ones(len(order), bool)
        (equal,) = (scores[1:] == scores[:-1]).nonzero()
        ends_step[equal] = ties[order[equal]] != ties[order[equal + 1]]
        ends_step[offsets[offsets > 0] - 1] = True
        return cls(
            match,
            bool(units["in_pixels"].any()),
            classes,
            keys % width,
            keys // width,
            offsets,
            scores,
            others[0],
            others[1],
            others[2],
            ends_step,
            object_groups,
            object_images,
            objects.flat["counts_in"],
        )

    @functools.cached_property
    def pooled_order(self) -> er.Array:
        """The detections of all groups, best first."""
        return best_first(np.zeros(len(self.scores), np.intp), self.scores)

    @functools.cached_property
    def has_single_precision(self) -> bool:
        with np.errstate(over="ignore"):
            return bool((self.scores.astype(np.float32) == self.scores).all())


def class_order(own: Class) -> tuple[Any, ...]:
    return er.label_order(own.id), er.label_order(own.name)


def _ranks(ids: list[Any]) -> er.Array:
    """Each image's place in the order of the ids. Those without one share a place."""
    places = {own: place for place, own in enumerate(sorted(set(ids), key=er.label_order))}
    return np.fromiter(map(places.__getitem__, ids), np.int64, len(ids))


def is_chosen(classes: Sequence[Class], labels: Labels | None) -> er.Array:
    """Which classes the option ``labels`` picks. An id goes before a name that looks like one."""
    if labels is None:
        return np.ones(len(classes), bool)
    names = {*labels} - {own.id for own in classes}
    return np.array([own.id in labels or own.name in names for own in classes], bool)


@attrs.frozen(eq=False)
class Matches:
    """A ranking, and how much each image counts. A resample changes only the weights."""

    ranking: Ranking
    weights: er.Array
    #: False for a resample, whose notes nobody reads.
    wants_notes: bool = True

    def chosen(self, labels: Labels | None) -> er.Array:
        """Whether each group is of a chosen class."""
        return np.asarray(is_chosen(self.ranking.classes, labels)[self.ranking.group_classes])

    def cap(self, max_detections: int | None) -> int:
        """The option ``max_detections`` or, if it is unset, COCO's."""
        return max_detections or (20 if self.ranking.match == "keypoints" else 100)

    def cap_in(self, options: er.Options) -> int | None:
        """None for a metric that has no such option."""
        return self.cap(options["max_detections"]) if "max_detections" in options else None

    def steps(self, iou: float | None) -> tuple[int, int]:
        """The first bit of the verdicts that this option reads, and how many."""
        if iou is None:
            return 0, len(protocol.IOUS)
        return protocol.step_of(iou) or 0, 1

    def objects(self, area: Area = "all") -> er.Array:
        """The weight of each group's objects that are to be found."""
        ranking = self.ranking
        if area == "small" and ranking.match == "keypoints":
            raise er.Undefined("keypoints have no small range")
        if area != "all" and not ranking.in_pixels:
            raise er.Undefined("the boxes are normalised, so their size in pixels is unknown")
        weights = self.weights[ranking.object_images] * (
            ranking.counts_in >> [*AREAS].index(area) & 1
        )
        return np.bincount(ranking.object_groups, weights, len(ranking.group_classes)).astype(float)

    def totals(
        self,
        iou: float | None,
        labels: Labels | None = None,
        area: Area = "all",
        cap: int | None = None,
        threshold: float = -math.inf,
        recalls: er.Array | None = None,
        curves: er.Array = _NO_CURVES,
    ) -> Totals:
        """They are 0 for classes that are not chosen. Without ``recalls``, AP is left at 0."""
        from evalregistry_detection.kernels.matching import trace

        own, objects = self.ranking, self.objects(area)
        if math.isfinite(threshold) and own.has_single_precision:
            threshold = lowered(threshold)
        found = trace(
            (own.offsets, own.scores, own.images, own.ranks, own.verdicts, own.ends_step),
            self.weights,
            objects,
            [*AREAS].index(area),
            self.steps(iou),
            (min(cap or _NO_CAP, _NO_CAP), float(threshold)),
            WHOLE_AREA if recalls is None else recalls,
            curves,
            recalls is not None,
        )
        chosen = self.chosen(labels)
        return Totals(objects * chosen, *(found.mean(axis=2) * chosen))

    def notes(self, totals: Totals, labels: Labels | None, cap: int | None) -> list[str]:
        """What an average over the classes has left out."""
        if not self.wants_notes:
            return []
        own, notes = self.ranking, []
        (bare,) = ((totals.objects == 0) & (totals.false_alarms > 0)).nonzero()
        if labels is not None:
            (bare,) = ((totals.objects == 0) & self.chosen(labels)).nonzero()
        names = [own.classes[code].name for code in bare.tolist()]
        known = {label for each in own.classes for label in each}
        names += [label for label in labels or () if label not in known]
        if names:
            notes.append(
                f"classes without objects left out: {len(names):,} ({er.listing(names, 5)})"
            )
        if cap is not None and own.ranks.max(initial=0) >= cap:
            cut = er.Lists.of(np.diff(own.offsets)).count(np.flatnonzero(own.ranks >= cap))
            if count := int(cut[self.chosen(labels)].sum()):
                notes.append(f"detections cut by max_detections={cap}: {count:,}")
        return notes


def lowered(threshold: float) -> float:
    """A threshold that a float32 score of the same digits reaches: 0.7 is stored as 0.69999999."""
    with np.errstate(over="ignore"):
        return min(threshold, float(np.float32(threshold)))
