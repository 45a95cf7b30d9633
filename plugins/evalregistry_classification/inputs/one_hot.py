"""Turns a target matrix with a single 1 in each row into one class a row."""

from collections.abc import Sequence
from typing import Any

import evalregistry as er
from evalregistry_classification.arrays import largest, row_sums
from evalregistry_classification.inputs.cells import (
    cells_of,
    check_same_shape,
    matching_target,
    shape_of,
)
from evalregistry_classification.inputs.columns import Columns
from evalregistry_classification.inputs.names import stems
from evalregistry_classification.inputs.scores import add_up_to_one
from evalregistry_classification.labels import Labels

#: In a batch of classes made from a matrix, that matrix. Soft labels need it.
SHARES = "#shares"


def are_one_hot(cells: er.Array, soft: bool) -> er.Array:
    """Which rows have a single 1 or, if labels may be ``soft``, shares that add up to 1."""
    if soft:
        return add_up_to_one(cells)
    return (row_sums(cells == 1) == 1) & (row_sums(cells != 0) == 1)  # type: ignore[no-any-return]


def as_classes(batch: er.Batch, output: str, listed: Labels | None, soft: bool) -> er.Batch:
    """The batch with a class in place of each one-hot row, and its scores in the same order."""
    check_same_shape(batch, "target")
    heading = Columns.of(batch, "target")
    if listed is not None:
        heading.check_labels(listed)
    classes = listed or _classes(heading)
    columns, origins = dict(batch.columns), dict(batch.origins)
    for role in ("target", output):
        if len(shape_of(batch, role)) == 1:
            continue
        cells = batch[role] if role == "score" else cells_of(batch, role)
        columns[role] = cells = matching_target(batch, role, cells)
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
