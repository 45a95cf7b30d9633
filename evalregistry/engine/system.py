"""A system whose data has all been read: a state for each statistic and slice."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import attrs

from evalregistry.data.batch import POSITION, Batch
from evalregistry.definition.statistic import Statistic, split
from evalregistry.engine import slices
from evalregistry.engine.slices import Bins, Slice, Slicing
from evalregistry.engine.states import States
from evalregistry.registry.plan import Plan


@attrs.define
class Summary:
    """One statistic's share of a system."""

    statistic: Statistic[Any, Any]
    states: States
    #: The measured rows, if they were kept.
    units: Batch | None

    @property
    def key(self) -> str:
        """The column that tells units apart. Beside a key, an id is unique only within that key."""
        if self.units is None:
            return POSITION
        key = self.statistic.key
        if key and key != POSITION and key in self.units:
            return key
        return "id" if "id" in self.units and not self.units.key_roles else POSITION


@attrs.define(eq=False)
class System:
    """One model's data, summarized. Make it with `finish`."""

    plan: Plan
    name: str | None
    slicings: Sequence[Slicing]
    across: str | None
    notes: dict[str, int]
    #: How the adapter read the input.
    choices: Mapping[str, Hashable]
    bins: Bins
    summaries: dict[Statistic[Any, Any], Summary]
    #: ``all`` or ``named``, if its units have columns to search.
    search: str | None

    def summary(self, metric: int, statistic: int) -> Summary:
        """By its place in the plan, since another system's options may make another statistic."""
        return self.summaries[self.plan.requests[metric].statistics[statistic]]

    def slices(self) -> Sequence[Slice]:
        return list({key for own in self.summaries.values() for key in own.states.by_slice})

    def units_by_slice(self, summary: Summary) -> Mapping[Slice, Batch]:
        if (units := summary.units) is None:
            return {}

        def divide() -> dict[Slice, Batch]:
            parts: dict[Slice, Batch] = {(): units}
            for slicing in self.slicings:
                rows = slices.once_a_slice(units, slicing)
                numbers, keys = slices.groups(rows, slicing, self.bins)
                parts.update(zip(keys, split(rows, numbers, len(keys)), strict=True))
            return parts

        return units.shared("slices", divide)
