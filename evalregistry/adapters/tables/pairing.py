"""Puts the rows of several tables side by side: by position, or by id."""

import functools
import itertools
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from evalregistry.adapters.base import Source
from evalregistry.adapters.ids import Ids, pair_by_id
from evalregistry.adapters.selection import ANY_COLUMN, KEY, LIKELY_ID, folded
from evalregistry.concurrency import import_polars
from evalregistry.data.batch import LINE, PLACES, Batch, Origin
from evalregistry.data.cleaning import DROPPED
from evalregistry.data.columns import Coded
from evalregistry.data.labels import as_id
from evalregistry.errors import InputError

#: As the id, it pairs the rows by position, whatever ids the tables have.
BY_POSITION = "@position"


class Table(NamedTuple):
    #: What messages call it.
    name: str
    batches: Iterable[Batch]


def by_position(tables: Sequence[Table]) -> Iterator[Batch]:
    """Streams: it holds one batch of each table."""
    streams = [iter(table.batches) for table in tables]
    heads, done = [Batch({})] * len(tables), 0
    while True:
        notes = Counter[str]()
        for at, stream in enumerate(streams):
            while not heads[at].size and (batch := next(stream, None)) is not None:
                heads[at] = batch
                notes.update(batch.notes)
        if not (size := min(head.size for head in heads)):
            break
        parts = [head.take(slice(size)) for head in heads]
        for a, b in itertools.combinations([part for part in parts if LIKELY_ID in part], 2):
            check_order(a, b)
        yield _merged(parts, notes)
        heads = [head.take(slice(size, None)) for head in heads]
        done += size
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


def check_order(a: Batch, b: Batch) -> None:
    """Refuse to pair rows to which two columns of one name give different ids."""
    (name,), (other,) = a.names(LIKELY_ID), b.names(LIKELY_ID)
    columns: list[Any] = [each.columns[LIKELY_ID] for each in (a, b)]
    if folded(name) != folded(other) or any(len(each.shape) != 1 for each in columns):
        return
    ours, theirs = _of_one_type(list(map(_series, columns)))
    if ours.equals(theirs):
        return
    ours, theirs = _of_one_type([_ids(ours), _ids(theirs)])
    # Here 7.0 for 7 does no harm.
    is_same_number = ours.cast(float, strict=False) == theirs.cast(float, strict=False)
    rows = ((ours != theirs) & ~is_same_number.fill_null(False)).arg_true()
    # A class_id or a run_id may differ, but it repeats.
    if len(rows) and (folded(name) == "id" or ours.is_unique().all()):
        raise InputError(
            f"{a.where(LIKELY_ID, rows[0])} is {str(ours[rows[0]])[:80]!r}, but "
            f"{b.where(LIKELY_ID, rows[0])} is {str(theirs[rows[0]])[:80]!r}. Join the tables with "
            f"id={name!r} (--id {shlex.quote(name)}), or pair their rows as they stand with "
            f"id={BY_POSITION!r} (--id {BY_POSITION})."
        )


def by_id(source: Source, tables: Sequence[Table]) -> Iterator[Batch]:
    """The rows in the first table's order. Each table has each id once."""
    notes = Counter[str]()
    wholes, ids = zip(*(_whole(source, table, notes) for table in tables), strict=True)
    pairs = pair_by_id({side.name: side for side in ids})
    parts = [wholes[0]]
    for whole, rows in zip(wholes[1:], pairs.rows[1:], strict=True):
        parts.append(_merged([whole], Counter()).take(rows))
    if source.identify:
        parts.append(Batch({"id": Coded(np.arange(wholes[0].size), pairs.ids)}))
    yield _merged(parts, notes)


def _merged(parts: Sequence[Batch], notes: Counter[str]) -> Batch:
    """The parts' roles, without the key. Where several have a role, it is the first one's."""
    columns: dict[str, Any] = {}
    origins: dict[str, Origin] = {}
    for part in parts:
        for role in [role for role in part if role not in columns]:
            if not role.startswith(PLACES) and role not in (KEY, ANY_COLUMN):
                own = (mark + role for mark in ("", *PLACES))
                columns |= {name: part.columns[name] for name in own if name in part}
                origins |= {role: part.origins[role]} if role in part.origins else {}
    return Batch(columns, origins, notes)


def _whole(source: Source, table: Table, notes: Counter[str]) -> tuple[Batch, Ids]:
    """All of a table's rows, and their ids."""
    parts, keys = [], []
    for batch in table.batches:
        notes.update(batch.notes)
        if batch.size:
            ids: Any = batch.columns[KEY]
            if len(ids.shape) != 1:
                raise InputError(f"{batch.where(KEY)} has shape {ids.shape}. Give one value a row.")
            keys.append(_ids(_series(ids)))
            # A stand-in for the ids keeps the size, and costs nothing to put together.
            parts.append(Batch({**batch.columns, KEY: np.zeros(batch.size, bool)}, batch.origins))
    if not parts:
        raise InputError(f"{table.name} has no rows. Check it.")
    rows, ids = Batch.concatenate(parts), import_polars().concat(_of_one_type(keys), rechunk=True)
    if ids.has_nulls():
        if source.missing != "drop":
            raise InputError(
                f"{rows.where(KEY, ids.is_null().arg_true()[0])} is missing. Fill it in, or leave "
                "such rows out with missing='drop' (--missing drop)."
            )
        notes[DROPPED] += ids.null_count()
        rows, ids = rows.take(np.flatnonzero(ids.is_not_null().to_numpy())), ids.drop_nulls()
    values = ids.to_numpy() if ids.dtype.is_integer() else ids
    return rows, Ids(table.name, values, functools.partial(rows.where, KEY))


def _series(ids: Any) -> Any:
    polars = import_polars()
    if isinstance(ids, polars.Series):
        return ids
    if isinstance(ids, np.ndarray) and ids.dtype.kind in "iu":
        return polars.Series(ids.astype(ids.dtype.type))
    return polars.Series(list(map(as_id, np.asarray(ids, object).tolist())), dtype=str)


def _ids(ids: Any) -> Any:
    """As `as_id` spells them, or as integers where that loses nothing: they join faster."""
    numbers = ids.cast(int, strict=False)
    is_whole = ids.dtype.is_integer() or (ids.filter(ids < "1") == "0").all()  # No sign, no 007.
    if is_whole and numbers.null_count() == ids.null_count():
        return numbers
    text = ids.cast(str).str.strip_chars()
    text = text.str.normalize("NFC") if text.str.contains(r"[^\x00-\x7f]").any() else text
    return text.set((text == "").fill_null(False), None)


def _of_one_type(keys: Sequence[Any]) -> Sequence[Any]:
    return keys if len({key.dtype for key in keys}) == 1 else [key.cast(str) for key in keys]
