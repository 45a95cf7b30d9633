"""Lines up the units of several systems."""

from collections.abc import Sequence

import numpy as np

from evalregistry.batch import POSITION, Batch, describes_unit, role_name
from evalregistry.columns import Array, Coded
from evalregistry.errors import InputError, listing
from evalregistry.inference.resampling import numbered
from evalregistry.system import Summary, System


def align(systems: Sequence[System]) -> None:
    """Put every system's units in one order. A unit that one lacks is an error."""
    done: set[int] = set()
    for index, request in enumerate(systems[0].plan.requests):
        for place in range(len(request.statistics)):
            summaries = [each.summary(index, place) for each in systems]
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
    names, numbers = numbered(batches, key)
    shared = np.bincount(np.concatenate(numbers)) == len(batches)
    aligned = []
    for system, summary, units, own in zip(systems, summaries, batches, numbers, strict=True):
        if len(own) + system.dropped < len(names):
            lacking = [names[number] for number in np.setdiff1d(np.arange(len(names)), own)]
            what = "some rows" if key == POSITION else f"the {key} {listing(lacking, 5)}"
            raise InputError(
                f"The system {system.name!r} lacks {what}, which another has ({len(own):,} units "
                f"of {len(names):,}). A comparison is paired: give each system all of them."
            )
        if key != POSITION:  # Names that are in order already cost little to number again.
            units = Batch({**units.columns, key: Coded(own, names)}, units.origins)
        rows = np.argsort(own)
        summary.units = units.take(rows[shared[own[rows]]])
        aligned.append(summary.units)
        if dropped := units.size - summary.units.size:
            summary.tally.notes["units dropped because another system lacks them"] = dropped
    if not shared.any():
        raise InputError("The systems have no unit in common. Give each the same rows.")
    _check_same(systems, aligned)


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
