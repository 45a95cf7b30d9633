"""What has been gathered for one statistic: merged states, and rows not yet summarized."""

import functools
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import attrs

from evalregistry.concurrency import parallel_map
from evalregistry.data.batch import INPUT, NOTHING, POSITION, Batch, add_counts, is_carried
from evalregistry.data.cleaning import clean, type_of, with_some_weight
from evalregistry.data.columns import objects
from evalregistry.definition.statistic import Statistic
from evalregistry.engine import slices
from evalregistry.engine.chunks import Reading
from evalregistry.engine.repeated_ids import check_constant, fingerprinted, name_column
from evalregistry.engine.slices import Bins, Slice, Slicing, check_count
from evalregistry.errors import InputError
from evalregistry.registry.plan import Plan
from evalregistry.settings import Settings


@attrs.define
class Tally:
    #: The state and the number of units of each slice.
    groups: dict[Slice, tuple[Any, int]] = attrs.field(factory=dict)
    #: Measured rows that wait: to be summarized together, or until the end.
    waiting: list[Batch] = attrs.field(factory=list)
    notes: dict[str, int] = attrs.field(factory=dict)
    choices: set[tuple[str, Hashable]] = attrs.field(factory=set)
    #: The names or the shape of each measured column that is wide. None until there are rows.
    widths: Mapping[str, Any] | None = None

    def absorb(self, statistic: Statistic[Any, Any], other: "Tally") -> None:
        """Merge another tally in, and use it up."""
        if other.groups:
            self._merge(statistic, other.groups.items())
        self.waiting += other.waiting
        if other.notes:
            add_counts(self.notes, other.notes)
        self.choices |= other.choices
        if self.widths is None:
            self.widths = other.widths

    def agreed(self) -> dict[str, Hashable]:
        """The choices that were the same in every batch."""
        names = [name for name, _ in self.choices]
        return {name: value for name, value in self.choices if names.count(name) == 1}

    def summarize(
        self,
        statistic: Statistic[Any, Any],
        units: Batch,
        slicings: Sequence[Slicing],
        bins: Bins = NOTHING,
    ) -> None:
        self._merge(statistic, [((), (statistic.summarize(units), units.size))])
        for slicing in slicings:
            numbers, keys = slices.groups(units, slicing, bins)
            states = statistic.summarize_groups(units, numbers, len(keys))
            sizes = slices.sizes(numbers, len(keys))
            self._merge(statistic, zip(keys, zip(states, sizes, strict=True), strict=True))

    def _merge(
        self, statistic: Statistic[Any, Any], groups: Iterable[tuple[Slice, tuple[Any, int]]]
    ) -> None:
        for key, (state, size) in groups:
            if key in self.groups:
                own_state, own_size = self.groups[key]
                self.groups[key] = statistic.merge(own_state, state), own_size + size
            else:
                self.groups[key] = state, size


_SMALL = 0.1  # The share of a full chunk below which rows wait for more.
_MOST_WAITING = 1024


@attrs.define
class Gathered:
    """All that an evaluation remembers of the rows it has seen."""

    #: One for each statistic of the plan, in its order.
    tallies: list[Tally]
    slicings: Sequence[Slicing] = ()
    across: str | None = None
    #: Rows for the statistics that must see all of them at once.
    held: list[Batch] = attrs.field(factory=list)
    notes: dict[str, int] = attrs.field(factory=dict)
    rows: int = 0
    keeps_units: bool = False
    #: Rows of weight 0 that have a key, since the other rows of their units must weigh 0 too.
    weightless: list[Batch] = attrs.field(factory=list)
    #: How many full chunks the waiting rows would make.
    backlog: float = 0.0
    #: The roles that all chunks must share. Empty until there are rows.
    roles: Mapping[str, None] = attrs.field(factory=dict)

    @classmethod
    def nothing(cls, plan: Plan) -> "Gathered":
        return cls([Tally() for _ in plan.owners])

    def absorb(self, plan: Plan, other: "Gathered") -> None:
        """Merge in what another gathered, and use it up. A refusal changes nothing."""
        if self.roles and other.roles:
            self.check_alike(other)
        elif other.roles:
            self.roles, self.keeps_units = other.roles, other.keeps_units
            self.slicings, self.across = other.slicings, other.across
        self.rows += other.rows
        self.backlog += other.backlog
        self.held += other.held
        self.weightless += other.weightless
        add_counts(self.notes, other.notes)
        for (statistic, owner), own, new in zip(
            plan.owners.items(), self.tallies, other.tallies, strict=True
        ):
            with owner.blame:
                own.absorb(statistic, new)

    def check_alike(self, other: "Gathered") -> None:
        if self.roles != other.roles:
            raise _unlike(_described(self.roles), _described(other.roles))
        if {*self.slicings} != {*other.slicings} or self.across != other.across:
            raise _unlike(self._sliced(), other._sliced())
        for own, new in zip(self.tallies, other.tallies, strict=True):
            if own.widths != new.widths and own.widths is not None and new.widths is not None:
                raise _unlike(_described(own.widths), _described(new.widths))

    def _sliced(self) -> str:
        return f"by={list(map(','.join, self.slicings))} and across={self.across!r}"

    def follow(self, rows: int) -> None:
        """Number the rows that are kept from this one on."""
        kept = [tally.waiting for tally in self.tallies if self.keeps_units]
        for batches in [self.held, self.weightless, *kept]:
            batches[:] = [
                Batch({**batch.columns, POSITION: batch[POSITION] + rows}, batch.origins)
                for batch in batches
            ]

    def settle(self, plan: Plan, settings: Settings) -> None:
        """Summarize the waiting rows, unless they are to be kept."""
        if self.keeps_units:
            return
        self.backlog = 0
        for (statistic, owner), tally in zip(plan.owners.items(), self.tallies, strict=True):
            if tally.waiting:
                with owner.blame:
                    units = Batch.concatenate(tally.waiting)
                    tally.summarize(statistic, units, self.slicings, settings.bins)
                tally.waiting = []


def gather(
    reading: Reading, chunks: Iterable[tuple[Batch, float]], *, borrowed: bool = False
) -> Gathered:
    """Read everything. ``borrowed`` says that the caller may reuse its buffers afterwards."""
    plan, total = reading.plan, None
    for part in parallel_map(functools.partial(_gather_chunk, reading, borrowed), chunks):
        if total is None:
            total = part
            continue
        total.absorb(plan, part)
        if total.backlog >= 1:
            total.settle(plan, reading.settings)
        check_count(max(len(tally.groups) for tally in total.tallies))
    total = total or Gathered.nothing(plan)
    add_counts(total.notes, reading.notes)
    return total


def _gather_chunk(reading: Reading, borrowed: bool, item: tuple[Batch, float]) -> Gathered:
    (raw, fullness), settings = item, reading.settings
    chunk = with_some_weight(whole := clean(raw, reading.types, settings.missing))
    gathered = Gathered([], reading.slicings, reading.across, [], dict(chunk.notes), raw.size)
    gathered.keeps_units = settings.keeps_units or bool(name_column(chunk))
    if chunk.notes or settings.samples or settings.worst:
        chunk = Batch({**chunk.columns, **_inputs(reading, chunk)}, chunk.origins)
    if chunk.size:
        gathered.roles = dict.fromkeys(filter(_is_role, chunk.columns))
        gathered.backlog = max(fullness, 1 / _MOST_WAITING)
        if borrowed and name_column(chunk):
            chunk = fingerprinted(chunk)
    for statistic, owner in reading.plan.owners.items():
        gathered.tallies.append(tally := Tally())
        with owner.blame:
            if statistic.key in whole:
                _hold(gathered, statistic, chunk, whole, borrowed)
            elif chunk.size and (units := measured(statistic, chunk, tally)).size:
                # Without a measure of its own, a statistic does its checks as it summarizes.
                if is_checked := type(statistic).measure is not Statistic.measure:
                    tally.widths = _widths(units, units) | _widths(chunk, statistic.same_columns)
                waits = gathered.keeps_units or (is_checked and fullness < _SMALL)
                if borrowed and (waits or statistic.keeps_rows):
                    units = units.copy()
                if waits:
                    tally.waiting.append(units)
                else:
                    tally.summarize(statistic, units, reading.slicings, settings.bins)
    chunk.forget()
    return gathered


def _hold(
    gathered: Gathered, statistic: Statistic[Any, Any], chunk: Batch, whole: Batch, borrowed: bool
) -> None:
    """Keep a chunk for a statistic that must see all rows. ``whole`` has those of weight 0 too."""
    if chunk.size < whole.size and not gathered.weightless:
        gathered.weightless = [whole.derive({}).take((whole["weight"] == 0).nonzero()[0])]
    if not chunk.size:
        return
    gathered.held = gathered.held or [chunk.copy() if borrowed else chunk]
    if borrowed:  # A bad update is refused when it is made.
        check = functools.partial(check_constant, statistic.key, whole)
        chunk.shared(("constant", statistic.key), check)
        statistic.check(chunk)


def measured(statistic: Statistic[Any, Any], batch: Batch, tally: Tally) -> Batch:
    """A batch's units. What the statistic has to say about them goes into the tally."""
    units = batch.shared(("units", statistic), lambda: statistic.measure(batch))
    if units.notes or units.choices:
        add_counts(tally.notes, units.notes)
        tally.choices.update(units.choices.items())
    return units


def _is_role(name: str) -> bool:
    return name[0] != "#" or (is_carried(name) and not name.startswith(INPUT))


def _widths(batch: Batch, roles: Iterable[str]) -> dict[str, Any]:
    return {
        role: batch.names(role) or shape[1:]
        for role in roles
        if len(shape := getattr(batch.columns.get(role), "shape", ())) > 1
    }


def _inputs(reading: Reading, chunk: Batch) -> dict[str, Any]:
    if not (reading.settings.samples or reading.settings.worst):
        return {}
    inputs = {}
    for role, column in chunk.columns.items():
        kind = type_of(role, reading.types)
        if is_carried(role) or kind == "raw":
            continue
        if len(getattr(column, "shape", ())) == 1:
            inputs[INPUT + role] = column
        elif kind == "text":  # Several references.
            inputs[INPUT + role] = objects(chunk[role].tolist())
    return inputs


def _described(columns: Mapping[str, Any]) -> str:
    roles = [role for role in columns if role != POSITION]
    names = [f"{role.lstrip('#')} {columns[role] or ''}".strip() for role in roles]
    return ", ".join(names) or "single columns"


def _unlike(before: str, now: str) -> InputError:
    return InputError(
        f"Earlier rows came with {before}, but these with {now}. "
        "Give every batch the same roles, slices and columns."
    )
