"""The base of the statistics of scores: it finds, on all data, which class each column is for."""

import abc
import operator
from collections.abc import Sequence, Set
from typing import Any

import attrs
import numpy as np

import evalregistry as er
from evalregistry_classification import classes, inputs
from evalregistry_classification.arithmetic import row_sums
from evalregistry_classification.classes import Labels
from evalregistry_classification.inputs import LabelledStatistic, Value
from evalregistry_classification.score_columns import Columns
from evalregistry_classification.so_far import Seen
from evalregistry_classification.totals import used

_MOST_ROUNDING = 0.15  # Rounded probabilities may add up to 1, give or take this much.


@attrs.frozen(eq=False)
class Scored:
    """The state of a statistic of scores."""

    columns: frozenset[Columns]
    multilabel: bool
    #: The target's classes. Multilabel data has none.
    seen: frozenset[Any]
    #: The statistic's own part: things that add with ``+``.
    sums: tuple[Any, ...]

    def __add__(self, other: "Scored") -> "Scored":
        sums = tuple(map(operator.add, self.sums, other.sums))
        return Scored(self.columns | other.columns, self.multilabel, self.seen | other.seen, sums)

    @property
    def layout(self) -> Columns:
        return Columns.common(self.columns)


@attrs.frozen
class ScoreStatistic(LabelledStatistic[Value]):
    logits: bool = False
    labels: Labels | None = attrs.field(default=None, eq=False)
    positive: er.Label | None = attrs.field(default=None, eq=False)

    def roles(self, available: Set[str]) -> tuple[str, ...]:
        return er.with_weight(available, "target", "score")

    def measure(self, batch: er.Batch) -> er.Batch:
        multilabel, notes = inputs.is_multilabel(batch), dict[str, int]()
        if multilabel:
            inputs.check_same_shape(batch, "score")
        target = self.target_of(batch)
        columns = Columns.of(batch, "target" if multilabel else "score")
        layout = er.Coded(np.zeros(batch.size, np.uint8), [columns])
        return batch.derive({"target": target, "layout": layout, **self.read(batch, notes)}, notes)

    def target_of(self, batch: er.Batch) -> er.Array | er.Coded:
        """The measured target: a label for each row, or a 0/1 matrix."""
        read = inputs.indicators_of if inputs.is_multilabel(batch) else inputs.labels_of
        return read(batch, "target")

    @abc.abstractmethod
    def read(self, batch: er.Batch, notes: dict[str, int]) -> dict[str, Any]:
        """The measured columns besides the target. It may add to the notes."""

    @abc.abstractmethod
    def add_up(self, units: er.Batch) -> tuple[Any, ...]:
        """The `Scored.sums` of measured rows."""

    def summarize(self, batch: er.Batch) -> Scored:
        multilabel = inputs.is_multilabel(batch)
        seen = () if multilabel else used(batch.labels("target"))
        columns = frozenset(batch.labels("layout").values)
        return Scored(columns, multilabel, frozenset(seen), self.add_up(batch))

    def admit(self, units: er.Batch, options: er.Options, memory: Seen | None) -> Seen | None:
        if inputs.is_multilabel(units):
            return memory
        targets = units.shared(Seen, lambda: used(units.labels("target")))
        columns = units.labels("layout").values[0]
        two_classes = columns.width == 1 and options.get("average") != "binary"
        return (memory or Seen()).with_rows(targets, set(), {columns: two_classes}, options)

    def resolve(self, states: Sequence[Scored], options: er.Options) -> er.Options:
        state, labels, chosen = states[0], options["labels"], dict[str, Any]()
        layout = state.layout
        if state.multilabel:
            if labels is not None:
                layout.check_labels(labels)
            return self.resolve_multilabel(state, options)
        classes.check_classes(state.seen, set(), options)
        if not (single := layout.width == 1):
            labels = chosen["labels"] = layout.labels(state.seen, labels)
        seen = state.seen.union(labels or ())
        if single and options.get("average") != "binary":
            classes.check_two_classes(seen)
        if "average" in options:
            chosen["average"] = classes.choose_average(seen, options, False)
        if single or chosen.get("average") == "binary":
            chosen["positive"] = classes.choose_positive(seen, options["positive"])
        for columns in state.columns if single else ():
            columns.check_single(seen, chosen["positive"], labels)
        return chosen

    def resolve_multilabel(self, state: Scored, options: er.Options) -> er.Options:
        return {"multilabel": True}


def in_target_order(batch: er.Batch, scores: er.Array) -> er.Array:
    """Scores made from the batch's. Multilabel ones get their columns in the target's order."""
    return inputs.matching_target(batch, "score", scores) if inputs.is_multilabel(batch) else scores


def checked_probabilities(batch: er.Batch, logits: bool, notes: dict[str, int]) -> er.Array:
    probabilities = inputs.probabilities_of(batch, logits)
    if probabilities.ndim == 2 and not (logits or inputs.is_multilabel(batch)):
        off = np.abs(row_sums(probabilities) - 1)
        if off.max() > _MOST_ROUNDING:
            problem = "but a row's probabilities must add up to 1. Give every class's column"
            raise batch.refuse("score", off > _MOST_ROUNDING, f"{problem}, or set logits=true.")
        notes["rows whose probabilities do not add up to 1"] = int(np.count_nonzero(off > 0.01))
    return in_target_order(batch, probabilities)
