"""An evaluation that is fed batch by batch."""

import copy
from collections.abc import Mapping
from typing import Any, NamedTuple, Unpack

from evalregistry.concurrency import Threads
from evalregistry.data.batch import Batch
from evalregistry.engine.chunks import Reading, file_access
from evalregistry.engine.finishing import finish
from evalregistry.engine.gathering import gather
from evalregistry.engine.repeated_ids import new_targets
from evalregistry.engine.small_updates import Queue
from evalregistry.engine.states import Gathered
from evalregistry.errors import UsageError
from evalregistry.registry.plan import Plan
from evalregistry.results.result import Result
from evalregistry.scoring.assemble import conclude
from evalregistry.scoring.gates import Requirements
from evalregistry.settings import Roles, Settings


class State(NamedTuple):
    """What an accumulator has seen. It holds no metric's function, so any process can load it."""

    metrics: list[str]
    identity: object
    statistics: list[tuple[str, int]]
    gathered: Gathered
    memories: dict[str, Any]


class Accumulator:
    """An evaluation that is fed batch by batch. It gives what one call on all the rows would.

    Get one from a `Composer`. It pickles. Use it from one thread at a time.

    >>> import evalregistry as er
    >>> accumulator = er.Composer("accuracy").accumulator()
    >>> accumulator.update(target=[0, 1], prediction=[0, 0])
    >>> accumulator.update(target=[1, 1], prediction=[1, 1])
    >>> accumulator.compute()["accuracy"]
    0.75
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
        self._admitted: dict[Any, Any] = {}
        self._memories: dict[str, Any] = {}
        self._targets: dict[str, float] = {}

    def update(self, data: Any = None, **roles: Unpack[Roles]) -> None:
        """Add rows, given as to `evaluate`. If that fails, the accumulator is as it was.

        :param data: A table whose columns the roles name, if they are not the values themselves.
        :param roles: ``target``, ``prediction`` and the other :class:`~.settings.Roles`.
        """
        if data is not None or not self._queue.add(roles):
            self._flush()
            self._read(data, roles)
            self._queue.expect(self._plan, roles if data is None else {})

    def state(self) -> State:
        """What to send to another process, for `merge`. It holds until the next change here."""
        self._flush()
        metrics = [request.text for request in self._plan.requests]
        return State(metrics, self._identity(), self._statistics(), self._gathered, self._memories)

    def merge(self, other: "Accumulator | State") -> "Accumulator":
        """Add the rows of another accumulator of the same metrics, which stays as it is."""
        own, state = self.state(), other.state() if isinstance(other, Accumulator) else other
        if not isinstance(state, State):
            raise UsageError(f"merge takes an accumulator or its state(), not {other!r:.60}.")
        if state.identity != own.identity:
            raise UsageError(
                f"Accumulators merge only with the same metrics, options and settings: this one "
                f"has {own.metrics}, the other {state.metrics}. Make both from one Composer."
            )
        gathered = copy.deepcopy(state.gathered)
        by_name = dict(zip(state.statistics, gathered.states, strict=True))
        gathered.states = [by_name[name] for name in own.statistics]
        self._absorb(gathered)
        self._memories = state.memories | self._memories
        return self

    def compute(self) -> Result:
        """The result so far. Updates can go on afterwards."""
        self._flush()
        with Threads(self._threads):
            systems = finish({None: (self._plan, self._gathered)}, self._settings)
            return conclude(systems, self._settings, self._requirements, {})

    def _read(self, data: Any, roles: Mapping[str, Any]) -> None:
        with Threads(self._threads), file_access(self._settings, data, roles):
            reading = Reading.of(self._plan, self._settings, data, roles)
            chunks = reading.chunks(identify=True, partial=True)
            memories = dict(self._memories)
            new = gather(reading, chunks, memories)
            self._absorb(new)
        self._memories = memories

    def _flush(self) -> None:
        if roles := self._queue.joined():
            self._read(None, roles)
            self._queue.clear()

    def _absorb(self, new: Gathered) -> None:
        total = self._gathered
        targets = new_targets(new.states[0].waiting, self._targets)
        if new.keeps_units or new.held or new.weightless:
            new.follow(total.rows)
        if new.held:
            if total.roles:  # Check this first: `admit` remembers the rows that it accepts.
                total.check_alike(new)
            rows = self._plan.adapter.admit(Batch.concatenate(new.held), self._admitted)
            rows.key_roles = new.held[0].key_roles
            new.held = [rows] if rows.size else []
        total.absorb(self._plan, new)
        self._targets.update(targets)
        if total.backlog >= 1:
            total.flush(self._plan, self._settings)

    def _identity(self) -> object:
        settings = self._settings
        signatures = {request.signature for request in self._plan.requests}
        return signatures, settings.keeps_units, settings.bins, settings.periods, settings.where

    def _statistics(self) -> list[tuple[str, int]]:
        """A name for each statistic that holds in any process and for any order of the metrics."""
        requests = self._plan.requests
        return [
            min(
                (request.signature, request.statistics.index(statistic))
                for request in requests
                if statistic in request.statistics
            )
            for statistic in self._plan.owners
        ]
