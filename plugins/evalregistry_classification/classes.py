"""Decisions that need all the data: which classes exist, which is positive, whose each score is."""

import functools
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence, Set
from typing import Any, Literal, TypeAlias

import attrs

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


def _folded(label: object) -> object:
    """Without what hardly shows: case, spaces, the width of letters and invisible characters."""
    if not isinstance(label, str):
        return label
    text = " ".join(unicodedata.normalize("NFKC", label).split()).casefold()
    return text if text.isprintable() else "".join(filter(str.isprintable, text))


@attrs.frozen(cache_hash=True)
class Columns:
    """The columns of a score, or of a multilabel target."""

    width: int
    names: tuple[str, ...] = ()
    #: Whether the target is an array of text, whose numerals its model may have sorted as words.
    text_target: bool = False

    @classmethod
    def of(cls, batch: er.Batch, role: str) -> "Columns":
        shape: tuple[int, ...] = batch.columns[role].shape  # type: ignore[union-attr]
        target = batch.origins.get("target", er.Origin())
        text_target = target.was_text and not target.file
        return _columns(shape[1] if shape[1:] else 1, batch.names(role), text_target)

    @staticmethod
    def common(batches: Collection["Columns"]) -> "Columns":
        """Those of all batches. Only a single score may change its name."""
        shapes = {(each.width, each.names if each.width > 1 else ()) for each in batches}
        if len(shapes) > 1:
            raise er.InputError("The score columns differ between batches. Give each the same.")
        return max(batches, key=lambda columns: columns.text_target)

    @functools.cached_property
    def _places(self) -> dict[object, int]:
        exact = {er.as_label(name): place for place, name in enumerate(self.names)}
        return {_folded(name): place for name, place in exact.items()} | exact

    def named(self, label: object) -> int | None:
        """The column that is named after a class, if one is."""
        return self._places.get(label, self._places.get(_folded(label)))

    def labels(self, seen: Set[Any], given: Labels | None) -> Labels:
        """The class of each column of a score matrix."""
        if given is not None:
            self.check_labels(given)
            if lacking := seen - set(given):
                raise er.InputError(
                    f"The data has {listing(lacking)}, which labels does not list. "
                    "List the class of each score column, in their order."
                )
            return given
        by_name: dict[int | None, Any] = {self.named(label): label for label in seen}
        if None not in by_name:
            spelled: list[Any] = list(map(er.as_label, self.names))
            return tuple(by_name.get(place, label) for place, label in enumerate(spelled))
        if not self.names and len(seen) == self.width:
            return self._sorted(seen)
        if len(by_name) == 1 and self.are_numbered_by(seen):
            return tuple(range(self.width))
        names = f" ({er.listing(self.names)})" if self.names else ""
        raise er.InputError(
            f"Cannot match the {self.width:,} score columns{names} to the {len(seen):,} classes in "
            f"the data ({listing(seen)}). Give each class a column, and name the columns after "
            "the classes or list those in the columns' order with labels=[...]."
        )

    def _sorted(self, seen: Set[Any]) -> Labels:
        labels = in_order(seen)
        if self.text_target and labels != (as_words := sorted(labels, key=str)):
            raise er.InputError(
                f"The target has numbers as text, so the score columns may follow "
                f"{er.listing(labels)} or, as in predict_proba, {er.listing(as_words)}. "
                "List the classes in the columns' order, as in labels=model.classes_."
            )
        return tuple(labels)

    def are_numbered_by(self, labels: Set[Any]) -> bool:
        return all(isinstance(label, int) and 0 <= label < self.width for label in labels)

    def check_labels(self, given: Labels) -> None:
        if len(given) != self.width:
            raise er.UsageError(
                f"labels lists {len(given):,} classes, but there are {self.width:,} columns. "
                "List one for each column, in their order."
            )
        places = list(map(self.named, given)) if self.names else [None]
        if None not in places and places != list(range(self.width)):
            raise er.UsageError(
                f"labels is {er.listing(given)}, but the columns come in the order "
                f"{er.listing(self.names)}. Put both in one order."
            )

    def check_single(self, seen: Set[Any], positive: object) -> None:
        """A single score must not be that of a class other than the positive one."""
        for label in seen - {positive} if self.names else ():
            if self.named(label) is not None:
                raise er.InputError(
                    f"The score column {self.names[0]!r} is named after the class {label!r}, but a "
                    f"single score is that of the positive class, {positive!r}. Give that class's "
                    f"column, or set positive={label}."
                )


@functools.lru_cache(16)
def _columns(width: int, names: tuple[str, ...], text_target: bool) -> Columns:
    # A frame made from a bare array numbers its columns, which says nothing of their classes.
    numbered = width > 1 and all(name == str(place) for place, name in enumerate(names))
    return Columns(width, () if numbered else names, text_target)


def check_classes(targets: Set[Any], predictions: Set[Any], options: er.Options) -> None:
    """Refuse labels that are more likely a slip than classes of their own."""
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
        _check_case(words | listed | {options["positive"]}, listed)


def _check_kinds(
    targets: Set[Any], predictions: Set[Any], words: Set[str], listed: Set[Any]
) -> None:
    kinds = [{label in words for label in side} for side in (targets, predictions)]
    if predictions and kinds[0] != kinds[1] and targets.isdisjoint(predictions):
        raise er.InputError(
            f"The target has {listing(targets)} but the prediction has {listing(predictions)}: "
            "numbers on one side and words on the other. Map one side to the other's labels."
        )
    stray = words & targets
    if len(stray) == 1 and len(targets) > 2 and stray.isdisjoint({*predictions, *listed}):
        raise er.InputError(
            f"The target has the one word {listing(stray)} among numbers, as a header or "
            "a totals row would. Remove that row, or list the classes with labels=[...]."
        )


def _check_case(labels: Set[Any], listed: Set[Any]) -> None:
    spellings = defaultdict(set)
    for label in labels:
        spellings[_folded(label)].add(label)
    if clashes := [
        in_order(each) for each in spellings.values() if len(each) > 1 and each - listed
    ]:
        raise er.InputError(
            f"The labels {er.listing(min(clashes))} differ only in letter case, width or spaces. "
            "Spell them alike or, if they are different classes, list all with labels=[...]."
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


def multilabel_names(columns: Columns, given: Labels | None) -> Sequence[Any]:
    return given or columns.names or range(columns.width)
