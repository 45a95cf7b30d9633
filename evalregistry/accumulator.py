"""An evaluation that is fed batch by batch."""

import copy
from collections.abc import Mapping
from typing import Any, Unpack

from evalregistry.conclusion import conclude
from evalregistry.errors import UsageError
from evalregistry.gates import Requirements
from evalregistry.gathering import Gathered, gather
from evalregistry.plan import Plan
from evalregistry.pool import Threads
from evalregistry.queueing import Queue
from evalregistry.reading import Reading
from evalregistry.result import Result
from evalregistry.settings import Roles, Settings
from evalregistry.system import System


class Accumulator:
    """Gives the value that one evaluation of all its rows would. Get one from a `Composer`.

    It pickles. Use each from one thread at a time.
    """

    def __init__(
        self, plan: Plan, settings: Settings, requirements: Requirements | None, threads: int | None
    ) -> None:
        self._plan, self._settings, self._threads = plan, settings, threads
        self._requirements = requirements
        self.reset()

    def reset(self) -> None:
        """Forget all rows."""
        self._gathered, self._queue = Gathered.nothing(self._plan), Queue()

    def update(self, data: Any = None, **roles: Unpack[Roles]) -> None:
        """Add rows, given as to `evaluate`. If that fails, the accumulator is as it was."""
        if data is not None or not self._queue.add(roles):
            self._flush()
            self._read(data, roles)
            self._queue.expect(self._plan, roles if data is None else {})

    def merge(self, other: "Accumulator") -> "Accumulator":
        """Add the rows of another accumulator of the same metrics, which stays as it is."""
        if other._identity() != self._identity():
            metrics = [[request.text for request in each._plan.requests] for each in (self, other)]
            raise UsageError(
                f"Accumulators merge only with the same metrics, options and settings: this one "
                f"has {metrics[0]}, the other {metrics[1]}. Make both from one Composer."
            )
        self._flush()
        other._flush()
        gathered = copy.deepcopy(other._gathered)
        tallies = dict(zip(other._statistics(), gathered.tallies, strict=True))
        gathered.tallies = [tallies[name] for name in self._statistics()]
        self._absorb(gathered)
        return self

    def compute(self) -> Result:
        """The result so far. Updates can go on afterwards."""
        self._flush()
        with Threads(self._threads):
            system = System(self._plan, self._gathered, self._settings)
            system.count_once(refuse=False)
            return conclude([system], self._settings, self._requirements, {})

    def _read(self, data: Any, roles: Mapping[str, Any]) -> None:
        reading = Reading(self._plan, self._settings, data, roles)
        with Threads(self._threads):
            chunks = reading.chunks(identify=True, partial=True)
            self._absorb(gather(reading, chunks, borrowed=True))

    def _flush(self) -> None:
        if roles := self._queue.joined():
            self._read(None, roles)
            self._queue.clear()

    def _absorb(self, new: Gathered) -> None:
        total = self._gathered
        if new.keeps_units or new.held:
            new.follow(total.rows)
        total.absorb(self._plan, new)
        if total.backlog >= 1:
            total.settle(self._plan, self._settings)

    def _identity(self) -> object:
        settings = self._settings
        signatures = {request.signature for request in self._plan.requests}
        return signatures, settings.keeps_units, settings.bins

    def _statistics(self) -> list[tuple[str, int]]:
        """A name for each statistic that holds in any process and for any order of the metrics."""
        requests = self._plan.requests
        return [
            min(
                (each.signature, each.statistics.index(statistic))
                for each in requests
                if statistic in each.statistics
            )
            for statistic in self._plan.owners
        ]
