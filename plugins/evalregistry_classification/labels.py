"""Sorts labels, and refuses those that are more likely a mistake than classes."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Set
from typing import Any, TypeAlias

import evalregistry as er

Labels: TypeAlias = tuple[er.Label, ...]

MOST_CLASSES = 1_000_000
LISTS_ADVICE = "Set lists=labels if a row lists its labels, or lists=tokens for a label a token."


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


def check_classes(
    targets: Set[Any], predictions: Set[Any], options: er.Options, repeat: bool = True
) -> None:
    """Refuse labels that are more likely a mistake than classes, once all the data is in.

    ``repeat`` says whether any class has several rows.
    """
    seen, given = {*targets, *predictions}, options["labels"]
    if given is not None and seen.isdisjoint(given):
        raise er.UsageError(
            f"labels lists {er.listing(given) or 'nothing'}, but the data has {listing(seen)}. "
            "Spell them as the data does."
        )
    check_labels(targets, predictions, options)
    if not predictions or targets == predictions:
        return
    kinds = [{isinstance(label, str) for label in side} for side in (targets, predictions)]
    if kinds[0] != kinds[1] and targets.isdisjoint(predictions):
        problem, way_out = "numbers on one side and words on the other", ""
    elif given is None and (problem := _mismatch(targets, predictions, repeat)):
        way_out = " If they are all classes of their own, list them with labels=[...]."
    else:
        return
    raise er.InputError(
        f"The target has {listing(targets)} but the prediction has {listing(predictions)}: "
        f"{problem}. Map one side to the other's labels.{way_out}"
    )


def _mismatch(targets: Set[Any], predictions: Set[Any], repeat: bool) -> str:
    """Why two different sets of labels do not seem to speak of the same classes, if they do not."""
    sides = targets, predictions
    if min(map(len, sides)) < 2:
        return ""
    if targets.isdisjoint(predictions):
        return "no label in common"
    from_0, from_1 = (set(range(first, first + len(targets))) for first in (0, 1))
    are_codings = all(side in (from_0, from_1, {-1, 1}, {0, 255}) for side in sides)
    if are_codings and (repeat or len(targets) == 2):
        return "two codings of one task"
    return ""


def check_labels(
    targets: Set[Any], predictions: Set[Any], options: er.Options, are_classes: bool = True
) -> None:
    """Refuse stray labels. These checks need only some of the data, so updates get them too.

    ``are_classes`` is False for the labels of sets, among which a lone word is nothing odd.
    """
    seen, given = {*targets, *predictions}, options["labels"]
    listed = set(given or ())
    if len(seen) > MOST_CLASSES:
        raise er.InputError(
            f"There are {len(seen):,} classes, and the limit is {MOST_CLASSES:,}. "
            "Check that the columns hold labels, not ids or measurements."
        )
    if given is not None and len(listed) < len(given):
        raise er.UsageError(f"labels lists a class twice: {er.listing(given)}. List each once.")
    if not (words := {label for label in seen if isinstance(label, str)}):
        return
    word = words & targets
    is_lone = len(word) == 1 and len(targets) > 2 and word.isdisjoint({*predictions, *listed})
    if is_lone and are_classes:
        raise er.InputError(
            f"The target has the one word {listing(word)} among numbers, as a header or "
            "a totals row would. Remove that row, or list the classes with labels=[...]."
        )
    _check_spelling((seen | listed | {options["positive"]}) - {None}, listed)
    _check_not_lists({word for word in words - listed if word[-1:] in "])}"}, targets, predictions)


def _check_not_lists(bracketed: Set[str], targets: Set[Any], predictions: Set[Any]) -> None:
    """One list of numbers may name a class, as [0, 10] does, and a model may say anything once."""
    lists = {text: items for text in bracketed if (items := er.written_list(text)) is not None}
    has_words = any(str in map(type, lists[text]) for text in lists.keys() & targets)
    if has_words or any(side and side <= lists.keys() for side in (targets, predictions)):
        raise er.InputError(
            f"The data has lists written as text, such as {min(lists)[:80]}. {LISTS_ADVICE} "
            "If each is the name of one class, list them with labels=[...]."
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
