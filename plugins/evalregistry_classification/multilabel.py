"""The counts of multilabel data, from 0/1 matrices or from lists of each row's labels."""

import attrs
import numpy as np

import evalregistry as er
from evalregistry_classification import inputs
from evalregistry_classification.arithmetic import row_sums
from evalregistry_classification.classes import Average, Labels
from evalregistry_classification.confusion import ConfusionTable, Outcomes
from evalregistry_classification.label_sets import ACTUAL, IGNORED, PREDICTED
from evalregistry_classification.score_columns import Columns, columns_of
from evalregistry_classification.totals import Totals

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
        is_matrix = len(inputs.shape_of(units, "target")) > 1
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
        labels = self.columns.multilabel_names(listed) if self.columns else listed or ()
        tp, fp, fn, left_out = map(np.asarray, self.by_row.keys)
        rows = Outcomes(tp, fp, fn, len(labels) - tp - fp - fn - left_out)
        weights, by_label = self.by_row.sums, self.by_label
        if isinstance(by_label, Totals):
            label, outcome = by_label.keys
            places = np.asarray(label, np.intp) if self.columns else columns_of(label, labels)
            sums = (by_label.sums * (np.asarray(outcome) == kind) for kind in _KINDS)
            by_label = np.array([np.bincount(places, part, len(labels)) for part in sums])
            rest = weights.sum() - by_label.sum(axis=0)
            by_label[3] = rest * (rest > 1e-13 * weights.sum())  # Less is only rounding.
        return ConfusionTable.of_indicators(Outcomes(*by_label), rows, weights, average, labels)


def row_counts(units: er.Batch) -> list[er.Array]:
    """How many labels of each row are tp, fp, fn and left out."""

    def count() -> list[er.Array]:
        if OUTCOMES in units:
            entries = units.lists(OUTCOMES)
            return [
                entries.count((entries.flat["outcome"] == kind).nonzero()[0]) for kind in _KINDS
            ]
        tp, fp, fn, tn = map(row_sums, _cells(units))
        return [tp, fp, fn, inputs.shape_of(units, "target")[1] - tp - fp - fn - tn]

    return units.shared(row_counts, count)


def _cells(units: er.Batch) -> er.Array:
    """For tp, fp, fn and tn, a matrix with 1 in the cells that have that outcome."""

    def stack() -> er.Array:
        target, prediction = units["target"], units["prediction"]
        counted, target = inputs.counted_cells(target), target.astype(bool, copy=False)
        hits = target & prediction
        cells = np.stack([hits, prediction ^ hits, target ^ hits, ~(target | prediction)])
        return (cells if counted is None else cells & counted).view(np.uint8)

    return units.shared(_cells, stack)
