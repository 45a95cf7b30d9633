"""Lines up the units of several systems, and splits a long table into its systems."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from evalregistry.batch import POSITION, SYSTEM, Batch, describes_unit, role_name
from evalregistry.cleaning import clean
from evalregistry.columns import Array, Coded, ColumnType
from evalregistry.errors import InputError, listing
from evalregistry.inference.resampling import ranks_of
from evalregistry.statistic import split
from evalregistry.system import Summary, System

Chunks = list[tuple[Batch, float]]


def align(systems: Sequence[System]) -> None:
    """Put every system's units in one order. A unit that one lacks is an error."""
    done: set[int] = set()
    for index, request in enumerate(systems[0].plan.requests):
        for place in range(len(request.statistics)):
            summaries = [
                each.summaries[each.plan.requests[index].statistics[place]] for each in systems
            ]
            if not done.issuperset(map(id, summaries)):
                done.update(map(id, summaries))
                _align(systems, summaries)


def _align(systems: Sequence[System], summaries: Sequence[Summary]) -> None:
    key = summaries[0].key
    batches = [summary.units for summary in summaries if summary.units is not None]
    for system, summary in zip(systems, summaries, strict=True):
        if summary.units is None:
            raise InputError(f"The system {system.name!r} has nothing to pair. Check its input.")
        if key not in summary.units:
            raise _one_sided(key, systems[0], system)
    names = Batch.concatenate([Batch({key: batch.columns[key]}) for batch in batches])
    ranks = ranks_of(names, key)
    shared = np.bincount(ranks) == len(batches)
    parts = np.split(ranks, np.cumsum([batch.size for batch in batches[:-1]]))
    for system, summary, units, part in zip(systems, summaries, batches, parts, strict=True):
        if len(part) + system.dropped < len(shared):
            lacking = np.unique(names[key][~np.isin(ranks, part)]) if key != POSITION else None
            what = "some rows" if lacking is None else f"the {key} {listing(lacking.tolist(), 5)}"
            raise InputError(
                f"The system {system.name!r} lacks {what}, which another has ({len(part):,} units "
                f"of {len(shared):,}). A comparison is paired: give each system all of them."
            )
        rows = np.argsort(part)
        summary.units = units.take(rows[shared[part[rows]]])
        if dropped := units.size - summary.units.size:
            summary.tally.notes["units dropped because another system lacks them"] = dropped
    if not shared.any():
        raise InputError("The systems have no unit in common. Give each the same rows.")
    _check_same(systems, [summary.units for summary in summaries if summary.units])


def _check_same(systems: Sequence[System], batches: Sequence[Batch]) -> None:
    first = batches[0]
    for system, units in zip(systems[1:], batches[1:], strict=True):
        for role in filter(describes_unit, dict.fromkeys([*first, *units])):
            if role not in first or role not in units:
                raise _one_sided(role, systems[0], system)
            if (differs := _differs(first, units, role)).any():
                problem = f"in {system.name!r}, but not in {systems[0].name!r}. Make them agree."
                raise units.refuse(role, differs, problem)


def _one_sided(role: str, baseline: System, system: System) -> InputError:
    return InputError(
        f"{role_name(role)} is given for only one of {baseline.name!r} and {system.name!r}. "
        "A comparison is paired: give it for all systems."
    )


def _differs(a: Batch, b: Batch, role: str) -> Array:
    if a.size != b.size:
        return np.zeros(1, bool)
    return np.asarray((a[role] != b[role]).reshape(a.size, -1).any(axis=1))


def split_systems(chunks: Iterable[tuple[Batch, float]]) -> dict[str, Chunks]:
    """A long table's chunks for each system, in the order in which the systems first appear."""
    systems: dict[str, Chunks] = {}
    sizes: dict[str, int] = {}
    for chunk, fullness in chunks:
        column = Batch({SYSTEM: chunk.columns[SYSTEM], POSITION: chunk[POSITION]}, chunk.origins)
        names: Coded = clean(column, {}, "error").labels(SYSTEM).compact()
        parts = list(zip(names.values, split(chunk, names.codes, len(names.values)), strict=True))
        for name, rows in sorted(parts, key=lambda part: part[1][POSITION][0]):
            start = sizes.get(name, 0)
            sizes[name] = start + rows.size
            columns = {**rows.columns, POSITION: range(start, sizes[name])}
            systems.setdefault(name, []).append((Batch(columns, rows.origins), fullness))
    return systems


def check_targets(systems: dict[str, Chunks], types: Mapping[str, ColumnType]) -> None:
    """A long table repeats each unit's target. Different ones mean that the rows do not pair."""
    tables = {}
    for name, chunks in systems.items():
        if "query" in chunks[0][0] or "target" not in chunks[0][0] or types.get("target") == "raw":
            return
        roles = [role for role in ("target", "id", POSITION) if role in chunks[0][0]]
        parts = [
            Batch({role: chunk.columns[role] for role in roles}, chunk.origins)
            for chunk, _ in chunks
        ]
        table = clean(Batch.concatenate(parts), types, "drop")
        tables[name] = table.take(np.argsort(ranks_of(table, roles[1])))
    (baseline, first), *others = tables.items()
    for name, table in others:
        paired = "id" not in first or np.array_equal(first["id"], table["id"])
        if paired and (differs := _differs(first, table, "target")).any():
            raise table.refuse(
                "target",
                differs,
                f"in {name!r}, but its partner in {baseline!r} has another. Name the column that "
                "pairs the rows with id=... (--id), and give a unit one target.",
            )
