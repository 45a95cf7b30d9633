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
from evalregistry_segmentation.statistics import Entries, SumClasses, mean_by_image

Length: TypeAlias = Annotated[float, er.Within(1e-30, 1e30)]

# A header holds its spacing as float32, which can put a distance this share past the tolerance.
_ROUNDING = 2.0**-23


class Surface(NamedTuple):
    """One class of one image."""

    image: int
    label: int
    #: From the target's border and from the prediction's. Empty if one side lacks the class.
    distances: list[er.Array]


@attrs.frozen
class MeasureSurfaces(SumClasses):
    """A class's sums count the images that have it, and those in which one side lacks it."""

    background: bool | None = None
    spacing: Length | tuple[Length, ...] | None = None

    @abc.abstractmethod
    def score(self, distances: list[er.Array]) -> float:
        """The score of a class that both sides have."""

    @abc.abstractmethod
    def score_if_missed(self, diagonal: float) -> float:
        """The score of a class that only one side has."""

    def entries(self, batch: er.Batch, cells: Cells) -> Entries:
        maps = maps_of(batch, self.threshold, self.ignore)
        spacing = self._spacing(batch, maps)
        key = Surface, self.labels, self.ignore, self.threshold, self.background, spacing
        surfaces = batch.shared(key, lambda: self._surfaces(maps, spacing))
        missed = self.score_if_missed(math.hypot(*np.multiply(maps.target.shape[1:], spacing)))
        scores = np.array([self.score(found) if found else missed for *_, found in surfaces])
        is_missed = np.array([not surface.distances for surface in surfaces])
        images, labels = np.array([surface[:2] for surface in surfaces], np.int64).reshape(-1, 2).T
        sums = np.column_stack([np.ones(len(scores)), is_missed])
        return Entries(images, labels, sums, scores)

    def scores(self, entries: Entries, images: int) -> er.Array:
        return mean_by_image(entries, entries.scores, images)

    def _spacing(self, batch: er.Batch, maps: Maps) -> tuple[float, ...]:
        """The size of a voxel along each axis of the coded maps."""
        axes = maps.target.ndim - 1
        spacing = self.spacing or maps.spacing or 1.0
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
            for code, distances in _distances((target, prediction), is_chosen, maps, spacing):
                surfaces.append(Surface(image, maps.labels[code], distances))
        return surfaces


def _distances(
    sides: tuple[er.Array, er.Array], is_chosen: er.Array, maps: Maps, spacing: tuple[float, ...]
) -> list[tuple[int, list[er.Array]]]:
    """Each chosen code of one image, with its distances in both directions."""
    from evalregistry_segmentation.kernels import nearest_squares

    # The background fills most of a volume, so passing over it saves most of the time.
    (zero,) = np.nonzero((maps.labels == 0) & ~is_chosen)
    skipped = int(zero[0]) if len(zero) else -1
    spread = er.parallel_map if sides[0].size > 1 << 17 else map
    target, prediction = spread(lambda side: _borders(side, is_chosen, skipped, spacing), sides)

    def from_side(own: dict[int, er.Array], other: dict[int, er.Array]) -> dict[int, er.Array]:
        return {
            code: np.sqrt(nearest_squares(own[code], other[code])) for code in own.keys() & other
        }

    directions = list(
        spread(lambda pair: from_side(*pair), [(target, prediction), (prediction, target)])
    )
    return [
        (code, [direction[code] for direction in directions if code in direction])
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


@attrs.frozen
class Hausdorff(MeasureSurfaces):
    missed: Literal["diagonal"] | Annotated[float, er.Within(0)] | None = None

    def score(self, distances: list[er.Array]) -> float:
        return float(max(direction.max() for direction in distances))

    def score_if_missed(self, diagonal: float) -> float:
        if self.missed is None:
            return math.inf
        return diagonal if isinstance(self.missed, str) else self.missed


@attrs.frozen
class Percentile95(Hausdorff):
    directions: Literal["max", "pooled"] = "max"

    def score(self, distances: list[er.Array]) -> float:
        if self.directions == "pooled":
            distances = [np.concatenate(distances)]
        return float(max(np.percentile(direction, 95) for direction in distances))


@attrs.frozen
class MeanDistance(Hausdorff):
    def score(self, distances: list[er.Array]) -> float:
        return float(np.concatenate(distances).mean())


@attrs.frozen
class WithinTolerance(MeasureSurfaces):
    tolerance: Annotated[float, er.Within(0)] = attrs.field(kw_only=True)

    def score(self, distances: list[er.Array]) -> float:
        return float(np.mean(np.concatenate(distances) <= self.tolerance * (1 + _ROUNDING)))

    def score_if_missed(self, diagonal: float) -> float:
        return 0.0
