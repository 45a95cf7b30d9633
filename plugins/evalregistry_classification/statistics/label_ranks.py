"""How high a row's true labels stand among its scores. Tied labels all take the last place."""

from collections.abc import Callable
from typing import Any, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_classification.arrays import count_at_least, largest, pick, row_sums
from evalregistry_classification.inputs.cells import cells_of, is_multilabel
from evalregistry_classification.inputs.scores import in_target_order, scores_of
from evalregistry_classification.statistics.means import RowValues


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


def _places(target: er.Array, scores: er.Array) -> Places:
    """A target of NaN is neither true nor false."""
    counted, width = target == target, scores.shape[1]
    negated = np.where(counted, -scores, np.inf)
    cells = negated.argsort(axis=1) + np.arange(0, scores.size, width)[:, None]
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
    return Places(rows, last_equal - rows * width + 1, true_ranks, true, row_sums(counted) - true)


@attrs.frozen
class RankLabels(RowValues):
    formula: Callable[[Places], er.Array] = attrs.field(kw_only=True)

    def may_be_one_hot(self, batch: er.Batch) -> bool:
        return False

    def read(self, batch: er.Batch, notes: dict[str, int]) -> dict[str, Any]:
        if not is_multilabel(batch):
            return super().read(batch, notes)
        scores = in_target_order(batch, scores_of(batch))
        target = cells_of(batch, "target")
        is_empty = row_sums(target == 1) == 0
        notes["rows without a true label, which count as perfect"] = int(is_empty.sum())
        return {"score": self.of_rows(target, scores)}

    def of_rows(self, target: er.Array, scores: er.Array) -> er.Array:
        return self.formula(_places(target, scores))

    def of_binary(self, batch: er.Batch, is_positive: er.Array) -> er.Array:
        raise er.InputError("It ranks the labels of each row. Give a score column for each label.")

    def of_classes(self, matrix: er.Array, columns: er.Array) -> er.Array:
        own, ones = (
            count_at_least(matrix, pick(matrix, columns)).ravel(),
            np.ones(columns.size, np.intp),
        )
        alone = Places(np.arange(columns.size), own, ones, ones, ones * (matrix.shape[1] - 1))
        return self.formula(alone).reshape(columns.shape)


def precisions(places: Places) -> er.Array:
    total = places.total(places.true_ranks / places.ranks)
    return np.where(places.true > 0, total / np.maximum(places.true, 1), 1)


def wrong_pairs(places: Places) -> er.Array:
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
