"""COCO's panoptic format: a JSON file of segments, beside a folder of PNGs that place them."""

from pathlib import Path
from typing import Any, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_image import ImageReader

#: Followed by a role: the column with each image's `Segments`.
SEGMENTS = "#segments:"


class Segments(NamedTuple):
    """What a JSON file says of one image's segments, in the order of their ids."""

    ids: er.Array
    categories: er.Array
    is_crowd: er.Array


class Annotations(NamedTuple):
    """One JSON file. Its dicts are by image id."""

    files: dict[str, Path]
    segments: dict[str, Segments]
    images: dict[str, dict[str, Any]]
    categories: set[int]


@attrs.frozen
class SegmentIdReader(ImageReader):
    """Reads the PNGs, whose colours spell a segment's id in base 256."""

    def read(self, path: Path) -> er.Array:
        colours = super().read(path)
        if colours.shape[2] < 3 or colours.dtype != np.uint8:
            raise er.InputError(
                f"{path} is no 8-bit RGB image. Save each id as R + 256 G + 65536 B in a PNG."
            )
        # Read four bytes from the start of each pixel, and clear the one that is not its own.
        height, width, step = colours.shape
        padded = np.append(colours, np.uint8(0))
        words = np.ndarray((height, width, 1), "<u4", padded, strides=(width * step, step, 4))
        return np.asarray(words & 0xFFFFFF)


def json_path(given: object) -> Path | None:
    """The JSON file that a role names as a whole, if any."""
    file = er.reference(given)
    return file.path if file and not file.column and file.path.suffix.lower() == ".json" else None


def load(path: Path) -> Annotations:
    import orjson

    try:
        return _annotations(orjson.loads(path.read_bytes()), path.with_suffix(""))
    except OSError as error:
        raise er.InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        problem = f"it lacks the field {error}" if isinstance(error, KeyError) else error
        raise er.InputError(
            f"Cannot read {path} as COCO panoptic JSON: {problem}. It needs annotations, each with "
            "an image_id, a file_name and segments_info. For instance masks, use coco_ap."
        ) from None


def _annotations(document: Any, folder: Path) -> Annotations:
    files, segments = {}, {}
    for annotation in document["annotations"]:
        image = str(er.as_id(annotation["image_id"]))
        listed = sorted(
            (segment["id"], segment["category_id"], int(segment.get("iscrowd", 0)))
            for segment in annotation["segments_info"]
        )
        if any(type(number) is not int for segment in listed for number in segment):
            raise ValueError(f"image {image} has an id or a category_id that is no integer")
        ids, categories, crowds = np.array(listed, np.int64).reshape(-1, 3).T
        if image in files or (np.diff(ids, prepend=0) <= 0).any():
            raise ValueError(f"image {image} comes twice, or its segments' ids repeat or are 0")
        name = Path(annotation["file_name"])
        if name.is_absolute() or ".." in name.parts:
            raise ValueError(f"the file_name {str(name)!r} leads out of {folder}")
        files[image], segments[image] = folder / name, Segments(ids, categories, crowds > 0)
    if not files:
        raise ValueError("it has no images")
    images = {str(er.as_id(image["id"])): image for image in document.get("images", ())}
    known = {category["id"] for category in document.get("categories", ())}
    return Annotations(files, segments, images, known)


def check_categories(annotations: Annotations, known: set[int], path: Path) -> None:
    for image, segments in annotations.segments.items():
        if known and (unknown := set(segments.categories.tolist()) - known):
            raise er.InputError(
                f"{path}: image {image} has the category {min(unknown)}, which the target does "
                f"not list. Use its ids: {er.listing(sorted(known), 5)}."
            )
