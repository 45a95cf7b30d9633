"""Pairs images by position, and refuses where an index or the files' names show another order."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np

import evalregistry as er
from evalregistry_image.adapter.reader import ImageReader
from evalregistry_image.pairs import ROLES


def has_index(given: Any) -> bool:
    """Whether this is a pandas Series."""
    return hasattr(type(given), "iloc") and given.ndim == 1


def read_roles(source: er.Source, roles: Mapping[str, Any]) -> er.Batch:
    """These roles alone, as the core reads and pairs them."""
    if not roles:
        return er.Batch({})
    alone = attrs.evolve(source, roles=roles, needs=lambda offer: [r for r in roles if r in offer])
    tables = [table for table in er.read_tables(alone) if table.size]
    return er.Batch.concatenate(tables) if tables else er.Batch({})


def in_rows(
    source: er.Source, sides: Sequence[Any], others: Mapping[str, Any], reader: ImageReader
) -> tuple[list[Any], dict[str, Any]]:
    """Both sides with each pair in one row, and the columns of the ``others`` roles.

    The core pairs the rows as it does a table's, with each image's number standing in for it.
    """
    key = others.get("id")
    # A name, such as @index or @position, says how the rows pair. Ids as values do not.
    is_chosen = isinstance(key, str) and not er.reference(key)
    paired, numbers = list(sides), {}
    for role, side in zip(ROLES, sides, strict=True):
        if has_index(given := source.roles[role]):
            if len(side) != len(given):
                raise er.InputError(f"{role} has several images in a row. Give it as a list.")
            numbers[role] = type(given)(np.arange(len(side)), index=given.index)
        elif is_chosen:
            numbers[role] = np.arange(len(side))
    table = read_roles(attrs.evolve(source, missing="error"), {**numbers, **others})
    if is_chosen and table.size:
        paired = [_taken(side, table[role]) for role, side in zip(ROLES, sides, strict=True)]
    if not is_chosen:
        check_names(paired, reader)
    # A Series is left to the core, which holds its index against the names of the files.
    left_out = {*ROLES, *(role for role in others if role != "id" and has_index(others[role]))}
    return paired, {role: table.columns[role] for role in table if role not in left_out}


def _taken(side: er.Array, numbers: er.Array) -> er.Array:
    """These images. An array that keeps its order is not copied."""
    rows = numbers.astype(np.intp)
    return side if np.array_equal(rows, np.arange(len(side))) else side[rows]


def check_names(sides: Sequence[Any], reader: ImageReader) -> None:
    """Refuse two lists of files that have the same names, each once, in another order."""
    if not all(len(side) > 1 and all(isinstance(own, Path) for own in side) for side in sides):
        return
    stems = [[reader.stem(path) for path in side] for side in sides]
    if stems[0] == stems[1] and len(set(stems[0])) == len(stems[0]):
        return
    # The name may be part of a folder's, or stand beside a suffix, as it does in a pattern.
    parts = [
        _differing_parts([f"{path.parent}/{reader.stem(path)}" for path in side]) for side in sides
    ]
    for ours, theirs in stems, parts:
        if ours != theirs and len(set(ours)) == len(ours) and sorted(ours) == sorted(theirs):
            row = next(row for row in range(len(ours)) if ours[row] != theirs[row])
            raise er.InputError(
                f"The files seem to be in another order: row {row + 1} pairs {sides[0][row]} with "
                f"{sides[1][row]}. Sort both alike, give folders or dicts by id, or pair them as "
                "they stand with id='@position' (--id @position)."
            )


def _differing_parts(texts: list[str]) -> list[str]:
    """Each text without the start and the end that all of them share."""
    for _ in ("start", "end"):
        shared = len(os.path.commonprefix(texts))  # noqa: RUF071 (a name may share only a part)
        texts = [text[shared:][::-1] for text in texts]
    return texts
