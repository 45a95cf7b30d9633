"""The statistics of overlap: the pixels of each class that are right, true and predicted."""

from typing import ClassVar, Literal, TypeAlias

import attrs
import numpy as np

import evalregistry as er
from evalregistry_segmentation.maps import Cells
from evalregistry_segmentation.statistics.sums import (
    Entries,
    SumClasses,
    Totals,
    mean_by_image,
    share,
)

Over: TypeAlias = Literal["pixels", "images"]


def iou(sums: er.Array) -> er.Array:
    right, true, predicted = sums.T
    return share(right, true + predicted - right)


def dice(sums: er.Array) -> er.Array:
    right, true, predicted = sums.T
    return share(2 * right, true + predicted)


@attrs.frozen
class CountPixels(SumClasses):
    """An image's own score is its mean IoU."""

    counts_background: ClassVar[bool] = True

    background: bool | None = None

    def entries(self, batch: er.Batch, cells: Cells) -> Entries:
        # Each cell counts once for its true class, and once for its predicted one.
        image, true, predicted, pixels = cells
        none = np.zeros(len(pixels))
        for_true = np.column_stack([pixels * (true == predicted), pixels, none])
        sums = np.vstack([for_true, np.column_stack([none, none, pixels])])
        images, labels = np.tile(image, 2), np.append(true, predicted)
        kept = self.is_chosen(labels, self.background)
        entries = Entries.added_up(images[kept], labels[kept], sums[kept])
        return entries._replace(own_scores=self.scores(entries, batch.size))

    def finish(self, state: Totals) -> Totals:
        asked = np.array(self.labels or (), np.int64)
        return state._replace(asked=tuple(asked[self.is_chosen(asked, self.background)].tolist()))

    def scores(self, entries: Entries, images: int) -> er.Array:
        return mean_by_image(entries.image, iou(entries.sums), images)


@attrs.frozen
class CountForDice(CountPixels):
    counts_background: ClassVar[bool] = False

    def scores(self, entries: Entries, images: int) -> er.Array:
        return mean_by_image(entries.image, dice(entries.sums), images)


@attrs.frozen
class CountForAccuracy(CountPixels):
    def scores(self, entries: Entries, images: int) -> er.Array:
        right, true, _ = (np.bincount(entries.image, pixels, images) for pixels in entries.sums.T)
        return share(right, true)


@attrs.frozen
class CountConfusions(SumClasses):
    """Its labels are pairs, held as the two parts of a complex number: true and predicted."""

    counts_background: ClassVar[bool] = True

    def entries(self, batch: er.Batch, cells: Cells) -> Entries:
        image, true, predicted, pixels = cells.where(self.is_chosen(cells.true))
        sums = pixels[:, None].astype(np.float64)
        return Entries(image, true + 1j * predicted, sums, np.full(batch.size, np.nan))
