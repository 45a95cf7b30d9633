"""Applies a metric's formula to a system's states, with its options resolved on all the data."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from evalregistry.data.batch import POSITION
from evalregistry.data.columns import Array, objects
from evalregistry.definition.generic import identity
from evalregistry.definition.metric import Metric
from evalregistry.definition.outcomes import Evidence, Outcome
from evalregistry.engine import slices
from evalregistry.engine.slices import Slice
from evalregistry.engine.system import Summary, System
from evalregistry.errors import Undefined
from evalregistry.registry.request import Request
from evalregistry.results.records import Row, Table
from evalregistry.results.serialization import plain

Cache = dict[Any, Any]  # Finished statistics, for the metrics that share them on one slice.

_MOST_COPIED = 1 << 20
_NO_OUTCOME = Outcome(math.nan)


@attrs.frozen(eq=False)
class Scorer:
    """One metric on one system."""

    system: System
    #: One for each of the metric's statistics.
    summaries: list[Summary]
    #: The metric, with its options resolved.
    request: Request
    #: The options that the data decided, and any other facts that `resolve` or a batch gave.
    choices: dict[str, Any]
    #: The options, as a result shows them.
    _shown: dict[str, Any]

    @classmethod
    def of(cls, index: int, system: System, systems: Sequence[System]) -> "Scorer":
        """The plan's metric at this index, with its unset options chosen on all systems' data."""
        request = system.plan.requests[index]
        summaries = [system.summaries[statistic] for statistic in request.statistics]
        ordered = [system, *[other for other in systems if other is not system]]
        choices: dict[str, Any] = {}
        for place, summary in enumerate(summaries):
            if () not in summary.states.by_slice:
                continue
            gathered = [other.summary(index, place).states.by_slice for other in ordered]
            states = [by_slice[()][0] for by_slice in gathered if () in by_slice]
            with request.blame:
                found = summary.statistic.resolve(states, request.options)
                found = {**found, **summary.states.agreed()}
                for name, value in found.items():
                    if value is not None and request.options.get(name) is None:
                        choices[name] = plain(value)
                request = request.with_defaults(found)
        return cls(system, summaries, request, choices, plain(request.options))

    @property
    def metric(self) -> Metric:
        return self.request.metric

    def finished(self, key: Slice, cache: Cache) -> list[Any]:
        values = []
        for summary, statistic in zip(self.summaries, self.request.statistics, strict=True):
            if key not in summary.states.by_slice:
                raise Undefined(f"there is no {self.unit} to evaluate")
            slot = id(summary), identity(statistic)
            if slot not in cache:
                cache[slot] = statistic.finish(summary.states.by_slice[key][0])
            values.append(cache[slot])
        return values

    @property
    def unit(self) -> str:
        """What ``n`` counts: the statistic's key, unless that is a role of the adapter's own."""
        key, adapter = self.summaries[0].statistic.key, self.system.plan.adapter
        return adapter.unit if key is None or key == POSITION or key in adapter.types else key

    def number(self, finished: Sequence[Any]) -> float:
        """The value alone, or NaN: what a replicate needs."""
        try:
            outcome = self.metric.formula(finished, self.request.options)
            return _number(outcome.value if isinstance(outcome, Outcome) else outcome)
        except Undefined:
            return math.nan

    def row(self, key: Slice, cache: Cache) -> Row:
        metric, undefined, table = self.metric, None, None
        outcome, value = _NO_OUTCOME, math.nan
        with self.request.blame:
            try:
                given = metric.formula(self.finished(key, cache), self.request.options)
                outcome = given if isinstance(given, Outcome) else Outcome(given)
                if isinstance(outcome.value, Mapping):
                    table = _table(outcome.value)
                else:
                    value = _number(outcome.value)
            except Undefined as reason:
                undefined = str(reason)
        counted = [] if key else [self.system.notes, *[own.states.notes for own in self.summaries]]
        notes = [f"{note}: {count:,}" for own in counted for note, count in own.items() if count]
        return Row(
            metric=self.request.text,
            name=metric.name,
            options=dict(self._shown),
            system=self.system.name,
            slice=slices.shown(key, self.system.bins),
            value=value,
            undefined=undefined,
            n=self.summaries[0].states.by_slice.get(key, (None, 0))[1],
            unit=self.unit,
            higher_is_better=metric.higher_is_better,
            range=(float(metric.range[0]), float(metric.range[1])),
            signature=self.request.signature,
            notes=[*(() if key else self.request.notes), *dict.fromkeys(notes), *outcome.notes],
            details={name: float(number) for name, number in outcome.details.items()},
            table=table,
            chart=metric.chart,
            ratio=metric.ratio,
            choices={} if key else {**self.choices, **plain(self.system.choices)},
        )

    def evidence(self, key: Slice, cache: Cache, value: float) -> Evidence:
        units = self.system.units_by_slice(self.summaries[0])[key]
        request = self.request
        return Evidence(
            request.statistics[0], units, self.finished(key, cache)[0], request.options, value
        )


def _number(value: Any) -> float:
    if not isinstance(value, float):
        if value is None or np.size(value) != 1:
            given = "None" if value is None else f"an array of shape {np.shape(value)}"
            raise TypeError(
                f"it gave {given}, not a number. Return their mean or, for a value a sample, "
                "use er.mean_metric"
            )
        value = np.asarray(value).item()  # As from a statistic that has one entry, for one class.
    if math.isnan(number := float(value)):
        raise Undefined("the formula gave NaN")
    return number


def _table(columns: Mapping[str, Any]) -> Table:
    table = {str(name): _column(cells) for name, cells in columns.items()}
    shapes = {cells.shape for cells in table.values()}
    if [len(shape) for shape in shapes] != [1]:
        raise ValueError("a table's columns must be flat and of one length")
    return table


def _column(cells: Any) -> Array:
    if isinstance(cells, list | tuple) and any(isinstance(cell, str) for cell in cells):
        return objects(cells)
    # It may be the state itself, which later updates change. Only a curve is too long to copy.
    column = np.asarray(cells)
    return column.copy() if column.size <= _MOST_COPIED else column
