"""The records of COCO JSON, as types that msgspec parses and checks."""

import itertools
import struct
from collections.abc import Sequence
from typing import Annotated, Any, Generic, TypeAlias, TypeVar

import msgspec
import numpy as np

import evalregistry as er

LARGEST_SIDE = 1_000_000

Pixels: TypeAlias = Annotated[int, msgspec.Meta(ge=1, le=LARGEST_SIDE)]
Id: TypeAlias = int | float | str
Number: TypeAlias = float | bool

_BLOCK = 4096


class Runs(msgspec.Struct, gc=False):
    """A mask as the lengths of its runs, down the columns, starting with the background."""

    size: tuple[Pixels, Pixels]
    counts: str | list[int]


#: Runs, or polygons that are each ``[x, y, x, y, ...]``.
Mask: TypeAlias = Runs | list[list[float]]


class Detection(msgspec.Struct, gc=False):
    image_id: Id
    category_id: Id
    score: float = np.nan
    bbox: tuple[float, ...] | None = None


class Object(msgspec.Struct, gc=False):
    image_id: Id
    category_id: Id
    bbox: tuple[float, ...] | None = None
    area: float | None = None
    iscrowd: Number | None = None
    difficult: Number | None = None
    ignore: Any = None


# Masks and keypoints are most of a file, so these two types are used only where they are needed.


class ShapedDetection(Detection, gc=False):
    segmentation: Mask | None = None
    keypoints: tuple[float, ...] | None = None


class ShapedObject(Object, gc=False):
    segmentation: Mask | None = None
    keypoints: tuple[float, ...] | None = None


class Category(msgspec.Struct):
    id: Id
    name: Id | None = None


Record = TypeVar("Record")


class Document(msgspec.Struct, Generic[Record]):
    annotations: list[Record]
    images: list[dict[str, Any]] | None = None
    categories: list[Category] = []


def matrix(rows: Sequence[Sequence[float]], width: int, code: str) -> er.Array:
    """Rows as an array of this type code, several times as fast as ``numpy.array``.

    It raises `struct.error` for a row of another length.
    """
    pack, numbers = struct.Struct(f"{width}{code}").pack, np.empty((len(rows), width), code)
    for start in range(0, len(rows), _BLOCK):
        packed = b"".join(itertools.starmap(pack, rows[start : start + _BLOCK]))
        numbers[start : start + _BLOCK] = np.frombuffer(packed, code).reshape(-1, width)
    return numbers


def plain(value: Any) -> Any:
    """Python's own types in place of arrays, tensors, and the bytes that pycocotools gives."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [item if type(item) is float else plain(item) for item in value]
    if isinstance(value, bytes):
        return value.decode("latin-1")
    return value.tolist() if hasattr(value, "tolist") else value


def converted(value: Any, wanted: Any) -> Any:
    """Loaded JSON as the wanted type. It raises `msgspec.ValidationError`."""
    try:
        return msgspec.convert(value, wanted, strict=False)
    except msgspec.ValidationError:  # Looking for arrays is slow, so it is not tried first.
        return msgspec.convert(plain(value), wanted, strict=False)
