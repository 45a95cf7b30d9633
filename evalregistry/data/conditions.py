"""``where``: only the rows that have a given value in a column are evaluated."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import attrs
import numpy as np

from evalregistry.data.batch import WHERE, Batch
from evalregistry.data.columns import Array
from evalregistry.data.labels import as_group, as_label, version_with_twin
from evalregistry.errors import InputError, listing

#: For each column, the values that a row may have.
Conditions: TypeAlias = Mapping[str, Sequence[Any]]

LEFT_OUT = "rows left out by where"
# The prefix of a hidden note, such as "#found:split=test", that a value chose some row. It is
# a note because notes are merged over Dask's workers. Its count is 0, so that no result shows it.
_FOUND = "#found:"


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


@attrs.define
class Selection:
    """Applies the conditions to one batch after another, and remembers what they have chosen."""

    conditions: Conditions
    left_out: int = 0
    _last: Batch | None = None
    #: Each column's name with each label that a chosen row had in it.
    _found: set[tuple[str, Any]] = attrs.field(factory=set)

    def of(self, batch: Batch) -> Batch:
        """The rows that meet the conditions, without the columns that were read for those."""
        self._last, (kept,) = batch, matching(batch, self.conditions).nonzero()
        self.left_out += batch.size - len(kept)
        for name in self.conditions:
            values = batch.labels(WHERE + name)[kept].compact().values if len(kept) else ()
            self._found.update((name, as_label(value)) for value in values)
        columns = {role: batch.columns[role] for role in batch if WHERE not in role}
        return Batch(columns, batch.origins, key_roles=batch.key_roles).take(kept)

    def notes(self, is_whole: bool) -> dict[str, int]:
        """What the user should hear. Of the whole data, some row must have been chosen."""
        notes = {LEFT_OUT: self.left_out}
        for name, values in self.conditions.items():
            found = [value for value in values if (name, as_label(value)) in self._found]
            notes.update({f"{_FOUND}{name}={value}": 0 for value in found})
        return completed(notes, self.conditions, self._last) if is_whole and self._last else notes


def completed(
    notes: Mapping[str, int], conditions: Conditions, some_rows: Batch | None = None
) -> dict[str, int]:
    """The notes of all the data, with one for the values that chose no row in any of its parts."""
    asked = [f"{name}={value}" for name, values in conditions.items() for value in values]
    idle = [condition for condition in asked if _FOUND + condition not in notes]
    if len(idle) == len(asked):
        raise no_match(some_rows or Batch({}), conditions)
    shown = {note: count for note, count in notes.items() if not note.startswith(_FOUND)}
    if idle:
        shown[f"values of where that chose no row ({listing(idle, 5)})"] = len(idle)
    return shown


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
    advice = " ".join(hints) or "Check the spelling of the values."
    return InputError(f"There are no rows where {as_typed(conditions)}. {advice}")
