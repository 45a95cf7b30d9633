"""Which class each column of a score is for."""

import functools
from collections.abc import Collection, Sequence, Set
from typing import Any

import attrs
import numpy as np

import evalregistry as er
from evalregistry_classification.classes import Labels, folded, in_order, listing, stems
from evalregistry_classification.inputs import shape_of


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
        """Those of all batches, which agree in their number and, if several, their names."""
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
    def _places(self) -> dict[object, int]:
        exact = {er.as_label(name): place for place, name in enumerate(self.names)}
        return {folded(name): place for name, place in exact.items()} | exact

    def named(self, label: object) -> int | None:
        """The column that is named after a class, if one is."""
        return self._places.get(label, self._places.get(folded(label)))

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
        if not self.names and len(seen) == self.width:
            return self._sorted(seen)
        by_name: dict[int | None, Any] = {self.named(label): label for label in seen}
        if None not in by_name:
            spelled: list[Any] = list(map(er.as_label, self.names))
            return tuple(by_name.get(place, label) for place, label in enumerate(spelled))
        if len(by_name) == 1 and self.are_numbered_by(seen) and not self._count_otherwise(seen):
            return self._sorted(set(range(self.width)))
        names = f" ({er.listing(self.names)})" if self.names else ""
        raise er.InputError(
            f"Cannot match the {self.width:,} score columns{names} to the {len(seen):,} classes in "
            f"the data ({listing(seen)}). Give each class a column, and name the columns after "
            "the classes or list those in the columns' order with labels=[...]."
        )

    def _count_otherwise(self, seen: Set[Any]) -> bool:
        """Whether the names hold numbers out of order, or all the classes at other places."""
        numbers = stems(self.names)
        if set(map(type, numbers)) != {int}:
            return False
        are_shifted = seen <= set(numbers) and any(numbers[label] != label for label in seen)
        return are_shifted or numbers != sorted(numbers)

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
def _columns(
    width: int, names: tuple[str, ...], numerals: frozenset[str], untyped: bool
) -> Columns:
    # A frame made from a bare array numbers its columns, which says nothing of their classes.
    places = (name.removeprefix("column_") for name in names)  # As Polars writes them.
    numbered = width > 1 and all(text == str(place) for place, text in enumerate(places))
    spellings = frozenset(text for text in numerals if er.as_label(text) in (0, 1))
    return Columns(width, () if numbered else names, bool(numerals), untyped, spellings)


def columns_of(target: er.Coded, labels: Sequence[Any]) -> er.Array:
    """The column of each row's class, or -1 if it has none."""
    places = {label: place for place, label in enumerate(labels)}
    found = [places.get(label, -1) for label in target.values]
    return np.array(found, np.min_scalar_type(-len(labels))).take(target.codes)
