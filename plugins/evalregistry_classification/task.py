"""Decisions that need all the data: which classes exist, which is positive, how to average."""

from collections.abc import Collection, Iterable, Mapping, Set
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias

import evalregistry as er
from evalregistry_classification.inputs.columns import Columns
from evalregistry_classification.labels import Labels, check_labels, in_order, listing

Average: TypeAlias = Literal["binary", "macro", "micro", "weighted", "samples"]
AverageOption: TypeAlias = Annotated[
    Average | None, er.NotNone("For a value for each class, use class_report.")
]
#: The columns of each score that is read, and whether it can tell only two classes apart.
Scorings: TypeAlias = Mapping[Columns, bool]

#: Each new label is checked against all the earlier ones, so only so many are remembered.
MOST_REMEMBERED = 4096


def decide(seen: Set[Any], scorings: Scorings, options: er.Options) -> er.Options:
    """``labels``, ``average`` and ``positive``, where a row has one label, from all those seen."""
    labels, ignore = options["labels"], options["ignore"]
    if matrix := next((columns for columns in scorings if columns.width > 1), None):
        labels = matrix.labels(seen, labels)
    elif options.get("weights"):
        labels = _scale(seen, labels)
    chosen, classes = {"labels": labels}, {*seen, *(labels or ())}
    if not matrix and (options["positive"] is not None or classes - {ignore} <= {0, 1}):
        classes.discard(ignore)  # A binary task stays so if the ignored label is predicted.
    if any(scorings.values()):
        _check_two_classes(classes)
    if "average" in options:
        chosen["average"] = _choose_average(classes, options, multilabel=False)
    if any(scorings.values()) or chosen.get("average") == "binary":
        chosen["positive"] = _choose_positive(classes, options["positive"])
        for columns in scorings:
            if columns.width == 1:
                columns.check_single(classes, chosen["positive"], options["labels"])
    return chosen


def decide_multilabel(columns: Columns | None, options: er.Options) -> er.Options:
    """The same for multilabel data. Sets of labels have no columns."""
    if columns and options["labels"] is not None:
        columns.check_labels(options["labels"])
    if "average" in options:
        return {"multilabel": True, "average": _choose_average((), options, multilabel=True)}
    return {"multilabel": True}


def _choose_positive(seen: Set[Any], given: Any) -> Any:
    if given is None and (seen <= {0, 1} or seen <= {-1, 1}):
        return 1
    if given is None:
        raise er.InputError(
            f"Cannot tell which of the labels {listing(seen)} is the positive class. "
            f"Name it, as in positive={in_order(seen)[-1]} (-o positive=...)."
        )
    kinds = {isinstance(label, str) for label in seen}
    if given not in seen and (len(seen) > 1 or isinstance(given, str) not in kinds):
        raise er.InputError(
            f"positive is {given!r}, but the labels are {listing(seen)}. Name one of them."
        )
    return given


def _choose_average(classes: Collection[Any], options: er.Options, multilabel: bool) -> Average:
    given: Average | None = options["average"]
    if given == ("binary" if multilabel else "samples"):
        kind = "multilabel" if multilabel else "not multilabel"
        raise er.UsageError(
            f"average={given} does not apply: the target is {kind}. Use macro, micro or weighted."
        )
    if given is None and len(classes) > 2 and options["positive"] is not None and not multilabel:
        raise er.InputError(
            f"positive is set, but there are {len(classes):,} classes: {listing(classes)}. Correct "
            "any stray label, or set average=binary (that class against the rest) or average=macro."
        )
    return given or ("macro" if multilabel or len(classes) > 2 else "binary")


def _check_two_classes(seen: Collection[Any]) -> None:
    if len(seen) > 2:
        raise er.InputError(
            f"A single score or a threshold tells two classes apart, but there are {len(seen):,}: "
            f"{listing(seen)}. Correct any stray label, or give a score column for each class."
        )


def _scale(seen: Set[Any], given: Labels | None) -> Labels:
    """The order of the classes, for a metric whose ``weights`` grow with their distance."""
    if given is not None and seen <= set(given):
        return given
    if given is not None or (len(seen) > 2 and any(isinstance(label, str) for label in seen)):
        raise er.InputError(
            f"weights needs the order of the classes {listing(seen)}. "
            "List all of them from lowest to highest with labels=[...]."
        )
    return tuple(in_order(seen))


class Seen(NamedTuple):
    """What an accumulator remembers, to refuse a stray label in the update that brings it.

    `decide` would refuse it too, but only after its rows had joined the others for good. What later
    rows can still mend, such as a class that has not come yet, is left to `decide`.
    """

    targets: frozenset[Any] = frozenset()
    predictions: frozenset[Any] = frozenset()
    #: Whether earlier labels were forgotten, because there were too many.
    is_full: bool = False

    def with_rows(
        self, targets: Iterable[Any], predictions: Set[Any], scorings: Scorings, options: er.Options
    ) -> "Seen":
        """Check more rows of one label each."""
        predictions = predictions - {options["ignore"]}
        if self.targets.issuperset(targets) and self.predictions.issuperset(predictions):
            return self
        seen = Seen(self.targets.union(targets), self.predictions.union(predictions), self.is_full)
        check_labels(seen.targets, seen.predictions, options, not self.is_full)
        _check_task(seen.targets | seen.predictions, scorings, options)
        return seen._bounded()

    def with_sets(self, labels: Iterable[Any], options: er.Options) -> "Seen":
        """Check more sets of labels."""
        if self.targets.issuperset(labels):
            return self
        seen = self._replace(targets=self.targets.union(labels))
        check_labels(seen.targets, set(), options, are_classes=False)
        return seen._bounded()

    def _bounded(self) -> "Seen":
        is_full = self.is_full or len(self.targets | self.predictions) > MOST_REMEMBERED
        return Seen(is_full=True) if is_full else self


def _check_task(seen: Set[Any], scorings: Scorings, options: er.Options) -> None:
    """Refuse more labels, or other labels, than the scores and the options leave room for."""
    listed, positive = options["labels"], options["positive"]
    for columns in scorings:
        if columns.width > 1:
            columns.check_room(seen, listed)
    if options.get("weights") and listed is not None:
        _scale(seen, listed)
    seen, two_classes = {*seen, *(listed or ())} - {options["ignore"]}, any(scorings.values())
    if two_classes:
        _check_two_classes(seen)
    if "average" in options:
        _choose_average(seen, options, multilabel=False)
    # With positive set, two other labels are final unless an average allows for a third.
    is_final = two_classes or ("average" in options and options["average"] is None)
    if positive is None and (two_classes or options.get("average") == "binary"):
        _choose_positive(seen, None)
    elif positive is not None and is_final and len(seen) == 2:
        _choose_positive(seen, positive)
