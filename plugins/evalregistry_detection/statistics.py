"""The statistics of detection. Each image is matched once, and keeps a few bits a detection."""

import functools
from collections.abc import Sequence, Set
from typing import Annotated, Any, ClassVar, TypeVar

import attrs
import numpy as np

import evalregistry as er
from evalregistry_detection import protocol
from evalregistry_detection.annotations import ORDER, ROLES, BoxFormat, Class, Match
from evalregistry_detection.matches import Confusions, Matches
from evalregistry_detection.ordering import best_first
from evalregistry_detection.protocol import Iou, Labels
from evalregistry_detection.scenes import Scenes

Value = TypeVar("Value")


@attrs.frozen
class _OfImages(er.KeepParts[er.Batch, Value]):
    """Keeps the measured rows. Those have lists of ``objects`` and ``detections``, with labels."""

    kind: ClassVar[str] = "detection"

    match: Match = "box"
    sigmas: tuple[Annotated[float, er.Within(0, open=True)], ...] | None = None
    # The adapter reads these two.
    box_format: BoxFormat | None = attrs.field(default=None, eq=False)
    names: Labels | None = attrs.field(default=None, eq=False)

    def __attrs_post_init__(self) -> None:
        if self.sigmas is not None and self.match != "keypoints":
            raise ValueError("sigmas is for keypoints. Add match=keypoints.")
        if self.names and len({*self.names}) < len(self.names):
            raise ValueError("names has one name twice. Give each class its own.")

    def roles(self, available: Set[str]) -> tuple[str, ...]:
        return er.with_weight(available, *ROLES)

    def chunk_size(self, batch: er.Batch) -> int:
        return batch.size  # The adapter's batches are small already.

    def scenes(self, batch: er.Batch) -> Scenes:
        key = Scenes, self.match, self.sigmas
        return batch.shared(key, lambda: Scenes.of(batch, self.match, self.sigmas))

    def summarize(self, batch: er.Batch) -> list[er.Batch]:
        kept = ("objects", "detections", "order", "in_pixels", "cells")
        columns = {role: batch.columns[role] for role in kept if role in batch}
        return [er.Batch({**columns, "weight": batch.weights().astype(np.float64)})]

    def resolve(self, states: Sequence[list[er.Batch]], options: er.Options) -> er.Options:
        if options.get("labels") is None:
            _check_same_coding(states[0])
        else:
            _check_known(options["labels"], [part for state in states for part in state])
        return {}


@attrs.frozen
class MatchObjects(_OfImages[Matches]):
    """Decides for each detection whether it is a hit, a false alarm or ignored.

    One pass serves COCO's ten thresholds, its four sizes and any ``max_detections``.
    """

    iou: Iou | None = attrs.field(default=None, converter=protocol.unless_usual)
    is_voc: bool = False

    def measure(self, batch: er.Batch) -> er.Batch:
        from evalregistry_detection.kernels.matching import assign, standings

        scenes, thresholds = self.scenes(batch), protocol.thresholds(self.iou)
        detections = scenes.detections
        scores = np.ascontiguousarray(detections.lists.flat["scores"])
        groups = detections.lists.owners * len(scenes.classes) + detections.codes
        order, counts_in = best_first(groups, scores), scenes.counts_in()
        ranks, ties = standings(order, groups, scores)
        pairs = scenes.pairs(thresholds[0], is_voc=self.is_voc)
        sizes = protocol.ranges_of(detections.areas)
        verdicts, _ = assign(
            order, (*pairs,), thresholds, sizes, counts_in, scenes.is_crowd, self.is_voc
        )
        columns: dict[str, Any] = {
            "objects": scenes.labelled(scenes.objects, counts_in=counts_in),
            "detections": scenes.labelled(
                detections, scores=scores, ranks=ranks, ties=ties, verdicts=verdicts
            ),
            "order": batch[ORDER] if ORDER in batch else np.full(batch.size, None),
            "in_pixels": scenes.in_pixels,
        }
        return batch.derive(columns, scenes.notes | self._notes(scenes))

    def _notes(self, scenes: Scenes) -> dict[str, int]:
        if self.match == "mask":
            boxed = np.count_nonzero(~np.isnan(scenes.detections.boxes[:, 0]))
            return {"detections whose size is that of their box, not of their mask": int(boxed)}
        if self.is_voc:
            count = np.count_nonzero(~scenes.in_pixels & (scenes.objects.lists.lengths > 0))
            return {"images with normalised boxes, to which no end pixel is added": int(count)}
        return {}

    def finish(self, state: list[er.Batch]) -> Matches:
        return Matches.of(er.Batch.concatenate(state), self.match)

    def resampler(self, batch: er.Batch) -> er.Resampler[Matches]:
        whole = Matches.of(batch, self.match)
        return lambda counts: (Matches(whole.ranking, own * whole.weights) for own in counts)


@attrs.frozen
class PairClasses(_OfImages[Confusions]):
    """Finds the class that each object was taken for, by the detections that reach a threshold.

    Detections first take objects of their own class, and those are the hits. The false alarms then
    take the missed objects of any other class.
    """

    iou: Iou = 0.5
    threshold: float = 0.5

    def measure(self, batch: er.Batch) -> er.Batch:
        scenes = self.scenes(batch)
        objects, every = scenes.objects, scenes.detections
        kept = every.where(_reaches(every.lists.flat["scores"], self.threshold))
        partners = self._partners(attrs.evolve(scenes, detections=kept))
        has_partner, background = partners >= 0, len(scenes.classes)
        taken_for = np.full(len(objects.codes), background)
        taken_for[partners[has_partner]] = kept.codes[has_partner]
        # A cell for each object that is to be found, and for each detection that took none.
        is_cell = np.append(scenes.counts_in() & 1, ~has_partner).astype(bool)
        images = np.append(objects.lists.owners, kept.lists.owners)[is_cell]
        order, classes = np.flatnonzero(is_cell)[images.argsort()], [*scenes.classes, None]
        true = np.append(objects.codes, np.full(len(partners), background))
        cells = er.Lists.of(
            np.bincount(images, minlength=batch.size),
            true=er.Coded(true[order], classes),
            predicted=er.Coded(np.append(taken_for, kept.codes)[order], classes),
        )
        return batch.derive(
            {
                "objects": scenes.labelled(objects),
                "detections": scenes.labelled(every),
                "cells": cells,
            },
            scenes.notes,
        )

    def _partners(self, scenes: Scenes) -> er.Array:
        """The object that each detection takes, or -1."""
        from evalregistry_detection.kernels.matching import assign

        detections, thresholds = scenes.detections, protocol.thresholds(self.iou)
        counts_in, pairs = scenes.counts_in(), scenes.pairs(thresholds[0], any_class=True)
        order = best_first(detections.lists.owners, detections.lists.flat["scores"])
        sizes, owners = np.ones(len(order), np.uint8), pairs.owners

        def among(is_allowed: er.Array) -> er.Array:
            allowed = pairs.offsets, pairs.objects, pairs.overlaps * is_allowed
            return assign(order, allowed, thresholds, sizes, counts_in, scenes.is_crowd, False)[1]

        partners = among(detections.codes[owners] == scenes.objects.codes[pairs.objects])
        is_missed = (counts_in & 1).astype(bool)
        is_missed[partners[partners >= 0]] = False
        return np.where(
            partners >= 0, partners, among((partners < 0)[owners] & is_missed[pairs.objects])
        )

    def finish(self, state: list[er.Batch]) -> Confusions:
        parts = [
            er.Batch({name: own.columns[name] for name in ("cells", "weight")}) for own in state
        ]
        return Confusions.of(er.Batch.concatenate(parts))


def _reaches(scores: er.Array, threshold: float) -> er.Array:
    """A score of 0.7 reaches the threshold 0.7 even if it was a float32, which is 0.69999999."""
    with np.errstate(over="ignore"):
        return np.asarray((scores >= threshold) | (scores == float(np.float32(threshold))))


def _labels(parts: Sequence[er.Batch], role: str) -> list[er.Coded]:
    return [part.lists(role)[:].flat["labels"] for part in parts]


def _check_known(labels: Labels, parts: Sequence[er.Batch]) -> None:
    """A number may be a class that this data happens to lack. A name is likelier misspelled."""
    classes = {own for labels in _labels(parts, "objects") for own in labels.values}
    known = {label for own in classes for label in own}
    is_listed = any(own.id != own.name for own in classes)
    for label in labels:
        if label not in known and classes and (is_listed or isinstance(label, str)):
            names = sorted({str(own.name) for own in classes})
            raise er.UsageError(f"There is no class {label!r}. {er.suggestion(str(label), names)}")


def _check_same_coding(parts: Sequence[er.Batch]) -> None:
    """Refuse names against numbers, and several classes on each side with none in common."""
    sides: list[set[Class]] = [set(), set()]
    for part in parts:
        for side, role in zip(sides, ("objects", "detections"), strict=True):
            side.update(_labels([part], role)[0].compact().values)
        if not sides[0].isdisjoint(sides[1]):
            return
    kinds = [{isinstance(own.id, str) for own in side} for side in sides]
    is_listed = any(own.id != own.name for own in sides[0] | sides[1])
    is_unlike = all(kinds) and kinds[0].isdisjoint(kinds[1])
    if is_unlike or (min(map(len, sides)) > 1 and not is_listed):
        true, predicted = (er.listing(sorted(str(own.name) for own in side), 5) for side in sides)
        raise er.InputError(
            f"The target has the classes {true}, and the prediction {predicted}: none in common. "
            "Give both the same, or name the class numbers with names=[...]. If that is what the "
            "model predicts, choose the classes with labels=[...]."
        )


# The fields that are fixed here are no options of the metrics.
_COCO: Any = functools.partial(MatchObjects, is_voc=False)
_USUAL: Any = functools.partial(MatchObjects, is_voc=False, iou=None)
_VOC: Any = functools.partial(MatchObjects, is_voc=True, match="box", sigmas=None)

#: How a metric asks for matches by each protocol's rules.
CocoMatches = Annotated[Matches, _COCO]
VocMatches = Annotated[Matches, _VOC]
#: At COCO's ten thresholds, whatever the metric's option ``iou`` says.
UsualMatches = Annotated[Matches, _USUAL]
#: At one ``iou`` and ``threshold``.
AtThreshold = Annotated[Confusions, PairClasses]
