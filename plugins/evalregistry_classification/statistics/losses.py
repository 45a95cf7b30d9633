"""Each row's loss or hit, and the share of a loss that a model saves."""

import math
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_classification.arrays import largest, pick, row_sums, sigmoid
from evalregistry_classification.counts.totals import Totals
from evalregistry_classification.inputs.cells import cells_of, is_multilabel, labels_of
from evalregistry_classification.inputs.one_hot import SHARES
from evalregistry_classification.inputs.scores import (
    checked_probabilities,
    in_target_order,
    scores_of,
)
from evalregistry_classification.statistics.means import RowValues
from evalregistry_classification.statistics.scores import Scored, layout_of


@attrs.frozen
class LogLosses(RowValues):
    clip: Annotated[float, er.Within(0, 0.25)] = math.ulp(1.0)

    takes_soft_labels = needs_probabilities = True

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
        if soft is None or is_multilabel(batch):
            return super().read(batch, notes)
        if scores_of(batch).ndim > 1 or self.positive not in (None, 1):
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
            logits = in_target_order(batch, scores_of(batch))
            return self._loss(sigmoid(logits * (2.0 * is_positive - 1)))
        # The outcome's probability is p for a positive row, and 1 - p for a negative one.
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
    shares = cells_of(batch, "target")
    if shares.dtype.kind != "f" or not (np.floor(shares) < shares).any():
        return None
    if (outside := (shares < 0) | (shares > 1)).any():
        problem = "but soft labels lie from 0 to 1. For real numbers, use a regression metric."
        raise batch.refuse("target", outside, problem)
    return shares.astype(np.float64, copy=False)


@attrs.frozen
class SquaredErrors(RowValues):
    needs_probabilities = True

    def of_binary(self, batch: er.Batch, is_positive: er.Array) -> er.Array:
        errors = checked_probabilities(batch, self.logits, {}) - is_positive
        return np.square(errors, out=errors)  # type: ignore[no-any-return]

    def of_classes(self, matrix: er.Array, columns: er.Array) -> er.Array:
        own = pick(matrix, columns)
        others = np.maximum(np.einsum("ij,ij->i", matrix, matrix)[:, None] - own * own, 0)
        return (others + (1 - own) ** 2) / (2 if matrix.shape[1] == 2 else 1)  # type: ignore[no-any-return]


@attrs.frozen
class HingeLosses(RowValues):
    def of_binary(self, batch: er.Batch, is_positive: er.Array) -> er.Array:
        margins = in_target_order(batch, scores_of(batch)) * (2.0 * is_positive - 1)
        return np.maximum(1 - margins, 0)

    def of_classes(self, matrix: er.Array, columns: er.Array) -> er.Array:
        (winners, best), others = largest(matrix), matrix.copy()
        others[np.arange(len(matrix)), winners] = -np.inf
        rivals = np.where(columns == winners[:, None], largest(others)[1][:, None], best[:, None])
        return np.maximum(1 - (pick(matrix, columns) - rivals), 0)  # type: ignore[no-any-return]


@attrs.frozen
class TopHits(RowValues):
    k: Annotated[int, er.Within(1)] = 2

    needs_one_class = True

    def of_binary(self, batch: er.Batch, is_positive: er.Array) -> er.Array:
        raise er.InputError(
            "It ranks the classes of each row, so it needs one label a row and a score column for "
            "each class. Otherwise use accuracy."
        )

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


class Skill(NamedTuple):
    """A mean loss beside the classes' weights, which give the loss of the best constant."""

    loss: float
    #: The weight of each class of the target. In a replicate, some may be 0.
    classes: er.Array
    #: The number of score columns.
    width: int

    @property
    def shares(self) -> er.Array:
        """The share of each class that occurs."""
        if len(weights := self.classes[self.classes > 0]) < 2:
            raise er.Undefined("the target has only one class")
        return np.asarray(weights / weights.sum())


@attrs.frozen
class _WithClasses(RowValues):
    """A first base class, which makes a statistic of losses finish to a `Skill`."""

    takes_soft_labels = False
    needs_one_class = True

    def target_of(self, batch: er.Batch) -> er.Coded:
        if is_multilabel(batch):
            raise er.InputError("It has no multilabel form. Use log_loss or brier.")
        return labels_of(batch, "target")

    def add_up(self, units: er.Batch) -> tuple[Any, ...]:
        return *super().add_up(units), Totals.of([units.labels("target")], units.get("weight"))

    def finish_plain(self, state: Scored) -> Any:
        *losses, classes = state.sums
        mean = super().finish_plain(attrs.evolve(state, sums=tuple(losses)))
        return Skill(mean.value, classes.sums, state.layout.width)

    def plain_resampler(self, rows: er.Batch) -> er.Resampler[Any]:
        weights, width = rows.weights(), layout_of(rows).width

        def finish(sums: er.Array) -> Iterator[Skill]:
            for losses, classes in sums.swapaxes(1, 2):
                yield Skill(losses.sum() / classes.sum(), classes, width)

        terms = np.array([self.values(rows) * weights, weights]).T
        return er.Summed(terms, finish, rows.labels("target").compact().codes.astype(np.intp))


@attrs.frozen
class LogLossSkill(_WithClasses, LogLosses):
    pass


@attrs.frozen
class BrierSkill(_WithClasses, SquaredErrors):
    pass
