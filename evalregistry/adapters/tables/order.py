"""Refuses to pair rows by position where their keys show that they are in another order.

A key is whatever names the rows of two tables alike: a pandas index, a saved index, or a column
that both have, that no role reads and that has no repeats. Several such columns may be one key.
"""

import contextlib
import itertools
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import attrs
import numpy as np

from evalregistry.adapters.base import Source
from evalregistry.adapters.memory.arrays import EXACT
from evalregistry.adapters.memory.frames import from_frame
from evalregistry.adapters.selection import INDEX, KEY, IfPresent, key_name, restricted
from evalregistry.data.batch import POSITION, SYSTEM, Batch, role_name
from evalregistry.data.columns import Array, Coded
from evalregistry.data.labels import as_id
from evalregistry.errors import InputError

#: As the id, it pairs the rows by position, whatever keys the tables have.
BY_POSITION = "@position"

#: Among so many rows, it is no chance if two columns share most of their values.
MANY = 20

#: A column of each of two tables, as `marks` gives it.
Marks: TypeAlias = tuple[Array, Array]


class Table(NamedTuple):
    """One of the places that roles come from."""

    #: What messages call it.
    name: str
    batches: Iterable[Batch]
    #: Reads the table again, for other roles. None if it has no other columns, or cannot.
    reread: Callable[[Mapping[str, Any]], Iterable[Batch]] | None = None
    #: Its pandas index, if it has one.
    pandas_index: Any = None


def index_of(values: Any) -> Any:
    return values.index if hasattr(type(values), "iloc") and hasattr(values, "to_numpy") else None


def named_levels(index: Any) -> dict[str, Any]:
    names = enumerate(index.names)
    return {name: index.get_level_values(at) for at, name in names if isinstance(name, str)}


def indexes_may_clash(indexes: Iterable[Any]) -> bool:
    """A quick test that clears the usual cases: equal indexes, or numbers with other ends."""
    for a, b in itertools.combinations([index for index in indexes if index is not None], 2):
        if len(a) == len(b) and not a.equals(b):
            are_numbers = a.dtype.kind == b.dtype.kind == "i"
            if not are_numbers or (a.min(), a.max()) == (b.min(), b.max()):
                return True
    return False


def in_step(streams: Sequence[Iterator[Batch]], heads: list[Batch]) -> Iterator[list[Batch]]:
    """A batch of each stream at a time, all of one size. ``heads`` keeps the rows not yet given."""
    while True:
        for at, stream in enumerate(streams):
            if not heads[at].size:
                heads[at] = next((batch for batch in stream if batch.size), heads[at])
        if not (size := min(head.size for head in heads)):
            return
        yield [head.take(slice(size)) for head in heads]
        heads[:] = [head.take(slice(size, None)) for head in heads]


def check_order(source: Source, tables: Sequence[Table], firsts: Sequence[Batch]) -> None:
    """Compare the keys that the tables share. ``firsts`` has some rows of each."""
    holders = [_keys(table, first) for table, first in zip(tables, firsts, strict=True)]
    indexes = [table.pandas_index for table in tables]
    is_shuffled = any(not index.is_monotonic_increasing for index in indexes if index is not None)
    if is_shuffled or any(INDEX in names for _, names in holders):
        # Ask every file, since Parquet may have an index that is not among its columns.
        holders = [(own, {INDEX: INDEX} | names if own.reread else {}) for own, names in holders]
    if any(names for _, names in holders) or indexes_may_clash(indexes):
        holders += [_index_keys(source, table) for table in tables]
    for place, (table, names) in enumerate(holders):
        unchecked, is_index = set(names), place >= len(tables)
        for earlier, earlier_names in holders[:place]:
            shared = sorted(unchecked & earlier_names.keys())
            unchecked -= {*shared} - {INDEX}  # The earlier table may turn out to have no index.
            if shared and not (is_index and table.pandas_index.equals(earlier.pandas_index)):
                _compare_tables([(earlier, earlier_names), (table, names)], shared, is_index)


def _compare_tables(
    sides: Sequence[tuple[Table, Mapping[str, Any]]], keys: Sequence[str], is_index: bool
) -> None:
    def whole(keys: Sequence[str]) -> list[Batch]:
        return [_all_rows(_read(*side, keys)) for side in sides]

    repeating = _compare([_read(*side, keys) for side in sides], not is_index, is_index)
    # All the columns are held in memory only if one of those that differ was merely reordered.
    if repeating and len(keys) > 1 and _alike(*whole(repeating)):
        _compare_together(*whole(keys))


def check_key_roles(source: Source, parts: Sequence[Batch]) -> None:
    """Where several tables have a statistic's key, such as the query, they must agree on it."""
    for role in source.key_roles:
        for a, b in itertools.pairwise(part for part in parts if role in part):
            if not _are_equal(a.columns[role], b.columns[role]):
                (rows,) = (marks(a.columns[role]) != marks(b.columns[role])).nonzero()
                if len(rows):
                    raise _in_doubt(a, b, role, rows[0])


def check_long_table(source: Source, table: Table, first: Batch) -> None:
    """Compare each system's keys with those of the first system."""
    assert table.reread
    systems = {SYSTEM: source.roles[SYSTEM]}
    names = Batch.concatenate([*table.reread(systems)]).labels(SYSTEM).map(as_id)
    order = names.codes.argsort(kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(names.codes[order])) + 1)
    baseline, *others = sorted(groups, key=lambda rows: rows[0])
    for holder, keys in _keys(table, first), _index_keys(source, table):
        rows = _all_rows(_read(holder, keys, list(keys)))
        for own in others:
            if rows.size == len(order) and len(own) == len(baseline):
                a, b = rows.take(baseline), rows.take(own)
                if _compare([iter([a]), iter([b])], strict=False, is_index=holder is not table):
                    _compare_together(a, b)


def _keys(table: Table, first: Batch) -> tuple[Table, dict[str, Any]]:
    """The table, and its columns that may be keys, under names that compare across tables."""
    spare = [name for origin in first.origins.values() for name in origin.spare]
    return table, {key_name(name): name for name in spare if table.reread}


def _index_keys(source: Source, table: Table) -> tuple[Table, dict[str, Any]]:
    """The pandas index as a table of its own. Its named levels meet columns of those names."""
    index = table.pandas_index
    frame = {} if index is None else {INDEX: index, **named_levels(index)}

    def reread(roles: Mapping[str, Any]) -> list[Batch]:
        return [from_frame(restricted(source, roles), frame, table.name)]

    return Table(table.name, (), reread, index), {key_name(name): name for name in frame}


def _read(table: Table, names: Mapping[str, Any], keys: Sequence[str]) -> Iterator[Batch]:
    # What is wrong with the rows is reported when the roles are read. A column that is no role
    # must not spoil a file.
    with contextlib.suppress(InputError):
        roles, start = {f"{KEY}:{key}": IfPresent(names[key]) for key in keys}, 0
        for batch in table.reread(roles) if roles and table.reread else ():
            yield batch.with_columns({POSITION: range(start, start := start + batch.size)})


def _all_rows(batches: Iterable[Batch]) -> Batch:
    parts = [_without_series(batch) for batch in batches if batch.size]
    return Batch.concatenate(parts) if parts else Batch({})


def _without_series(batch: Batch) -> Batch:
    series = [role for role in batch if hasattr(batch.columns[role], "to_numpy")]
    return batch.with_columns({role: np.asarray(batch.columns[role]) for role in series})


@attrs.define
class _Mismatches:
    """The values that two tables have for one key, in the rows where they differ."""

    error: InputError
    ours: list[Array] = attrs.field(factory=list)
    theirs: list[Array] = attrs.field(factory=list)

    def show_another_order(self, is_index: bool) -> bool:
        ours, theirs = np.concatenate(self.ours), np.concatenate(self.theirs)
        if has_repeats(ours) or has_repeats(theirs):
            return False
        # A test set keeps the index of the rows that it was drawn from, and so shares many values
        # with that of fresh predictions. Other keys share most of theirs only if they are ids.
        shared = np.isin(ours, theirs).mean()
        return bool(shared == 1 or (shared > 0.5 and len(ours) >= MANY and not is_index))


def _compare(streams: Sequence[Iterator[Batch]], strict: bool, is_index: bool) -> list[str]:
    """Try each column as the key, and give the names of those that differ but have repeats.

    With ``strict``, a column that has the name of the role ``id`` may not differ at all.
    """
    found: dict[str, _Mismatches] = {}
    repeating = set[str]()
    for pair in in_step(streams, [Batch({}), Batch({})]):
        a, b = pair
        roles = [role for role in a if role.startswith(KEY) and role in b and role not in repeating]
        if not roles:
            break
        for role in roles:
            if _are_equal(a.columns[role], b.columns[role]):
                continue
            ours, theirs = marks(a.columns[role]), marks(b.columns[role])
            (rows,) = ((ours != theirs) & ~np.isnan(ours) & ~np.isnan(theirs)).nonzero()
            if len(rows) and strict and role == f"{KEY}:id":
                raise _in_doubt(a, b, role, rows[0])
            if len(rows) and (has_repeats(ours) or has_repeats(theirs)):
                repeating.add(role)
            elif len(rows):
                own = found.setdefault(role, _Mismatches(_in_doubt(a, b, role, rows[0])))
                own.ours.append(ours[rows])
                own.theirs.append(theirs[rows])
    for role in sorted(found.keys() - repeating, key=lambda role: role.endswith(INDEX)):
        if found[role].show_another_order(is_index or role.endswith(INDEX)):
            raise found[role].error
    return sorted(role.removeprefix(f"{KEY}:") for role in repeating)


def _compare_together(a: Batch, b: Batch) -> None:
    """Columns with repeats may be a key together, as a store and a day are."""
    alike = _alike(a, b)
    key = key_among(alike)
    for role in key:
        (rows,) = np.not_equal(*alike[role]).nonzero()
        if len(rows):
            raise _in_doubt(a, b, role, rows[0], key)


def _alike(a: Batch, b: Batch) -> dict[str, Marks]:
    roles = [role for role in a if role.startswith(KEY) and role in b and INDEX not in role]
    return same_values({role: (marks(a.columns[role]), marks(b.columns[role])) for role in roles})


def same_values(columns: Mapping[Any, Marks]) -> dict[Any, Marks]:
    """The columns in which both tables have the same values, in any order."""
    return {name: both for name, both in columns.items() if _are_same_set(*both)}


def key_among(columns: Mapping[Any, Marks]) -> list[Any]:
    """The names of columns that together tell the rows apart alike in two tables, if any do."""
    # The columns with the most values come first, so that few are needed.
    names = sorted(columns, key=lambda name: -len(np.unique(columns[name][0])))
    key: list[Any] = []
    groups, count = np.zeros(1, np.intp), 1
    for name in names:
        both = columns[name]
        values, codes = np.unique(np.concatenate(both), return_inverse=True)
        finer, finer_groups = np.unique(groups * len(values) + codes, return_inverse=True)
        if len(finer) > count and _are_same_set(*np.split(finer_groups, 2)):
            key, groups, count = [*key, name], finer_groups, len(finer)
            if count == len(both[0]):
                return key
    return []


def _are_same_set(a: Array, b: Array) -> bool:
    return len(a) == len(b) and a.max() == b.max() and np.array_equal(np.sort(a), np.sort(b))


def _are_equal(a: Any, b: Any) -> bool:
    if hasattr(a, "equals") and hasattr(b, "equals"):  # Polars compares text many times faster.
        return a.dtype == b.dtype and bool(a.equals(b))
    return isinstance(a, np.ndarray) and a.dtype != object and np.array_equal(a, b)


def has_repeats(values: Array) -> bool:
    ordered = np.sort(values)
    return bool((ordered[1:] == ordered[:-1]).any())


def marks(column: Any) -> Array:
    """A number for each cell, which is the same for 7, 7.0 and "07". A gap or a list gives NaN."""
    if len(column.shape) != 1:
        return np.full(len(column), np.nan)
    if isinstance(column, Coded):
        used = column.compact()
        return np.fromiter(map(_mark, used.values), float).take(used.codes)
    if not isinstance(column, np.ndarray):
        numbers = column.cast(float, strict=False)
        is_exact = numbers.null_count() == column.null_count() and (numbers.abs() < EXACT).all()
        column = numbers.to_numpy() if is_exact else np.array(column.to_list(), object)
    if column.dtype.kind == "f" or (column.dtype.kind in "biu" and abs(column).max() < EXACT):
        return np.asarray(column, float)
    return np.fromiter(map(_mark, column.tolist()), float)


def _mark(cell: Any) -> float:
    if (text := as_id(cell)) is None:
        return np.nan
    with contextlib.suppress(ValueError):
        if abs(number := float(text)) < EXACT:
            return number
    return hash(text)


def _in_doubt(a: Batch, b: Batch, role: str, row: int, key: Sequence[str] = ()) -> InputError:
    """The error for a row in which ``role`` differs. ``key`` lists the key's parts, if several."""

    def cell(batch: Batch) -> str:
        value = np.asarray(batch.take(slice(row, row + 1)).columns[role]).item()
        place = batch.where(role, row).replace(role_name(role), "the key", 1)
        return f"{place} is {as_id(value)!r:.80}"

    def name(part: str) -> str:
        bare = part.removeprefix(f"{KEY}:")
        return a.names(part)[0] if a.names(part) and bare != INDEX else bare

    names = list(map(name, key or [role]))
    given = names if len(names) > 1 else names[0]
    flags = " ".join(f"--id {shlex.quote(name)}" for name in names)
    return InputError(
        f"The rows seem to be in another order: {cell(a)}, but {cell(b)}. Join them with "
        f"id={given!r} ({flags}), or pair them as they stand with "
        f"id={BY_POSITION!r} (--id {BY_POSITION})."
    )
