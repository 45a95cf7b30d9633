"""The last step of the pass: from what was gathered to a state for each statistic and slice."""

import functools
from collections.abc import Mapping, Set
from typing import Any

from evalregistry.concurrency import parallel_map
from evalregistry.data.batch import FINGERPRINT, Batch
from evalregistry.definition.statistic import CHUNK_CELLS, Statistic
from evalregistry.engine import slices
from evalregistry.engine.alignment import align
from evalregistry.engine.repeated_ids import check_constant, count_once, with_searchable_columns
from evalregistry.engine.slices import Bins
from evalregistry.engine.states import Gathered, States
from evalregistry.engine.system import Summary, System
from evalregistry.registry.plan import Plan
from evalregistry.settings import Settings


def finish(gathered: Mapping[Any, tuple[Plan, Gathered]], settings: Settings) -> list[System]:
    """From what was gathered for each system, by its name, to a state for each slice.

    Kept rows are summarized last, since a comparison may first have to drop some of them.
    """
    roles = set.intersection(*[set(own.roles) for _, own in gathered.values()])
    systems = [_measured(*gathered[name], roles, settings, name) for name in gathered]
    if settings.paired:
        align(systems)
    for system in systems:
        summarize_units(system, systems[0].bins)
    return systems


def _measured(
    plan: Plan, gathered: Gathered, roles: Set[str], settings: Settings, name: str | None
) -> System:
    """Measure the held rows and join the kept ones. An accumulator can go on gathering after it.

    ``roles`` are those that all the systems have.
    """
    gathered.flush(plan, settings)
    states_of, plan = dict(zip(plan.owners, gathered.states, strict=True)), plan.given(roles)
    notes, summaries = dict(gathered.notes), {}
    held = Batch.concatenate(gathered.held) if gathered.held else Batch({})
    if FINGERPRINT in held:
        held = count_once(held, notes)
    for key in held.key_roles:
        check_constant(key, held, *gathered.weightless)
        held = with_searchable_columns(key, held, refuses=gathered.search == "named")
    for statistic, owner in plan.owners.items():
        states, units = states_of[statistic], None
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
