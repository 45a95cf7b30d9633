"""Lines up the units of the systems in a comparison, so that each row has its partner."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evalregistry.data.batch import POSITION, Batch, describes_unit, role_name
from evalregistry.data.cleaning import DROPPED
from evalregistry.data.columns import Array, Coded, Rows, objects, take
from evalregistry.data.row_names import RowNames
from evalregistry.engine.system import Summary, System
from evalregistry.errors import InputError, listing


def align(systems: Sequence[System]) -> None:
    """Put every system's units in one order. A unit that one lacks is an error."""
    done: set[int] = set()
    for index, request in enumerate(systems[0].plan.requests):
        for place in range(len(request.statistics)):
            summaries = [system.summary(index, place) for system in systems]
            if not done.issuperset(map(id, summaries)):
                done.update(map(id, summaries))
                _align(systems, summaries)


def _align(systems: Sequence[System], summaries: Sequence[Summary]) -> None:
    key = summaries[0].key
    batches = []
    for system, summary in zip(systems, summaries, strict=True):
        if summary.units is None:
            raise InputError(f"The system {system.name!r} has nothing to pair. Check its input.")
        if summary.key != key:
            raise _one_sided(summary.key if key == POSITION else key, systems[0], system)
        batches.append(summary.units)
    orders = _orders_of_same_units(batches, key)
    if orders is not None:
        for summary, units, order in zip(summaries, batches, orders, strict=True):
            summary.units = units.take(order)
        _check_same(systems, [summary.units for summary in summaries if summary.units])
        return
    names, numbers = numbered(batches, key)
    shared = np.bincount(np.concatenate(numbers)) == len(batches)
    aligned = []
    for system, summary, units, own in zip(systems, summaries, batches, numbers, strict=True):
        if len(own) + _dropped(system) < len(names):
            lacking = [names[number] for number in np.setdiff1d(np.arange(len(names)), own)]
            what = "some rows" if key == POSITION else f"the {key} {listing(lacking, 5)}"
            raise InputError(
                f"The system {system.name!r} lacks {what}, which another has ({len(own):,} units "
                f"of {len(names):,}). A comparison is paired: give each system all of them."
            )
        if key != POSITION:  # Names that are in order already cost little to number again.
            units = units.with_columns({key: Coded(own, names)})
        rows = np.argsort(own)
        summary.units = units.take(rows[shared[own[rows]]])
        aligned.append(summary.units)
        if dropped := units.size - summary.units.size:
            summary.states.notes["units dropped because another system lacks them"] = dropped
    if not shared.any():
        raise InputError("The systems have no unit in common. Give each the same rows.")
    _check_same(systems, aligned)


def _dropped(system: System) -> int:
    """How many units ``missing="drop"`` took, by the notes of the core and of the adapter.

    An adapter that drops units itself counts them in a note that ends in "dropped".
    """
    notes = system.notes
    return sum(notes[note] for note in notes if note == DROPPED or note.endswith(" dropped"))


def _orders_of_same_units(batches: Sequence[Batch], key: str) -> list[Rows] | None:
    """Each batch's rows in the order of their names, if it is quick to see that the names agree."""
    columns = [batch.columns[key] for batch in batches]
    if all(isinstance(column, range) for column in columns):
        return [slice(None)] * len(columns) if len(set(columns)) == 1 else None
    orders: list[Rows] = []
    names = []
    for column in columns:
        if not isinstance(column, RowNames) or column.order is None:
            return None
        orders.append(column.order)
        names.append(column.cells.take(column.order))
    return orders if all(np.array_equal(own, names[0]) for own in names[1:]) else None


def _check_same(systems: Sequence[System], batches: Sequence[Batch]) -> None:
    first = batches[0]
    for system, units in zip(systems[1:], batches[1:], strict=True):
        for role in filter(describes_unit, dict.fromkeys([*first, *units])):
            if role not in first or role not in units:
                raise _one_sided(role, systems[0], system)
            if (differs := differing(first, units, role)).any():
                problem = f"in {system.name!r}, but not in {systems[0].name!r}. Make them agree."
                raise units.refuse(role, differs, problem)


def _one_sided(role: str, baseline: System, system: System) -> InputError:
    return InputError(
        f"{role_name(role)} is given for only one of {baseline.name!r} and {system.name!r}. "
        "A comparison is paired: give it for all systems."
    )


def differing(a: Batch, b: Batch, role: str) -> Array:
    """The rows in which two batches of one size disagree on a role."""
    unequal = a[role] != b[role]
    return np.asarray(unequal.any(axis=tuple(range(1, unequal.ndim))))


def numbered(batches: Sequence[Batch], role: str) -> tuple[Any, list[Array]]:
    """A role's distinct values, sorted, and for each batch the place of its rows' among them."""
    orders = _orders_of_same_units(batches, role)
    if orders is not None:
        ranks = [np.empty(batch.size, np.intp) for batch in batches]
        for own, order in zip(ranks, orders, strict=True):
            own[order] = np.arange(len(own))
        return take(batches[0].columns[role], orders[0]), ranks
    if role == POSITION:
        cells = np.concatenate([batch[role] for batch in batches])
        names, places = np.unique(cells, return_inverse=True)
    else:
        column = Coded.concatenate([batch.labels(role).compact() for batch in batches])
        order = np.array(sorted(range(len(column.values)), key=column.values.__getitem__))
        names, places = objects(column.values)[order].tolist(), np.argsort(order)[column.codes]
    return names, np.split(places, np.cumsum([batch.size for batch in batches[:-1]], dtype=int))
