"""The statistic of panoptic quality: segments matched by overlap, and counted by category."""

from typing import ClassVar

import attrs
import numpy as np

import evalregistry as er
from evalregistry_image import where
from evalregistry_segmentation.adapter.coco import SEGMENTS, Segments
from evalregistry_segmentation.maps import Cells
from evalregistry_segmentation.statistics.sums import Entries, SumClasses, mean_by_image, share


def quality(sums: er.Array) -> er.Array:
    overlap, matches, mistakes = sums.T
    return share(overlap, matches + mistakes / 2)


@attrs.frozen
class MatchSegments(SumClasses):
    """A category's sums are the IoU of its matches, their number, and its unmatched segments."""

    reads_instances: ClassVar[bool] = True

    def entries(self, batch: er.Batch, cells: Cells) -> Entries:
        is_coco = SEGMENTS + "target" in batch
        if is_coco and (self.threshold is not None or self.ignore is not None):
            raise er.UsageError("COCO's files mark their own void. Remove ignore and threshold.")
        ends = cells.image.searchsorted(np.arange(batch.size + 1))
        parts = []
        for image in range(batch.size):
            own = cells.where(slice(ends[image], ends[image + 1]))
            if is_coco:
                target = _listed(batch, "target", image, own.true)
                prediction = _listed(batch, "prediction", image, own.predicted)
            else:
                target, prediction = self._instances(own.true), self._instances(own.predicted)
            is_void = own.true == (0 if is_coco else self.ignore)
            categories, sums = _match(own, target, prediction, is_void)
            if is_coco and self.labels is not None:
                kept = np.isin(categories, self.labels)
                categories, sums = categories[kept], sums[kept]
            parts.append((np.full(len(categories), image), categories, sums))
        entries = Entries.added_up(*map(np.concatenate, zip(*parts, strict=True)))
        scores = mean_by_image(entries.image, quality(entries.sums), batch.size)
        return entries._replace(own_scores=scores)

    def _instances(self, numbers: er.Array) -> Segments:
        """The instances of a plain map, which are all of one category."""
        ids = np.unique(numbers[self.is_chosen(numbers, background=False)])
        return Segments(ids, np.ones(len(ids), np.int64), np.zeros(len(ids), bool))


def _listed(batch: er.Batch, role: str, image: int, ids: er.Array) -> Segments:
    """The segments that the JSON file lists, which must be those that the PNG has."""
    segments: Segments = batch[SEGMENTS + role][image]
    differing = np.setxor1d(segments.ids, ids[ids != 0])
    if len(differing):
        holder, other = ("JSON", "PNG") if differing[0] in segments.ids else ("PNG", "JSON")
        raise er.InputError(
            f"{where(batch, role, image)}: the segment {differing[0]} is in the {holder} file, but "
            f"not in the {other} file. Write both from the same segments."
        )
    return segments


def _match(
    cells: Cells, target: Segments, prediction: Segments, is_void: er.Array
) -> tuple[er.Array, er.Array]:
    """The category and the sums of each match, miss and false alarm of one image."""
    true, predicted = _places(target, cells.true), _places(prediction, cells.predicted)
    true_area = _areas(target, true, cells.pixels)
    predicted_area = _areas(prediction, predicted, cells.pixels)
    on_void = _areas(prediction, predicted, cells.pixels * is_void)

    # From here on, only the cells in which two segments of one category overlap.
    (shared,) = np.nonzero((true >= 0) & (predicted >= 0))
    shared = shared[target.categories[true[shared]] == prediction.categories[predicted[shared]]]
    true, predicted, pixels = true[shared], predicted[shared], cells.pixels[shared]
    iou = pixels / (true_area[true] + predicted_area[predicted] - pixels - on_void[predicted])
    is_match = (iou > 0.5) & ~target.is_crowd[true]

    on_crowd = _areas(prediction, predicted, pixels * target.is_crowd[true])
    is_missed, is_false = ~target.is_crowd, on_void + on_crowd <= predicted_area / 2
    is_missed[true[is_match]] = is_false[predicted[is_match]] = False
    matched = target.categories[true[is_match]]
    unmatched = np.append(target.categories[is_missed], prediction.categories[is_false])
    sums = np.zeros((len(matched) + len(unmatched), 3))
    sums[: len(matched), 0], sums[: len(matched), 1], sums[len(matched) :, 2] = iou[is_match], 1, 1
    return np.append(matched, unmatched), sums


def _places(segments: Segments, ids: er.Array) -> er.Array:
    """The place of each id among the segments, or -1."""
    places = segments.ids.searchsorted(ids)
    return np.where(segments.ids.searchsorted(ids, "right") > places, places, -1)


def _areas(segments: Segments, places: er.Array, pixels: er.Array) -> er.Array:
    return np.bincount(places + 1, pixels, len(segments.ids) + 1)[1:]
