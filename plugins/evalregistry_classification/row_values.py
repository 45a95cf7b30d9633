"""Means of a value that each row gets from its target's score, in constant memory.

A plain score matrix follows the sorted labels, which one batch may not all hold. So a row is
scored for each column that its target could still turn out to have, and `finish` picks.
"""

import abc
import math
from typing import Annotated, Any, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_classification import inputs
from evalregistry_classification.arithmetic import largest, row_sums, sigmoid
from evalregistry_classification.classes import Labels, in_order
from evalregistry_classification.one_hot import SHARES
from evalregistry_classification.score_columns import Columns, columns_of
from evalregistry_classification.score_statistic import (
    Scored,
    ScoreStatistic,
    checked_probabilities,
    in_target_order,
)
from evalregistry_classification.shapes import AnyShape
from evalregistry_classification.totals import Totals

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

    labels: Labels | None = None
    positive: er.Label | None = None

    rows_a_class = 4  # A chunk then has nearly all labels, so each has few possible columns.

    @abc.abstractmethod
    def of_binary(self, batch: er.Batch, is_positive: er.Array) -> er.Array:
        """The value of each score of a binary task."""

    @abc.abstractmethod
    def of_classes(self, matrix: er.Array, columns: er.Array) -> er.Array:
        """Each row's value if its target had each of these columns."""

    def matrix(self, batch: er.Batch, notes: dict[str, int]) -> er.Array:
        return checked_probabilities(batch, self.logits, notes)

    def clipped(self, values: er.Array) -> er.Array | None:
        return None

    def read(self, batch: er.Batch, notes: dict[str, int]) -> dict[str, Any]:
        if inputs.is_multilabel(batch):
            return self.of_labels(batch, inputs.cells_of(batch, "target"))
        target, columns = batch.labels("target"), Columns.of(batch, "score")
        if columns.width == 1:
            positive = 1 if self.positive is None else self.positive  # `resolve` checks that.
            return {"score": self.of_binary(batch, inputs.has_label(target, positive))}
        matrix = self.matrix(batch, notes)
        is_open = columns.count_from_one if columns.names else columns.width <= MOST_OPEN_COLUMNS
        if self.labels is None and is_open:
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
            columns = _possible_columns(target, units.labels("layout").values[0])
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

    def finish(self, state: Scored) -> Mean:
        weight, total, clipped = state.sums
        count = round(clipped.given(self.labels))
        return Mean(total.given(self.labels) / weight, count, state.multilabel)

    def values(self, units: er.Batch) -> er.Array:
        """Each measured row's value, once the options are resolved."""
        if (score := units["score"]).ndim == 1:
            return score
        columns = columns_of(units.labels("target"), self.labels or ())
        return self.of_classes(score, columns[:, None])[:, 0]

    def resampler(self, batch: er.Batch) -> er.Resampler[Mean]:
        weights = batch.weights() * batch.get("counted", 1)
        terms = np.array([self.values(batch) * weights, weights]).T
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


def pick(matrix: er.Array, columns: er.Array) -> er.Array:
    return matrix[np.arange(len(matrix))[:, None], columns]


@attrs.frozen
class LogLosses(AnyShape[Mean], RowValues):
    clip: Annotated[float, er.Within(0, 0.25)] = math.ulp(1.0)

    takes_soft_labels = True

    def target_of(self, batch: er.Batch) -> er.Array | er.Coded:
        """Soft labels are rounded here, for the checks of classes. `read` scores them as given."""
        if (shares := batch.shared(_soft_labels, lambda: _soft_labels(batch))) is not None:
            batch = batch.with_columns({"target": shares.round()})
        return super().target_of(batch)

    def read(self, batch: er.Batch, notes: dict[str, int]) -> dict[str, Any]:
        if SHARES in batch:
            shares, losses = batch[SHARES], self._loss(self.matrix(batch, notes).copy())
            return {"score": row_sums(shares * np.where(shares > 0, losses, 0))}
        soft = batch.shared(_soft_labels, lambda: _soft_labels(batch))
        if soft is None or inputs.is_multilabel(batch):
            return super().read(batch, notes)
        if inputs.scores_of(batch).ndim > 1 or self.positive not in (None, 1):
            raise er.InputError(
                "A soft label is the probability of the class 1. Give that class's score alone, "
                "or give the target a column for each class too."
            )
        return {"score": self.of_binary(batch, soft)}

    def of_binary(self, batch: er.Batch, is_positive: er.Array) -> er.Array:
        shares, is_positive = is_positive, is_positive.astype(bool, copy=False)
        if shares is is_positive or (shares == is_positive).all():
            return self._of_outcome(batch, is_positive)
        if_positive = np.where(shares > 0, self._of_outcome(batch, np.ones_like(is_positive)), 0)
        if_negative = np.where(shares < 1, self._of_outcome(batch, np.zeros_like(is_positive)), 0)
        return shares * if_positive + (1 - shares) * if_negative  # type: ignore[no-any-return]

    def _of_outcome(self, batch: er.Batch, is_positive: er.Array) -> er.Array:
        if self.logits:  # 1 - sigmoid(x) would lose the digits that sigmoid(-x) keeps.
            logits = in_target_order(batch, inputs.scores_of(batch))
            return self._loss(sigmoid(logits * (2.0 * is_positive - 1)))
        signed = ~is_positive - checked_probabilities(batch, False, {})
        return self._loss(np.abs(signed, out=signed))

    def of_classes(self, matrix: er.Array, columns: er.Array) -> er.Array:
        return self._loss(pick(matrix, columns))

    def _loss(self, probabilities: er.Array) -> er.Array:
        loss = probabilities.clip(self.clip, 1 - self.clip, out=probabilities)
        with np.errstate(divide="ignore"):
            return np.subtract(0, np.log(loss, out=loss), out=loss)

    def clipped(self, values: er.Array) -> er.Array | None:
        return values >= self._loss(np.zeros(1)) if self.clip else None


def _soft_labels(batch: er.Batch) -> er.Array | None:
    """The target as probabilities, if it has any fraction."""
    column = batch.columns["target"]
    if isinstance(column, er.Coded):
        kinds = set(map(type, column.values))
        if float not in kinds or not kinds <= {int, float, type(None)}:
            return None
    shares = inputs.cells_of(batch, "target")
    if shares.dtype.kind != "f" or not (np.floor(shares) < shares).any():
        return None
    if (outside := (shares < 0) | (shares > 1)).any():
        problem = "but soft labels lie from 0 to 1. For real numbers, use a regression metric."
        raise batch.refuse("target", outside, problem)
    return shares.astype(np.float64, copy=False)


@attrs.frozen
class SquaredErrors(AnyShape[Mean], RowValues):
    def of_binary(self, batch: er.Batch, is_positive: er.Array) -> er.Array:
        errors = checked_probabilities(batch, self.logits, {}) - is_positive
        return np.square(errors, out=errors)  # type: ignore[no-any-return]

    def of_classes(self, matrix: er.Array, columns: er.Array) -> er.Array:
        own = pick(matrix, columns)
        others = np.maximum(np.einsum("ij,ij->i", matrix, matrix)[:, None] - own * own, 0)
        return (others + (1 - own) ** 2) / (2 if matrix.shape[1] == 2 else 1)  # type: ignore[no-any-return]


@attrs.frozen
class HingeLosses(AnyShape[Mean], RowValues):
    def matrix(self, batch: er.Batch, notes: dict[str, int]) -> er.Array:
        return inputs.scores_of(batch)

    def of_binary(self, batch: er.Batch, is_positive: er.Array) -> er.Array:
        margins = in_target_order(batch, inputs.scores_of(batch)) * (2.0 * is_positive - 1)
        return np.maximum(1 - margins, 0)

    def of_classes(self, matrix: er.Array, columns: er.Array) -> er.Array:
        (winners, best), others = largest(matrix), matrix.copy()
        others[np.arange(len(matrix)), winners] = -np.inf
        rivals = np.where(columns == winners[:, None], largest(others)[1][:, None], best[:, None])
        return np.maximum(1 - (pick(matrix, columns) - rivals), 0)  # type: ignore[no-any-return]


@attrs.frozen
class TopHits(AnyShape[Mean], RowValues):
    k: Annotated[int, er.Within(1)] = 2

    needs_one_class = True

    def of_binary(self, batch: er.Batch, is_positive: er.Array) -> er.Array:
        raise er.InputError(
            "It ranks the classes of each row, so it needs one label a row and a score column for "
            "each class. Otherwise use accuracy."
        )

    def matrix(self, batch: er.Batch, notes: dict[str, int]) -> er.Array:
        return inputs.scores_of(batch)

    def of_classes(self, matrix: er.Array, columns: er.Array) -> er.Array:
        own, width = pick(matrix, columns), matrix.shape[1]
        if (k := self.k) >= width:
            return np.ones(own.shape)
        if columns.shape[1] == 1:
            hits = row_sums(matrix >= own)[:, None] <= k
            tied = ~hits & (row_sums(matrix > own)[:, None] < k)
        else:
            ordered = np.partition(matrix, width - k, axis=1)[:, width - k, None]
            hits, tied = own > ordered, own == ordered
        if len(rows := np.flatnonzero(tied.any(axis=1))):  # Of equal scores, the later column wins.
            order = matrix[rows].argsort(axis=1, kind="stable")
            top = np.zeros(order.shape, bool)
            np.put_along_axis(top, order[:, -k:], True, axis=1)
            hits[rows] = pick(top, columns[rows])
        return hits.astype(np.float64)
