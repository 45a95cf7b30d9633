"""The counts of multilabel data, from 0/1 matrices or from lists of each row's labels."""

from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np

import evalregistry as er
from evalregistry_classification.arrays import row_sums
from evalregistry_classification.counts.confusion import ConfusionTable, Outcomes
from evalregistry_classification.counts.totals import Totals
from evalregistry_classification.inputs.cells import counted_cells, shape_of
from evalregistry_classification.inputs.columns import Columns, columns_of
from evalregistry_classification.inputs.label_sets import ACTUAL, IGNORED, PREDICTED
from evalregistry_classification.labels import Labels
from evalregistry_classification.task import Average

#: The measured column of labels that came as lists or sparse matrices. See `outcomes_of`.
OUTCOMES = "outcomes"

_KINDS = [ACTUAL | PREDICTED, PREDICTED, ACTUAL, IGNORED]  # tp, fp, fn and left out.


@attrs.frozen(eq=False)
class Indicators:
    """The state of multilabel data."""

    #: None for sets of labels, which have no columns.
    columns: Columns | None
    #: For matrices, tp, fp, fn and tn of each label. For lists, the sums by label and outcome.
    by_label: er.Array | Totals
    #: The rows, by how many of their labels are tp, fp, fn and left out.
    by_row: Totals

    @classmethod
    def of(cls, units: er.Batch, weights: er.Array | None) -> "Indicators":
        is_matrix = len(shape_of(units, "target")) > 1
        columns = Columns.of(units, "target") if is_matrix else None
        by_row = Totals.of(list(map(er.encode, row_counts(units))), weights)
        if OUTCOMES in units:
            entries = units.lists(OUTCOMES)
            keys = [entries.values, er.Coded(entries.flat["outcome"], range(IGNORED + 1))]
            weights = None if weights is None else weights.take(entries.owners)
            return cls(columns, Totals.of(keys, weights), by_row)
        cells = _cells(units)
        if weights is None:
            by_label = np.einsum("kij->kj", cells, dtype=np.int32).astype(np.float64)
        else:
            by_label = np.einsum("i,kij->kj", weights, cells)
        return cls(columns, by_label, by_row)

    def __add__(self, other: "Indicators") -> "Indicators":
        by_label = self.by_label + other.by_label
        return Indicators(self.columns, by_label, self.by_row + other.by_row)

    @property
    def seen(self) -> set[er.Label]:
        """The labels that occur in sets."""
        return set(self.by_label.keys[0].values) if isinstance(self.by_label, Totals) else set()

    def table(self, average: Average | None, listed: Labels | None) -> ConfusionTable:
        labels, by_label = self.labels(listed), self.by_label
        if isinstance(by_label, Totals):
            label, outcome = by_label.keys
            cells = _cells_of_lists(label, outcome, None if self.columns else labels)
            by_label = _with_tn(
                np.bincount(cells, by_label.sums, 4 * len(labels)), self.by_row.sums
            )
        return ConfusionTable.of_indicators(
            Outcomes(*by_label), self.rows(len(labels)), self.by_row.sums, average, labels
        )

    def labels(self, listed: Labels | None) -> Sequence[Any]:
        return self.columns.multilabel_names(listed) if self.columns else listed or ()

    def rows(self, width: int) -> Outcomes:
        """The outcomes of each kind of row."""
        tp, fp, fn, left_out = map(np.asarray, self.by_row.keys)
        return Outcomes(tp, fp, fn, width - tp - fp - fn - left_out)


def summed_indicators(
    units: er.Batch, average: Average | None, listed: Labels | None
) -> er.Summed[ConfusionTable]:
    """The resampler. A row has a term for each label that is no tn, and one for its kind of row."""
    state = Indicators.of(units, None)
    labels = state.labels(listed)
    if OUTCOMES in units:
        entries = units.lists(OUTCOMES)
        outcomes = er.Coded(entries.flat["outcome"], range(IGNORED + 1))
        cells = _cells_of_lists(entries.values, outcomes, None if state.columns else labels)
        owners = entries.owners
    else:
        tp, fp, fn, tn = _cells(units)
        owners, cells = (
            np.stack([tp, fp, fn, 1 - (tp | fp | fn | tn)], 2).reshape(units.size, -1).nonzero()
        )
    kinds, rows = (
        state.by_row.places(list(map(er.encode, row_counts(units)))),
        state.rows(len(labels)),
    )
    owners = np.concatenate([owners, np.arange(units.size)])

    def finish(sums: er.Array) -> Iterator[ConfusionTable]:
        for by_cell, by_row in zip(*np.hsplit(sums[:, :, 0], [4 * len(labels)]), strict=True):
            classes = Outcomes(*_with_tn(by_cell, by_row))
            yield ConfusionTable.of_indicators(classes, rows, by_row, average, labels)

    bins = np.concatenate([cells, 4 * len(labels) + kinds])
    return er.Summed(units.weights().take(owners)[:, None], finish, bins, owners)


def _cells_of_lists(label: er.Coded, outcome: er.Coded, labels: Sequence[Any] | None) -> er.Array:
    """Places in a table of labels by tp, fp, fn and left out. A sparse matrix needs no labels."""
    places = np.asarray(label) if labels is None else columns_of(label, labels)
    return np.asarray(4 * places.astype(np.intp) + columns_of(outcome, _KINDS))


def _with_tn(by_cell: er.Array, row_weights: er.Array) -> er.Array:
    """From such a table to tp, fp, fn and tn of each label."""
    by_label, total = by_cell.reshape(-1, 4).T.astype(np.float64, order="C"), row_weights.sum()
    rest = total - by_label.sum(axis=0)
    by_label[3] = rest * (rest > 1e-13 * total)  # Less is only rounding.
    return by_label


def row_counts(units: er.Batch) -> list[er.Array]:
    """How many labels of each row are tp, fp, fn and left out."""

    def count() -> list[er.Array]:
        if OUTCOMES in units:
            entries = units.lists(OUTCOMES)
            return [
                entries.count((entries.flat["outcome"] == kind).nonzero()[0]) for kind in _KINDS
            ]
        tp, fp, fn, tn = map(row_sums, _cells(units))
        return [tp, fp, fn, shape_of(units, "target")[1] - tp - fp - fn - tn]

    return units.shared(row_counts, count)


def _cells(units: er.Batch) -> er.Array:
    """For tp, fp, fn and tn, a matrix with 1 in the cells that have that outcome."""

    def stack() -> er.Array:
        target, prediction = units["target"], units["prediction"]
        counted, target = counted_cells(target), target.astype(bool, copy=False)
        hits = target & prediction
        cells = np.stack([hits, prediction ^ hits, target ^ hits, ~(target | prediction)])
        return (cells if counted is None else cells & counted).view(np.uint8)

    return units.shared(_cells, stack)
