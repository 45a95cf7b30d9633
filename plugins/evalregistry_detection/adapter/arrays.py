"""A dict of arrays, tensors or lists for each image."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

import evalregistry as er
from evalregistry_detection.annotations import (
    Reading,
    Side,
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
    return Side(reading.role, ids, len(images), functools.partial(_read, images, ids, reading))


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
        fields["masks"] = images.masks()
    if "keypoints" in wanted:
        fields["keypoints"] = images.keypoints()
    return annotations(reading, images.lengths, where, reading.box_format or "xyxy", **fields)


class _Images:
    """Joins the values under each key of some images' dicts."""

    def __init__(self, images: Sequence[Any], name: Callable[[int], str]) -> None:
        self.name = name
        for row, image in enumerate(images):
            if type(image) is not dict and not isinstance(image, Mapping):
                raise er.InputError(
                    f"{name(row)} is {image!r:.60}, not a dict with boxes and labels. For an image "
                    "with nothing in it, give {'boxes': [], 'labels': []}."
                )
        self.images = dict(enumerate(images))
        self.lengths = np.zeros(len(images), np.intp)
        labels = self._arrays("labels")
        self._check("labels", labels, [(own.size,) for own in labels])
        self.lengths[:] = [*map(len, labels)]
        self._labels = [own for own in labels if len(own)]
        for row in np.flatnonzero(self.lengths == 0).tolist():
            image = self.images.pop(row)
            for key in "boxes", "scores":
                if image.get(key) is not None and np.size(er.as_array(image[key])):
                    raise er.InputError(f"{name(row)} has {key}, but no labels. Give one for each.")
        self.counts = self.lengths[self.lengths > 0].tolist()

    def all_have(self, key: str) -> bool:
        return all(image.get(key) is not None for image in self.images.values())

    def labels(self) -> er.Array:
        if len({own.dtype.kind in "biuf" for own in self._labels}) > 1:
            return np.concatenate(self._labels, dtype=object)
        return np.concatenate(self._labels or [np.zeros(0, np.intp)])

    def numbers(self, key: str, shape: tuple[int, ...], default: float | None = None) -> er.Array:
        """Numbers of this shape for each object. Without a default, the key is required."""
        given = (
            [image.get(key) is not None for image in self.images.values()]
            if default is not None
            else []
        )
        if not self.images or (default is not None and not any(given)):
            return np.full((sum(self.counts), *shape), default or 0, np.float64)
        shapes = [(count, *shape) for count in self.counts]
        fills = [
            None if has else np.full(own, default) for has, own in zip(given, shapes, strict=False)
        ]
        arrays = self._arrays(key, fills)
        self._check(key, arrays, shapes)
        return self._joined(key, arrays)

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
        self._check("keypoints", arrays, [(count, points, 3) for count in self.counts])
        return self._joined("keypoints", arrays)

    def masks(self) -> er.Array:
        from evalregistry_detection.masks import as_mask

        masks = []
        for row, count, given in zip(self.images, self.counts, self._values("masks"), strict=True):
            if hasattr(given, "shape"):
                given = er.as_array(given)
            if not hasattr(given, "__len__") or isinstance(given, Mapping) or len(given) != count:
                raise er.InputError(
                    f"{self.name(row)} needs a mask for each of its {count} labels."
                )
            masks += [as_mask(own, f"{self.name(row)}: mask {at}") for at, own in enumerate(given)]
        return er.objects(masks)

    def _values(self, key: str, fills: Sequence[Any] = ()) -> list[Any]:
        values = [image.get(key) for image in self.images.values()]
        for place, value in enumerate(values):
            if value is None and fills:
                values[place] = fills[place]
            elif value is None:
                row = [*self.images][place]
                has = er.listing(self.images[row]) or "nothing"
                raise er.InputError(f"{self.name(row)} has no {key!r}, only {has}. Add that key.")
        return values

    def _arrays(self, key: str, fills: Sequence[Any] = ()) -> list[er.Array]:
        values = self._values(key, fills)
        for place, value in enumerate(values):
            if type(value) is np.ndarray:
                continue
            try:
                if isinstance(value, list | tuple) and value and hasattr(value[0], "detach"):
                    value = [*map(er.as_array, value)]
                values[place] = er.as_array(value)
            except ValueError:
                name = self.name([*self.images][place])
                raise er.InputError(f"{name} has {key} of unequal lengths. Correct them.") from None
        return values

    def _check(self, key: str, arrays: Sequence[er.Array], shapes: list[Any]) -> None:
        if [own.shape for own in arrays] == shapes:
            return
        for row, own, shape in zip(self.images, arrays, shapes, strict=True):
            if own.shape != shape:
                raise er.InputError(
                    f"{self.name(row)} has {key} of shape {own.shape}, where {shape} belongs. Give "
                    "one dict for each image, with one entry for each object under every key."
                )

    def _joined(self, key: str, arrays: Sequence[er.Array]) -> er.Array:
        try:
            return np.concatenate(arrays, dtype=np.float64)
        except TypeError:  # Objects or text.
            converted = []
            for row, own in zip(self.images, arrays, strict=True):
                try:
                    converted.append(np.array(own.tolist(), np.float64))
                except (TypeError, ValueError, OverflowError):
                    raise er.InputError(
                        f"{self.name(row)} has {key} that are not numbers."
                    ) from None
            return np.concatenate(converted)
