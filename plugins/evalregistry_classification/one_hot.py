"""A target matrix with a single 1 in each row, which may be multiclass or multilabel.

Only all the data can tell: one row with two labels makes it multilabel. Until such a row comes,
the rows are measured both ways, and `resolve` picks one.
"""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

import evalregistry as er
from evalregistry_classification import inputs
from evalregistry_classification.arithmetic import largest, row_sums
from evalregistry_classification.classes import Labels
from evalregistry_classification.names import stems
from evalregistry_classification.score_columns import Columns

#: In a batch of classes made from a matrix, that matrix. Soft labels need it.
SHARES = "#shares"

_ROUNDING = 0.02


@attrs.frozen(eq=False)
class OneHot:
    """A measured column: what a multilabel statistic's rows are if they are multiclass."""

    size: int
    #: Whether each row's target is one-hot.
    is_possible: bool
    #: Whether the scores leave the question open, so that the user must answer it.
    is_in_doubt: bool = False
    #: The rows measured as multiclass, if the scores say that they are.
    rows: er.Batch | None = None

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, rows: Any) -> "OneHot":
        size = len(range(self.size)[rows] if isinstance(rows, slice) else rows)
        return attrs.evolve(self, size=size, rows=self.rows and self.rows.take(rows))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> er.Array:
        return np.full(self.size, self.is_possible)

    def copy(self) -> "OneHot":
        return attrs.evolve(self, rows=self.rows and self.rows.copy())

    @classmethod
    def concatenate(cls, parts: Sequence["OneHot"]) -> "OneHot":
        rows = [part.rows for part in parts if part.rows]
        return cls(
            sum(map(len, parts)),
            all(part.is_possible for part in parts),
            any(part.is_in_doubt for part in parts),
            er.Batch.concatenate(rows) if len(rows) == len(parts) else None,
        )


@attrs.frozen(eq=False)
class EitherWay:
    """The state of rows that are all one-hot so far."""

    multilabel: Any
    #: None unless the scores of all rows say that they are multiclass.
    multiclass: Any
    is_in_doubt: bool

    def __add__(self, other: Any) -> Any:
        if not isinstance(other, EitherWay):
            return self.multilabel + other
        has_both = self.multiclass is not None and other.multiclass is not None
        return EitherWay(
            self.multilabel + other.multilabel,
            self.multiclass + other.multiclass if has_both else None,
            self.is_in_doubt or other.is_in_doubt,
        )


def as_multilabel(state: Any) -> Any:
    return state.multilabel if isinstance(state, EitherWay) else state


def are_multiclass(states: Sequence[Any]) -> bool:
    """Whether all systems' rows are one-hot beside probabilities that add up to 1."""
    if not all(isinstance(state, EitherWay) for state in states):
        return False
    if any(state.is_in_doubt for state in states):
        raise er.InputError(
            "The target is one-hot: each row has a single 1. Beside logits, or scores that do not "
            "add up to 1, that may be one class a row or multilabel data. Set multilabel=false "
            "or multilabel=true."
        )
    return all(state.multiclass is not None for state in states)


def add_up_to_one(matrix: er.Array) -> er.Array:
    """Which rows are probabilities of classes that exclude each other."""
    near: er.Array = np.abs(row_sums(matrix.astype(np.float64, copy=False)) - 1) <= _ROUNDING
    if near.any():
        near &= (matrix >= 0).all(axis=1)
    return near


def are_one_hot(cells: er.Array, soft: bool) -> er.Array:
    """Which rows have a single 1 or, if labels may be ``soft``, shares that add up to 1."""
    if soft:
        return add_up_to_one(cells)
    return (row_sums(cells == 1) == 1) & (row_sums(cells != 0) == 1)  # type: ignore[no-any-return]


def as_classes(batch: er.Batch, output: str, listed: Labels | None, soft: bool) -> er.Batch:
    """The batch with a class in place of each one-hot row, and its scores in the same order."""
    inputs.check_same_shape(batch, "target")
    heading = Columns.of(batch, "target")
    if listed is not None:
        heading.check_labels(listed)
    classes = listed or _classes(heading)
    columns, origins = dict(batch.columns), dict(batch.origins)
    for role in ("target", output):
        if len(inputs.shape_of(batch, role)) == 1:
            continue
        cells = batch[role] if role == "score" else inputs.cells_of(batch, role)
        columns[role] = cells = inputs.matching_target(batch, role, cells)
        names = tuple(map(str, classes)) if role == "score" and heading.names and not listed else ()
        origins[role] = er.Origin(names, origins.get(role, er.Origin()).file)
        if role != "score":
            if (bad := ~are_one_hot(cells, soft)).any():
                problem = "but a row of one class has a single 1, and 0 elsewhere."
                raise batch.refuse(role, bad, f"{problem} Is the data multilabel?")
            columns[role] = er.Coded(largest(cells)[0], classes)
            columns |= {SHARES: cells} if soft else {}
    return er.Batch(columns, origins)


def _classes(heading: Columns) -> Sequence[Any]:
    """The classes that a one-hot target's columns stand for: ``y_0`` is 0, and ``cat`` is cat."""
    if not heading.names:
        return range(heading.width)
    numbers = stems(heading.names)
    if sorted(numbers, key=er.label_order) == list(range(heading.width)):
        return numbers
    return list(map(er.as_label, heading.names))
