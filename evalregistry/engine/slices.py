"""Slices: which columns divide the units, and which units fall in each slice."""

import itertools
import math
import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from evalregistry.adapters.base import file_in_place_of_column as file_of
from evalregistry.data.batch import BY, Batch
from evalregistry.data.columns import Array, Coded, encode, objects
from evalregistry.data.labels import label_order
from evalregistry.data.lists import Lists
from evalregistry.errors import InputError, UsageError, by_name
from evalregistry.results.records import SliceValues

Slicing: TypeAlias = tuple[str, ...]  # The columns that are crossed.
Slice: TypeAlias = tuple[tuple[str, Any], ...]  # Each column with its value. Empty for all units.
Bins: TypeAlias = Mapping[str, Any]

MOST_SLICES = 100_000


def declared(by: Any, has_columns: bool, unnamed: str) -> list[dict[str, Any]]:
    """Each slicing in ``by``, as the column, file or values under each of its names."""
    if isinstance(by, str | os.PathLike):
        return [_cross(by)]
    if isinstance(by, Mapping):
        groups_by_id = not has_columns and not any(map(_is_column, by.values()))
        return [{unnamed: by}] if groups_by_id else [{str(name): by[name]} for name in by]
    if isinstance(by, list | tuple):
        named = (str, tuple, list, Mapping, os.PathLike) if has_columns else (Mapping,)
        if all(isinstance(item, named) or file_of(item) for item in by[:32]) and len(by) <= 32:
            return [_cross(item) for item in by]
    if hasattr(by, "columns"):
        return [{str(name): by[name]} for name in by.columns]
    return [{str(getattr(by, "name", None) or unnamed): by}]


def _is_column(value: Any) -> bool:
    if isinstance(value, str | os.PathLike):
        return bool(file_of(value))
    return hasattr(value, "__len__")


def _cross(item: Any) -> dict[str, Any]:
    if isinstance(item, Mapping):
        return by_name(item, "by")
    file = file_of(item)
    if isinstance(item, str) and "," in ((file.column or "") if file else item):
        item = [part.strip() for part in item.split(",")]
    parts = item if isinstance(item, list | tuple) else [item]
    return {_name(part): part for part in parts}


def _name(part: Any) -> str:
    file = file_of(part)
    return (file.column or file.path.stem) if file else str(part)


def once_a_slice(units: Batch, slicing: Slicing) -> Batch:
    """The units, with one that has several tags in a column repeated for each of them."""
    for role in [BY + name for name in slicing]:
        column = units.columns[role]
        if isinstance(column, Coded) and tuple in map(type, column.values):
            cells = [own if type(own) is tuple else (own,) for own in column.values]
            flat = encode(objects(itertools.chain(*cells)))
            tags = Lists.of(list(map(len, cells)), value=flat)[column.codes]
            units = units.take(tags.owners).with_columns({role: tags.values})
    return units


def groups(units: Batch, slicing: Slicing, bins: Bins) -> tuple[Array, list[Slice]]:
    """The number of each unit's slice, and the slices that occur."""
    first, *others = (_column(units, name, bins).compact() for name in slicing)
    codes, slices = first.codes, [(value,) for value in first.values]
    for column in others:
        width = len(column.values)
        crossed = encode(codes.astype(np.intp) * width + column.codes).compact()
        codes = crossed.codes
        slices = [(*slices[pair // width], column.values[pair % width]) for pair in crossed.values]
    check_count(len(slices))
    return codes, [tuple(zip(slicing, values, strict=True)) for values in slices]


def sizes(numbers: Array, count: int) -> list[int]:
    return np.bincount(numbers, minlength=count).tolist()  # type: ignore[no-any-return]


def _column(units: Batch, name: str, bins: Bins) -> Coded:
    if name not in bins:
        return units.labels(BY + name)
    return Coded(np.searchsorted(bins[name], units[BY + name], "right"), range(len(bins[name]) + 1))


def check_count(count: int) -> None:
    if count > MOST_SLICES:
        raise InputError(
            f"There are more than {MOST_SLICES:,} slices. Slice by a coarser column, or cut a "
            "numeric one with bins={'COLUMN': 10} (--bins COLUMN=10)."
        )


def cut_points(bins: Bins, units: Batch) -> Bins:
    """Replace each number of bins by the quantiles that divide the units equally."""
    points = dict(bins)
    for name, count in bins.items():
        if isinstance(count, int):
            quantiles = np.quantile(units[BY + name], np.arange(1, count) / count, method="higher")
            points[name] = np.unique(quantiles).tolist()
    return points


def check_bins(bins: Bins, slicings: Sequence[Slicing]) -> None:
    for name in bins:
        if not any(name in slicing for slicing in slicings):
            raise UsageError(f"bins names {name!r}, which is not sliced by. Add by={name!r}.")


def in_order(slices: Sequence[Slice], slicings: Sequence[Slicing]) -> list[Slice]:
    """All units first, then each slicing as declared, by value."""
    ranks = {slicing: rank for rank, slicing in enumerate([(), *slicings])}

    def place(key: Slice) -> Any:
        return ranks[tuple(dict(key))], [label_order(value) for _, value in key]

    return sorted(slices, key=place)


def shown(key: Slice, bins: Bins) -> SliceValues:
    return {name: _bin(bins[name], value) if name in bins else value for name, value in key}


def _bin(cuts: Sequence[float], index: int) -> str:
    low, high = [-math.inf, *cuts, math.inf][index : index + 2]
    return f"{'[' if index else '('}{low:.12g}, {high:.12g})"
