"""COCO JSON: a file or loaded, as a whole document or as a list of results."""

import codecs
import contextlib
import itertools
import struct
from collections.abc import Iterator, Mapping, Sequence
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
from evalregistry_detection.masks import NO_MASK, mask_fields
from evalregistry_detection.records import LARGEST_SIDE, number_lists, packed

_BLOCK = 2048
_LARGEST_FILE = 2 << 30


@attrs.frozen
class Coco:
    """A parsed document."""

    name: str
    #: The keys of the annotations, as `_columns` gives them.
    columns: Mapping[str, Any]
    images: list[dict[str, Any]] | None
    categories: Mapping[er.Label, er.Label]

    @classmethod
    def of(cls, given: Any, reading: Reading) -> "Coco":
        """``given`` is a path, or loaded JSON."""
        name = f"{reading.role} ({given})" if isinstance(given, Path) else reading.role
        if isinstance(given, Path):
            given = _contents(given, reading.encoding)
        record = records.Object if reading.is_target else records.Detection
        with _refusing(name):
            document = _document(given, msgspec.Raw if isinstance(given, bytes) else Any)
            for matches in frozenset(reading.matches), frozenset(records.SHAPES):
                kind = records.with_shapes(record, matches)
                try:
                    columns = _columns(document.annotations, kind)
                except msgspec.ValidationError:
                    _document(given, kind)  # It fails too, and names the place in the whole file.
                    raise
                if "box" not in matches or columns["bbox"].lengths.all():
                    break  # Otherwise read the masks and keypoints too, to take boxes from them.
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
        return cls(name, columns, document.images, categories)

    def side(self, reading: Reading) -> Side:
        columns = self.columns
        owners = er.encode(columns["image_id"]).compact()
        ids, rows = owners.values, owners.codes
        if self.images is not None and (reading.is_target or self.images):
            ids = [image["id"] for image in self.images]
            sides = {f"an annotation of {self.name}": owners.values, "its list of images": ids}
            pairs = er.pair_by_id(sides, ["drop", "error"], "Add that image, or remove the other.")
            rows = pairs.rows[1].take(rows)

        def where(number: int) -> str:
            image = owners.values[owners.codes[number]]
            return f"{self.name}: annotation {number + 1:,} (image {image!r})"

        fields = _fields(columns, reading, where)
        lists = annotations(reading, np.bincount(rows, minlength=len(ids)), where, "xywh", **fields)
        if (rows[1:] < rows[:-1]).any():
            order = rows.astype(np.min_scalar_type(len(ids))).argsort(kind="stable")
            lists = er.Lists.of(lists.lengths, **{n: own[order] for n, own in lists.fields.items()})
        notes = {}
        if reading.is_target:
            flagged = int(columns["ignore"].sum())
            notes["objects marked 'ignore' that count all the same, as in pycocotools"] = flagged
        return Side(self.name, ids, len(ids), lists.paired, reading.step, notes, "xywh")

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


@contextlib.contextmanager
def _refusing(name: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise er.InputError(
            f"{name} is not UTF-8 text. Save it as that, or name its encoding with encoding=..."
        ) from None
    except (msgspec.DecodeError, msgspec.ValidationError, RecursionError) as error:
        raise er.InputError(
            f"{name} is not COCO JSON: {error}. Give a whole document with images and annotations, "
            "or a list of results with image_id, category_id, bbox and score."
        ) from None


def _parsed(given: Any, wanted: Any) -> Any:
    if isinstance(given, bytes):
        return msgspec.json.decode(given, type=wanted, strict=False)
    return records.converted(given, wanted)


def _document(given: Any, record: Any) -> records.Document[Any]:
    found = _parsed(given, list[record] | records.Document[record])
    return records.Document(found) if isinstance(found, list) else found


def _columns(found: list[Any], kind: Any) -> dict[str, Any]:
    """The records as unchecked columns. ``bbox`` and ``keypoints`` are `er.Lists` of numbers.

    A block at a time is parsed and converted, so that its objects never leave the cache.
    """
    blocks = []
    for start in range(0, len(found) or 1, _BLOCK):
        given: Any = found[start : start + _BLOCK]
        if given and isinstance(given[0], msgspec.Raw):
            given = b"[%b]" % b",".join(given)
        blocks.append(er.Batch(_block(_parsed(given, list[kind]), kind.__struct_fields__)))
    return dict(er.Batch.concatenate(blocks).columns)


def _block(found: list[Any], keys: Sequence[str]) -> dict[str, Any]:
    columns: dict[str, Any] = {
        "image_id": _ids([own.image_id for own in found]),
        "labels": _ids([own.category_id for own in found]),
        "bbox": number_lists([own.bbox or () for own in found]),
    }
    if "score" in keys:
        columns["scores"] = packed([own.score for own in found], "d")
    else:
        columns["areas"] = np.array([own.area for own in found], np.float64)
        columns["is_crowd"] = packed([own.iscrowd or 0 for own in found], "d")
        columns["is_difficult"] = packed([own.difficult or 0 for own in found], "d")
        flags = [bool(own.ignore) and not (own.iscrowd or own.difficult) for own in found]
        columns["ignore"] = packed(flags, "?")
    if "segmentation" in keys:
        columns |= mask_fields([own.segmentation for own in found])
    if "keypoints" in keys:
        columns["keypoints"] = number_lists([own.keypoints or () for own in found])
    return columns


def _ids(cells: list[Any]) -> er.Array:
    """As an array of integers, if that is what they all are."""
    try:
        return packed(cells, "q")
    except struct.error:
        return er.objects(cells)


def _fields(columns: Mapping[str, Any], reading: Reading, where: Where) -> dict[str, er.Array]:
    """What `annotations` takes. A shape stands in for a box that is lacking."""
    plain = ("labels", "scores", "areas", "is_crowd", "is_difficult")
    fields = {name: columns[name] for name in plain if name in columns}
    wanted, has_box = set(reading.matches), columns["bbox"].lengths > 0
    if "box" in wanted or reading.is_target or has_box[:1].all():
        check_finite(_matrix(columns["bbox"], 4, 0, where, "bbox"), where)
        fields["boxes"] = _matrix(columns["bbox"], 4, np.nan, where, "bbox")
    else:  # As in pycocotools, the first result decides for all.
        fields["boxes"] = np.full((len(has_box), 4), np.nan)
    if "box" in wanted and not has_box.all():
        first = int(has_box.argmin())
        has_mask = columns["mask_forms"][first] != NO_MASK
        if not has_mask and not columns["keypoints"].lengths[first]:
            raise er.InputError(f"{where(first)} has no bbox.")
        wanted.add("mask" if has_mask else "keypoints")
    if "mask" in wanted:
        problem = "has no segmentation. Add it, or compare boxes with match=box."
        refuse(columns["mask_forms"] == NO_MASK, where, problem)
        fields |= {name: own for name, own in columns.items() if name.startswith("mask")}
    if "keypoints" in wanted:
        lengths = columns["keypoints"].lengths
        count = max(lengths.max(initial=0) // 3, 1)
        if not (reading.is_target and lengths.any()):  # An object without them has none labelled.
            refuse(
                lengths == 0, where, "has no keypoints. Add them, or compare boxes with match=box."
            )
        flat = _matrix(columns["keypoints"], 3 * count, 0, where, "keypoints")
        fields["keypoints"] = flat.reshape(-1, count, 3)
    return fields


def _matrix(rows: er.Lists, width: int, fill: float, where: Where, name: str) -> er.Array:
    """Rows of this width. Those that are empty are filled."""
    is_full = rows.lengths == width
    if is_full.all():
        return np.asarray(rows.values.reshape(-1, width))
    is_wrong = ~is_full & (rows.lengths > 0)
    length = rows.lengths[is_wrong.argmax()]
    refuse(is_wrong, where, f"has {length} numbers in its {name}, where {width} belong.")
    matrix = np.full((len(rows), width), fill, np.float64)
    matrix[is_full] = rows.values.reshape(-1, width)
    return matrix
