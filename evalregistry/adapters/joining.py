"""Puts the rows of several tables side by side: by position, or by id."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from evalregistry.adapters.selection import KEY
from evalregistry.batch import LINE, ROW, Batch, Origin
from evalregistry.columns import Coded
from evalregistry.errors import InputError, listing
from evalregistry.forks import import_polars
from evalregistry.labels import as_id
from evalregistry.source import Source


class Table(NamedTuple):
    #: What messages call it.
    name: str
    batches: Iterable[Batch]


def by_position(tables: Sequence[Table]) -> Iterator[Batch]:
    """Streams: it holds one batch of each table."""
    streams = [iter(table.batches) for table in tables]
    heads, notes, done = [Batch({})] * len(tables), Counter[str](), 0
    while True:
        for at, stream in enumerate(streams):
            while not heads[at].size and (batch := next(stream, None)) is not None:
                heads[at] = batch
                notes.update(batch.notes)
        if not (size := min(head.size for head in heads)):
            break
        yield _merged([head.take(slice(size)) for head in heads], notes)
        heads, notes, done = (
            [head.take(slice(size, None)) for head in heads],
            Counter(),
            done + size,
        )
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


def by_id(source: Source, tables: Sequence[Table]) -> Iterator[Batch]:
    """The rows in the first table's order. Each table has each id once."""
    notes = Counter[str]()
    (first, ids), *others = (_whole(source, table, notes) for table in tables)
    parts = [first]
    for table, (batch, own) in zip(tables[1:], others, strict=True):
        if own.dtype != ids.dtype:
            own, ids = own.cast(str), ids.cast(str)
        if not own.equals(ids):
            places = own.to_frame().with_row_index()
            rows = ids.to_frame().join(places, on=KEY, how="left", maintain_order="left")["index"]
            if rows.has_nulls():
                raise _unmatched(ids.filter(rows.is_null()), tables[0], table)
            if len(own) > len(ids):
                raise _unmatched(own.filter(~own.is_in(ids.implode())), table, tables[0])
            batch = batch.take(rows.to_numpy().astype(np.intp))
        parts.append(batch)
    if source.identify:
        parts.append(Batch({"id": Coded(np.arange(len(ids)), ids.cast(str).to_list())}))
    yield _merged(parts, notes)


def _merged(parts: Sequence[Batch], notes: Counter[str]) -> Batch:
    """Where several have a role, it is the first one's."""
    columns: dict[str, Any] = {}
    origins: dict[str, Origin] = {}
    for part in parts:
        for role in [role for role in part if role not in columns]:
            if not role.startswith((LINE, ROW)) and role != KEY:
                own = (role, LINE + role, ROW + role)
                columns |= {name: part.columns[name] for name in own if name in part}
                origins |= {role: part.origins[role]} if role in part.origins else {}
    return Batch(columns, origins, notes)


def _whole(source: Source, table: Table, notes: Counter[str]) -> tuple[Batch, Any]:
    """All of a table's rows, and their ids as a Polars series."""
    parts, keys = [], []
    for batch in table.batches:
        notes.update(batch.notes)
        if batch.size:
            keys.append(_ids(batch))
            # A stand-in for the ids keeps the size, and costs nothing to put together.
            parts.append(Batch({**batch.columns, KEY: np.zeros(batch.size, bool)}, batch.origins))
    if not parts:
        raise InputError(f"{table.name} has no rows. Check it.")
    whole, ids = Batch.concatenate(parts), _concatenated(keys)
    if any(part.origins != whole.origins for part in parts):
        whole.origins = {role: at._replace(file=table.name) for role, at in whole.origins.items()}
    if ids.has_nulls():
        if source.missing != "drop":
            raise InputError(
                f"{whole.where(KEY, ids.is_null().arg_true()[0])} is missing. Fill it in, or leave "
                "such rows out with missing='drop' (--missing drop)."
            )
        notes["rows dropped for a missing value"] += ids.null_count()
        whole = whole.take(np.flatnonzero(ids.is_not_null().to_numpy()))
        ids = ids.drop_nulls()
    if ids.n_unique() < len(ids):
        row = (~ids.is_first_distinct()).arg_true()[0]
        raise InputError(
            f"{whole.where(KEY, row)} is {str(ids[row])[:80]!r}, which is repeated. Give each "
            "row its own id."
        )
    return whole, ids


def _concatenated(keys: Sequence[Any]) -> Any:
    is_mixed = len({key.dtype for key in keys}) > 1
    keys = [key.cast(str) if is_mixed else key for key in keys]
    return import_polars().concat(keys, rechunk=True).alias(KEY)


def _ids(batch: Batch) -> Any:
    """As `as_id` spells them, or as integers where that loses nothing: they join faster."""
    polars = import_polars()
    ids: Any = batch.columns[KEY]
    if len(ids.shape) != 1:
        raise InputError(f"{batch.where(KEY)} has shape {ids.shape}. Give one value a row.")
    if not isinstance(ids, polars.Series):
        return polars.Series(list(map(as_id, np.asarray(ids, object).tolist())), dtype=str)
    if ids.dtype.is_integer():
        return ids
    if ids.dtype != polars.String:
        return polars.Series(list(map(as_id, ids.to_list())), dtype=str)
    numbers = ids.cast(int, strict=False)
    if not numbers.has_nulls() and (ids.filter(ids < "1") == "0").all():  # No sign, and no 007.
        return numbers
    text = ids.str.strip_chars()
    text = text.str.normalize("NFC") if text.str.contains(r"[^\x00-\x7f]").any() else text
    return text.set((text == "").fill_null(False), None)


def _unmatched(ids: Any, having: Table, lacking: Table) -> InputError:
    more = f" and {len(ids) - 5:,} more" if len(ids) > 5 else ""
    shown = listing(ids.head(5).cast(str))
    return InputError(
        f"{lacking.name} lacks the id {shown}{more}, which {having.name} has. Give "
        "both the same ids. They are compared as text: 007 is not 7."
    )
