"""The one pass: each chunk is cleaned and measured on a thread, and the outcomes merge in order."""

import functools
from collections.abc import Iterable
from typing import Any, TypeAlias

import attrs

from evalregistry.concurrency import parallel_map
from evalregistry.data.batch import CLUSTER, INPUT, Batch, add_counts, is_carried
from evalregistry.data.cleaning import OUTPUTS, clean, type_of, with_some_weight
from evalregistry.data.columns import objects
from evalregistry.data.lists import Lists, Sparse
from evalregistry.definition.statistic import Statistic
from evalregistry.engine.chunks import Chunk, Reading
from evalregistry.engine.periods import with_periods
from evalregistry.engine.repeated_ids import check_constant, fingerprinted
from evalregistry.engine.states import Gathered, States
from evalregistry.engine.truths import truths_in
from evalregistry.registry.plan import Plan

Measured: TypeAlias = dict[Statistic[Any, Any], Batch | None]

_SMALL = 0.1  # The share of a full chunk below which rows are buffered.
_MOST_BUFFERED = 1024  # Chunks, however small.


def gather(
    reading: Reading, chunks: Iterable[Chunk], memories: dict[str, Any] | None = None
) -> Gathered:
    """Read all the chunks.

    An accumulator's update passes ``memories``: what `Statistic.admit` returned for each metric,
    which this brings up to date. After an update, the caller may reuse its arrays.
    """
    plan, total, is_update = reading.plan, None, memories is not None
    for part, units in parallel_map(functools.partial(_gather_chunk, reading, is_update), chunks):
        if memories is not None:
            _admit(plan, units, memories)
        if total is None:
            total = part
            continue
        total.absorb(plan, part)
        if total.backlog >= 1:
            total.flush(plan, reading.settings)
        total.check_slice_count()
    total = total or Gathered.nothing(plan)
    add_counts(total.notes, reading.notes)
    total.choices.update(reading.choices)
    return total


def _admit(plan: Plan, measured: Measured, memories: dict[str, Any]) -> None:
    for request in plan.requests:
        for place, statistic in enumerate(request.statistics):
            if (units := measured.get(statistic)) is not None:
                key = f"{place} {request.signature}"
                with request.blame:
                    memories[key] = statistic.admit(units, request.options, memories.get(key))


def _gather_chunk(reading: Reading, is_update: bool, chunk: Chunk) -> tuple[Gathered, Measured]:
    settings = reading.settings
    every_row = with_periods(chunk.rows, settings.periods)
    every_row = clean(every_row, reading.types, settings.missing, reading.plan.gaps)
    rows = with_some_weight(every_row)
    gathered = Gathered([], reading.slicings, reading.across, dict(rows.notes), chunk.rows.size)
    gathered.search = reading.search
    gathered.keeps_units = settings.keeps_units or "id" in rows or bool(reading.search)
    if rows.notes or settings.samples or settings.worst:
        columns = {**rows.columns, **_inputs(reading, rows)}
        rows = Batch(columns, rows.origins, key_roles=rows.key_roles)
    if rows.size:
        gathered.roles = dict.fromkeys(filter(_is_role, rows.columns))
        gathered.backlog = max(chunk.fullness, 1 / _MOST_BUFFERED)
        if is_update and "id" in rows:
            rows = fingerprinted(rows)
        if reading.truths and (truths := truths_in(rows, reading)).size:
            gathered.truths.append(truths)
    for key in rows.key_roles:
        if rows.size < every_row.size:
            gathered.weightless = [
                every_row.derive({}).take((every_row["weight"] == 0).nonzero()[0])
            ]
        if is_update and rows.size:  # Refuse a bad update now, not when the value is computed.
            check_constant(key, every_row)
    measured: Measured = {}
    for statistic, owner in reading.plan.owners.items():
        gathered.states.append(States())
        if rows.size and statistic in reading.plan.given(rows).owners:
            with owner.blame:
                units = _take_in(
                    gathered, statistic, Chunk(rows, chunk.fullness), reading, is_update
                )
                measured[statistic] = units if is_update else None
    rows.forget()
    return gathered, measured


def _take_in(
    gathered: Gathered,
    statistic: Statistic[Any, Any],
    chunk: Chunk,
    reading: Reading,
    is_update: bool,
) -> Batch | None:
    """Decide what becomes of a chunk for one statistic, and give the rows for its `admit`.

    There are four ways:

    - held as it is, if the statistic has a key, whose rows may be scattered over all the chunks;
    - measured and kept, if the units themselves are needed at the end;
    - measured and buffered, if it is too small to be worth a summary of its own;
    - or else measured and summarized now.
    """
    rows, states = chunk.rows, gathered.states[-1]
    # Only the last axis is columns. One before it, such as tokens, may vary from batch to batch.
    given_widths = _widths(rows, statistic.same_columns, slice(-1, None))
    if statistic.key in rows:
        states.widths = given_widths
        if CLUSTER in reading.defaults:  # It stands in for the key, for the metrics without one.
            rows = rows.without(CLUSTER)
        gathered.held = gathered.held or [rows.copy() if is_update else rows]
        return rows
    units = states.measure(statistic, rows)
    if not units.size:
        return None
    # A statistic that derives no rows makes its checks in `summarize`, which then cannot wait.
    is_checked = units is not rows
    states.widths = _widths(units, units if is_checked else (), slice(None)) | given_widths
    waits = gathered.keeps_units or (is_checked and chunk.fullness < _SMALL)
    if is_update and (waits or statistic.keeps_rows):
        units = units.copy()
    if waits:
        states.waiting.append(units)
    else:
        states.summarize(statistic, units, reading.slicings, reading.settings.bins)
    return units


def _is_role(name: str) -> bool:
    return name[0] != "#" or (is_carried(name) and not name.startswith(INPUT))


def _widths(batch: Batch, roles: Iterable[str], axes: slice) -> dict[str, Any]:
    """The names, or else the form, of each column that holds more than one value a row."""
    widths: dict[str, Any] = {}
    for role in roles:
        column = batch.columns.get(role)
        if isinstance(column, Lists):
            shapes = [getattr(field, "shape", ())[1:] for field in column.fields.values()]
            widths[role] = " of ".join(["in lists", *map(str, filter(None, shapes))])
        elif shape := getattr(column, "shape", ())[1:][axes]:
            is_sparse = isinstance(column, Sparse)
            widths[role] = f"sparse {shape}" if is_sparse else batch.names(role) or shape
    return widths


def _inputs(reading: Reading, rows: Batch) -> dict[str, Any]:
    """The columns to show beside per-sample values, if those are asked for."""
    if not (reading.settings.samples or reading.settings.worst):
        return {}
    inputs: dict[str, Any] = {}
    for role, column in rows.columns.items():
        kind = type_of(role, reading.types)
        is_internal = role.startswith("#") or is_carried(role) or role in rows.key_roles
        if is_internal or kind.endswith(("raw", "[raw]")):
            continue
        if kind == "list[number]" and role not in ("target", *OUTPUTS):
            continue  # A long list that is only context, such as a history, would bury the rest.
        # Other lists are in an adapter's own form, which would mean nothing to the user.
        if isinstance(column, Lists) and (column.are_sets or kind.startswith("list")):
            inputs[INPUT + role] = attrs.evolve(column, are_sets=False)  # JSON has no sets.
        elif len(getattr(column, "shape", ())) == 1:
            inputs[INPUT + role] = column
        elif kind == "text":  # Several references.
            inputs[INPUT + role] = objects(rows[role].tolist())
    return inputs
