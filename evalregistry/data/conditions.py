"""``where``: only the rows that have a given value in a column are evaluated."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from evalregistry.data.batch import WHERE, Batch
from evalregistry.data.columns import Array
from evalregistry.data.labels import as_group, as_label, version_with_twin
from evalregistry.errors import InputError, listing

#: For each column, the values that a row may have.
Conditions: TypeAlias = Mapping[str, Sequence[Any]]

LEFT_OUT = "rows left out by where"


def matching(batch: Batch, conditions: Conditions) -> Array:
    """Which rows meet the conditions on this batch's columns. Values are compared as labels."""
    kept = np.ones(batch.size, bool)
    for name, values in conditions.items():
        if WHERE + name in batch:
            column, wanted = batch.labels(WHERE + name), set(map(as_label, values))
            if len(column.shape) != 1:
                raise InputError(f"{batch.where(WHERE + name)} must hold one value a row.")
            is_wanted = np.array([as_label(value) in wanted for value in column.values], bool)
            if short := version_with_twin(itertools.compress(column.values, is_wanted)):
                raise InputError(
                    f"{batch.where(WHERE + name)} has both {short} and {short}0. Write them alike "
                    f"if they are one value. If they are two, make them text, as in v{short}0."
                )
            kept &= is_wanted[column.codes]
    return kept


def as_typed(conditions: Conditions) -> str:
    """Such as ``split=test and year=2023|2024``."""
    return " and ".join(f"{name}={'|'.join(map(str, own))}" for name, own in conditions.items())


def no_match(batch: Batch, conditions: Conditions) -> InputError:
    """The error for conditions that no row meets. ``batch`` has some rows, to show their values."""
    hints = []
    for name in conditions:
        if WHERE + name in batch:
            values = batch.labels(WHERE + name).compact().map(as_group).values
            hints.append(f"{name} has values such as {listing(values)}.")
    return InputError(f"There are no rows where {as_typed(conditions)}. {' '.join(hints)}")
