"""Which class each column of a score is for.

A column is the class's that its name spells, apart from a prefix and a suffix that all columns
share or that only say "probability". Position counts only where names are absent, or count too.
"""

import functools
from collections.abc import Collection, Sequence, Set
from typing import Any

import attrs
import numpy as np

import evalregistry as er
from evalregistry_classification.inputs.cells import shape_of
from evalregistry_classification.inputs.names import ColumnNames, leaning, stems
from evalregistry_classification.labels import Labels, in_order, listing


@attrs.frozen(cache_hash=True)
class Columns:
    """The columns of a score, or of a multilabel target."""

    width: int
    names: tuple[str, ...] = ()
    #: Whether the target's numbers came as text, which its model will have sorted as words.
    text_target: bool = False
    #: Whether they came from a text file, which does not say what the model saw.
    untyped_target: bool = False
    #: The target's texts for 0 and 1, such as "true" and "+1", which sort unlike "1".
    spellings: frozenset[str] = frozenset()

    @classmethod
    def of(cls, batch: er.Batch, role: str) -> "Columns":
        width = (*shape_of(batch, role), 1)[1]
        numerals = batch.origins.get("target", er.Origin()).numerals
        return _columns(width, batch.names(role), numerals, "#line:target" in batch)

    @staticmethod
    def common(batches: Collection["Columns"]) -> "Columns":
        """Combine what several batches saw of the same columns."""
        common, *others = batches
        for other in others:
            common = attrs.evolve(
                common,
                text_target=common.text_target or other.text_target,
                untyped_target=common.untyped_target or other.untyped_target,
                spellings=common.spellings | other.spellings,
            )
        return common

    @functools.cached_property
    def _finder(self) -> ColumnNames:
        return ColumnNames(self.names)

    @functools.cached_property
    def _numbers(self) -> list[int]:
        """The names' numbers, if a shared word makes them look like a count: p_1, p_2."""
        numbers = stems(self.names)
        is_count = set(map(type, numbers)) == {int} and isinstance(er.as_label(self.names[0]), str)
        return numbers if is_count else []

    @functools.cached_property
    def count_from_one(self) -> bool:
        """Whether the names suit both the classes 1 to k and, as positions, 0 to k - 1."""
        return sorted(self._numbers) == list(range(1, self.width + 1))

    def named(self, label: object) -> int | None:
        """The column that is named after a class, if one is."""
        return self._finder.place(label)

    def labels(self, seen: Set[Any], given: Labels | None) -> Labels:
        """The class of each column of a score matrix."""
        self.check_room(seen, given)
        if given is not None:
            return given
        if not self.names and len(seen) == self.width:
            return self._sorted(seen)
        are_named, are_numbered = self._are_named(seen), self.are_numbered_by(seen)
        if are_named and not (are_numbered and self.count_from_one):
            return self._spelled(seen)
        if are_numbered and not are_named:
            return self._sorted(set(range(self.width)))
        raise self._unmatched(seen)

    def check_room(self, seen: Set[Any], given: Labels | None) -> None:
        """Refuse classes that can have no column, whichever others are still to come."""
        if given is not None:
            self.check_labels(given)
            if lacking := seen - set(given):
                raise er.InputError(
                    f"The data has {listing(lacking)}, which labels does not list. "
                    "List the class of each score column, in their order."
                )
        elif len(seen) > self.width or (self.names and not self._can_hold(seen)):
            raise self._unmatched(seen)

    def _can_hold(self, seen: Set[Any]) -> bool:
        return self._are_named(seen) or (self.are_numbered_by(seen) and self._allow_positions)

    def _are_named(self, seen: Set[Any]) -> bool:
        places = set(map(self.named, seen)) if self.names else {None}
        return None not in places and len(places) == len(seen)

    def _unmatched(self, seen: Set[Any]) -> er.InputError:
        names = f" ({er.listing(self.names)})" if self.names else ""
        return er.InputError(
            f"Cannot match the {self.width:,} score columns{names} to the {len(seen):,} classes in "
            f"the data ({listing(seen)}). Give each class a column, and name the columns after "
            "the classes or list those in the columns' order with labels=[...]."
        )

    def _spelled(self, seen: Set[Any]) -> Labels:
        """The classes in the data, and the others as the names spell them."""
        by_place = {self.named(label): label for label in seen}
        reading = self._finder.classes(seen)
        labels = tuple(by_place.get(place, label) for place, label in enumerate(reading))
        if list(labels) == self._numbers == sorted(self._numbers) and labels[0] in (0, 1):
            return self._sorted(set(labels))  # p_0, p_1, ... may number classes sorted as text.
        return labels

    @functools.cached_property
    def _allow_positions(self) -> bool:
        """Whether the names say that the columns are the classes 0 to k - 1, in this order."""
        if self._numbers:
            is_rising = self._numbers == sorted(self._numbers)
            return is_rising and (self.count_from_one or not self._misplaced(range(self.width)))
        leanings = list(map(leaning, self.names)) if self.width == 2 else [0, 0]
        return leanings[0] < leanings[1] and not self._misplaced(range(self.width))

    def _misplaced(self, labels: Sequence[Any]) -> list[Any]:
        """The labels whose place in this order is not that of the column named after them."""
        return [label for at, label in enumerate(labels) if self.named(label) not in (None, at)]

    def _sorted(self, seen: Set[Any]) -> Labels:
        labels = in_order(seen)
        if self.text_target or (self.untyped_target and not self.are_numbered_by(seen)):
            spelled = {er.as_label(text): text for text in sorted(self.spellings)}
            if labels != (as_words := sorted(labels, key=lambda at: str(spelled.get(at, at)))):
                raise er.InputError(
                    f"The target has numbers as text, so the score columns may follow "
                    f"{er.listing(labels)} or, as in predict_proba, {er.listing(as_words)}. Name "
                    "the columns after the classes, or list those in the columns' order, as in "
                    "labels=model.classes_ (-o labels=[...])."
                )
        return tuple(labels)

    def multilabel_names(self, given: Labels | None) -> Sequence[Any]:
        """The label of each column of a multilabel target."""
        return given or self.names or range(self.width)

    def are_numbered_by(self, labels: Set[Any]) -> bool:
        return all(isinstance(label, int) and 0 <= label < self.width for label in labels)

    def check_labels(self, given: Labels) -> None:
        if len(given) != self.width:
            raise er.UsageError(
                f"labels lists {len(given):,} classes, but there are {self.width:,} columns. "
                "List one for each column, in their order."
            )
        only_count = None in map(self.named, given) and set(map(type, stems(self.names))) == {int}
        if not only_count and (misplaced := self._misplaced(given)):
            raise er.UsageError(
                f"labels is {er.listing(given)}, but the columns come in the order "
                f"{er.listing(self.names)}, which has {misplaced[0]!r} at another place. Put both "
                "in one order, or leave labels unset. If the names mislead, rename the columns."
            )

    def check_single(self, seen: Set[Any], positive: object, given: Labels | None) -> None:
        """A single score must not be that of a class other than the positive one."""
        for label in seen - {positive} if self.names and given != (positive,) else ():
            if self.named(label) is not None:
                raise er.InputError(
                    f"The score column {self.names[0]!r} is named after the class {label!r}, but a "
                    f"single score is that of the positive class, {positive!r}. Give that class's "
                    f"column, or set positive={label}. If the name misleads, rename the column or "
                    f"set labels=[{positive}]."
                )


@functools.lru_cache(16)
def _columns(
    width: int, names: tuple[str, ...], numerals: frozenset[str], untyped: bool
) -> Columns:
    # A frame made from a bare array numbers its columns, which says nothing of their classes.
    places = (name.removeprefix("column_") for name in names)  # As Polars writes them.
    numbered = width > 1 and all(text == str(place) for place, text in enumerate(places))
    spellings = frozenset(text for text in numerals if er.as_label(text) in (0, 1))
    are_unnamed = numbered or len(names) != width  # One column of lists names no class.
    return Columns(width, () if are_unnamed else names, bool(numerals), untyped, spellings)


def columns_of(target: er.Coded, labels: Sequence[Any]) -> er.Array:
    """The column of each row's class, or -1 if it has none."""
    places = {label: place for place, label in enumerate(labels)}
    found = [places.get(label, -1) for label in target.values]
    return np.array(found, np.min_scalar_type(-len(labels))).take(target.codes)
