"""Decisions that need all the data: which classes exist, which is positive, how to average."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Set
from typing import Any, Literal, TypeAlias

import evalregistry as er

Average: TypeAlias = Literal["binary", "macro", "micro", "weighted", "samples"]
Labels: TypeAlias = tuple[er.Label, ...]

MOST_CLASSES = 1_000_000


def in_order(labels: Collection[Any]) -> list[Any]:
    try:
        return sorted(labels)
    except TypeError:  # Numbers beside words.
        return sorted(labels, key=er.label_order)


def listing(labels: Collection[Any]) -> str:
    return er.listing(in_order(labels))


def folded(label: object) -> object:
    """A label without differences of case, spacing, letter width or invisible characters."""
    if not isinstance(label, str):
        return label
    text = " ".join(unicodedata.normalize("NFKC", label).split()).casefold()
    return text if text.isprintable() else "".join(filter(str.isprintable, text))


def check_classes(targets: Set[Any], predictions: Set[Any], options: er.Options) -> None:
    """Refuse labels that are more likely a mistake than classes of their own."""
    seen, given = {*targets, *predictions}, options["labels"]
    listed = set(given or ())
    if len(seen) > MOST_CLASSES:
        raise er.InputError(
            f"There are {len(seen):,} classes, and the limit is {MOST_CLASSES:,}. "
            "Check that the columns hold labels, not ids or measurements."
        )
    if given is not None and len(listed) < len(given):
        raise er.UsageError(f"labels lists a class twice: {er.listing(given)}. List each once.")
    if given is not None and seen.isdisjoint(listed):
        raise er.UsageError(
            f"labels lists {er.listing(given) or 'nothing'}, but the data has {listing(seen)}. "
            "Spell them as the data does."
        )
    if words := {label for label in seen if isinstance(label, str)}:
        _check_kinds(targets, predictions, words, listed)
        _check_spelling((seen | listed | {options["positive"]}) - {None}, listed)


def _check_kinds(
    targets: Set[Any], predictions: Set[Any], words: Set[str], listed: Set[Any]
) -> None:
    kinds = [{label in words for label in side} for side in (targets, predictions)]
    if predictions and kinds[0] != kinds[1] and targets.isdisjoint(predictions):
        raise er.InputError(
            f"The target has {listing(targets)} but the prediction has {listing(predictions)}: "
            "numbers on one side and words on the other. Map one side to the other's labels."
        )
    word = words & targets
    if len(word) == 1 and len(targets) > 2 and word.isdisjoint({*predictions, *listed}):
        raise er.InputError(
            f"The target has the one word {listing(word)} among numbers, as a header or "
            "a totals row would. Remove that row, or list the classes with labels=[...]."
        )


def _check_spelling(labels: Set[Any], listed: Set[Any]) -> None:
    spellings = defaultdict(set)
    for label in labels:
        if isinstance(bare := folded(label), str):
            bare = bare.removesuffix(".").removesuffix("\u3002").rstrip()
            if er.as_label(bare) in labels:  # "True." is a misspelling of the label 1.
                bare = er.as_label(bare)
        spellings[bare].add(label)
    clashes = [in_order(group) for group in spellings.values() if len(group) > 1 and group - listed]
    if clashes:
        raise er.InputError(
            f"The labels {er.listing(min(clashes, key=str))} differ only in letter case, width, "
            "spaces or a full stop. Spell them alike or, if they are different classes, list all "
            "with labels=[...]."
        )


def choose_positive(seen: Set[Any], given: Any) -> Any:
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


def choose_average(classes: Collection[Any], options: er.Options, multilabel: bool) -> Average:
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


def check_two_classes(seen: Collection[Any]) -> None:
    if len(seen) > 2:
        raise er.InputError(
            f"A single score or a threshold tells two classes apart, but there are {len(seen):,}: "
            f"{listing(seen)}. Correct any stray label, or give a score column for each class."
        )


def check_not_one_hot(labels_a_row: Collection[int], otherwise: str) -> None:
    """Multiclass and multilabel data score differently, and a one-hot target could be either."""
    if set(labels_a_row) == {1}:
        raise er.InputError(
            "The target is one-hot: each row has a single 1. For multiclass data, give the classes "
            f"themselves, as in target.argmax(axis=1). For multilabel data, {otherwise}."
        )
