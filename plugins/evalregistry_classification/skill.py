"""A mean loss beside the classes' shares, from which the loss of the best constant follows."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_classification import inputs
from evalregistry_classification.row_values import LogLosses, RowValues, SquaredErrors
from evalregistry_classification.score_statistic import Scored
from evalregistry_classification.totals import Totals


class Skill(NamedTuple):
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


@attrs.frozen(slots=False)  # Only one of a class's bases can have slots of its own.
class _WithClasses(RowValues):
    """A last base class, which makes a statistic of losses finish to a `Skill`."""

    def add_up(self, units: er.Batch) -> tuple[Any, ...]:
        return *super().add_up(units), Totals.of([units.labels("target")], units.get("weight"))

    def finish(self, state: Scored) -> Any:
        *losses, classes = state.sums
        mean = super().finish(attrs.evolve(state, sums=tuple(losses)))
        return Skill(mean.value, classes.sums, state.layout.width)

    def resampler(self, batch: er.Batch) -> er.Resampler[Any]:
        weights, width = batch.weights(), batch.labels("layout").values[0].width

        def finish(sums: er.Array) -> Iterator[Skill]:
            for losses, classes in sums.swapaxes(1, 2):
                yield Skill(losses.sum() / classes.sum(), classes, width)

        terms = np.array([self.values(batch) * weights, weights]).T
        return er.Summed(terms, finish, batch.labels("target").compact().codes.astype(np.intp))


def _one_label(batch: er.Batch) -> er.Coded:
    if inputs.is_multilabel(batch):
        raise er.InputError("It has no multilabel form. Use log_loss or brier.")
    return inputs.labels_of(batch, "target")


@attrs.frozen
class LogLossSkill(LogLosses, _WithClasses):
    takes_soft_labels = False
    needs_one_class = True

    def target_of(self, batch: er.Batch) -> er.Coded:
        return _one_label(batch)


@attrs.frozen
class BrierSkill(SquaredErrors, _WithClasses):
    needs_one_class = True

    def target_of(self, batch: er.Batch) -> er.Coded:
        return _one_label(batch)
