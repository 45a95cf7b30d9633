"""The records of COCO JSON, as types that msgspec parses and checks."""

import functools
import operator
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


class Runs(msgspec.Struct, gc=False):
    """A mask as the lengths of its runs, down the columns, starting with the background."""

    size: tuple[Pixels, Pixels]
    counts: str | list[int]


#: Runs, or polygons that are each ``[x, y, x, y, ...]``.
Mask: TypeAlias = Runs | tuple[tuple[float, ...], ...]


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


#: For each ``match`` but boxes: the key that a record has for it, and its type.
SHAPES: dict[str, tuple[str, Any]] = {
    "mask": ("segmentation", Mask),
    "keypoints": ("keypoints", tuple[float, ...]),
}


@functools.cache
def with_shapes(record: type, matches: frozenset[str]) -> type:
    """A record's type with only the shapes that are needed, since they are slow to parse."""
    fields = [(key, kind | None, None) for match, (key, kind) in SHAPES.items() if match in matches]
    return msgspec.defstruct(record.__name__, fields, bases=(record,), gc=False)


class Category(msgspec.Struct):
    id: Id
    name: Id | None = None


Record = TypeVar("Record")


class Document(msgspec.Struct, Generic[Record]):
    annotations: list[Record]
    images: list[dict[str, Any]] | None = None
    categories: list[Category] = []


def packed(numbers: Sequence[Any], code: str) -> er.Array:
    """An array of this type code, several times as fast as ``numpy.array``."""
    return np.frombuffer(struct.Struct(f"{len(numbers)}{code}").pack(*numbers), code).copy()


def number_lists(rows: Sequence[Sequence[float]]) -> er.Lists:
    numbers: list[float] = functools.reduce(operator.iadd, rows, [])
    return er.Lists.of(packed([*map(len, rows)], "q"), value=packed(numbers, "d"))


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
