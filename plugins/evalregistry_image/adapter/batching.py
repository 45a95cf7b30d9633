"""Cuts paired images into batches: one pair of files, or a few million values of like arrays."""

import copy
import itertools
import operator
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import attrs
import numpy as np

import evalregistry as er
from evalregistry_image.adapter.reader import ImageReader
from evalregistry_image.pairs import ROLES

# The most values in a batch that is a view of the user's array, and in one copied from a list.
_VIEWED, _COPIED = 1 << 24, 1 << 22
_SMALL = 1 << 17  # In a list, an image with more values is scored alone, which needs no copy.
_shape_and_type = operator.attrgetter("shape", "dtype")


@attrs.frozen
class ImageList:
    """A column of files or arrays, decoded or stacked only by the worker that needs the pixels."""

    images: er.Array
    reader: ImageReader

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(np.ascontiguousarray(self.images[rows]), self.reader)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> er.Array:
        images = self.images
        if holds_files(self):
            images = er.objects(map(self.reader.read, images))
        stacked = images[0][None] if len(images) == 1 else np.array(images.tolist())
        return np.asarray(stacked[..., None] if stacked.ndim == 3 else stacked, dtype)

    def copy(self) -> Self:
        return type(self)(er.objects(map(copy.copy, self.images)), self.reader)

    @classmethod
    def concatenate(cls, columns: Sequence[Self]) -> Self:
        return cls(np.concatenate([column.images for column in columns]), columns[0].reader)


def holds_files(column: object) -> bool:
    return isinstance(column, ImageList) and isinstance(column.images[0], Path)


def holds_bands(column: object) -> bool:
    """Whether these are files whose last channel is data, such as infrared, and not alpha."""
    if not (isinstance(column, ImageList) and holds_files(column)):
        return False
    from evalregistry_image.adapter.decoding import has_bands

    return any(map(has_bands, column.images))


def in_batches(sides: Sequence[Any], rest: er.Batch, reader: ImageReader) -> Iterator[er.Batch]:
    """The images in batches, each with its rows of the other columns."""
    # Building one batch of everything refuses columns of unequal lengths.
    whole = er.Batch({**rest.columns, **dict(zip(ROLES, sides, strict=True))}, rest.origins)
    for rows in _spans(sides):
        columns, origins = dict(whole.take(rows).columns), dict(whole.origins)
        for role, side in zip(ROLES, sides, strict=True):
            if isinstance(first := side[rows.start], Path):
                columns[role] = ImageList(er.objects([first.absolute()]), reader)
                origins[role] = er.Origin(file=str(first))
                if "id" not in columns:
                    columns[f"#input:{role}"] = er.objects([first.name])
            elif side.dtype == object:
                columns[role] = ImageList(side[rows], reader)
        yield er.Batch(columns, origins)


def runs(*lists: er.Array) -> Iterator[tuple[int, int]]:
    """Ranges in which every object array holds arrays of one shape and type, or a single item."""
    if any(set(map(type, items)) != {np.ndarray} for items in lists):
        return itertools.pairwise(range(len(lists[0]) + 1))
    forms = zip(*(map(_shape_and_type, items) for items in lists), strict=True)
    lengths = (sum(1 for _ in run) for _, run in itertools.groupby(forms))
    return itertools.pairwise(itertools.accumulate(lengths, initial=0))


def _spans(sides: Sequence[er.Array]) -> Iterator[slice]:
    """The rows of each batch: every run of like images, cut into nearly equal parts."""
    lists = [side for side in sides if side.dtype == object]
    for start, stop in runs(*lists) if lists else [(0, len(sides[0]))]:
        values = max(getattr(side[start], "size", _SMALL) for side in sides) if stop else 1
        budget = _VIEWED if not lists else _COPIED if values < _SMALL else 0
        length = stop - start
        parts = -(-length // max(budget // values, 1))
        for part in range(parts):
            yield slice(start + length * part // parts, start + length * (part + 1) // parts)
