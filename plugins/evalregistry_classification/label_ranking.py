"""How high a row's true labels stand among its scores. Tied labels all take the last place."""

import math
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_classification import inputs
from evalregistry_classification.arithmetic import largest, row_sums
from evalregistry_classification.row_values import Mean, RowValues, pick
from evalregistry_classification.score_statistic import in_target_order
from evalregistry_classification.shapes import AnyShape, unit_values


class Places(NamedTuple):
    """The true labels of some rows."""

    #: For each true label: its row, and how many labels and true labels score at least as much.
    rows: er.Array
    ranks: er.Array
    true_ranks: er.Array
    #: For each row: how many true and false labels it has.
    true: er.Array
    false: er.Array

    def total(self, values: er.Array) -> er.Array:
        return np.bincount(self.rows, values, len(self.true))


def _places(target: er.Array, scores: er.Array) -> tuple[Places, er.Array]:
    """The places, and the column of each. A target of NaN is neither true nor false."""
    counted, width = target == target, scores.shape[1]
    negated = np.where(counted, -scores, np.inf)
    order = negated.argsort(axis=1)
    cells = order + np.arange(0, scores.size, width)[:, None]
    ordered, (hits,) = negated.take(cells), (target == 1).take(cells).ravel().nonzero()
    is_last = np.ones(scores.shape, bool)
    np.not_equal(ordered[:, :-1], ordered[:, 1:], out=is_last[:, :-1])
    last_equal = hits
    if not is_last.take(hits).all():
        ends = np.flatnonzero(is_last)
        last_equal = ends.take(ends.searchsorted(hits))
    rows, true = hits // width, row_sums(target == 1)
    so_far = np.arange(1, len(hits) + 1)
    if last_equal is not hits:
        so_far = hits.searchsorted(last_equal, "right")
    true_ranks = so_far - (true.cumsum() - true).take(rows)
    places = Places(rows, last_equal - rows * width + 1, true_ranks, true, row_sums(counted) - true)
    return places, order.take(hits)


@attrs.frozen
class RankLabels(AnyShape[Mean], RowValues):
    formula: Callable[[Places], er.Array] = attrs.field(kw_only=True)

    def may_be_one_hot(self, batch: er.Batch) -> bool:
        return False

    def read(self, batch: er.Batch, notes: dict[str, int]) -> dict[str, Any]:
        if not inputs.is_multilabel(batch):
            return super().read(batch, notes)
        scores = in_target_order(batch, inputs.scores_of(batch))
        target = inputs.cells_of(batch, "target")
        is_empty = row_sums(target == 1) == 0
        notes["rows without a true label, which count as perfect"] = int(is_empty.sum())
        return {"score": self.of_rows(target, scores)}

    def of_rows(self, target: er.Array, scores: er.Array) -> er.Array:
        return self.formula(_places(target, scores)[0])

    def matrix(self, batch: er.Batch, notes: dict[str, int]) -> er.Array:
        return inputs.scores_of(batch)

    def of_binary(self, batch: er.Batch, is_positive: er.Array) -> er.Array:
        raise er.InputError("It ranks the labels of each row. Give a score column for each label.")

    def of_classes(self, matrix: er.Array, columns: er.Array) -> er.Array:
        every, their_columns = _places(np.ones(matrix.shape, bool), matrix)
        ranks = np.empty(matrix.shape, np.intp)
        ranks[every.rows, their_columns] = every.ranks
        own, ones = pick(ranks, columns).ravel(), np.ones(columns.size, np.intp)
        alone = Places(np.arange(columns.size), own, ones, ones, ones * (matrix.shape[1] - 1))
        return self.formula(alone).reshape(columns.shape)


def _precisions(places: Places) -> er.Array:
    total = places.total(places.true_ranks / places.ranks)
    return np.where(places.true > 0, total / np.maximum(places.true, 1), 1)


def _wrong_pairs(places: Places) -> er.Array:
    pairs = np.multiply(places.true, places.false, dtype=np.float64)
    return np.asarray(places.total(places.ranks - places.true_ranks) / np.maximum(pairs, 1))


def _only_rank(places: Places) -> er.Array:
    return places.total(places.ranks)


@attrs.frozen
class CoverLabels(RankLabels):
    """Only a row's last true label matters, which takes no sort to find."""

    formula: Callable[[Places], er.Array] = attrs.field(default=_only_rank, init=False)

    def of_rows(self, target: er.Array, scores: er.Array) -> er.Array:
        lowest = -largest(np.where(target == 1, -scores, -np.inf))[1]
        return row_sums((scores >= lowest[:, None]) & (target == target)).astype(np.float64)


_of_rows = partial(er.metric, samples=unit_values(lambda statistic, rows: statistic.values(rows)))


@_of_rows(higher_is_better=True, range=(0, 1), known_as=["label_ranking_average_precision"])
def lrap(mean: Annotated[Mean, partial(RankLabels, formula=_precisions)]) -> float:
    """Label ranking average precision: the share of true labels down to each true label.

    The mean over a row's true labels, and then over the rows. A row without a true label scores 1.
    Equals scikit-learn's label_ranking_average_precision_score.
    """
    return min(mean.value, 1)


@_of_rows(higher_is_better=False, range=(0, 1), known_as=["ranking_loss"])
def label_ranking_loss(mean: Annotated[Mean, partial(RankLabels, formula=_wrong_pairs)]) -> float:
    """The share of a row's pairs of a true and a false label that are in the wrong order.

    A tie is wrong, and a row without such a pair scores 0. Equals scikit-learn's
    label_ranking_loss.
    """
    return min(mean.value, 1)


@_of_rows(higher_is_better=False, range=(0, math.inf))
def coverage_error(mean: Annotated[Mean, CoverLabels]) -> float:
    """How many of a row's highest scores it takes to cover all its true labels.

    At best it is the mean number of true labels. Equals scikit-learn's coverage_error.
    """
    return mean.value
