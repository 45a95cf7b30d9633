"""What the formulas receive: the detections ranked for AP, or their confusions at one threshold."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_detection import protocol
from evalregistry_detection.annotations import Class, Match
from evalregistry_detection.ordering import best_first
from evalregistry_detection.protocol import AREAS, NO_CURVE, Area, Labels

_NO_CAP = 2**31 - 1
_NO_CURVES = np.zeros((0, 0))
_VECTOR = 16  # Resamples are padded to a multiple of this, to fill the processor's vectors.


class Totals(NamedTuple):
    """A value for each group, or for each resample and group. Counts are weighted."""

    objects: er.Array
    hits: er.Array
    false_alarms: er.Array
    average_precision: er.Array = np.zeros(0)

    @property
    def recall(self) -> er.Array:
        return share(self.hits, self.objects)

    @property
    def precision(self) -> er.Array:
        return share(self.hits, self.hits + self.false_alarms)

    @property
    def f1(self) -> er.Array:
        return share(2 * self.hits, self.objects + self.hits + self.false_alarms)

    def class_mean(self, field: str) -> er.Array:
        """A field's mean over the groups that have objects, or NaN if none has."""
        counts = self.objects > 0
        return share(np.sum(getattr(self, field), axis=-1, where=counts), counts.sum(axis=-1))


def share(parts: er.Array, wholes: er.Array) -> er.Array:
    """NaN where there is no whole. Rounding never takes it past 1."""
    return np.asarray(np.minimum(parts / np.where(wholes > 0, wholes, np.nan), 1))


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
    #: Each detection's place among those of its image and class.
    ranks: er.Array
    #: By detection and range of size. `protocol.IGNORED` says what their bits mean.
    verdicts: er.Array
    #: Whether the curve has a point after this detection: not between ties that nothing orders.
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
        classes, (object_groups, groups) = numbered(
            objects.flat["labels"], detections.flat["labels"]
        )
        object_images = rows.repeat(objects.lengths)
        images = rows.astype(np.uint32).repeat(detections.lengths)
        keys, width = np.arange(len(classes)), max(len(classes), 1)
        if by_image:
            both = np.append(object_images, images) * width + np.append(object_groups, groups)
            keys, both = np.unique(both, return_inverse=True)
            object_groups, groups = np.split(both, [len(object_images)])
        fields = detections.flat
        ties = (image_ranks[rows] << 32).repeat(detections.lengths) | fields["ties"]
        order = best_first(groups, fields["scores"], ties)
        columns = fields["scores"], images, fields["ranks"], fields["verdicts"]
        scores, images, ranks, verdicts = er.parallel_map(lambda own: own.take(order, 0), columns)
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
            images,
            ranks,
            verdicts,
            ends_step,
            object_groups,
            object_images,
            objects.flat["counts_in"],
        )


def numbered(*columns: er.Coded) -> tuple[list[Class], list[er.Array]]:
    """The columns' classes in order, and each one's numbers among them. None comes after all."""
    classes = sorted(
        {own for column in columns for own in column.values} - {None},
        key=lambda own: (er.label_order(own.id), er.label_order(own.name)),
    )
    numbers = {own: number for number, own in enumerate([*classes, None])}
    tables = (np.array([numbers[own] for own in column.values], np.intp) for column in columns)
    return classes, [table.take(own.codes) for table, own in zip(tables, columns, strict=True)]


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
    #: By image, or by resample and image.
    weights: er.Array

    @classmethod
    def of(cls, units: er.Batch, match: Match) -> "Matches":
        return cls(Ranking.of(units, match), units.weights().astype(np.float64))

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

    def totals(
        self,
        iou: float | None,
        labels: Labels | None = None,
        area: Area = "all",
        cap: int | None = None,
        points: int = NO_CURVE,
        curves: er.Array = _NO_CURVES,
    ) -> Totals:
        """The means over the thresholds. They are 0 for classes that are not chosen."""
        from evalregistry_detection.kernels.curves import trace

        own = self.ranking
        if area == "small" and own.match == "keypoints":
            raise er.Undefined("keypoints have no small range")
        if area != "all" and not own.in_pixels:
            raise er.Undefined("the boxes are normalised, so their size in pixels is unknown")
        width = -(-len(self.weights) // _VECTOR) * _VECTOR if self.weights.ndim == 2 else None
        found = trace(
            (own.offsets, own.images, own.ranks, own.verdicts, own.ends_step),
            (own.object_groups, own.object_images, own.counts_in),
            np.atleast_2d(self.weights),
            width,
            ([*AREAS].index(area), *self.steps(iou), min(cap or _NO_CAP, _NO_CAP), points),
            curves,
        ).swapaxes(1, 2)
        found = found[:, : len(self.weights)] if width else found[:, 0]
        return Totals(*(found * self.chosen(labels)))

    def notes(self, totals: Totals, labels: Labels | None, cap: int | None) -> list[str]:
        """What an average over the classes has left out."""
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


@attrs.frozen(eq=False)
class Confusions:
    """What each object was taken for, and each false alarm that lies on no object.

    Classes are numbers, and the one after the last stands for the background.
    """

    classes: Sequence[Class]
    true: er.Array
    predicted: er.Array
    images: er.Array
    #: By image.
    weights: er.Array

    @classmethod
    def of(cls, units: er.Batch) -> "Confusions":
        cells = units.lists("cells")
        classes, (true, predicted) = numbered(cells.flat["true"], cells.flat["predicted"])
        return cls(classes, true, predicted, cells.owners, units.weights())

    def by_image(self, labels: Labels | None) -> er.Array:
        """Each image's objects, hits and false alarms of the chosen classes, as three rows."""
        chosen = np.append(is_chosen(self.classes, labels), False)
        is_object, is_right = chosen[self.true], self.true == self.predicted
        marks = is_object, is_object & is_right, chosen[self.predicted] & ~is_right
        return np.array([np.bincount(self.images, own, len(self.weights)) for own in marks])

    def by_class(self, classes: Sequence[Class]) -> Totals:
        """The totals of these classes, in their order."""
        weights, is_right = self.weights[self.images], self.true == self.predicted
        size = len(self.classes) + 2  # The background, and then any class that is not known here.
        sums = [
            np.bincount(self.true, weights, size),
            np.bincount(self.true, weights * is_right, size),
            np.bincount(self.predicted, weights * ~is_right, size),
        ]
        numbers = {own: number for number, own in enumerate(self.classes)}
        return Totals(*np.array(sums, float)[:, [numbers.get(own, -1) for own in classes]])
