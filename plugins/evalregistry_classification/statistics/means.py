"""Means of a value that each row gets from its target's score, in constant memory.

A plain score matrix follows the sorted labels, which one batch may not all hold. So a row is
scored for each column that its target could still turn out to have, and `finish` picks.
"""

import abc
from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_classification.arrays import row_sums
from evalregistry_classification.counts.totals import Totals
from evalregistry_classification.inputs.cells import cells_of, has_label, is_multilabel
from evalregistry_classification.inputs.columns import Columns, columns_of
from evalregistry_classification.inputs.scores import checked_probabilities, scores_of
from evalregistry_classification.labels import Labels, in_order
from evalregistry_classification.statistics.scores import Scored, ScoreStatistic, layout_of

#: Beyond so many unnamed columns, labels must be listed or be the columns' numbers.
MOST_OPEN_COLUMNS = 2048


class Mean(NamedTuple):
    value: float
    #: How many rows had their value clipped or, for multilabel data, how many labels.
    clipped: int = 0
    multilabel: bool = False


@attrs.frozen(eq=False)
class _Sum:
    settled: float = 0.0
    #: The sums that depend on a label's column, for each label and each column that it may have.
    open: Totals = attrs.field(factory=Totals)

    def __add__(self, other: "_Sum") -> "_Sum":
        return _Sum(self.settled + other.settled, self.open + other.open)

    def given(self, labels: Labels | None) -> float:
        if not self.open or not len(self.open.sums):
            return self.settled
        target, column = self.open.keys
        came_true = columns_of(target, labels or ()) == np.asarray(column)
        return self.settled + float(self.open.sums[came_true].sum())


@attrs.frozen
class RowValues(ScoreStatistic[Mean]):
    """A base whose measured ``score`` is each row's value, or its scores if that must wait."""

    positive: er.Label | None = None  # Here it prevents sharing, since `read` needs it.

    needs_probabilities: ClassVar[bool] = False
    rows_a_class = 4  # A chunk then has nearly all labels, so each has few possible columns.

    @abc.abstractmethod
    def of_binary(self, batch: er.Batch, is_positive: er.Array) -> er.Array:
        """The value of each score of a binary task."""

    @abc.abstractmethod
    def of_classes(self, matrix: er.Array, columns: er.Array) -> er.Array:
        """Each row's value if its target had each of these columns."""

    def matrix(self, batch: er.Batch, notes: dict[str, int]) -> er.Array:
        """The scores that `of_classes` gets."""
        return (
            checked_probabilities(batch, self.logits, notes)
            if self.needs_probabilities
            else scores_of(batch)
        )

    def clipped(self, values: er.Array) -> er.Array | None:
        """Which values were cut off at a limit, if there is one."""
        return None

    def read(self, batch: er.Batch, notes: dict[str, int]) -> dict[str, Any]:
        if is_multilabel(batch):
            return self.of_labels(batch, cells_of(batch, "target"))
        target, columns = batch.labels("target"), Columns.of(batch, "score")
        if columns.width == 1:
            positive = 1 if self.positive is None else self.positive  # `resolve` checks that.
            return {"score": self.of_binary(batch, has_label(target, positive))}
        matrix = self.matrix(batch, notes)
        is_open = columns.count_from_one if columns.names else columns.width <= MOST_OPEN_COLUMNS
        if self.labels is None and is_open:  # Only all the data tells each label's column.
            return {"score": matrix}
        return {"score": self.of_classes(matrix, self._places(target.compact(), columns))[:, 0]}

    def of_labels(self, batch: er.Batch, target: er.Array) -> dict[str, Any]:
        """The measured columns of multilabel rows, whose cells that do not count are NaN."""
        counted = target == target
        if counted.all():
            cells, sizes = self.of_binary(batch, target), target.shape[1]
        else:
            cells = np.where(counted, self.of_binary(batch, np.where(counted, target, 0)), 0)
            sizes = row_sums(counted)
        clipped = self.clipped(cells)
        return {
            "score": row_sums(cells) / sizes,
            "counted": np.full(batch.size, sizes / target.shape[1]),
            "clipped": np.zeros(batch.size) if clipped is None else row_sums(clipped),
        }

    def _places(self, target: er.Coded, columns: Columns) -> er.Array:
        """Each row's column. `resolve` refuses a label that has none."""
        if self.labels is not None:
            columns.check_labels(self.labels)
            return columns_of(target, self.labels)[:, None]
        numbered = columns.are_numbered_by(set(target.values))
        if not (numbered or columns.names):
            raise er.InputError(
                f"With more than {MOST_OPEN_COLUMNS:,} score columns, the target must be a "
                f"column's number, from 0 to {columns.width - 1:,}, or be listed in labels."
            )
        places = [
            (label if numbered else -1) if (place := columns.named(label)) is None else place
            for label in target.values
        ]
        return np.array(places).take(target.codes)[:, None]

    def add_up(self, units: er.Batch) -> tuple[Any, ...]:
        values, weights, keys = units["score"], _weights(units), []
        if values.ndim == 2:
            target, width = units.labels("target").compact(), values.shape[1]
            columns = _possible_columns(target, layout_of(units))
            values = self.of_classes(values, columns)
            if columns.shape[1] > 1:
                keys = [target[:, None], er.Coded(columns, range(width))]

        def total(cells: er.Array | None) -> _Sum:
            if cells is None:
                return _Sum()
            return _Sum(open=Totals.of(keys, cells)) if keys else _Sum(float(cells.sum()))

        clipped = total(units["clipped"] if "clipped" in units else self.clipped(values))
        if weights is None:
            return units.size, total(values), clipped
        return float(weights.sum()), total((values.T * weights).T), clipped

    def finish_plain(self, state: Scored) -> Mean:
        weight, total, clipped = state.sums
        count = round(clipped.given(self.labels))
        return Mean(total.given(self.labels) / weight, count, state.multilabel)

    def values(self, units: er.Batch) -> er.Array:
        """Each measured row's value, once the options are resolved."""
        if (score := units["score"]).ndim == 1:
            return score
        columns = columns_of(units.labels("target"), self.labels or ())
        return self.of_classes(score, columns[:, None])[:, 0]

    def plain_resampler(self, rows: er.Batch) -> er.Resampler[Mean]:
        weights = rows.weights() * rows.get("counted", 1)
        terms = np.array([self.values(rows) * weights, weights]).T
        return er.Summed(terms, lambda sums: map(Mean, (sums[:, 0] / sums[:, 1]).tolist()))


def _weights(units: er.Batch) -> er.Array | None:
    """A multilabel row weighs by the share of its cells that count, so that cells weigh alike."""
    return units.weights() * units["counted"] if "counted" in units else units.get("weight")


def _possible_columns(target: er.Coded, layout: Columns) -> er.Array:
    """The columns that each row's target may turn out to have."""
    if layout.names:  # Class 1 has the column p_1, or p_2 if a class 0 turns up.
        named = [min(layout.named(label) or 0, layout.width - 2) for label in target.values]
        lowest, count = np.array(named).take(target.codes), 2
    else:
        lowest = columns_of(target, in_order(target.values)[: layout.width])
        count = max(layout.width - len(target.values), 0) + 1
    return lowest[:, None] + np.arange(count)  # type: ignore[no-any-return]
