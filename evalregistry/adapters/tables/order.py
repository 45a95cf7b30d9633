"""Refuses to pair rows by position where their keys show that they are in another order.

A key is whatever names the rows of two tables alike: an index, or a column that no role reads and
that has no repeats. It need not have the same name in both. Several columns that have the same
names may also be one key together.
"""

import contextlib
import functools
import itertools
import shlex
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import attrs
import numpy as np

from evalregistry.adapters.base import Source
from evalregistry.adapters.memory.frames import from_frame, named_levels
from evalregistry.adapters.selection import INDEX, POSSIBLE_KEY, IfPresent, key_name, restricted
from evalregistry.adapters.tables import keys
from evalregistry.adapters.tables.keys import marks
from evalregistry.data.batch import POSITION, SYSTEM, Batch, role_name
from evalregistry.data.columns import Array
from evalregistry.data.labels import as_id
from evalregistry.errors import InputError

#: As the id, it pairs the rows by position, whatever keys the tables have.
BY_POSITION = "@position"

_SAMPLE = 4096  # So many rows show which columns are worth reading to the end.
_INDEX, _ID = POSSIBLE_KEY + INDEX, POSSIBLE_KEY + "id"

#: The roles under which a column of each of two tables is read.
_Pair: TypeAlias = tuple[str, str]


class Table(NamedTuple):
    """One of the places that roles come from."""

    #: What messages call it.
    name: str
    batches: Iterable[Batch]
    #: Reads the table again, for other roles. None if it has no other columns, or cannot.
    reread: Callable[[Mapping[str, Any]], Iterable[Batch]] | None = None
    #: Its pandas index, if it has one.
    pandas_index: Any = None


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


@attrs.define(slots=False)
class _Candidates:
    """The columns of one table, or the levels of its pandas index, that may be keys."""

    table: Table
    #: Their names, under roles that are equal for equal names in any table.
    names: dict[str, Any]
    is_index: bool = False
    _rest: Iterator[Batch] | None = None

    def read(self, roles: Iterable[str]) -> Iterator[Batch]:
        asked, start = {role: IfPresent(self.names[role]) for role in roles}, 0
        # What is wrong with the rows is reported when the roles are read. A column that is no role
        # must not spoil a file.
        with contextlib.suppress(InputError):
            for batch in self.table.reread(asked) if asked and self.table.reread else ():
                yield batch.with_columns({POSITION: range(start, start := start + batch.size)})

    @functools.cached_property
    def head(self) -> list[Batch]:
        """The first two batches of all the columns. With fewer, it is the whole table."""
        self._rest = (batch for batch in self.read(self.names) if batch.size)
        return list(itertools.islice(self._rest, 2))

    def rows(self, roles: Collection[str]) -> Iterator[Batch]:
        """All rows of at least these columns. What `head` has read is not read again in vain."""
        if len(self.head) < 2:
            return iter(self.head)
        rest, self._rest = self._rest, None
        goes_on = rest is not None and len(roles) == len(self.names)
        return itertools.chain(self.head, rest or ()) if goes_on else self.read(roles)

    def only(self, roles: Iterable[str]) -> "_Candidates":
        return _Candidates(self.table, {role: self.names[role] for role in roles}, self.is_index)


def _columns(table: Table, first: Batch, with_index: bool = False) -> _Candidates:
    """``with_index`` asks for an index that is not among the columns, as Parquet's may not be."""
    spare = [INDEX] * with_index + [name for own in first.origins.values() for name in own.spare]
    return _Candidates(
        table, {POSSIBLE_KEY + key_name(name): name for name in spare if table.reread}
    )


def _levels(source: Source, table: Table) -> _Candidates:
    """The pandas index as a table of its own. Its named levels meet columns of those names."""
    index = table.pandas_index
    frame = {} if index is None else {INDEX: index, **named_levels(index)}

    def reread(roles: Mapping[str, Any]) -> list[Batch]:
        return [from_frame(restricted(source, roles), frame, table.name)]

    names = {POSSIBLE_KEY + key_name(name): name for name in frame}
    return _Candidates(Table(table.name, (), reread, index), names, is_index=True)


def check_order(source: Source, tables: Sequence[Table], firsts: Sequence[Batch]) -> None:
    """Compare the keys of tables that pair by position. ``firsts`` has some rows of each."""
    indexes = [table.pandas_index for table in tables]
    sides = list(map(_columns, tables, firsts))
    is_shuffled = any(not index.is_monotonic_increasing for index in indexes if index is not None)
    if is_shuffled or any(_INDEX in side.names for side in sides):
        sides = [_columns(*own, with_index=True) for own in zip(tables, firsts, strict=True)]
    if any(side.names for side in sides) or indexes_may_clash(indexes):
        sides += [_levels(source, table) for table in tables]
    for place, side in enumerate(sides):
        unchecked = set(side.names)
        for earlier in sides[:place]:
            if not (unchecked and earlier.names) or _share_index(earlier, side):
                continue
            _compare_tables(earlier, side)
            unchecked -= earlier.names.keys() - {_INDEX}  # It may turn out to have no index.


def _share_index(earlier: _Candidates, side: _Candidates) -> bool:
    return side.is_index and side.table.pandas_index.equals(earlier.table.pandas_index)


def _compare_tables(ours: _Candidates, theirs: _Candidates) -> None:
    shared = sorted(ours.names.keys() & theirs.names.keys())
    # Columns of other names cannot match an index that only counts, so they need not be read. And
    # one of them that cannot be read must not hide the rest.
    counts = theirs.is_index and hasattr(theirs.table.pandas_index, "step")
    sides = [own.only(shared) if counts or not own.head else own for own in (ours, theirs)]
    if not all(side.head for side in sides):
        return
    pairs = _pairs(sides[0].head[0], sides[1].head[0], shared)
    streams = [side.rows({pair[at] for pair in pairs}) for at, side in enumerate(sides)]
    if _compare(streams, pairs, not theirs.is_index, theirs.is_index) and len(shared) > 1:
        _compare_together(*(_all_rows(side.rows(shared)) for side in sides))


def _pairs(a: Batch, b: Batch, shared: Sequence[str]) -> list[_Pair]:
    """The columns to compare in all rows, as the first rows show."""
    in_polars, size = _has_series(a, b), min(a.size, b.size, _SAMPLE)
    ours, theirs = (
        {
            role: marks(rows.columns[role], in_polars)
            for role in rows
            if role.startswith(POSSIBLE_KEY)
        }
        for rows in (a.take(slice(size)), b.take(slice(size)))
    )
    named = [(role, role) for role in shared if role in ours and role in theirs]
    settled = {role for role, _ in named if np.array_equal(ours[role], theirs[role], True)}
    differing = [pair for pair in named if pair[0] not in settled]
    unsettled = [
        [role for role in own if role not in settled and _may_be_ids(role, own[role])]
        for own in (ours, theirs)
    ]
    renamed = [(one, other) for one, other in itertools.product(*unsettled) if one != other]
    # A key that agrees in every row vouches for the other columns, unless it could have been made
    # anew for rows in any order, as a count or an index could.
    witnesses = [
        pair
        for pair in named + renamed
        if size >= keys.MANY and _INDEX not in pair and (ours[pair[0]] == theirs[pair[1]]).all()
        if not (keys.has_repeats(ours[pair[0]]) or _is_count(ours[pair[0]]))
    ]
    return witnesses[:2] + differing if witnesses else named + renamed


def _may_be_ids(role: str, values: Array) -> bool:
    """Whether a column is worth holding against those of other names.

    An index that only counts is not: it is no sign of disorder that a rank has the same values.
    """
    if role == _INDEX and _is_count(values):
        return False
    return not ((np.floor(values) < values).any() or keys.has_repeats(values))


def _is_count(values: Array) -> bool:
    return bool((values[1:] == values[:-1] + 1).all())


def _has_series(*batches: Batch) -> bool:
    return any(keys.is_series(column) for batch in batches for column in batch.columns.values())


def check_key_roles(source: Source, parts: Sequence[Batch]) -> None:
    """Where several tables have a statistic's key, such as the query, they must agree on it."""
    for role in source.key_roles:
        for a, b in itertools.pairwise(part for part in parts if role in part):
            if not keys.are_equal(a.columns[role], b.columns[role]):
                (rows,) = (marks(a.columns[role]) != marks(b.columns[role])).nonzero()
                if len(rows):
                    raise _in_doubt(a, b, (role, role), rows[0])


def check_long_table(source: Source, table: Table, first: Batch) -> None:
    """Compare each system's keys with those of the first system."""
    assert table.reread
    systems = {SYSTEM: source.roles[SYSTEM]}
    names = Batch.concatenate([*table.reread(systems)]).labels(SYSTEM).map(as_id)
    order = names.codes.argsort(kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(names.codes[order])) + 1)
    baseline, *others = sorted(groups, key=lambda rows: rows[0])
    for side in _columns(table, first), _levels(source, table):
        rows = _all_rows(side.read(side.names))
        pairs = [(role, role) for role in side.names if role in rows]
        for own in others:
            if rows.size == len(order) and len(own) == len(baseline):
                a, b = rows.take(baseline), rows.take(own)
                if _compare([iter([a]), iter([b])], pairs, False, side.is_index):
                    _compare_together(a, b)


def _all_rows(batches: Iterable[Batch]) -> Batch:
    parts = [
        batch.with_columns(
            {role: np.asarray(own) for role, own in batch.columns.items() if keys.is_series(own)}
        )
        for batch in batches
        if batch.size
    ]
    return Batch.concatenate(parts) if parts else Batch({})


@attrs.define
class _Mismatches:
    """What the rows in which two columns differ have shown so far."""

    error: InputError
    #: Whether it shows another order only if all the values are the same, and not just most.
    needs_all: bool
    has_repeats: bool = False
    #: The difference of the columns' checksums.
    balance: int = 0
    values: list[keys.Marks] = attrs.field(factory=list)

    def add(self, ours: Array, theirs: Array, rows: Array) -> None:
        self.balance = (self.balance + keys.checksum(ours) - keys.checksum(theirs)) % 2**64
        self.has_repeats = self.has_repeats or keys.has_repeats(ours) or keys.has_repeats(theirs)
        if not (self.has_repeats or self.needs_all):
            self.values.append((ours[rows], theirs[rows]))

    def show_another_order(self) -> bool:
        if self.has_repeats or self.needs_all:
            return not (self.has_repeats or self.balance)
        ours, theirs = map(np.concatenate, zip(*self.values, strict=True))
        shared = keys.shared_part(ours, theirs)
        return shared == 1 or (shared > 0.5 and len(ours) >= keys.MANY)


def _compare(
    streams: Sequence[Iterator[Batch]], pairs: Sequence[_Pair], strict: bool, is_index: bool
) -> bool:
    """Try each pair of columns as the key. Return whether one with repeats was reordered.

    With ``strict``, a column that has the name of the role ``id`` may not differ at all.
    """
    found: dict[_Pair, _Mismatches] = {}
    in_polars = None
    for a, b in in_step(streams, [Batch({}), Batch({})]) if pairs else ():
        in_polars = _has_series(a, b) if in_polars is None else in_polars
        for pair in [pair for pair in pairs if pair[0] in a and pair[1] in b]:
            if keys.are_equal(a.columns[pair[0]], b.columns[pair[1]]):
                continue
            ours, theirs = _marks(a, pair[0], in_polars), _marks(b, pair[1], in_polars)
            (rows,) = ((ours != theirs) & ~np.isnan(ours) & ~np.isnan(theirs)).nonzero()
            if not len(rows):
                continue
            if strict and pair == (_ID, _ID):
                raise _in_doubt(a, b, pair, rows[0])
            if pair not in found:
                # A test set keeps the index of the rows that it was drawn from, which shares many
                # values with that of fresh predictions. So does a count from 1 with one from 0.
                needs_all = is_index or _INDEX in pair or pair[0] != pair[1]
                found[pair] = _Mismatches(_in_doubt(a, b, pair, rows[0]), needs_all)
            found[pair].add(ours, theirs, rows)
    for pair in sorted(found, key=lambda pair: (pair[0] != pair[1], _INDEX in pair, pair)):
        if found[pair].show_another_order():
            raise found[pair].error
    return any(not mismatches.balance for mismatches in found.values())


def _marks(batch: Batch, role: str, in_polars: bool) -> Array:
    return batch.shared((marks, role), lambda: marks(batch.columns[role], in_polars))


def _compare_together(a: Batch, b: Batch) -> None:
    """Columns with repeats may be a key together, as a store and a day are."""
    roles = sorted(
        role for role in a if role.startswith(POSSIBLE_KEY) and role in b and role != _INDEX
    )
    alike = keys.same_values({own: (marks(a.columns[own]), marks(b.columns[own])) for own in roles})
    # A count that was made anew would tell the rows apart in any order.
    key = keys.key_among({role: alike[role] for role in alike if not _is_count(alike[role][0])})
    for role in key:
        (rows,) = np.not_equal(*alike[role]).nonzero()
        if len(rows):
            raise _in_doubt(a, b, (role, role), rows[0], key)


def _in_doubt(a: Batch, b: Batch, pair: _Pair, row: int, key: Sequence[str] = ()) -> InputError:
    """The error for a row in which two columns differ. ``key`` lists its parts, if several."""

    def cell(batch: Batch, role: str) -> str:
        value = np.asarray(batch.take(slice(row, row + 1)).columns[role]).item()
        place = batch.where(role, row).replace(role_name(role), "the key", 1)
        return f"{place} is {as_id(value)!r:.80}"

    def name(batch: Batch, role: str) -> str:
        bare = role.removeprefix(POSSIBLE_KEY)
        return batch.names(role)[0] if batch.names(role) and bare != INDEX else bare

    names = [name(a, role) for role in key or pair[:1]]
    if pair[0] != pair[1]:  # A position or an index comes last, since both tables may have one.
        both = sorted([*names, name(b, pair[1])], key=lambda own: own == INDEX or own.isdecimal())
        names = ["=".join(both)]
    given = names if len(names) > 1 else names[0]
    flags = " ".join(f"--id {shlex.quote(name)}" for name in names)
    return InputError(
        f"The rows seem to be in another order: {cell(a, pair[0])}, but {cell(b, pair[1])}. Join "
        f"them with id={given!r} ({flags}), or pair them as they stand with "
        f"id={BY_POSITION!r} (--id {BY_POSITION})."
    )
