"""Cuts paired images into batches of one size and type: a file, or some million values."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import evalregistry as er
from evalregistry_image.files import ImageFiles
from evalregistry_image.layouts import Layout
from evalregistry_image.scales import ROLES

# The values in a batch that is a view of the user's array, and in one that is stacked from a list.
_VIEWED, _COPIED = 1 << 24, 1 << 22
_SMALL = 1 << 17  # Larger images in a list are not worth copying.


def in_batches(sides: Sequence[Any], rest: er.Batch, layout: Layout | None) -> Iterator[er.Batch]:
    """The images in batches, each with its rows of the other columns."""
    counts = {role: range(len(side)) for role, side in zip(ROLES, sides, strict=True)}
    rest = er.Batch({**rest.columns, **counts}, rest.origins)  # It refuses unequal lengths.
    for rows in _spans(*sides):
        columns, origins = dict(rest.take(rows).columns), dict(rest.origins)
        for role, side in zip(ROLES, sides, strict=True):
            images = side[rows]
            if isinstance(first := images[0], Path):
                columns[role] = ImageFiles(er.objects([first.absolute()]), layout)
                origins[role] = er.Origin(file=str(first))
                if "id" not in columns:
                    columns[f"#input:{role}"] = er.objects([first.name])
            else:
                columns[role] = first[None] if len(images) == 1 else np.asarray(images)
        yield er.Batch(columns, origins)


def _spans(target: Any, prediction: Any) -> Iterator[slice]:
    """Runs of images that can share an array on each side."""
    runs: Iterable[int] = [len(target)] if len(target) else []
    are_arrays = isinstance(target, np.ndarray) and isinstance(prediction, np.ndarray)
    if not are_arrays:
        forms = zip(map(form_of, target), map(form_of, prediction), strict=True)
        runs = (len(list(run)) for _, run in itertools.groupby(forms))
    start = 0
    for length in runs:
        values = max(getattr(side[start], "size", _SMALL) for side in (target, prediction))
        budget = _VIEWED if are_arrays else _COPIED if values < _SMALL else 0
        most = max(budget // values, 1)
        parts = -(-length // most)
        for part in range(parts):
            yield slice(start + length * part // parts, start + length * (part + 1) // parts)
        start += length


def form_of(image: object) -> object:
    """What arrays must share to be stacked. None for anything else."""
    return (image.shape, image.dtype) if type(image) is np.ndarray else None
