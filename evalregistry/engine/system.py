"""A system whose data has all been read: a state for each statistic and slice."""

import functools
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import attrs

from evalregistry.concurrency import parallel_map
from evalregistry.data.batch import FINGERPRINT, POSITION, Batch
from evalregistry.definition.statistic import CHUNK_CELLS, Statistic, split
from evalregistry.engine import slices
from evalregistry.engine.repeated_ids import check_constant, count_once, with_searchable_columns
from evalregistry.engine.slices import Bins, Slice, Slicing
from evalregistry.engine.states import Gathered, States
from evalregistry.registry.plan import Plan
from evalregistry.settings import Settings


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
        if (
            self.statistic.key
            and self.statistic.key != POSITION
            and self.statistic.key in self.units
        ):
            return self.statistic.key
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


def measured_system(plan: Plan, gathered: Gathered, settings: Settings, name: str | None) -> System:
    """Measure the held rows and join the kept ones. An accumulator can go on gathering after it."""
    gathered.flush(plan, settings)
    notes, summaries = dict(gathered.notes), {}
    held = Batch.concatenate(gathered.held) if gathered.held else Batch({})
    if FINGERPRINT in held:
        held = count_once(held, notes)
    for key in held.key_roles:
        check_constant(key, held, *gathered.weightless)
        held = with_searchable_columns(key, held, refuses=gathered.search == "named")
    for (statistic, owner), states in zip(plan.owners.items(), gathered.states, strict=True):
        units = None
        if states.waiting or statistic.key in held:
            own = States(notes=dict(states.notes), choices=set(states.choices))
            if statistic.key in held:
                with owner.blame:
                    units = own.measure(statistic, held)
            else:
                units = count_once(Batch.concatenate(states.waiting), own.notes)
            states = own
        summaries[statistic] = Summary(statistic, states, units if units and units.size else None)
    slicings, across, choices = gathered.slicings, gathered.across, dict(gathered.choices)
    return System(
        plan, name, slicings, across, notes, choices, settings.bins, summaries, gathered.search
    )


def summarize_units(system: System, bins: Bins) -> None:
    """Turn the kept rows into states. All systems share the first one's cut points, in ``bins``."""
    for statistic, summary in system.summaries.items():
        if summary.units is not None:
            bins = system.bins = slices.cut_points(bins, summary.units)
            parts = summary.units.chunks(4 * CHUNK_CELLS)
            with system.plan.owners[statistic].blame:
                for part in parallel_map(functools.partial(_summarized, system, statistic), parts):
                    summary.states.absorb(statistic, part)


def _summarized(system: System, statistic: Statistic[Any, Any], units: Batch) -> States:
    states = States()
    states.summarize(statistic, units, system.slicings, system.bins)
    return states
