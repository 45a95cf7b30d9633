"""What an evaluation remembers of the rows that it has seen, and how two such memories merge."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import attrs

from evalregistry.data.batch import POSITION, Batch, add_counts
from evalregistry.data.cleaning import as_read_by
from evalregistry.data.conditions import LEFT_OUT
from evalregistry.definition.statistic import Statistic, measured
from evalregistry.engine import slices
from evalregistry.engine.slices import Bins, Slice, Slicing
from evalregistry.errors import InputError
from evalregistry.registry.plan import Plan
from evalregistry.settings import Settings


@attrs.define
class States:
    """What has been gathered for one statistic."""

    #: The merged state and the number of units of each slice.
    by_slice: dict[Slice, tuple[Any, int]] = attrs.field(factory=dict)
    #: Measured rows that are not in a state yet: they are buffered, or kept to the end.
    waiting: list[Batch] = attrs.field(factory=list)
    notes: dict[str, int] = attrs.field(factory=dict)
    choices: set[tuple[str, Hashable]] = attrs.field(factory=set)
    #: The names or the shape of each measured column that is wide. None until there are rows.
    widths: Mapping[str, Any] | None = None

    def measure(self, statistic: Statistic[Any, Any], batch: Batch) -> Batch:
        """Give a batch's units, and record the statistic's notes and choices about them."""
        if statistic.kind == "table":
            batch = as_read_by(statistic.types, batch)
        units = measured(statistic, batch)
        if units.notes or units.choices:
            add_counts(self.notes, units.notes)
            self.choices.update(units.choices.items())
        return units

    def summarize(
        self, statistic: Statistic[Any, Any], units: Batch, slicings: Sequence[Slicing], bins: Bins
    ) -> None:
        """Add measured rows to the overall state, and to those of their slices."""
        self._merge(statistic, [((), (statistic.summarize(units), units.size))])
        for slicing in slicings:
            rows = slices.once_a_slice(units, slicing)
            numbers, keys = slices.groups(rows, slicing, bins)
            states = statistic.summarize_groups(rows, numbers, len(keys))
            sizes = slices.sizes(numbers, len(keys))
            self._merge(statistic, zip(keys, zip(states, sizes, strict=True), strict=True))

    def absorb(self, statistic: Statistic[Any, Any], other: "States") -> None:
        """Merge in another's states. The other must not be used afterwards."""
        if other.by_slice:
            self._merge(statistic, other.by_slice.items())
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

    def _merge(
        self, statistic: Statistic[Any, Any], states: Iterable[tuple[Slice, tuple[Any, int]]]
    ) -> None:
        for key, (state, size) in states:
            if key in self.by_slice:
                own_state, own_size = self.by_slice[key]
                self.by_slice[key] = statistic.merge(own_state, state), own_size + size
            else:
                self.by_slice[key] = state, size


@attrs.define
class Gathered:
    """What has been gathered for all the statistics of a plan."""

    #: One for each statistic, in the plan's order.
    states: list[States]
    slicings: Sequence[Slicing] = ()
    across: str | None = None
    notes: dict[str, int] = attrs.field(factory=dict)
    #: How many rows met the conditions of ``where``: all of them, if there are none.
    chosen: int = 0
    search: str | None = None
    #: Whether the waiting rows are kept to the end, for ids, intervals, samples or a comparison.
    keeps_units: bool = False
    #: Rows that are not measured yet, since a statistic with a key must see all of them at once.
    held: list[Batch] = attrs.field(factory=list)
    #: Rows of weight 0 that have a key, since the other rows of their units must weigh 0 too.
    weightless: list[Batch] = attrs.field(factory=list)
    #: The truths of the rows, if the systems of a comparison could disagree on them.
    truths: list[Batch] = attrs.field(factory=list)
    #: How many full chunks the waiting rows would make.
    backlog: float = 0.0
    #: What the adapter says about how it read the input, such as ``{"joined on": "id"}``.
    choices: dict[str, Hashable] = attrs.field(factory=dict)
    #: The roles that all chunks must share. Empty until there are rows.
    roles: Mapping[str, None] = attrs.field(factory=dict)

    @classmethod
    def nothing(cls, plan: Plan) -> "Gathered":
        return cls([States() for _ in plan.owners])

    @property
    def rows(self) -> int:
        """How many rows were read. Those that ``where`` left out have a position too."""
        return self.chosen + self.notes.get(LEFT_OUT, 0)

    @property
    def names_units(self) -> bool:
        """Whether the rows have ids or keys, so that systems need not pair by position."""
        return "id" in self.roles or any(rows.key_roles for rows in self.held)

    def absorb(self, plan: Plan, other: "Gathered") -> None:
        """Merge in another, which must not be used afterwards. A refusal changes nothing."""
        if self.roles and other.roles:
            self.check_alike(other)
        elif other.roles:
            self.roles, self.keeps_units = other.roles, other.keeps_units
            self.slicings, self.across, self.search = other.slicings, other.across, other.search
        self.chosen += other.chosen
        self.backlog += other.backlog
        self.held += other.held
        self.weightless += other.weightless
        self.truths += other.truths
        add_counts(self.notes, other.notes)
        self.choices.update(other.choices)
        for (statistic, owner), own, new in zip(
            plan.owners.items(), self.states, other.states, strict=True
        ):
            with owner.blame:
                own.absorb(statistic, new)

    def check_alike(self, other: "Gathered") -> None:
        if self.roles != other.roles:
            raise _unlike(_described(self.roles), _described(other.roles))
        if {*self.slicings} != {*other.slicings} or self.across != other.across:
            raise _unlike(self._sliced(), other._sliced())
        for own, new in zip(self.states, other.states, strict=True):
            if own.widths != new.widths and own.widths is not None and new.widths is not None:
                raise _unlike(_described(own.widths), _described(new.widths))

    def _sliced(self) -> str:
        return f"by={list(map(','.join, self.slicings))} and across={self.across!r}"

    def check_slice_count(self) -> None:
        slices.check_count(max(len(states.by_slice) for states in self.states))

    def follow(self, rows: int) -> None:
        """Number the rows that are held or kept as if so many others came before them."""
        kept = [states.waiting for states in self.states if self.keeps_units]
        for batches in [self.held, self.weightless, self.truths, *kept]:
            batches[:] = [
                batch.with_columns({POSITION: batch[POSITION] + rows}) for batch in batches
            ]

    def flush(self, plan: Plan, settings: Settings) -> None:
        """Summarize the buffered rows. Those that are kept to the end stay."""
        if self.keeps_units:
            return
        self.backlog = 0
        for (statistic, owner), states in zip(plan.owners.items(), self.states, strict=True):
            if states.waiting:
                with owner.blame:
                    units = Batch.concatenate(states.waiting)
                    states.summarize(statistic, units, self.slicings, settings.bins)
                states.waiting = []


def _described(columns: Mapping[str, Any]) -> str:
    roles = [role for role in columns if role != POSITION]
    names = [f"{role.lstrip('#')} {columns[role] or ''}".strip() for role in roles]
    return ", ".join(names) or "single columns"


def _unlike(before: str, now: str) -> InputError:
    return InputError(
        f"Earlier rows came with {before}, but these with {now}. "
        "Give every batch the same roles, slices and columns."
    )
