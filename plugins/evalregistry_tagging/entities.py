"""What both forms of a sentence, tags and spans, come down to: entities and their outcomes."""

from typing import Any, NamedTuple

import numpy as np

import evalregistry as er

SIDES = ("target", "prediction")

# An entity is on both sides, in the target alone, or in the prediction alone.
RIGHT, MISSED, SPURIOUS = range(3)


class Entities(NamedTuple):
    """A batch's entities. One that is right is listed once."""

    sentences: er.Array
    labels: er.Coded
    outcomes: er.Array

    def by_sentence(self, count: int) -> dict[str, er.Lists]:
        """The column ``entities``, and the labels of the wrong ones to show beside the samples."""
        order = self.sentences.argsort(kind="stable")
        lengths, outcomes = np.bincount(self.sentences, minlength=count), self.outcomes[order]
        labels = er.Lists.of(lengths, value=self.labels[order])
        return {
            "entities": er.Lists.of(lengths, value=labels.values, outcome=outcomes),
            "#input:missed": labels.where(outcomes == MISSED),
            "#input:spurious": labels.where(outcomes == SPURIOUS),
        }


def refuse_entry(batch: er.Batch, role: str, entry: int, value: Any, problem: str) -> er.InputError:
    """An error about one tag or span, which is given by its number among all of the role's."""
    lists = batch.lists(role)
    row = int(lists.owners[entry])
    place = entry - lists.offsets[row] + 1
    return er.InputError(f"{batch.where(role, row)} has {value!r:.80} as item {place}, {problem}")
