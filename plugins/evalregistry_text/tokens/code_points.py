"""A batch's predictions and references, as strings and as one array of code points."""

import functools
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import evalregistry as er
from evalregistry_text.tokens.references import lengths_of, references_of
from evalregistry_text.tokens.traits import BLOCK, LOWER, TRAITS, Trait, learn

compose: Callable[[str], str] = functools.partial(unicodedata.normalize, "NFC")


def strings_of(batch: er.Batch) -> list[str]:
    """The predictions, followed by all the references."""
    strings = predictions_of(batch)
    strings += references_of(batch).values.tolist()
    return strings


def predictions_of(batch: er.Batch) -> list[str]:
    if batch["prediction"].ndim > 1:
        raise er.InputError(
            f"{batch.where('prediction')} has several values for each segment. Give one text each: "
            "join tokens with spaces, and use compare for several systems."
        )
    predictions: list[str] = batch["prediction"].tolist()
    if not er.all_text(predictions):
        odd = np.array([not isinstance(cell, str) for cell in predictions])
        raise batch.refuse("prediction", odd, "but it must be one text. Join or decode tokens.")
    return predictions


def code_points(strings: list[str]) -> tuple[er.Array, er.Array]:
    """The strings end to end, with the spare entries that kernels need, and their offsets."""
    joined = "".join(strings)
    # NumPy holds a string as 32-bit code points, and converts it faster than the UTF-32 codec.
    codes = np.array([joined], f"U{len(joined) + BLOCK}").view(np.uint32)
    return codes, er.Lists.of(lengths_of(strings)).offsets


class Texts(NamedTuple):
    """Strings, with their code points end to end, and what the tokenizers know about those."""

    strings: list[str]
    codes: er.Array
    offsets: er.Array
    #: The traits of each character.
    traits: er.Array
    #: For each text, the union of its characters' traits and the sum of their votes.
    unions: er.Array
    votes: er.Array

    @classmethod
    def of(cls, strings: list[str]) -> "Texts":
        from evalregistry_text.kernels.splitting import survey

        codes, offsets = code_points(strings)
        traits, (unions, votes) = np.empty_like(codes), np.empty((2, len(strings)), np.int64)
        survey(codes, offsets, TRAITS, traits, unions, votes)
        if np.bitwise_or.reduce(unions) & Trait.UNKNOWN.value:
            learn(codes)
            survey(codes, offsets, TRAITS, traits, unions, votes)
        return cls(strings, codes, offsets, traits, unions, votes)

    def rewrite(self, trait: Trait, function: Callable[[str], str]) -> "Texts":
        """Apply a function to the few texts that have a character with this trait."""
        strings = self.strings
        for text in (self.unions & trait.value).nonzero()[0].tolist():
            if (rewritten := function(strings[text])) != strings[text]:
                strings = strings.copy() if strings is self.strings else strings
                strings[text] = rewritten
        return self if strings is self.strings else Texts.of(strings)

    def without(self, trait: Trait) -> "Texts":
        """Delete the characters with this trait from the code points. The strings stay."""
        from evalregistry_text.kernels.splitting import keep_characters

        (codes, traits), offsets = np.zeros((2, len(self.codes)), np.uint32), self.offsets.copy()
        for given, kept in (self.codes, codes), (self.traits, traits):
            keep_characters(given, self.offsets, self.traits, int(trait), 0, kept, offsets)
        return self._replace(codes=codes, offsets=offsets, traits=traits)

    def lowered_codes(self) -> er.Array:
        from evalregistry_text.kernels.splitting import translate

        lowered = np.empty_like(self.codes)
        translate(self.codes, LOWER, lowered)
        return lowered


def texts_of(batch: er.Batch, normalize: str) -> Texts:
    def build() -> Texts:
        if normalize == "nfc":
            return texts_of(batch, "none").rewrite(Trait.UNCOMPOSED, compose)
        return Texts.of(strings_of(batch))

    return batch.shared((Texts, normalize), build)
