"""Joins the small updates of a training loop, which cost more to read one by one than to score."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from evalregistry.adapters.memory.arrays import as_array
from evalregistry.data.batch import Batch
from evalregistry.data.cleaning import type_of
from evalregistry.data.columns import Array, all_finite
from evalregistry.definition.statistic import CHUNK_CELLS
from evalregistry.registry.plan import Plan

Form: TypeAlias = list[tuple[str, np.dtype[Any], tuple[int, ...]]]

_ROLES = frozenset({"target", "prediction", "score"})
_LOWEST_BITS = (1 << 12) - 1
_SMALL = CHUNK_CELLS // 8  # A larger update costs more to copy than to read at once.


class Queue:
    """Small updates that wait to be read together.

    A bad update must be refused when it is made, so only those that cannot fail may wait. They
    are numbers far too small to overflow, with the types and widths of an update that was accepted,
    for statistics that check nothing else. Each of their labels was in an accepted update too.
    """

    def __init__(self) -> None:
        self._form: Form | None = None
        #: The bytes of each update's arrays, which are quicker to copy and to join than arrays.
        self._updates: list[list[bytes]] = []
        self._cells = 0
        #: For each role of labels, a table in which an accepted label stands at its lowest bits.
        self._labels: dict[str, Array] = {}

    def expect(self, plan: Plan, accepted: Mapping[str, Any]) -> None:
        """Take further updates like this one, if the statistics allow it."""
        self._form = None
        arrays = {role: _small_array(accepted[role]) for role in accepted if role in _ROLES}
        small = {role: array for role, array in arrays.items() if array is not None}
        if len(small) < len(accepted) or len(set(map(len, small.values()))) != 1:
            return
        batch = Batch(small)
        if any(statistic.checks_values(batch) for statistic in plan.given(batch).owners):
            return
        self._form = [(role, small[role].dtype, small[role].shape[1:]) for role in accepted]
        for role, array in small.items():
            if array.dtype.kind != "f" and type_of(role, plan.types) == "label":
                if role not in self._labels:  # At first, no number is in its own place.
                    self._labels[role] = np.arange(_LOWEST_BITS + 1) + 1
                labels = array.astype(np.intp, copy=False)
                self._labels[role][labels & _LOWEST_BITS] = labels

    def add(self, roles: Mapping[str, Any]) -> bool:
        """Whether the update was taken."""
        if not self._form or len(roles) != len(self._form):
            return False
        contents, rows, size = [], None, 0
        for role, dtype, width in self._form:
            array = _small_array(roles.get(role))
            if array is None or array.dtype != dtype:
                return False
            rows = rows or len(array)
            if array.shape != (rows, *width):
                return False
            if not (_is_moderate(array) if dtype.kind == "f" else self._knows(role, array)):
                return False
            contents.append(array.tobytes())
            size = max(size, array.size)
        if self._cells + size > CHUNK_CELLS:
            return False
        self._updates.append(contents)
        self._cells += size
        return True

    def _knows(self, role: str, array: Array) -> bool:
        if role not in self._labels:
            return True
        labels = array.astype(np.intp, copy=False)
        try:  # Small numbers, also negative ones, are their own index.
            found = self._labels[role].take(labels)
        except IndexError:
            found = self._labels[role].take(labels & _LOWEST_BITS)
        return found.tobytes() == labels.tobytes()

    def joined(self) -> dict[str, Array]:
        """The waiting updates as one."""
        columns = zip(self._form or (), zip(*self._updates, strict=True), strict=False)
        return {
            role: np.frombuffer(bytearray().join(contents), dtype).reshape(-1, *width)
            for (role, dtype, width), contents in columns
        }

    def clear(self) -> None:
        self._updates, self._cells = [], 0


def _is_moderate(floats: Array) -> bool:
    """Whether all values are finite and below 1e100, so that no sum of their squares overflows."""
    if floats.itemsize < 8:
        return all_finite(floats)
    flat = floats.ravel()
    return bool(np.einsum("i,i", flat, flat) < 1e200)


def _small_array(values: Any) -> Array | None:
    """An array or a tensor as an array, if it has a few rows of numbers."""
    array = as_array(values) if hasattr(values, "detach") else values
    is_numbers = type(array) is np.ndarray and array.dtype.kind in "biuf"
    return array if is_numbers and array.ndim and 0 < array.size <= _SMALL else None
