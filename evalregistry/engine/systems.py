"""The systems of a comparison: split from a long table, and lined up unit by unit."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from evalregistry.data.batch import LINE, POSITION, ROW, SYSTEM, Batch, describes_unit, role_name
from evalregistry.data.cleaning import clean
from evalregistry.data.columns import Array, Coded, ColumnType, objects
from evalregistry.definition.statistic import split
from evalregistry.engine.system import Summary, System
from evalregistry.errors import InputError, listing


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


Chunks = list[tuple[Batch, float]]


def split_systems(chunks: Iterable[tuple[Batch, float]]) -> dict[str, Chunks]:
    """Each system's chunks, in the order in which the systems first appear."""
    systems: dict[str, Chunks] = {}
    sizes: dict[str, int] = {}
    for chunk, fullness in chunks:
        names = clean(_only(chunk, [SYSTEM, POSITION]), {}, "error").labels(SYSTEM).compact()
        # Each system numbers its own rows, but an error must name the table's.
        roles = (role for role in chunk if not role.startswith((LINE, ROW, POSITION)))
        places = dict.fromkeys((ROW + role for role in roles), chunk[POSITION] + 1)
        chunk = Batch({**places, **chunk.columns}, chunk.origins)
        parts = zip(names.values, split(chunk, names.codes, len(names.values)), strict=True)
        for name, rows in sorted(parts, key=lambda part: part[1][POSITION][0]):
            start = sizes.get(name, 0)
            sizes[name] = start + rows.size
            columns = {**rows.columns, POSITION: range(start, sizes[name])}
            systems.setdefault(name, []).append((Batch(columns, rows.origins), fullness))
    return systems


def check_targets(systems: Mapping[str, Chunks], types: Mapping[str, ColumnType]) -> None:
    """A long table repeats each unit's target. Different ones mean that the rows do not pair."""
    chunks = [chunk for own in systems.values() for chunk, _ in own]
    if not chunks or "query" in chunks[0] or "target" not in chunks[0]:
        return
    key = "id" if "id" in chunks[0] else POSITION
    sizes = [sum(chunk.size for chunk, _ in own) for own in systems.values()]
    if types.get("target") == "raw" or len(set(sizes)) > 1:  # Aligning tells of lacking rows.
        return
    roles = ["target", key, ROW + "target", LINE + "target"]
    rows = Batch.concatenate([_only(chunk, roles) for chunk in chunks])
    owners = np.arange(len(sizes)).repeat(sizes)
    rows = clean(Batch({**rows.columns, "#owner": owners}, rows.origins), types, "drop")
    units = rows.labels(key)
    in_baseline = np.flatnonzero(rows["#owner"] == 0)
    partners = np.full(len(units.values), -1)
    partners[units.codes[in_baseline]] = in_baseline
    partners = partners[units.codes]
    targets = _only(rows, ["target"])
    differs = differing(targets, targets.take(partners), "target")
    if (differs := differs & (partners >= 0) & (rows["#owner"] > 0)).any():
        names = list(systems)
        raise rows.refuse(
            "target",
            differs,
            f"in {names[rows['#owner'][differs][0]]!r}, but its partner in {names[0]!r} has "
            "another. Name the column that pairs the rows with id=... (--id), and give a unit one "
            "target.",
        )


def _only(batch: Batch, roles: Sequence[str]) -> Batch:
    return Batch({role: batch.columns[role] for role in roles if role in batch}, batch.origins)


def numbered(batches: Sequence[Batch], role: str) -> tuple[Any, list[Array]]:
    """A role's distinct values, sorted, and for each batch the place of its rows' among them."""
    if role == POSITION:
        cells = np.concatenate([batch[role] for batch in batches])
        names, places = np.unique(cells, return_inverse=True)
    else:
        column = Coded.concatenate([batch.labels(role).compact() for batch in batches])
        order = np.array(sorted(range(len(column.values)), key=column.values.__getitem__))
        names, places = objects(column.values)[order].tolist(), np.argsort(order)[column.codes]
    return names, np.split(places, np.cumsum([batch.size for batch in batches[:-1]], dtype=int))
