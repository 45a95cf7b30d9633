"""A system whose data has all been read: a state for each statistic and slice."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from evalregistry.concurrency import parallel_map
from evalregistry.data.batch import FINGERPRINT, POSITION, Batch
from evalregistry.data.cleaning import DROPPED
from evalregistry.definition.statistic import CHUNK_CELLS, Statistic, split
from evalregistry.engine import slices
from evalregistry.engine.repeated_ids import check_constant, count_once
from evalregistry.engine.slices import Bins, Slice
from evalregistry.engine.states import Gathered, Tally, measured
from evalregistry.registry.plan import Plan
from evalregistry.settings import Settings


@attrs.define
class Summary:
    """One statistic's share of a system."""

    statistic: Statistic[Any, Any]
    tally: Tally
    #: The measured rows, if they were kept.
    units: Batch | None

    @property
    def key(self) -> str:
        """The column that tells units apart."""
        keys = filter(None, [self.statistic.key, "id"])
        return next((key for key in keys if key in (self.units or ())), POSITION)


class System:
    """Leaves what was gathered as it is, so that an accumulator can go on."""

    def __init__(
        self, plan: Plan, gathered: Gathered, settings: Settings, name: str | None = None
    ) -> None:
        gathered.settle(plan, settings)
        self.plan, self.name, self.settings = plan, name, settings
        self.slicings, self.across = gathered.slicings, gathered.across
        self.notes = dict(gathered.notes)
        self.dropped = self.notes.get(DROPPED, 0)
        self.bins: Bins = settings.bins
        self.summaries: dict[Statistic[Any, Any], Summary] = {}
        held = Batch.concatenate(gathered.held) if gathered.held else None
        if held is not None and FINGERPRINT in held:
            held = count_once(held, self.notes)
        for (statistic, owner), tally in zip(plan.owners.items(), gathered.tallies, strict=True):
            units = Batch.concatenate(tally.waiting) if tally.waiting else None
            if units is not None or statistic.key in (held or ()):
                tally = Tally(notes=dict(tally.notes), choices=set(tally.choices))
            if held is not None and statistic.key in held:
                check = functools.partial(check_constant, statistic.key, held, *gathered.weightless)
                held.shared(("constant", statistic.key), check)
                with owner.blame:
                    units = measured(statistic, held, tally)
            elif units is not None:
                units = count_once(units, tally.notes)
            self.summaries[statistic] = Summary(
                statistic, tally, units if units and units.size else None
            )

    def summarize(self, bins: Bins | None = None) -> None:
        """Turn the kept rows into states. ``bins`` are another system's cut points."""
        kept = [(each, each.units) for each in self.summaries.values() if each.units is not None]
        if kept:
            self.bins = slices.cut_points(self.bins, kept[0][1]) if bins is None else bins
        for summary, units in kept:
            tally_of = functools.partial(self._tally, summary.statistic)
            with self.plan.owners[summary.statistic].blame:
                for part in parallel_map(tally_of, units.chunks(4 * CHUNK_CELLS)):
                    summary.tally.absorb(summary.statistic, part)

    def _tally(self, statistic: Statistic[Any, Any], units: Batch) -> Tally:
        tally = Tally()
        tally.summarize(statistic, units, self.slicings, self.bins)
        return tally

    def summary(self, metric: int, statistic: int) -> Summary:
        """By its place in the plan, since another system's options may make another statistic."""
        return self.summaries[self.plan.requests[metric].statistics[statistic]]

    def slices(self) -> Sequence[Slice]:
        return list({key for each in self.summaries.values() for key in each.tally.groups})

    def units_by_slice(self, summary: Summary) -> Mapping[Slice, Batch]:
        if (units := summary.units) is None:
            return {}

        def divide() -> dict[Slice, Batch]:
            parts: dict[Slice, Batch] = {(): units}
            for slicing in self.slicings:
                numbers, keys = slices.groups(units, slicing, self.bins)
                parts.update(zip(keys, split(units, numbers, len(keys)), strict=True))
            return parts

        return units.shared("slices", divide)
