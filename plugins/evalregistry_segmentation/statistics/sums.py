"""The base of every segmentation statistic: a few sums for each class of each image."""

import abc
from collections.abc import Iterator, Sequence, Set
from typing import Annotated, Any, ClassVar, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_image import ROLES, where
from evalregistry_segmentation import codings
from evalregistry_segmentation.adapter.coco import SEGMENTS
from evalregistry_segmentation.adapter.reader import AxisOrder
from evalregistry_segmentation.maps import Cells, cells_of, maps_of


class Entries(NamedTuple):
    """A row of ``sums`` for each class that an image has, image after image."""

    image: er.Array
    label: er.Array
    sums: er.Array
    #: Each image's own score, or NaN.
    own_scores: er.Array = np.empty(0)

    @classmethod
    def added_up(cls, image: er.Array, label: er.Array, sums: er.Array) -> "Entries":
        """From rows in any order, of which several may have one image and label."""
        labels, codes = np.unique(label, return_inverse=True)
        keys, totals = _add_by_key(image * len(labels) + codes, sums)
        images, codes = np.divmod(keys, max(len(labels), 1))
        return cls(images, labels[codes], totals)


class Totals(NamedTuple):
    """The state, and what formulas receive. Sums are weighted, and counts are not."""

    #: The classes that occur, rising, and each one's sums over all images.
    labels: er.Array
    sums: er.Array
    #: See `ImageSums`.
    by_image: er.Array
    #: The values on each side, from which ``codings`` tells how the maps are coded.
    seen: tuple[frozenset[float], ...] = ()
    #: For the same purpose: the pixels whose prediction is 1 below the target, equal, and 1 above.
    agreeing: er.Array = np.zeros(3)
    #: The classes that the option ``labels`` asks for.
    asked: tuple[int, ...] = ()
    #: Each class's score over all images, where its sums do not tell it.
    pooled_scores: er.Array | None = None


class ImageSums(NamedTuple):
    """The images' own scores, added up."""

    #: The weighted sum of the finite scores, and the weight of the images that have any score.
    score: float
    weight: float
    #: How many images there are, how many have no score, and how many an infinite one.
    images: float
    unscored: float
    infinite: float
    #: How many classes they have, in all.
    classes: float


@attrs.frozen
class SumClasses(er.Statistic[Totals, Totals]):
    """Gives each image its classes' sums and a score of its own, so that either can be averaged."""

    kind = "segmentation"
    counts_background: ClassVar[bool] = False
    #: True if a label only tells one object from another, and means nothing on the other side.
    reads_instances: ClassVar[bool] = False

    layout: AxisOrder | None = None  # The adapter reads it.
    labels: tuple[int, ...] | None = None
    ignore: Annotated[int, er.Within(-(2**53), 2**53)] | None = None
    threshold: Annotated[float, er.Within(-1e300, 1e300)] | None = None

    @abc.abstractmethod
    def entries(self, batch: er.Batch, cells: Cells) -> Entries:
        """The sums and each image's score, given the pixels that are not ignored."""

    def is_chosen(self, labels: er.Array, background: bool | None = None) -> er.Array:
        """Which labels are classes to score."""
        is_chosen = labels != self.ignore
        if self.labels is not None:
            is_chosen &= np.isin(labels, self.labels)
        if background is None:
            background = self.counts_background or self.labels is not None
        return np.asarray(is_chosen & (background | (labels != 0)))

    def roles(self, available: Set[str]) -> tuple[str, ...]:
        has_only_scores = "score" in available and "prediction" not in available
        return er.with_weight(available, "target", "score" if has_only_scores else "prediction")

    def chunk_size(self, batch: er.Batch) -> int:
        return batch.size  # The adapter's batches are small already.

    def measure(self, batch: er.Batch) -> er.Batch:
        is_coco = SEGMENTS + "target" in batch
        if is_coco and not self.reads_instances:
            raise er.InputError(
                "COCO panoptic files hold segments, which only panoptic_quality reads. For other "
                "metrics, give maps of classes."
            )
        cells = cells_of(batch, self.threshold, self.ignore)
        self._refuse_padding(batch, cells)
        kept = cells if self.reads_instances else cells.where(cells.true != self.ignore)
        entries = self.entries(batch, kept)
        lengths = np.bincount(entries.image, minlength=batch.size)
        columns: dict[str, Any] = {
            "classes": er.Lists.of(lengths, value=entries.label, sums=entries.sums),
            "own score": entries.own_scores,
            "agreeing": _agreeing(kept, batch.size),
        }
        if is_coco:  # Its values are the ids of segments, which say nothing about a coding.
            cells = cells.where(slice(0))
        return batch.derive(columns | self._seen(batch, cells))

    def _refuse_padding(self, batch: er.Batch, cells: Cells) -> None:
        is_padding = (cells.true < 0) & (cells.true != self.ignore)
        if self.labels is None and is_padding.any():
            image, label = cells.image[is_padding][0], cells.true[is_padding][0]
            raise er.InputError(
                f"{where(batch, 'target', int(image))} has the label {label}, which usually marks "
                f"pixels to leave out. Set ignore={label}, or list the classes with labels=[...]."
            )

    def _seen(self, batch: er.Batch, cells: Cells) -> dict[str, er.Lists]:
        """For `resolve`: each image's values or, under a threshold, its least and greatest."""
        if self.threshold is None:
            sides = [
                _distinct(cells.image, side, batch.size) for side in (cells.true, cells.predicted)
            ]
        else:
            sides = [
                er.Lists.of(np.full(batch.size, ends.shape[1]), value=ends.reshape(-1))
                for ends in maps_of(batch, self.threshold, self.ignore).extremes
            ]
        return {f"seen in {role}": side for role, side in zip(ROLES, sides, strict=True)}

    def summarize(self, batch: er.Batch) -> Totals:
        classes = batch.lists("classes")
        labels, sums = _add_by_key(classes.values, _weighted_sums(batch))
        seen = (np.unique(batch.lists(f"seen in {role}").values).tolist() for role in ROLES)
        by_image, agreeing = _image_sums(batch).sum(axis=0), batch["agreeing"].sum(axis=0)
        return Totals(labels, sums, by_image, tuple(map(frozenset, seen)), agreeing)

    def merge(self, a: Totals, b: Totals) -> Totals:
        labels, sums = _add_by_key(np.append(a.labels, b.labels), np.vstack([a.sums, b.sums]))
        seen = tuple(own | other for own, other in zip(a.seen, b.seen, strict=True))
        return Totals(labels, sums, a.by_image + b.by_image, seen, a.agreeing + b.agreeing)

    def resolve(self, states: Sequence[Totals], options: er.Options) -> er.Options:
        target, prediction = states[0].seen
        if self.threshold is not None:
            codings.check_threshold(target, prediction, self.threshold)
            return {}
        target, prediction = target - {self.ignore}, prediction - {self.ignore}
        if self.labels is None:
            codings.check_void(target, "target")
        if not self.reads_instances:
            codings.check_masks(target, prediction, self.labels)
            if self.labels is None and not target & {254, 255}:
                codings.check_void(prediction, "prediction")
            if self.labels is None:
                # Where 0 marks the unlabelled pixels, a model may still number its classes from 0.
                predicted = prediction | (states[0].seen[1] & {0})
                codings.check_codings(target, predicted, states[0].agreeing.tolist())
        return {}

    def finish(self, state: Totals) -> Totals:
        return state._replace(asked=self.labels or ())

    def resampler(self, batch: er.Batch) -> er.Resampler[Totals]:
        from scipy.sparse import csr_array

        classes, sums, by_image = batch.lists("classes"), _weighted_sums(batch), _image_sums(batch)
        labels, codes = np.unique(classes.values, return_inverse=True)
        width = sums.shape[1]
        columns = (codes[:, None] * width + np.arange(width)).reshape(-1)
        shape = batch.size, len(labels) * width
        by_class = csr_array((sums.reshape(-1), columns, classes.offsets * width), shape)

        def replicates(counts: er.Array) -> Iterator[Totals]:
            for drawn, images in zip(counts @ by_class, counts @ by_image, strict=True):
                totals = drawn.reshape(-1, width)
                occurs = totals.any(axis=1)
                yield self.finish(Totals(labels[occurs], totals[occurs], images))

        return replicates


def mean_by_image(image: er.Array, scores: er.Array, images: int) -> er.Array:
    """The mean of each image's classes' scores, or NaN if it has none."""
    return share(np.bincount(image, scores, images), np.bincount(image, None, images))


def share(part: er.Array, whole: er.Array) -> er.Array:
    return np.asarray(part / np.where(whole, whole, np.nan))


def _add_by_key(keys: er.Array, rows: er.Array) -> tuple[er.Array, er.Array]:
    distinct, places = np.unique(keys, return_inverse=True)
    sums = [np.bincount(places, column, len(distinct)) for column in rows.T]
    return distinct, np.column_stack(sums).astype(np.float64)


def _distinct(image: er.Array, label: er.Array, images: int) -> er.Lists:
    entries = Entries.added_up(image, label, np.ones((len(image), 1)))
    return er.Lists.of(np.bincount(entries.image, None, images), value=entries.label)


def _agreeing(cells: Cells, images: int) -> er.Array:
    """A row of `Totals.agreeing` for each image."""
    # Any greater difference falls into a first or a last column, which is cut off.
    column = np.clip(cells.predicted - cells.true, -2, 2) + 2
    return np.bincount(cells.image * 5 + column, cells.pixels, images * 5).reshape(-1, 5)[:, 1:4]


def _weighted_sums(units: er.Batch) -> er.Array:
    classes = units.lists("classes")
    return np.asarray(classes.flat["sums"] * units.weights()[classes.owners, None])


def _image_sums(units: er.Batch) -> er.Array:
    """A row of `ImageSums` for each image."""
    score, weight = units["own score"], units.weights()
    is_unscored, lengths = np.isnan(score), units.lists("classes").lengths
    finite = np.where(np.isfinite(score), score, 0)
    weighted = finite * weight, ~is_unscored * weight
    return np.column_stack([*weighted, np.ones(len(score)), is_unscored, np.isinf(score), lengths])
