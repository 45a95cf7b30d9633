"""COCO JSON: a file or loaded, as a whole document or as a list of results."""

import array
import codecs
import itertools
import operator
import struct
from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import attrs
import msgspec
import numpy as np

import evalregistry as er
from evalregistry_detection import records
from evalregistry_detection.annotations import (
    FEWEST_TO_TELL_FORMAT,
    Reading,
    Side,
    Where,
    annotations,
    check_finite,
    refuse,
)
from evalregistry_detection.records import LARGEST_SIDE

_BOX = operator.attrgetter("bbox")
_NO_BOX = (np.nan,) * 4
_LARGEST_FILE = 2 << 30


@attrs.frozen
class Coco:
    """A parsed document."""

    name: str
    annotations: list[Any]
    images: list[dict[str, Any]] | None
    categories: Mapping[er.Label, er.Label]

    @classmethod
    def of(cls, given: Any, reading: Reading) -> "Coco":
        """``given`` is a path, or loaded JSON."""
        name = f"{reading.role} ({given})" if isinstance(given, Path) else reading.role
        if isinstance(given, Path):
            given = _contents(given, reading.encoding)
        plain, shaped = records.Detection, records.ShapedDetection
        kinds = (records.Object, records.ShapedObject) if reading.is_target else (plain, shaped)
        document = _parsed(given, kinds[reading.matches != {"box"}], name)
        if reading.matches == {"box"} and not all(map(_BOX, document.annotations)):
            document = _parsed(given, kinds[1], name)  # The shapes will give the boxes.
        if reading.is_target and document.images is None:
            raise er.InputError(
                f"{name} has no list of images, so it looks like results. Give the annotations as "
                "the target, and the results as the prediction."
            )
        if any("id" not in image for image in document.images or ()):
            raise er.InputError(f"{name} has an image without an id. Give each its own.")
        categories: dict[Any, Any] = {}
        for category in document.categories:
            key = er.as_label(category.id)
            own = key if category.name is None else er.as_label(category.name)
            if categories.setdefault(key, own) != own:
                raise er.InputError(f"{name} has two categories with the id {key!r}. Keep one.")
        return cls(name, document.annotations, document.images, categories)

    def side(self, reading: Reading) -> Side:
        found = self.annotations
        owners = er.encode(_column([own.image_id for own in found])).compact()
        ids, rows = owners.values, owners.codes
        if self.images is not None and (reading.is_target or self.images):
            ids = [image["id"] for image in self.images]
            sides = {f"an annotation of {self.name}": owners.values, "its list of images": ids}
            pairs = er.pair_by_id(sides, ["drop", "error"], "Add that image, or remove the other.")
            rows = pairs.rows[1].take(rows)

        def where(number: int) -> str:
            return f"{self.name}: annotation {number + 1:,} (image {found[number].image_id!r})"

        fields = _fields(found, reading, where)
        lists = annotations(reading, np.bincount(rows, minlength=len(ids)), where, "xywh", **fields)
        if (rows[1:] < rows[:-1]).any():
            order = rows.astype(np.min_scalar_type(len(ids))).argsort(kind="stable")
            lists = er.Lists.of(lists.lengths, **{n: own[order] for n, own in lists.fields.items()})
        notes = {}
        if reading.is_target:
            flagged = sum(bool(own.ignore) and not (own.iscrowd or own.difficult) for own in found)
            notes["objects marked 'ignore' that count all the same, as in pycocotools"] = flagged
        return Side(self.name, ids, len(ids), lists.paired, notes, "xywh")

    def file_names(self) -> list[str]:
        """Each image's file name without its folder and extension, to pair it with a folder."""
        return [PureWindowsPath(str(name)).stem for name in self.field("file_name")]

    def field(self, name: str) -> er.Array:
        """A field of the images. It is None for those that lack it."""
        images = self.images or []
        if images and not any(name in image for image in images):
            known = dict.fromkeys(itertools.chain.from_iterable(images))
            raise er.InputError(
                f"The images of {self.name} have no field {name!r}. {er.suggestion(name, known)}"
            )
        return er.objects(image.get(name) for image in images)

    def shapes(self) -> er.Array:
        """Each image's height and width, or zeros if they are not given as whole numbers."""
        images = self.images or []
        given = (image.get(side) for image in images for side in ("height", "width"))
        sizes = [own if type(own) is int else er.as_label(own) for own in given]
        known = [own if isinstance(own, int) and 0 < own <= LARGEST_SIDE else 0 for own in sizes]
        shapes = np.array(known, np.int64).reshape(-1, 2)
        return np.asarray(shapes * shapes.all(axis=1, keepdims=True))

    def check_agrees(self, target: "Coco") -> None:
        """Two whole documents must mean the same by each id."""
        for what, own, theirs in (
            ("category", self.categories, target.categories),
            ("image", self._names_by_id(), target._names_by_id()),
        ):
            for key, name in own.items():
                if theirs.get(key, name) != name and name in theirs.values():
                    raise er.InputError(
                        f"The {what} {key!r} is {name!r} in {self.name}, but {theirs[key]!r} in "
                        f"{target.name}. Give both the same ids."
                    )

    def _names_by_id(self) -> dict[Any, Any]:
        named = (image for image in self.images or () if "file_name" in image)
        return {er.as_id(own["id"]): PureWindowsPath(str(own["file_name"])).stem for own in named}


def check_not_corners(detections: er.Lists, shapes: er.Array, name: str) -> None:
    """Refuse results whose boxes all make sense as corners, while many overflow their images."""
    x, y, width, height = detections.fields["boxes"].T
    if len(x) < FEWEST_TO_TELL_FORMAT or not ((width >= x).all() and (height >= y).all()):
        return
    boxes, limits = detections.flat["boxes"], 1.1 * shapes[detections.owners, ::-1]
    overflows = (boxes[:, :2] + boxes[:, 2:] > limits).any(axis=1)
    if (boxes[:, 2:] <= limits).all() and overflows.sum() > len(x) / 5:
        raise er.InputError(
            f"The boxes of {name} look like corners: {overflows.sum():,} of {len(x):,} reach far "
            "beyond their images. COCO's box_format is xywh: x, y, width, height. Convert them."
        )


def _contents(path: Path, encoding: str) -> bytes:
    """A file's text as UTF-8. It is read in one piece, since joining blocks would copy it."""
    with er.open_bytes(path) as file:
        contents = file.read(_LARGEST_FILE + 1)
    if len(contents) > _LARGEST_FILE:
        raise er.InputError(
            f"{path} has over {_LARGEST_FILE >> 20:,} MB, which is the limit. Give parts of the "
            "images to an accumulator."
        )
    if codecs.lookup(encoding).name in ("utf-8", "utf-8-sig"):
        return contents.removeprefix(codecs.BOM_UTF8)
    try:
        return contents.decode(encoding).encode()
    except UnicodeError:
        raise er.InputError(f"{path} is not {encoding} text. Check the encoding.") from None


def _parsed(given: Any, record: Any, name: str) -> records.Document[Any]:
    wanted = list[record] | records.Document[record]
    try:
        if isinstance(given, bytes):
            found = msgspec.json.decode(given, type=wanted, strict=False)
        else:
            found = records.converted(given, wanted)
    except UnicodeError:
        raise er.InputError(
            f"{name} is not UTF-8 text. Save it as that, or name its encoding with encoding=..."
        ) from None
    except (msgspec.DecodeError, msgspec.ValidationError, RecursionError) as error:
        raise er.InputError(
            f"{name} is not COCO JSON: {error}. Give a whole document with images and annotations, "
            "or a list of results with image_id, category_id, bbox and score."
        ) from None
    return records.Document(found) if isinstance(found, list) else found


def _column(cells: list[Any]) -> er.Array:
    """Ids, as an array of integers if that is what they all are."""
    try:
        return np.frombuffer(array.array("q", cells), np.int64)
    except (TypeError, OverflowError):
        return er.objects(cells)


def _fields(found: Sequence[Any], reading: Reading, where: Where) -> dict[str, er.Array]:
    fields = {
        "labels": _column([own.category_id for own in found]),
        "boxes": _boxes(found, reading, where),
    }
    if reading.is_target:
        fields["areas"] = np.array([own.area for own in found], np.float64)
        fields["is_crowd"] = np.array([own.iscrowd or 0 for own in found], np.float64)
        fields["is_difficult"] = np.array([own.difficult or 0 for own in found], np.float64)
    else:
        fields["scores"] = np.frombuffer(array.array("d", [own.score for own in found]))
    wanted, lacks_box = set(reading.matches), np.isnan(fields["boxes"][:, 0])
    if "box" in wanted and lacks_box.any():
        first = found[int(lacks_box.argmax())]
        refuse(lacks_box & (not (first.segmentation or first.keypoints)), where, "has no bbox.")
        wanted.add("mask" if first.segmentation else "keypoints")
    if "mask" in wanted:
        masks = [own.segmentation for own in found]
        if not all(masks):
            problem = "has no segmentation. Add it, or compare boxes with match=box."
            refuse(np.array([not mask for mask in masks]), where, problem)
        fields["masks"] = er.objects(masks)
    if "keypoints" in wanted:
        points = [own.keypoints or () for own in found]
        count = max(map(len, points), default=0) // 3
        if reading.is_target and count:  # An object without keypoints has none that are labelled.
            points = [own or (0.0,) * 3 * count for own in points]
        if not all(points):
            problem = "has no keypoints. Add them, or compare boxes with match=box."
            refuse(np.array([not own for own in points]), where, problem)
        flat = _matrix(points, 3 * max(count, 1), where, "keypoints")
        fields["keypoints"] = flat.reshape(len(found), max(count, 1), 3)
    return fields


def _boxes(found: Sequence[Any], reading: Reading, where: Where) -> er.Array:
    if not reading.is_target and found and not found[0].bbox and "box" not in reading.matches:
        return np.full((len(found), 4), np.nan)  # As in pycocotools, the first decides for all.
    boxes = _matrix([own.bbox or _NO_BOX for own in found], 4, where, "bbox")
    if not np.isfinite(boxes).all():
        is_given = np.array([bool(own.bbox) for own in found])
        check_finite(np.where(is_given[:, None], boxes, 0), where)
    return boxes


def _matrix(rows: Sequence[Sequence[float]], width: int, where: Where, name: str) -> er.Array:
    try:
        return records.matrix(rows, width, "d")
    except struct.error:
        number = next(number for number, row in enumerate(rows) if len(row) != width)
        raise er.InputError(
            f"{where(number)} has {len(rows[number])} numbers in its {name}, where {width} belong."
        ) from None
