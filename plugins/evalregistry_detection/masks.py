"""Masks as runs of pixels. They are never drawn.

Decoded masks are an `er.Lists` of edges: where each run of the object starts and stops, with the
pixels counted down the columns.
"""

import functools
import itertools
import operator
from collections.abc import Mapping, Sequence
from types import NoneType
from typing import Any

import msgspec
import numpy as np

import evalregistry as er
from evalregistry_detection import records
from evalregistry_detection.annotations import Where, refuse
from evalregistry_detection.records import Mask, Runs

MOST_PIXELS = 2**31 - 1

#: The forms of a mask, by the type of its runs or polygons.
_FORMS = {str: 0, list: 1, tuple: 2, NoneType: 3}
_COMPRESSED, _PLAIN, _POLYGONS, NO_MASK = _FORMS.values()
_UNFIT = "has run lengths that are damaged, or do not add up to its size. Encode the mask again."


def as_mask(given: Any, name: str) -> Mask:
    """An array of 0 and 1, or a mask in one of COCO's forms."""
    if isinstance(given, Mapping):
        try:
            return records.converted(given, Runs)  # type: ignore[no-any-return]
        except msgspec.ValidationError as error:
            raise er.InputError(f"{name} is no run-length encoding: {error}.") from None
    try:
        pixels = er.as_array(given)
    except ValueError:
        pixels = np.zeros(0)
    if pixels.ndim == 3 and len(pixels) == 1:  # As Mask R-CNN gives them.
        pixels = pixels[0]
    if pixels.ndim != 2 or not pixels.size or pixels.dtype.kind not in "biuf":
        raise er.InputError(f"{name} must be a (height, width) array, or a dict of run lengths.")
    is_set = pixels if pixels.dtype == bool else pixels != 0
    if pixels.dtype != bool and not any((pixels == is_set * np.uint8(on)).all() for on in (1, 255)):
        raise er.InputError(
            f"{name} has values other than 0 and 1. Give `masks > 0.5` for probabilities, or "
            "`masks > 0` for logits."
        )
    (edges,) = np.diff(is_set.ravel("F"), prepend=False).nonzero()
    return Runs(pixels.shape, np.diff(edges, prepend=0, append=pixels.size).tolist())


def mask_fields(masks: Sequence[Mask | None]) -> dict[str, er.Array]:
    """Each mask's runs or polygons, their form, and its size, which is 0 by 0 for polygons."""
    contents = [own.counts if type(own) is Runs else own or None for own in masks]
    sizes = [own.size if type(own) is Runs else (0, 0) for own in masks]
    return {
        "masks": er.objects(contents),
        "mask_forms": records.packed([_FORMS[type(own)] for own in contents], "b"),
        "mask_sizes": records.packed(functools.reduce(operator.iadd, sizes, []), "q").reshape(
            -1, 2
        ),
    }


def decoded(masks: er.Lists, shapes: er.Array, where: Where) -> er.Lists:
    """Decode the `mask_fields`. The images' unknown ``shapes`` are filled in from the masks."""
    given, forms, owners = masks.flat["masks"], masks.flat["mask_forms"], masks.owners
    texts, lists, polygons = (
        np.flatnonzero(forms == own) for own in (_COMPRESSED, _PLAIN, _POLYGONS)
    )
    (runs,) = (forms != _POLYGONS).nonzero()
    _check_sizes(masks.flat["mask_sizes"][runs], owners[runs], shapes, _among(runs, where))
    areas = shapes.prod(axis=1)[owners]
    refuse(areas == 0, where, "is a polygon, but its image has no height and width. Add them.")
    refuse(areas > MOST_PIXELS, where, f"is on an image of over {MOST_PIXELS:,} pixels, the limit.")
    parts = [
        _from_texts(given[texts].tolist(), areas[texts], _among(texts, where)),
        _from_lists(given[lists].tolist(), areas[lists], _among(lists, where)),
        _from_polygons(given[polygons], shapes[owners[polygons]], _among(polygons, where)),
    ]
    if len(texts) == len(given):
        return parts[0]
    return er.Lists.concatenate(parts)[np.concatenate([texts, lists, polygons]).argsort()]


def _among(numbers: er.Array, where: Where) -> Where:
    return lambda place: where(int(numbers[place]))


def _check_sizes(sizes: er.Array, owners: er.Array, shapes: er.Array, where: Where) -> None:
    is_unknown = shapes[owners, 0] == 0
    shapes[owners[is_unknown]] = sizes[is_unknown]
    if not np.array_equal(sizes, shapes.take(owners, axis=0)):
        first = int((sizes != shapes[owners]).any(axis=1).argmax())
        raise er.InputError(
            f"{where(first)} has a mask of size {sizes[first].tolist()}, but its image, or another "
            f"of its masks, has {shapes[owners[first]].tolist()}. Give masks at the image's height "
            "and width."
        )


def _from_texts(texts: list[str], areas: er.Array, where: Where) -> er.Lists:
    from evalregistry_detection.kernels.masks import decode_runs

    joined = "".join(texts)
    if not joined.isascii():
        refuse(np.array([not text.isascii() for text in texts]), where, _UNFIT)
    offsets = er.Lists.of(records.packed([*map(len, texts)], "q")).offsets
    edges, lengths = decode_runs(np.frombuffer(joined.encode(), np.uint8), offsets, areas)
    refuse(lengths < 0, where, _UNFIT)
    return er.Lists.of(lengths, value=edges)


def _from_lists(lists: list[list[int]], areas: er.Array, where: Where) -> er.Lists:
    is_unfit = [
        min(own, default=-1) < 0 or sum(own) != n
        for own, n in zip(lists, areas.tolist(), strict=True)
    ]
    refuse(np.array(is_unfit), where, _UNFIT)
    edges = [np.cumsum(own[: len(own) // 2 * 2], dtype=np.int32) for own in lists]
    return er.Lists.of([*map(len, edges)], value=np.concatenate([np.zeros(0, np.int32), *edges]))


def _from_polygons(masks: Sequence[Any] | er.Array, shapes: er.Array, where: Where) -> er.Lists:
    """Each mask is the union of its polygons."""
    if not len(masks):
        return er.Lists.of([], value=np.zeros(0, np.int32))
    from evalregistry_detection.kernels.masks import polygon_edges

    points = records.number_lists([*itertools.chain.from_iterable(masks)])
    owners = er.Lists.of([*map(len, masks)]).owners
    numbers, shapes = points.values, shapes[owners]
    refuse(points.lengths % 2 == 1, _among(owners, where), "has a polygon with an x but no y.")
    # Tracing an outline takes as long as the outline is.
    is_far = ~(abs(numbers) <= (10 * shapes.max(axis=1) + 1000).repeat(points.lengths))
    if is_far.any():
        problem = "has a polygon with a point far outside its image. Correct it."
        refuse(is_far, _among(owners[points.owners], where), problem)
    edges = polygon_edges(numbers, points.offsets, shapes)
    edges.sort()
    # With its mask's number above each edge, one pass joins the overlapping runs of all masks.
    edges = owners[edges >> 32] << 32 | edges & 0xFFFFFFFF
    order = edges[::2].argsort(kind="stable")
    starts, stops = edges[::2][order], np.maximum.accumulate(edges[1::2][order])
    is_first = np.append(True, starts[1:] > stops[:-1])[: len(starts)]
    runs = np.column_stack([starts[is_first], stops[np.roll(is_first, -1)]])
    runs = runs[runs[:, 0] < runs[:, 1]].ravel()
    return er.Lists.of(np.bincount(runs >> 32, minlength=len(masks)), value=runs.astype(np.int32))
