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
        self._updates: list[list[Array]] = []
        self._cells = 0
        #: For each role of labels, a table in which an accepted label stands at its lowest bits.
        self._labels: dict[str, Array] = {}

    def expect(self, plan: Plan, accepted: Mapping[str, Any]) -> None:
        """Take further updates like this one, if the statistics allow it."""
        self._form = None
        if (arrays := _arrays(accepted)) and 0 < _size(arrays) <= _SMALL:
            batch = Batch(dict(zip(accepted, arrays, strict=True)))
            if not any(statistic.checks_values(batch) for statistic in plan.owners):
                self._form = _form(accepted, arrays)
                for role, array in zip(accepted, arrays, strict=True):
                    if array.dtype.kind != "f" and type_of(role, plan.types) == "label":
                        if role not in self._labels:  # At first, no number is in its own place.
                            self._labels[role] = np.arange(_LOWEST_BITS + 1) + 1
                        labels = array.astype(np.intp, copy=False)
                        self._labels[role][labels & _LOWEST_BITS] = labels

    def add(self, roles: Mapping[str, Any]) -> bool:
        """Whether the update was taken."""
        arrays = _arrays(roles) if self._form else None
        if not arrays or _form(roles, arrays) != self._form or not (size := _size(arrays)):
            return False
        if size > _SMALL or self._cells + size > CHUNK_CELLS:
            return False
        for role, array in zip(roles, arrays, strict=True):
            if not (_is_moderate(array) if array.dtype.kind == "f" else self._knows(role, array)):
                return False
        self._updates.append([array.copy() for array in arrays])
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
        return {role: np.concatenate(arrays) for (role, *_), arrays in columns}

    def clear(self) -> None:
        self._updates, self._cells = [], 0


def _is_moderate(floats: Array) -> bool:
    """Whether all values are finite and below 1e100, so that no sum of their squares overflows."""
    if floats.itemsize < 8:
        return all_finite(floats)
    flat = floats.ravel()
    return bool(np.einsum("i,i", flat, flat) < 1e200)


def _arrays(roles: Mapping[str, Any]) -> list[Array] | None:
    arrays = []
    for role, values in roles.items():
        array = as_array(values) if hasattr(values, "detach") else values
        if role not in _ROLES or type(array) is not np.ndarray or array.dtype.kind not in "biuf":
            return None
        arrays.append(array)
    return arrays


def _form(roles: Mapping[str, Any], arrays: list[Array]) -> Form:
    return [(role, array.dtype, array.shape[1:]) for role, array in zip(roles, arrays, strict=True)]


def _size(arrays: list[Array]) -> int:
    """The cells of the widest array, or 0 unless all have the same rows."""
    lengths = {array.shape[:1] for array in arrays}
    return max([array.size for array in arrays]) if len(lengths) == 1 and () not in lengths else 0
