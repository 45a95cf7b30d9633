"""Classification's counts, for each group."""

import functools
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Annotated, Any, ClassVar, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_classification import CountLabels, Totals, labels_of

_KEYS = "target", "prediction", "group"
_BINARY = {"average": "binary"}


class Groups(NamedTuple):
    """The groups that count, in sorted order."""

    names: Sequence[Any]
    #: The weight of the rows, by group, by whether they are positive, and by whether predicted so.
    counts: er.Array
    #: The groups that the option ``groups`` leaves out.
    others: Sequence[Any] = ()


class Rows(NamedTuple):
    """The group and the outcome of some measured rows, or of the cells that they add up to."""

    #: As in `Groups`.
    names: Sequence[Any]
    others: Sequence[Any]
    #: Each row's place in ``names``. A row of another group has the place after the last.
    groups: er.Array
    #: 2 if it is positive, plus 1 if it is predicted so.
    outcomes: er.Array

    @property
    def cells(self) -> er.Array:
        return np.asarray(self.groups.astype(np.intp) * 4 + self.outcomes)

    def counted(self, weights: er.Array | None) -> Groups:
        return self.of_totals(np.bincount(self.cells, weights))

    def of_totals(self, by_cell: er.Array) -> Groups:
        counts = np.zeros(4 * len(self.names))
        counts[: len(by_cell)] = by_cell[: len(counts)]
        return Groups(self.names, counts.reshape(-1, 2, 2), self.others)


@attrs.frozen
class CountGroups(CountLabels):
    """Finishes to `Groups`. It reads one label a row, so the options for other shapes are fixed."""

    groups: tuple[er.Label, ...] | None = attrs.field(default=None, eq=False)
    needs_target: bool = True
    average: Any = attrs.field(default="binary", init=False, eq=False)
    lists: None = attrs.field(default=None, init=False)
    multilabel: None = attrs.field(default=None, init=False)

    types: ClassVar[Mapping[str, er.ColumnType]] = {}
    same_columns = ("score", "group")
    truths = ("group",)

    def roles(self, available: Set[str]) -> tuple[str, ...]:
        roles = super().roles(available)
        reads_target = self.needs_target or "target" in available
        return *(roles if reads_target else roles[1:]), "group"

    def chunk_size(self, batch: er.Batch) -> int:
        return er.Statistic.chunk_size(self, batch)

    def measure(self, batch: er.Batch) -> er.Batch:
        if "target" not in batch:
            batch = batch.with_columns({"target": self._stand_in_target(batch)})
        batch, notes = self.without_ignored(batch)
        if not batch.size:
            return batch.derive({}, notes)
        labels_of(batch, "target")  # Refuse a multilabel target.
        units = self.measure_plain(batch)
        return units.derive({**units.columns, "group": _groups_of(batch)}, notes, units.choices)

    def _stand_in_target(self, batch: er.Batch) -> er.Coded:
        """Any valid labels will do, since a share of predictions does not depend on them."""
        if "prediction" in self.roles(batch.keys()):
            return labels_of(batch, "prediction")
        positive = 1 if self.positive is None else self.positive
        return er.Coded(np.zeros(batch.size, np.uint8), [positive])

    def summarize(self, batch: er.Batch) -> Totals:
        return Totals.of(list(map(batch.labels, _KEYS)), batch.get("weight"))

    def summarize_groups(self, batch: er.Batch, groups: er.Array, count: int) -> Iterable[Any]:
        return Totals.by_group(list(map(batch.labels, _KEYS)), batch.get("weight"), groups, count)

    def admit(self, units: er.Batch, options: er.Options, memory: Any) -> Any:
        return super().admit(units, {**options, **_BINARY}, memory)

    def resolve(self, states: Sequence[Totals], options: er.Options) -> er.Options:
        found = sorted(states[0].keys[2].values, key=er.label_order)
        for name in options["groups"] or ():
            if name not in found:
                hint = er.suggestion(str(name), list(map(str, found)))
                raise er.UsageError(f"groups lists {name!r}, but no row has that group. {hint}")
        return {**super().resolve(states, {**options, **_BINARY}), "average": None}

    def finish(self, state: Any) -> Any:
        return self._placed(*state.keys).counted(state.sums)

    def placed(self, units: er.Batch) -> Rows:
        return self._placed(*map(units.labels, _KEYS))

    def _placed(self, target: er.Coded, prediction: er.Coded, group: er.Coded) -> Rows:
        group = group.compact()
        found = sorted(group.values, key=er.label_order)
        names = [name for name in found if self.groups is None or name in self.groups]
        places = {name: place for place, name in enumerate(names)}
        groups = np.array([places.get(name, len(names)) for name in group.values]).take(group.codes)
        sides = self.coded_alike([target, prediction])
        actual, predicted = (side.codes == side.values.index(self.positive) for side in sides)
        others = [name for name in found if name not in places]
        return Rows(names, others, groups, 2 * actual + predicted)

    def resampler(self, batch: er.Batch) -> er.Resampler[Any]:
        rows = self.placed(batch)
        weights = batch.weights()[:, None]
        return er.Summed(weights, lambda sums: map(rows.of_totals, sums[:, :, 0]), rows.cells)


def _groups_of(batch: er.Batch) -> er.Coded:
    """Each row's group. Several columns make one for each combination, such as ``Black & Male``."""
    column = batch.labels("group")
    fractions = np.array([isinstance(name, float) and name % 1 > 0 for name in column.values])
    if fractions.any() and (bad := fractions[column.codes]).any():
        problem = "but a group is a word or a whole number. Cut a measurement into ranges first."
        raise batch.refuse("group", bad, problem)
    lists = np.array([isinstance(name, tuple | frozenset) for name in column.values])
    if lists.any() and (bad := lists[column.codes]).any():
        problem = "but a row is in one group. To combine several traits, give a column for each."
        raise batch.refuse("group", bad, problem)
    if column.codes.ndim == 1:
        return column
    sides = (er.Coded(codes, column.values) for codes in column.codes.reshape(batch.size, -1).T)
    return functools.reduce(_combined, sides)


def _combined(first: er.Coded, second: er.Coded) -> er.Coded:
    size = len(second.values)
    pairs = er.encode(first.codes.astype(np.intp) * size + second.codes).compact()
    return pairs.map(lambda pair: f"{first.values[pair // size]} & {second.values[pair % size]}")


#: For a formula of the targets and predictions of each group.
Outcomes = Annotated[Groups, functools.partial(CountGroups, needs_target=True)]
#: For a formula of the predictions alone, which can do without a target.
Selections = Annotated[Groups, functools.partial(CountGroups, needs_target=False)]
