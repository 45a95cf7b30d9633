"""What an accumulator remembers of the labels, to refuse a stray one in the update that brings it.

`resolve` would refuse it too, but only after the rows had joined the others for good. What later
rows can still mend, such as a class that has not come yet, is left to `resolve`.
"""

from collections.abc import Iterable, Mapping, Set
from typing import Any, NamedTuple

import evalregistry as er
from evalregistry_classification import classes
from evalregistry_classification.score_columns import Columns

#: Each new label is checked against all the earlier ones, so only so many are remembered.
MOST_REMEMBERED = 4096


class Seen(NamedTuple):
    targets: frozenset[Any] = frozenset()
    predictions: frozenset[Any] = frozenset()
    is_full: bool = False

    def with_rows(
        self,
        targets: Iterable[Any],
        predictions: Set[Any],
        scorings: Mapping[Columns, bool],
        options: er.Options,
    ) -> "Seen":
        """Check more rows. ``scorings`` says of each score whether it allows only two classes."""
        predictions = predictions - {options["ignore"]}
        if self.targets.issuperset(targets) and self.predictions.issuperset(predictions):
            return self
        seen = Seen(self.targets.union(targets), self.predictions.union(predictions), self.is_full)
        classes.check_labels(seen.targets, seen.predictions, options, not self.is_full)
        _check_task(seen.targets | seen.predictions, scorings, options)
        return seen._bounded()

    def with_sets(self, labels: Iterable[Any], options: er.Options) -> "Seen":
        """Check more sets of labels."""
        if self.targets.issuperset(labels):
            return self
        seen = self._replace(targets=self.targets.union(labels))
        classes.check_labels(seen.targets, set(), options, are_classes=False)
        return seen._bounded()

    def _bounded(self) -> "Seen":
        is_full = self.is_full or len(self.targets | self.predictions) > MOST_REMEMBERED
        return Seen(is_full=True) if is_full else self


def _check_task(seen: Set[Any], scorings: Mapping[Columns, bool], options: er.Options) -> None:
    """Refuse more labels, or other labels, than the scores and the options leave room for."""
    listed, positive = options["labels"], options["positive"]
    for columns in scorings:
        if columns.width > 1:
            columns.check_room(seen, listed)
    if options.get("weights") and listed is not None:
        classes.scale(seen, listed)
    seen, two_classes = {*seen, *(listed or ())} - {options["ignore"]}, any(scorings.values())
    if two_classes:
        classes.check_two_classes(seen)
    if "average" in options:
        classes.choose_average(seen, options, False)
    # With positive set, two other labels are final unless an average allows for a third.
    is_final = two_classes or ("average" in options and options["average"] is None)
    if positive is None and (two_classes or options.get("average") == "binary"):
        classes.choose_positive(seen, None)
    elif positive is not None and is_final and len(seen) == 2:
        classes.choose_positive(seen, positive)
