"""How often each target meets each prediction, whatever the labels mean."""

import functools
from collections.abc import Callable, Iterable, Set
from typing import Annotated, Any

import attrs

import evalregistry as er
from evalregistry_classification.counts.confusion import JointCounts
from evalregistry_classification.counts.totals import Totals
from evalregistry_classification.inputs.cells import labels_of
from evalregistry_classification.statistics.base import LabelledStatistic, Value


@attrs.frozen
class CountPairs(LabelledStatistic[JointCounts]):
    """Counts pairs of labels, which the two sides need not share."""

    swappable = False
    keeps_rows = False

    def roles(self, available: Set[str]) -> tuple[str, ...]:
        return er.with_weight(available, "target", "prediction")

    def measure(self, batch: er.Batch) -> er.Batch:
        batch, notes = self.without_ignored(batch)
        columns = {role: labels_of(batch, role) for role in ("target", "prediction")}
        return batch.derive(columns, notes)

    def summarize(self, batch: er.Batch) -> Totals:
        return Totals.of(pair_of(batch), batch.get("weight"))

    def summarize_groups(self, batch: er.Batch, groups: er.Array, count: int) -> Iterable[Any]:
        return Totals.by_group(pair_of(batch), batch.get("weight"), groups, count)

    def finish(self, state: Totals) -> JointCounts:
        target, prediction = state.keys
        return JointCounts(target, prediction, state.sums)

    def resampler(self, batch: er.Batch) -> er.Resampler[JointCounts]:
        totals = self.summarize(batch)
        (target, prediction), cells = totals.keys, totals.places(pair_of(batch))
        return summed_cells(batch, cells, functools.partial(JointCounts, target, prediction))


def pair_of(units: er.Batch) -> list[er.Coded]:
    return [units.labels("target"), units.labels("prediction")]


def summed_cells(
    units: er.Batch, cells: er.Array, finish: Callable[[er.Array], Value]
) -> er.Summed[Value]:
    """The resampler of a table of counts, given each row's cell."""
    return er.Summed(units.weights()[:, None], lambda sums: map(finish, sums[:, :, 0]), cells)


Contingency = Annotated[JointCounts, CountPairs]
