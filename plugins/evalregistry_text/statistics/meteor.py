"""METEOR: each segment's score, from the alignment of its words."""

from collections.abc import Callable, Iterable, Set
from pathlib import Path
from typing import Annotated, Literal

import attrs
import numpy as np

import evalregistry as er
from evalregistry_text.statistics.base import Notes, WordRows, ratio
from evalregistry_text.tokens.numbered import Tokens


@attrs.frozen
class AlignWords(WordRows[er.Sums]):
    """A segment's row: its score against its best reference."""

    chunk_characters = 10_000_000  # Its work holds the GIL, so more threads would not help.
    limit = 20_000

    lowercase: bool = True
    synonyms: bool = True
    wordnet: Path | None = None
    align: Literal["chunks", "nltk"] = "chunks"
    alpha: Annotated[float, er.Within(0, 1)] = 0.9
    beta: Annotated[float, er.Within(0)] = 3.0
    gamma: Annotated[float, er.Within(0, 1)] = 0.5

    def columns(self, batch: er.Batch, tokens: Tokens, notes: Notes) -> Iterable[er.Array]:
        from evalregistry_text.alignment.search import fewest_chunks, last_first
        from evalregistry_text.alignment.stages import Lexicon

        align = last_first if self.align == "nltk" else fewest_chunks
        words = tokens.vocabulary()
        stems = dict(zip(words.spelled(), words.stems(3).spelled(), strict=True))
        lexicon = Lexicon(stems.__getitem__, self._thesaurus())
        found = [
            align(prediction, reference, lexicon)
            for prediction, references in tokens.segments
            for reference in references
        ]
        matches, chunks, proven = np.array(found).T
        unproven = batch.size - int(tokens.per_segment(np.minimum, proven).sum())
        notes["segments too long or repetitive to prove their chunks fewest"] = unproven
        predicted = tokens.predicted[tokens.references.owners]
        length = self.alpha * tokens.expected + (1 - self.alpha) * predicted
        penalty = self.gamma * ratio(chunks, matches) ** self.beta
        return [tokens.per_segment(np.maximum, ratio(matches, length) * (1 - penalty))]

    def _thesaurus(self) -> Callable[[str], Set[str]]:
        from evalregistry_text.alignment.wordnet import load

        if not self.synonyms:
            return lambda word: frozenset()
        return load(self.wordnet).lemmas if self.align == "nltk" else load(self.wordnet).senses
