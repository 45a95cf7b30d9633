"""A batch's predictions and references, as strings and as one array of code points."""

import functools
import itertools
import numbers
import unicodedata
from collections.abc import Callable
from typing import Any, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_text import characters
from evalregistry_text.characters import Trait


@attrs.frozen(eq=False)
class Layout:
    """Texts are numbered with the predictions first, and then each segment's references."""

    #: Segment ``s`` has the references ``first[s]:first[s + 1]``.
    first: er.Array

    @property
    def size(self) -> int:
        return len(self.first) - 1

    @functools.cached_property
    def counts(self) -> er.Array:
        return self.first[1:] - self.first[:-1]

    @functools.cached_property
    def owners(self) -> er.Array:
        """The segment of each reference."""
        return np.arange(self.size).repeat(self.counts)

    def reduce(self, operation: np.ufunc, values: er.Array) -> er.Array:
        """From a value for each reference to one for each segment."""
        if len(values) == self.size:
            return values
        return operation.reduceat(values, self.first[:-1] - self.size)

    def best(self, scores: er.Array) -> er.Array:
        """Each segment's first reference with the highest score."""
        if len(scores) == self.size:
            return self.owners
        is_best = scores == self.reduce(np.maximum, scores)[self.owners]
        return self.reduce(np.minimum, np.where(is_best, np.arange(len(scores)), len(scores)))

    def pair(self, items: list[Any]) -> list[tuple[Any, list[Any]]]:
        """From an item for each text to each segment's prediction and references."""
        spans = itertools.starmap(slice, itertools.pairwise(self.first.tolist()))
        return list(zip(items, map(items.__getitem__, spans), strict=False))


def offsets_of(lengths: Any) -> er.Array:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def lengths_of(items: list[Any]) -> er.Array:
    return np.fromiter(map(len, items), np.int64, len(items))


def strings_of(batch: er.Batch) -> tuple[list[str], Layout]:
    def read() -> tuple[list[str], Layout]:
        predictions, cells = batch["prediction"].tolist(), batch["target"].tolist()
        if er.all_text(strings := predictions + cells):
            return strings, Layout(np.arange(batch.size, len(strings) + 1))
        return _flattened(batch, predictions, cells)

    return batch.shared(strings_of, read)


def _flattened(batch: er.Batch, strings: list[Any], cells: list[Any]) -> tuple[list[str], Layout]:
    if batch["prediction"].ndim > 1:
        raise er.InputError(
            f"{batch.where('prediction')} has several values for each segment. Give one text each: "
            "join tokens with spaces, and use compare for several systems."
        )
    if not er.all_text(strings):
        odd = np.array([not isinstance(cell, str) for cell in strings])
        raise batch.refuse("prediction", odd, "but it must be one text. Join or decode tokens.")
    cells = list(map(_references, cells))
    if not (counts := lengths_of(cells)).all():
        problem = "but it must be a text, or a list of one or more texts. Correct the cell."
        raise batch.refuse("target", counts == 0, problem)
    strings += itertools.chain.from_iterable(cells)
    return strings, Layout(offsets_of(counts) + batch.size)


def _references(cell: object) -> list[str]:
    """A cell's references, or none if it holds anything else. None pads a list and is left out."""
    items = cell if isinstance(cell, list | tuple) else [cell]
    given = [item for item in items if item is not None and not _is_nan(item)]
    is_text = all(isinstance(item, str | numbers.Real) for item in given)
    return [item if isinstance(item, str) else str(item) for item in given] if is_text else []


def _is_nan(item: object) -> bool:
    return isinstance(item, float) and item != item


def code_points(strings: list[str]) -> tuple[er.Array, er.Array]:
    """The strings end to end, with the spare entries that kernels need, and their offsets."""
    joined = "".join([*strings, " " * characters.BLOCK])
    # NumPy holds a string as 32-bit code points, and converts it faster than the UTF-32 codec.
    codes = np.array([joined], f"U{len(joined)}").view(np.uint32)
    return codes, offsets_of(lengths_of(strings))


class Texts(NamedTuple):
    strings: list[str]
    codes: er.Array
    offsets: er.Array
    #: Of each character.
    traits: er.Array
    #: For each text, the union of its characters' traits and the sum of their votes.
    unions: er.Array
    votes: er.Array

    @classmethod
    def of(cls, strings: list[str]) -> "Texts":
        from evalregistry_text.kernels.splitting import survey

        codes, offsets = code_points(strings)
        traits, (unions, votes) = np.empty_like(codes), np.empty((2, len(strings)), np.int64)
        survey(codes, offsets, characters.TRAITS, traits, unions, votes)
        if np.bitwise_or.reduce(unions) & Trait.UNKNOWN.value:
            characters.learn(codes)
            survey(codes, offsets, characters.TRAITS, traits, unions, votes)
        return cls(strings, codes, offsets, traits, unions, votes)

    def rewrite(self, trait: Trait, function: Callable[[str], str]) -> "Texts":
        """Apply a function to the few texts that have a character with this trait."""
        strings = self.strings
        for text in (self.unions & trait.value).nonzero()[0].tolist():
            if (rewritten := function(strings[text])) != strings[text]:
                strings = strings.copy() if strings is self.strings else strings
                strings[text] = rewritten
        return self if strings is self.strings else Texts.of(strings)

    def lowered_codes(self) -> er.Array:
        from evalregistry_text.kernels.splitting import translate

        lowered = np.empty_like(self.codes)
        translate(self.codes, characters.LOWER, lowered)
        return lowered


def compose(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def texts_of(batch: er.Batch, normalize: str) -> Texts:
    def build() -> Texts:
        if normalize == "nfc":
            return texts_of(batch, "none").rewrite(Trait.UNCOMPOSED, compose)
        return Texts.of(strings_of(batch)[0])

    return batch.shared((Texts, normalize), build)
