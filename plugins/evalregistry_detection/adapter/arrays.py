"""A dict of arrays, tensors or lists for each image."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from types import NoneType
from typing import Any

import numpy as np

import evalregistry as er
from evalregistry_detection.annotations import (
    Reading,
    Side,
    Where,
    annotations,
    check_finite,
    places,
)

_OF_OBJECTS = {
    "area": ("areas", np.nan),
    "iscrowd": ("is_crowd", 0),
    "difficult": ("is_difficult", 0),
}
_NOTHING: Mapping[str, Any] = {"labels": ()}


def array_side(images: Sequence[Any], ids: Sequence[Any] | None, reading: Reading) -> Side:
    read = functools.partial(_read, images, ids, reading)
    return Side(reading.role, ids, len(images), read, reading.step)


def image_ids(images: Sequence[Any]) -> list[Any] | None:
    """The ``image_id`` of each dict, as torchvision's data sets give it, if all have one."""
    if not all(isinstance(image, Mapping) and "image_id" in image for image in images):
        return None
    ids = [er.as_array(image["image_id"]).ravel().tolist() for image in images]
    return [own[0] for own in ids] if all(len(own) == 1 for own in ids) else None


def _read(
    every_image: Sequence[Any], ids: Sequence[Any] | None, reading: Reading, rows: er.Array
) -> er.Lists:
    def name(image: int) -> str:
        row = int(rows[image])
        return f"{reading.role} ({f'index {row}' if ids is None else f'id {ids[row]!r}'})"

    images = _Images([every_image[row] if row >= 0 else _NOTHING for row in rows.tolist()], name)
    where = places(images.lengths, lambda image, place: f"{name(image)}: object {place}")
    fields = {"labels": images.labels()}
    wanted = set(reading.matches)
    if images.all_have("boxes") or not (images.all_have("masks") or images.all_have("keypoints")):
        fields["boxes"] = images.numbers("boxes", (4,))
        check_finite(fields["boxes"], where)
    else:
        fields["boxes"] = images.numbers("boxes", (4,), default=np.nan)
        wanted.add("mask" if images.all_have("masks") else "keypoints")
    if reading.is_target:
        for key, (field, default) in _OF_OBJECTS.items():
            fields[field] = images.numbers(key, (), default)
    else:
        fields["scores"] = images.numbers("scores", ())
    if "mask" in wanted:
        fields |= images.masks()
    if "keypoints" in wanted:
        fields["keypoints"] = images.keypoints()
    lengths = images.lengths
    if (kept := _without_padding(fields, images)) is not None:
        lengths = np.bincount(er.Lists.of(lengths).owners[kept], minlength=len(lengths)).tolist()
        fields = {field: own[kept] for field, own in fields.items()}
        where = functools.partial(_where_among, where, kept)
    return annotations(reading, lengths, where, reading.box_format or "xyxy", **fields)


def _without_padding(fields: Mapping[str, er.Array], images: "_Images") -> er.Array | None:
    """The real objects, if any row is padding.

    Padding has one number for its whole box, and either a negative label or nothing above 0 in it.
    """
    labels, boxes = fields["labels"], fields["boxes"]
    (rows,) = (boxes[:, 0] == boxes[:, 2]).nonzero()
    rows = rows[(boxes[rows] == boxes[rows, :1]).all(axis=1)]
    is_padding = boxes[rows, 0] <= 0
    if "scores" in fields:
        is_padding &= fields["scores"][rows] <= 0
    # Also where no metric reads them, so that a value never depends on the other metrics.
    for key in filter(images.all_have, ("masks", "keypoints") if len(rows) else ()):
        is_padding &= images.are_blank(key, rows)
    if labels.dtype.kind in "if":
        is_padding |= labels[rows] < 0
    return np.delete(np.arange(len(labels)), rows[is_padding]) if is_padding.any() else None


def _where_among(where: Where, kept: er.Array, number: int) -> str:
    return where(int(kept[number]))


class _Images:
    """Joins the values under each key of some images' dicts."""

    def __init__(self, images: Sequence[Any], name: Callable[[int], str]) -> None:
        self.name = name
        if {*map(type, images)} != {dict}:
            for row, image in enumerate(images):
                if not isinstance(image, Mapping):
                    raise er.InputError(f"{name(row)} {_advice(image)}")
        self.rows = [*range(len(images))]
        self.images = images
        labels = self._arrays("labels")
        if {own.ndim for own in labels} != {1}:
            self._check("labels", labels, [own.size for own in labels], ())
        self.lengths = [*map(len, labels)]
        for row in np.flatnonzero(np.equal(self.lengths, 0)).tolist():
            for key in "boxes", "scores":
                if images[row].get(key) is not None and np.size(er.as_array(images[row][key])):
                    raise er.InputError(f"{name(row)} has {key}, but no labels. Give one for each.")
        # From here on, images with nothing in them are left out, since they need no other key.
        self.rows = [*itertools.compress(self.rows, self.lengths)]
        self.images = [*itertools.compress(images, self.lengths)]
        self.counts = [*filter(None, self.lengths)]
        self._labels = [*itertools.compress(labels, self.lengths)]

    def all_have(self, key: str) -> bool:
        return NoneType not in map(type, [image.get(key) for image in self.images])

    def labels(self) -> er.Array:
        if len({own.dtype.kind in "biuf" for own in self._labels}) > 1:
            return np.concatenate(self._labels, dtype=object)
        return np.concatenate(self._labels or [np.zeros(0, np.intp)])

    def numbers(self, key: str, shape: tuple[int, ...], default: float | None = None) -> er.Array:
        """Numbers of this shape for each object. Without a default, the key is required."""
        values = [image.get(key) for image in self.images]
        types = {*map(type, values)}
        if not values or (default is not None and types == {NoneType}):
            return np.full((sum(self.counts), *shape), default or 0, np.float64)
        if default is not None:
            values = [
                np.full((count, *shape), default) if own is None else own
                for own, count in zip(values, self.counts, strict=True)
            ]
        return self._joined(key, self._arrays(key, values), shape)

    def keypoints(self) -> er.Array:
        """Given as (objects, points, 3), or without visibility, or in COCO's flat rows."""
        arrays = []
        for own in self._arrays("keypoints"):
            if own.ndim == 2 and own.shape[1] % 3 == 0:
                own = own.reshape(len(own), -1, 3)
            elif own.ndim == 3 and own.shape[2] == 2:
                own = np.dstack([own, np.ones(own.shape[:2])])
            arrays.append(own)
        if not arrays:
            return np.zeros((0, 1, 3))
        points = max(arrays[0].shape[1], 1) if arrays[0].ndim == 3 else 17
        return self._joined("keypoints", arrays, (points, 3))

    def masks(self) -> dict[str, er.Array]:
        from evalregistry_detection.masks import as_mask, mask_fields

        masks = []
        for place, (row, count) in enumerate(zip(self.rows, self.counts, strict=True)):
            given = self._value(place, "masks")
            if hasattr(given, "shape"):
                given = er.as_array(given)
            if not hasattr(given, "__len__") or isinstance(given, Mapping) or len(given) != count:
                raise er.InputError(
                    f"{self.name(row)} needs a mask for each of its {count} labels."
                )
            masks += [as_mask(own, f"{self.name(row)}: mask {at}") for at, own in enumerate(given)]
        return mask_fields(masks)

    def are_blank(self, key: str, objects: er.Array) -> er.Array:
        """Whether each of these objects has, under a key, an array with nothing above 0."""
        lists, are_blank = er.Lists.of(self.counts), np.zeros(len(objects), bool)
        for at, place in enumerate(lists.places[objects].tolist()):
            with contextlib.suppress(TypeError, ValueError, LookupError):  # It is no array.
                given = self.images[lists.owners[objects[at]]][key][place]
                are_blank[at] = not (er.as_array(given) > 0).any()
        return are_blank

    def _value(self, place: int, key: str) -> Any:
        image = self.images[place]
        if image.get(key) is None:
            has = er.listing(image) or "nothing"
            name = self.name(self.rows[place])
            raise er.InputError(f"{name} has no {key!r}, only {has}. Add that key.")
        return image[key]

    def _arrays(self, key: str, values: list[Any] | None = None) -> list[er.Array]:
        """The values under a key, unless they are given, as arrays."""
        values = values or [image.get(key) for image in self.images]
        if {*map(type, values)} == {np.ndarray}:
            return values
        for place, given in enumerate(values):
            value = self._value(place, key) if given is None else given
            try:
                if isinstance(value, list | tuple) and value and hasattr(value[0], "detach"):
                    value = [*map(er.as_array, value)]
                values[place] = er.as_array(value)
            except ValueError:
                name = self.name(self.rows[place])
                raise er.InputError(f"{name} has {key} of unequal lengths. Correct them.") from None
        return values

    def _check(
        self, key: str, arrays: Sequence[er.Array], counts: list[int], shape: tuple[int, ...]
    ) -> None:
        for row, own, count in zip(self.rows, arrays, counts, strict=True):
            if own.shape != (count, *shape):
                raise er.InputError(
                    f"{self.name(row)} has {key} of shape {own.shape}, where {(count, *shape)} "
                    "belongs. Give one dict for each image, with one entry for each object under "
                    "every key."
                )

    def _joined(self, key: str, arrays: Sequence[er.Array], shape: tuple[int, ...]) -> er.Array:
        """Arrays with a row of this shape for each object, as one of float64."""
        with contextlib.suppress(TypeError, ValueError):
            joined = np.concatenate(arrays, dtype=np.float64)
            if joined.shape[1:] == shape and [*map(len, arrays)] == self.counts:
                return joined
        self._check(key, arrays, self.counts, shape)
        converted = []  # The shapes are right, so some array holds objects or text.
        for row, own in zip(self.rows, arrays, strict=True):
            try:
                converted.append(np.array(own.tolist(), np.float64))
            except (TypeError, ValueError, OverflowError):
                raise er.InputError(f"{self.name(row)} has {key} that are not numbers.") from None
        return np.concatenate(converted)


def _advice(image: Any) -> str:
    """For something that stands where an image's dict belongs."""
    if hasattr(image, "shape"):
        return (
            f"is an array of shape {tuple(image.shape)}, whose columns could mean several things. "
            "Name them in a dict for each image, as in {'boxes': rows[:, :4], 'scores': "
            "rows[:, 4], 'labels': rows[:, 5]} for Ultralytics' rows."
        )
    return (
        f"is {image!r:.60}, not a dict with boxes and labels. For an image with nothing in it, "
        "give {'boxes': [], 'labels': []}."
    )
