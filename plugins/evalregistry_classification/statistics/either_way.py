"""A target matrix with a single 1 in each row, which may be multiclass or multilabel.

Only all the data can tell: one row with two labels makes it multilabel. Until such a row comes,
the rows are measured both ways, and `resolve` picks one.
"""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

import evalregistry as er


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
