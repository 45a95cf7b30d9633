"""The statistics of surface distances: from each border voxel to the other side's nearest."""

import abc
import itertools
import math
from typing import Annotated, Literal, NamedTuple, TypeAlias

import attrs
import numpy as np

import evalregistry as er
from evalregistry_image import where
from evalregistry_segmentation.maps import Cells, Maps, maps_of
from evalregistry_segmentation.statistics.overlaps import Over
from evalregistry_segmentation.statistics.sums import (
    Entries,
    ImageSums,
    SumClasses,
    Totals,
    mean_by_image,
)

Length: TypeAlias = Annotated[float, er.Within(1e-30, 1e30)]

# A header holds its spacing as float32, which can put a distance this share past the tolerance.
_ROUNDING = 2.0**-23


class Distances(NamedTuple):
    """From the voxels of one side's border to the other's."""

    lengths: er.Array
    #: How often each occurs, where images are pooled. The lengths then rise.
    counts: er.Array | None = None


class Surface(NamedTuple):
    """One class of one image."""

    image: int
    label: int
    #: The distances from each side that has the class, where 0 is the target. They are infinite
    #: if the other side lacks it.
    directions: dict[int, er.Array]

    @property
    def is_missed(self) -> bool:
        return len(self.directions) == 1

    def distances(self, if_missed: float) -> list[Distances]:
        if self.is_missed:
            return [Distances(np.array([if_missed]))]
        return [*map(Distances, self.directions.values())]


@attrs.frozen
class MeasureSurfaces(SumClasses):
    """By image, a class's sums count the images that have it, and those in which it is missed.

    With over=pixels they count the voxels at each distance, and a label is a complex number: twice
    the class plus the side, and the distance.
    """

    background: bool | None = None
    over: Over = "images"
    spacing: Length | tuple[Length, ...] | None = None

    @abc.abstractmethod
    def score(self, directions: list[Distances]) -> float:
        """The score of one class."""

    def distance_if_missed(self, diagonal: float) -> float:
        return math.inf

    def entries(self, batch: er.Batch, cells: Cells) -> Entries:
        maps = maps_of(batch, self.threshold, self.ignore)
        spacing = self._spacing(batch, maps)
        key = Surface, self.labels, self.ignore, self.threshold, self.background, spacing
        surfaces = batch.shared(key, lambda: self._surfaces(maps, spacing))
        missed = self.distance_if_missed(math.hypot(*np.multiply(maps.target.shape[1:], spacing)))
        scores = np.array([self.score(surface.distances(missed)) for surface in surfaces])
        images, labels = np.array([surface[:2] for surface in surfaces], np.int64).reshape(-1, 2).T
        if self.over == "images":
            sums = np.array([(1.0, surface.is_missed) for surface in surfaces]).reshape(-1, 2)
            entries = Entries(images, labels, sums)
        else:
            entries = _histograms(surfaces, missed)
        return entries._replace(own_scores=mean_by_image(images, scores, batch.size))

    def finish(self, state: Totals) -> Totals:
        totals = super().finish(state)
        if self.over == "images":
            return totals
        # A percentile ranks voxels by their counts, so light weights must not shrink those to
        # fractions of one voxel.
        images = ImageSums(*state.by_image.tolist())
        mean_weight = images.weight / max(images.images - images.unscored, 1)
        lengths, counts = state.labels.imag, state.sums[:, 0] / min(mean_weight or 1, 1)
        keys, starts = np.unique(state.labels.real.astype(np.int64), return_index=True)
        by_class: dict[int, list[Distances]] = {}
        spans = itertools.starmap(slice, itertools.pairwise([*starts, len(counts)]))
        for key, span in zip(keys.tolist(), spans, strict=True):
            by_class.setdefault(key // 2, []).append(Distances(lengths[span], counts[span]))
        scores = np.array(list(map(self.score, by_class.values())))
        return totals._replace(labels=np.array(list(by_class)), pooled_scores=scores)

    def _spacing(self, batch: er.Batch, maps: Maps) -> tuple[float, ...]:
        """The size of a voxel along each axis of the coded maps."""
        axes = maps.target.ndim - 1
        spacing = (maps.spacing or 1.0) if self.spacing is None else self.spacing
        sizes = spacing if isinstance(spacing, tuple) else (spacing,) * axes
        if len(sizes) != axes:
            raise er.InputError(
                f"spacing has {len(sizes)} numbers, but {where(batch, 'target')} has {axes} axes. "
                "Give one for each axis, in the array's order, and check layout."
            )
        return sizes[::-1] if maps.is_reversed else sizes

    def _surfaces(self, maps: Maps, spacing: tuple[float, ...]) -> list[Surface]:
        is_chosen = self.is_chosen(maps.labels, self.background)
        (ignored,) = np.nonzero(maps.labels == self.ignore)
        surfaces = []
        for image, (target, prediction) in enumerate(zip(*maps[:2], strict=True)):
            if len(ignored):  # Neither side's shapes reach into the ignored pixels.
                prediction = np.where(target == int(ignored[0]), target, prediction)
                prediction.setflags(write=False)
            for code, found in _distances((target, prediction), is_chosen, maps, spacing):
                surfaces.append(Surface(image, maps.labels[code], found))
        return surfaces


def _histograms(surfaces: list[Surface], missed: float) -> Entries:
    parts = [(np.empty(0, np.int64), np.empty(0, complex), np.empty((0, 1)))]
    for image, label, directions in surfaces:
        for side, distances in directions.items():
            lengths, counts = np.unique(distances, return_counts=True)
            keys = np.full(len(lengths), 2 * label + side, complex)
            keys.imag = np.where(np.isinf(lengths), missed, lengths)
            parts.append((np.full(len(keys), image), keys, counts[:, None].astype(np.float64)))
    return Entries(*map(np.concatenate, zip(*parts, strict=True)))


def _distances(
    sides: tuple[er.Array, er.Array], is_chosen: er.Array, maps: Maps, spacing: tuple[float, ...]
) -> list[tuple[int, dict[int, er.Array]]]:
    """Each chosen code of one image, with its distances in both directions."""
    from evalregistry_segmentation.kernels import nearest_squares

    # The background fills most of a volume, so passing over it saves most of the time.
    (zero,) = np.nonzero((maps.labels == 0) & ~is_chosen)
    skipped = int(zero[0]) if len(zero) else -1
    spread = er.parallel_map if sides[0].size > 1 << 17 else map
    target, prediction = spread(lambda side: _borders(side, is_chosen, skipped, spacing), sides)

    def from_side(own: dict[int, er.Array], other: dict[int, er.Array]) -> dict[int, er.Array]:
        return {
            code: np.sqrt(nearest_squares(points, other[code]))
            if code in other
            else np.full(points.shape[1], np.inf)
            for code, points in own.items()
        }

    directions = list(
        spread(lambda pair: from_side(*pair), [(target, prediction), (prediction, target)])
    )
    return [
        (code, {side: found[code] for side, found in enumerate(directions) if code in found})
        for code in sorted(target.keys() | prediction)
    ]


def _borders(
    codes: er.Array, is_chosen: er.Array, skipped: int, spacing: tuple[float, ...]
) -> dict[int, er.Array]:
    """The (3, n) positions of each chosen code's border voxels, with neighbours near each other."""
    from evalregistry_segmentation.kernels import border_voxels, curve_order

    places = border_voxels(codes.reshape(-1, *codes.shape[-2:]), codes.ndim == 3, skipped)
    places = places[is_chosen[codes.reshape(-1)[places]]]
    owners = codes.reshape(-1)[places]
    points, keys = curve_order(places, *codes.shape[-2:])
    points *= np.array((1.0, *spacing)[-3:])[:, None]
    order = keys.argsort()
    order = order[owners[order].argsort(kind="stable")]
    counts = np.bincount(owners)
    (present,) = counts.nonzero()
    spans = itertools.pairwise([0, *counts[present].cumsum().tolist()])
    return {
        code: points.take(order[start:stop], axis=1)
        for code, (start, stop) in zip(present.tolist(), spans, strict=True)
    }


def _joined(directions: list[Distances]) -> Distances:
    lengths = np.concatenate([direction.lengths for direction in directions])
    counts = [direction.counts for direction in directions if direction.counts is not None]
    if not counts:
        return Distances(lengths)
    order = lengths.argsort()
    return Distances(lengths[order], np.concatenate(counts)[order])


def _percentile(distances: Distances, share: float) -> float:
    """As numpy.quantile of the lengths, each repeated by its count, but it allows for infinity."""
    lengths, counts = distances
    total = len(lengths) if counts is None else counts.sum()
    rank, fraction = divmod(share * max(total - 1, 0), 1)
    places = np.array([rank, rank + 1], np.intp)
    if counts is not None:
        places = counts.cumsum().round(6).searchsorted(places, "right")  # Weights round off.
    places = places.clip(max=len(lengths) - 1)
    low, high = np.partition(lengths, places)[places].tolist()
    return float(low if low == high or not fraction else low + fraction * (high - low))


@attrs.frozen
class Hausdorff(MeasureSurfaces):
    missed: Literal["diagonal"] | Annotated[float, er.Within(0)] | None = None

    def score(self, directions: list[Distances]) -> float:
        return float(max(direction.lengths.max() for direction in directions))

    def distance_if_missed(self, diagonal: float) -> float:
        if self.missed is None:
            return math.inf
        return diagonal if isinstance(self.missed, str) else self.missed


@attrs.frozen
class Percentile95(Hausdorff):
    directions: Literal["max", "pooled"] = "max"

    def score(self, directions: list[Distances]) -> float:
        if self.directions == "pooled":
            directions = [_joined(directions)]
        return max(_percentile(direction, 0.95) for direction in directions)


@attrs.frozen
class MeanDistance(Hausdorff):
    def score(self, directions: list[Distances]) -> float:
        lengths, counts = _joined(directions)
        return float(np.average(lengths, weights=counts))


@attrs.frozen
class WithinTolerance(MeasureSurfaces):
    tolerance: Annotated[float, er.Within(0, 1e100)] = attrs.field(kw_only=True)

    def score(self, directions: list[Distances]) -> float:
        lengths, counts = _joined(directions)
        return float(np.average(lengths <= self.tolerance * (1 + _ROUNDING), weights=counts))
