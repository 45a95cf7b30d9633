"""One metric on one data set, and the ways in which the laws compute its value."""

import contextlib
import copy
import functools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import attrs
import numpy as np

from evalregistry.accumulator import Accumulator
from evalregistry.concurrency import Threads
from evalregistry.data.batch import Batch, is_carried
from evalregistry.data.columns import Array
from evalregistry.definition.statistic import Statistic
from evalregistry.engine.chunks import Chunk, Reading
from evalregistry.engine.finishing import finish
from evalregistry.engine.gathering import gather
from evalregistry.errors import Error, Undefined
from evalregistry.registry.plan import ROLES, Plan
from evalregistry.registry.request import Request
from evalregistry.scoring.scorer import Scorer
from evalregistry.settings import DEFAULTS, Settings
from evalregistry.testing.values import Value

Data: TypeAlias = dict[str, Any]

FEWEST_ROWS = 4


class Broken(Exception):
    """Says what was seen that a law forbids."""


class Inapplicable(Exception):
    """The law says nothing about this metric."""


@attrs.frozen(slots=False, eq=False)
class Trial:
    plan: Plan
    name: str
    data: Data
    tolerance: float
    seed: int

    @classmethod
    def of(
        cls, plan: Plan, name: str, columns: Mapping[str, Any], tolerance: float, seed: int
    ) -> "Trial":
        """A trial on these columns, without the roles that only other metrics read."""
        read = {role for statistic in plan.owners for role in statistic.roles(columns.keys())}
        data = {
            role: list(values) if isinstance(values, list | tuple) else np.asarray(values)
            for role, values in columns.items()
            if role in read or is_carried(role)
        }
        return cls(plan, name, data, tolerance, seed)

    @property
    def request(self) -> Request:
        return self.plan.requests[0]

    @property
    def size(self) -> int:
        return len(next(iter(self.data.values())))

    def random(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def rows(self, rows: Iterable[int] | None = None) -> Data:
        """A copy of some rows, or of all, so that no run can affect another."""
        chosen = list(range(self.size) if rows is None else rows)
        return {
            role: [copy.deepcopy(values[row]) for row in chosen]
            if isinstance(values, list)
            else copy.deepcopy(values[chosen])
            for role, values in self.data.items()
        }

    def parts(self, count: int, singles: int = 0) -> list[Data]:
        """All rows in order: some one by one, and then the rest in parts of unequal size."""
        singles = max(min(singles, self.size - count), 0)
        rest = cut(self.size - singles, count, self.random())
        return [self.rows(part) for part in [*np.c_[:singles], *(p + singles for p in rest)]]

    @property
    def key(self) -> str | None:
        """The role that names the units, if the data has one."""
        keys = [*(statistic.key for statistic in self.request.statistics), "id"]
        return next((key for key in keys if key in self.data), None)

    def spread(self, draw: Callable[[int], Array]) -> Array:
        """Draw a number for each unit, and give it to each of the unit's rows."""
        names = np.array(self.data[self.key], str) if self.key else np.arange(self.size)
        distinct, units = np.unique(names, return_inverse=True)
        return draw(len(distinct))[units]

    @property
    def could_take_weights(self) -> bool:
        offer = {*self.data, "weight"}
        return all("weight" in statistic.roles(offer) for statistic in self.request.statistics)

    def with_weights(self) -> list["Trial"]:
        if "weight" in self.data or not self.could_take_weights:
            return []
        data = {**self.data, "weight": self.spread(lambda n: self.random().uniform(0.2, 3, n))}
        return [attrs.evolve(self, name=f"{self.name} with weights", data=data)]

    def why_unusable(self) -> str | Error | None:
        if not all(
            np.ndim(column) for column in self.data.values() if not isinstance(column, list)
        ):
            return "each role must hold a list or an array, not a file or a single value"
        if len(sizes := {len(values) for values in self.data.values()}) > 1:
            return f"its roles have unequal lengths, from {min(sizes):,} to {max(sizes):,}"
        try:
            self.plan.needs(self.data.keys())
            if self.size < FEWEST_ROWS:
                return f"the laws need {FEWEST_ROWS} rows or more"
            whole = self.whole
        except Error as error:
            return error
        return None if whole.is_table or math.isfinite(whole.number) else f"it is {whole}"

    def scorer(
        self, data: Data, settings: Settings = DEFAULTS, chunk_size: int | None = None
    ) -> Scorer:
        """Evaluate. ``chunk_size`` makes the core treat a few rows as it would a full chunk."""
        reading = Reading.of(self.plan, settings, None, {"roles": data})
        chunks = reading.chunks(settings.keeps_units)
        if chunk_size:
            chunks = (
                Chunk(small, 1.0) for chunk, _ in chunks for small in chunk.chunks(chunk_size)
            )
        systems = finish({None: (self.plan, gather(reading, chunks))}, settings)
        return Scorer.of(0, systems[0], systems)

    def value(self, data: Data, threads: int = 1, chunk_size: int | None = None) -> Value:
        with Threads(threads):
            return Value.of_row(self.scorer(data, chunk_size=chunk_size).row((), {}))

    def number(self, data: Data) -> float:
        """The value, or NaN if the metric refuses the data, as it may when a law made that up."""
        with contextlib.suppress(Error):
            return self.value(data).number
        return math.nan

    @functools.cached_property
    def whole(self) -> Value:
        return self.value(self.rows())

    def fed(
        self, *parts: Data, into: Accumulator | None = None, settle: bool = True
    ) -> Accumulator:
        """An accumulator after these updates. ``settle`` calls compute() between them."""
        accumulator = into or Accumulator(self.plan, DEFAULTS, None, 1)
        for part in parts:
            own = {role: part[role] for role in part if role not in ROLES}
            given: Data = {role: part[role] for role in part if role in ROLES}
            accumulator.update(**given, **({"roles": own} if own else {}))
            if settle:
                with contextlib.suppress(Error):  # The rows so far may be too few for a value.
                    accumulator.compute()
        return accumulator

    def measured(self) -> "Measured":
        scorer = self.scorer(self.rows(), Settings(samples=True))
        pairs = [(summary.statistic, summary.units or Batch({})) for summary in scorer.summaries]
        return Measured(scorer, pairs)

    def expect(self, found: Value | Accumulator, how: str) -> None:
        """Require the value of all rows at once."""
        if isinstance(found, Accumulator):
            found = Value.of_row(found.compute().results[0])
        self.compare(self.whole, "on all rows at once", found, how)

    def compare(self, one: Value, first_way: str, other: Value, second_way: str) -> None:
        if shown := one.difference(other, self.tolerance):
            raise Broken(f"It gives {shown[0]} {first_way}, but {shown[1]} {second_way}.")


@attrs.frozen
class Measured:
    """A metric's measured rows, for calling its statistics directly."""

    scorer: Scorer
    #: Each statistic that summarizes, with the rows that it has measured.
    pairs: list[tuple[Statistic[Any, Any], Batch]]

    @property
    def request(self) -> Request:
        """With its unset options filled in, as ``finish`` needs them."""
        return self.scorer.request

    def of_states(self, states: Sequence[Any]) -> Value:
        pairs = zip(self.request.statistics, states, strict=True)
        return self.of_finished([statistic.finish(state) for statistic, state in pairs])

    def of_finished(self, finished: Sequence[Any]) -> Value:
        try:
            return Value.of_formula(self.request.metric.formula(finished, self.request.options))
        except (Undefined, ValueError, ArithmeticError) as reason:  # As on a part with one class.
            return Value(undefined=str(reason))


def cut(size: int, count: int, random: np.random.Generator) -> list[Array]:
    """``range(size)`` cut at random into at most ``count`` parts, none of them empty."""
    ends = random.permutation(np.arange(1, size))[: count - 1]
    return np.split(np.arange(size), np.sort(ends))
