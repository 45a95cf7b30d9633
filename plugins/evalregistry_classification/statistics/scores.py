"""The base of the statistics of scores: it finds, on all data, which class each column is for."""

import abc
import operator
from collections.abc import Sequence, Set
from typing import Any

import attrs
import numpy as np

import evalregistry as er
from evalregistry_classification.counts.totals import used
from evalregistry_classification.inputs.cells import (
    check_same_shape,
    indicators_of,
    is_multilabel,
    labels_of,
)
from evalregistry_classification.inputs.columns import Columns
from evalregistry_classification.labels import check_classes
from evalregistry_classification.statistics.base import Value
from evalregistry_classification.statistics.shapes import AnyShape
from evalregistry_classification.task import Scorings, Seen, decide, decide_multilabel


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
class ScoreStatistic(AnyShape[Value]):
    def roles(self, available: Set[str]) -> tuple[str, ...]:
        return er.with_weight(available, "target", "score")

    def measure_plain(self, batch: er.Batch) -> er.Batch:
        multilabel, notes = is_multilabel(batch), dict[str, int]()
        if multilabel:
            check_same_shape(batch, "score")
        target = self.target_of(batch)
        columns = Columns.of(batch, "target" if multilabel else "score")
        layout = er.Coded(np.zeros(batch.size, np.uint8), [columns])
        return batch.derive({"target": target, "layout": layout, **self.read(batch, notes)}, notes)

    def target_of(self, batch: er.Batch) -> er.Array | er.Coded:
        """The measured target: a label for each row, or a 0/1 matrix."""
        read = indicators_of if is_multilabel(batch) else labels_of
        return read(batch, "target")

    @abc.abstractmethod
    def read(self, batch: er.Batch, notes: dict[str, int]) -> dict[str, Any]:
        """The measured columns besides the target. It may add to the notes."""

    @abc.abstractmethod
    def add_up(self, units: er.Batch) -> tuple[Any, ...]:
        """The `Scored.sums` of measured rows."""

    def summarize_plain(self, rows: er.Batch) -> Scored:
        multilabel = is_multilabel(rows)
        seen = () if multilabel else used(rows.labels("target"))
        columns = frozenset(rows.labels("layout").values)
        return Scored(columns, multilabel, frozenset(seen), self.add_up(rows))

    def admit_plain(self, rows: er.Batch, options: er.Options, seen: Seen) -> Seen:
        if is_multilabel(rows):
            return seen
        targets = rows.shared(Seen, lambda: used(rows.labels("target")))
        return seen.with_rows(targets, set(), _scorings([layout_of(rows)], options), options)

    def resolve_plain(self, states: Sequence[Scored], options: er.Options) -> er.Options:
        state = states[0]
        if state.multilabel:
            return decide_multilabel(state.layout, options)
        check_classes(state.seen, set(), options)
        return decide(state.seen, _scorings([state.layout, *state.columns], options), options)


def layout_of(rows: er.Batch) -> Columns:
    """The columns that measured rows had: the score's, or a multilabel target's."""
    return rows.labels("layout").values[0]  # type: ignore[no-any-return]


def _scorings(layouts: Sequence[Columns], options: er.Options) -> Scorings:
    """A single score tells two classes apart, unless it is one class's against the rest."""
    return dict.fromkeys(layouts, layouts[0].width == 1 and options.get("average") != "binary")
