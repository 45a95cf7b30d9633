"""Puts the rows of several tables side by side: by position, or by id."""

import functools
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from evalregistry.adapters.base import Source
from evalregistry.adapters.ids import SAME_IDS, Ids, Lacking, pair_by_id
from evalregistry.adapters.selection import ANY_COLUMN, KEY
from evalregistry.adapters.tables.keys import is_series, plain_ids
from evalregistry.adapters.tables.order import Table, check_key_roles, check_order, in_step
from evalregistry.concurrency import import_polars
from evalregistry.data.batch import LINE, PLACES, Batch, Origin
from evalregistry.data.cleaning import DROPPED, OUTPUTS
from evalregistry.data.columns import Array, Coded, objects
from evalregistry.data.composite_ids import joined_ids
from evalregistry.data.conditions import LEFT_OUT, matching, no_match
from evalregistry.data.labels import as_id
from evalregistry.errors import InputError


def by_position(source: Source, tables: Sequence[Table], checks_order: bool) -> Iterator[Batch]:
    """Row beside row. It streams, and holds one batch of each table."""
    notes = Counter[str]()
    streams = [_noting(table.batches, notes) for table in tables]
    heads, done = [Batch({})] * len(tables), 0
    for parts in in_step(streams, heads):
        if checks_order and not done:
            check_order(source, tables, parts)
        if checks_order:
            check_key_roles(source, parts)
        yield _merged(parts, notes.copy(), keeps_key=True)
        notes.clear()
        done += parts[0].size
    if any(head.size for head in heads):
        lengths = ", ".join(
            f"{table.name} has {done + head.size + sum(batch.size for batch in stream):,}"
            for table, head, stream in zip(tables, heads, streams, strict=True)
        )
        has_lines = any(role.startswith(LINE) for head in heads for role in head)
        hint = " Look for a header or an empty line in a file of one column." * has_lines
        raise InputError(
            f"Unequal lengths: {lengths}. Rows pair by position, so give each the same number, or "
            f"pair the rows of tables with id=... (--id COLUMN).{hint}"
        )
    if notes:
        yield Batch({}, notes=notes)


def _noting(batches: Iterable[Batch], notes: Counter[str]) -> Iterator[Batch]:
    for batch in batches:
        notes.update(batch.notes)
        yield batch


def by_id(source: Source, tables: Sequence[Table]) -> Iterator[Batch]:
    """The rows in the first table's order. Each table has each id once."""
    notes = Counter[str]()
    wholes, ids = zip(*(_whole(source, table, notes) for table in tables), strict=True)
    if source.where:
        wholes, ids = zip(*_selected(source, wholes, ids, notes), strict=True)
    # A table of the model's outputs may lack an id, if a missing output counts as a wrong one.
    may_lack = ["target" not in whole and not OUTPUTS.isdisjoint(whole) for whole in wholes]
    takes_gaps = [_takes_gaps(source, whole) for whole in wholes]
    lacking: list[Lacking] = [
        "empty" if (own and source.missing == "wrong") or gaps else "error"
        for own, gaps in zip(may_lack, takes_gaps, strict=True)
    ]
    advice = SAME_IDS
    if any(may_lack) and source.missing != "wrong":
        advice += " To count a lacking prediction as wrong, pass missing='wrong' (--missing wrong)."
    pairs = pair_by_id({side.name: side for side in ids}, lacking, advice)
    parts = [
        _rows(_merged([whole], Counter()), rows, keeps_places=gaps)
        for whole, rows, gaps in zip(wholes, pairs.rows, takes_gaps, strict=True)
    ]
    if source.identify:
        parts.append(
            Batch({"id": Coded(np.arange(parts[0].size or len(pairs.rows[0])), pairs.ids)})
        )
    yield _merged(parts, notes)


def _takes_gaps(source: Source, table: Batch) -> bool:
    """Whether an adapter asked for all of the table's roles with their gaps, by a type with "?"."""
    roles = _merged([table], Counter()).origins
    return bool(roles) and all(source.types.get(role, "").endswith("?") for role in roles)


def _selected(
    source: Source, wholes: Sequence[Batch], ids: Sequence[Ids], notes: Counter[str]
) -> Iterator[tuple[Batch, Ids]]:
    """Apply ``where`` before the join, since an id may repeat in the rows that it leaves out.

    An id that one table has only in such rows is left out of the other tables too.
    """
    names = [side.as_text.values for side in ids]
    masks = [matching(whole, source.where) for whole in wholes]
    gone = {name for own, mask in zip(names, masks, strict=True) for name in {*own} - {*own[mask]}}
    notes[LEFT_OUT] += max(int((~mask).sum()) for mask in masks)
    for whole, side, own, mask in zip(wholes, ids, names, masks, strict=True):
        if not (mask.any() or source.partial):
            raise no_match(whole, source.where)
        (kept,) = (mask & np.array([name not in gone for name in own])).nonzero()
        rows = whole.take(kept)
        yield rows, Ids(side.name, side.values[kept], functools.partial(rows.where, KEY))


def _rows(batch: Batch, rows: Array, *, keeps_places: bool) -> Batch:
    """These rows of a table, with gaps for those numbered -1.

    A gap has no line, so the lines may be kept only if no error will be about a gap.
    """
    taken, is_lacking = batch.take(rows), rows < 0
    if not is_lacking.any():
        return taken
    columns = {role: np.array(taken[role], object) for role in taken if role in taken.origins}
    for cells in columns.values():
        cells[is_lacking] = None
    return taken.with_columns(columns) if keeps_places else Batch(columns, batch.origins)


def _merged(parts: Sequence[Batch], notes: Counter[str], keeps_key: bool = False) -> Batch:
    """The parts' roles side by side. Where several have a role, it is the first one's."""
    left_out = {ANY_COLUMN} if keeps_key else {ANY_COLUMN, KEY}
    columns: dict[str, Any] = {}
    origins: dict[str, Origin] = {}
    for part in parts:
        for role in [role for role in part if role not in columns]:
            if not role.startswith(PLACES) and role not in left_out:
                own = (mark + role for mark in ("", *PLACES))
                columns |= {name: part.columns[name] for name in own if name in part}
                origins |= {role: part.origins[role]} if role in part.origins else {}
    return Batch(columns, origins, notes)


def _whole(source: Source, table: Table, notes: Counter[str]) -> tuple[Batch, Ids]:
    """All of a table's rows, and their ids."""
    parts, keys = [], []
    for batch in _noting(table.batches, notes):
        if batch.size:
            keys.append(joined_ids(batch, KEY))
            # A stand-in for the ids keeps the size, and costs nothing to put together.
            parts.append(Batch({**batch.columns, KEY: np.zeros(batch.size, bool)}, batch.origins))
    if not parts:
        raise InputError(f"{table.name} has no rows. Check it.")
    rows, (ids, gaps) = Batch.concatenate(parts), _spelled(keys)
    if gaps.any():
        if source.missing != "drop":
            raise InputError(
                f"{rows.where(KEY, int(gaps.argmax()))} is missing. Fill it in, or leave such rows "
                "out with missing='drop' (--missing drop)."
            )
        notes[DROPPED] += int(gaps.sum())
        rows, ids = rows.take(kept := np.flatnonzero(~gaps)), ids[kept]
    return rows, Ids(table.name, ids, functools.partial(rows.where, KEY))


def _spelled(parts: Sequence[Any]) -> tuple[Any, Array]:
    """The ids as `as_id` spells them, or as integers where that loses nothing; and their gaps.

    Those of a file stay in Polars, which is faster. Those in memory must not need it.
    """
    if all(isinstance(part, np.ndarray) and part.dtype.kind == "i" for part in parts):
        return (ids := np.concatenate(parts)), np.zeros(len(ids), bool)
    if not all(map(is_series, parts)):
        cells = (part if is_series(part) else np.asarray(part, object) for part in parts)
        ids = objects(map(as_id, itertools.chain.from_iterable(cells)))
        return ids, np.equal(ids, np.array(None))
    is_mixed = len({part.dtype for part in parts}) > 1
    text = import_polars().concat([part.cast(str) if is_mixed else part for part in parts])
    numbers = text.cast(int, strict=False)
    is_whole = text.dtype.is_integer() or (text.filter(text < "1") == "0").all()  # No sign, no 007.
    if is_whole and numbers.null_count() == text.null_count():
        return numbers.fill_null(0).to_numpy(), numbers.is_null().to_numpy()
    text = plain_ids(text)
    return text, text.is_null().to_numpy()
