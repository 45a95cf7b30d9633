"""A batch of images, ready to be matched: how large things are, and how much they overlap."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_detection import protocol
from evalregistry_detection.annotations import (
    LARGEST_NORMALISED,
    NAME,
    ROLES,
    SHAPE,
    Match,
    Where,
    places,
)

_SURELY_PIXELS = 4  # Boxes that reach further than this are not normalised.
_MOST_POINT_PAIRS = 1 << 18  # Compared at a time.
_ANY_OVERLAP = 1e-300  # As the least overlap, it leaves out only the pairs that do not meet.


class Pairs(NamedTuple):
    """The objects that each detection could take."""

    #: Where each detection's pairs start, and at the end how many there are.
    offsets: er.Array
    objects: er.Array
    overlaps: er.Array

    @property
    def owners(self) -> er.Array:
        """Each pair's detection."""
        return er.Lists.of(np.diff(self.offsets)).owners


@attrs.frozen(eq=False)
class Things:
    """One role's objects or detections."""

    lists: er.Lists
    #: Their classes, as numbers that both roles share.
    codes: er.Array
    boxes: er.Array
    areas: er.Array
    #: Decoded, where they are needed.
    masks: er.Lists | None

    def where(self, is_kept: er.Array) -> "Things":
        (kept,) = is_kept.nonzero()
        masks = None if self.masks is None else self.masks[kept]
        return Things(
            self.lists.where(is_kept), self.codes[kept], self.boxes[kept], self.areas[kept], masks
        )

    @functools.cached_property
    def mask_extents(self) -> tuple[er.Array, er.Array]:
        """Each mask's area, and its span from first pixel to last. Masks meet only if those do."""
        from evalregistry_detection.kernels.masks import spans

        return spans(*self.edges)

    @property
    def edges(self) -> tuple[er.Array, er.Array, er.Array]:
        """The masks as kernels take them: all edges, and each mask's start and length."""
        assert self.masks is not None
        return self.masks.fields["value"], self.masks.starts, self.masks.lengths


@attrs.frozen(eq=False)
class Scenes:
    match: Match
    sigmas: Sequence[float] | None
    classes: Sequence[object]
    objects: Things
    detections: Things
    #: Whether each image has boxes, and they are not normalised.
    in_pixels: er.Array

    @classmethod
    def of(cls, batch: er.Batch, match: Match, sigmas: Sequence[float] | None) -> "Scenes":
        sides = [batch.lists(role) for role in ROLES]
        labels = er.Coded.concatenate([side.flat["labels"] for side in sides])
        codes = np.split(labels.codes.astype(np.int32), [sides[0].offsets[-1]])
        shapes = batch[SHAPE].copy()
        objects, detections = (
            _things(side, own, match, shapes, _where(batch, role))
            for side, own, role in zip(sides, codes, ROLES, strict=True)
        )
        in_pixels = np.ones(batch.size, bool)
        if match == "box":
            in_pixels = _in_pixels(objects, detections, batch)
        return cls(match, sigmas, labels.values, objects, detections, in_pixels)

    @property
    def is_crowd(self) -> er.Array:
        return np.ascontiguousarray(self.objects.lists.flat["is_crowd"])

    @property
    def notes(self) -> dict[str, int]:
        """Counts the detections that lack a box where boxes are compared."""
        if self.match != "box":
            return {}
        shape = "keypoints" if self.detections.masks is None else "mask"
        note = f"detections scored by the box around their {shape} (match={shape} compares that)"
        return {note: int(np.isnan(self.detections.lists.flat["boxes"][:, 0]).sum())}

    def labelled(self, things: Things, **fields: er.Array) -> er.Lists:
        """Each image's list of these things' ``labels``, with further fields."""
        labels = er.Coded(things.codes, self.classes)
        return er.Lists.of(things.lists.lengths, labels=labels, **fields)

    def counts_in(self) -> er.Array:
        """For each object, a bit for each range of size in which it is to be found."""
        fields = self.objects.lists.flat
        is_ignored = fields["is_crowd"] | fields["is_difficult"]
        if self.match == "keypoints":
            is_ignored |= ~(fields["keypoints"][:, :, 2] > 0).any(axis=1)
        return np.asarray(protocol.ranges_of(self.objects.areas) * ~is_ignored)

    def pairs(self, least: float, *, is_voc: bool = False, any_class: bool = False) -> Pairs:
        """Those that overlap by ``least`` or more. For masks and keypoints, some others too."""
        from evalregistry_detection.kernels.matching import box_pairs

        def side(things: Things) -> tuple[er.Array, er.Array, er.Array]:
            boxes = things.mask_extents[1] if self.match == "mask" else things.boxes
            codes = np.zeros_like(things.codes) if any_class else things.codes
            return things.lists.offsets, codes, np.ascontiguousarray(boxes)

        least = {"box": least, "mask": _ANY_OVERLAP, "keypoints": 0.0}[self.match]
        end_pixels = (self.in_pixels & is_voc).astype(np.float64)
        sides = side(self.detections), side(self.objects)
        pairs = Pairs(*box_pairs(*sides, self.is_crowd, end_pixels, least))
        if self.match == "box":
            return pairs
        overlap = self._mask_overlaps if self.match == "mask" else self._similarities
        return pairs._replace(overlaps=overlap(pairs.owners, pairs.objects))

    def _mask_overlaps(self, detections: er.Array, objects: er.Array) -> er.Array:
        from evalregistry_detection.kernels.masks import intersections

        shared = intersections(self.detections.edges, self.objects.edges, detections, objects)
        rest = np.where(self.is_crowd[objects], 0, self.objects.mask_extents[0][objects] - shared)
        return np.asarray(shared / (self.detections.mask_extents[0][detections] + rest))

    def _similarities(self, detections: er.Array, objects: er.Array) -> er.Array:
        """COCO's object keypoint similarity (OKS) of each pair."""
        predicted, true = (own.lists.flat["keypoints"] for own in (self.detections, self.objects))
        variances = (2 * np.array(self.sigmas or protocol.SIGMAS)) ** 2
        for role, points in zip(ROLES, (true, predicted), strict=True):
            if len(points) and points.shape[1] != len(variances):
                known = f"sigmas has {len(variances)}" if self.sigmas else "COCO's people have 17"
                raise er.InputError(
                    f"The {role} has {points.shape[1]} keypoints for each object, but {known}. "
                    "Give sigmas=[...], with the tolerance of each keypoint."
                )
        similarities, step = np.empty(len(objects)), _MOST_POINT_PAIRS // len(variances) + 1
        for start in range(0, len(objects), step):
            own, other = detections[start : start + step], objects[start : start + step]
            points, is_labelled = predicted[own, :, :2], true[other, :, 2] > 0
            gaps = points - true[other, :, :2]
            # Without labelled points, what counts is the way to a box of three times the size.
            bare = ~is_labelled.any(axis=1)
            corners, sizes = np.split(self.objects.boxes[other[bare], None], 2, axis=2)
            gaps[bare] = points[bare] - points[bare].clip(corners - sizes, corners + 2 * sizes)
            is_labelled[bare] = True
            scales = self.objects.areas[other, None] + np.spacing(1)
            each = np.exp(-np.square(gaps).sum(axis=2) / variances / scales / 2)
            similarities[start : start + step] = each.mean(axis=1, where=is_labelled)
        return similarities


def _image(batch: er.Batch, role: str, row: int) -> str:
    return f"{role} (image {batch[NAME][row]!r})" if NAME in batch else batch.where(role, row)


def _where(batch: er.Batch, role: str) -> Where:
    lengths = batch.lists(role).lengths
    return places(lengths, lambda row, place: f"{_image(batch, role, row)}: object {place}")


def _things(
    lists: er.Lists, codes: er.Array, match: Match, shapes: er.Array, where: Where
) -> Things:
    fields = lists.flat
    boxes = fields["boxes"]
    areas = boxes[:, 2] * boxes[:, 3]
    (unboxed,) = np.isnan(areas).nonzero()
    masks = None
    if match == "mask" or (len(unboxed) and "masks" in fields):
        from evalregistry_detection.masks import decoded

        masks = decoded(lists, shapes, where)
    fills_boxes = len(unboxed) and match != "mask"
    things = Things(lists, codes, boxes.copy() if fills_boxes else boxes, areas, masks)
    if masks is not None:
        areas[unboxed] = things.mask_extents[0][unboxed]
        if fills_boxes:
            things.boxes[unboxed] = _around_masks(masks[unboxed], shapes[lists.owners[unboxed], 0])
    elif fills_boxes:
        around = _around_points(fields["keypoints"][unboxed], is_target="areas" in fields)
        things.boxes[unboxed], areas[unboxed] = around, around[:, 2] * around[:, 3]
    if "areas" in fields:
        np.copyto(areas, fields["areas"], where=~np.isnan(fields["areas"]))
    return things


def _around_points(points: er.Array, is_target: bool) -> er.Array:
    """The box of the keypoints. An object's unlabelled ones stand nowhere."""
    spots = points[:, :, :2].transpose(1, 0, 2).copy()  # NumPy reduces the first axis fastest.
    if is_target:
        spots[points[:, :, 2].T <= 0] = np.nan
    low, high = np.fmin.reduce(spots), np.fmax.reduce(spots)
    return _between(low, high)


def _around_masks(masks: er.Lists, heights: er.Array) -> er.Array:
    starts, stops = masks.values.reshape(-1, 2).T.astype(np.int64)
    is_real = stops > starts
    owners = masks.owners[::2][is_real]
    left, top = np.divmod(starts[is_real], heights[owners])
    right, bottom = np.divmod(stops[is_real] - 1, heights[owners])
    wraps = right > left  # A run that goes on in the next column touches the bottom and the top.
    top[wraps], bottom[wraps] = 0, heights[owners[wraps]] - 1
    low, high = np.full((len(masks), 2), np.inf), np.full((len(masks), 2), -np.inf)
    np.minimum.at(low, owners, np.column_stack([left, top]))
    np.maximum.at(high, owners, np.column_stack([right, bottom]) + 1)
    return _between(low, high)


def _between(low: er.Array, high: er.Array) -> er.Array:
    """Boxes from their corners. Where those are not finite, there was nothing to enclose."""
    return np.asarray(np.nan_to_num(np.hstack([low, high - low]), posinf=0, neginf=0))


def _in_pixels(objects: Things, detections: Things, batch: er.Batch) -> er.Array:
    """Whether each image's boxes are in pixels. It refuses one whose two sides differ in that.

    Each image is judged alone, so that the answer does not depend on batches.
    """
    from evalregistry_detection.kernels.matching import extents

    sides = [
        extents(np.ascontiguousarray(own.boxes), own.lists.offsets) for own in (objects, detections)
    ]
    reach, is_tiny = map(np.array, zip(*sides, strict=True))
    is_normalised = is_tiny & (reach <= LARGEST_NORMALISED)
    clashes = is_normalised & (reach[::-1] > _SURELY_PIXELS)
    if clashes.any():
        side, row = np.argwhere(clashes)[0].tolist()
        raise er.InputError(
            f"The boxes of {_image(batch, ROLES[side], row)} are normalised, from 0 to 1, but "
            f"those of the {ROLES[1 - side]} are in pixels. Scale them by the image's size, and "
            "check box_format."
        )
    farthest = reach.max(axis=0)
    return np.asarray(
        (farthest > LARGEST_NORMALISED) | ((farthest > 1) & ~is_normalised.any(axis=0))
    )
