"""What has been gathered for one statistic: merged states, and rows not yet summarized."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import attrs

from evalregistry import slices
from evalregistry.batch import NOTHING, Batch
from evalregistry.slices import Bins, Slice, Slicing
from evalregistry.statistic import Statistic


def add_counts(total: dict[str, int], counts: Mapping[str, int]) -> None:
    for note, count in counts.items():
        total[note] = total.get(note, 0) + count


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
