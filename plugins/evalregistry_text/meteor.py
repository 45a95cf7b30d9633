"""METEOR."""

from collections.abc import Callable, Iterable, Set
from pathlib import Path
from typing import Annotated, Literal

import attrs
import numpy as np

import evalregistry as er
from evalregistry_text.statistics import Notes, WordRows, ratio
from evalregistry_text.tokens import Tokens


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
        from evalregistry_text.alignment import fewest_chunks, last_first
        from evalregistry_text.stages import Lexicon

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
        from evalregistry_text.wordnet import load

        if not self.synonyms:
            return lambda word: frozenset()
        return load(self.wordnet).lemmas if self.align == "nltk" else load(self.wordnet).senses


@er.metric(
    higher_is_better=True, range=(0, 1), samples=lambda evidence: evidence.units["rows"][:, 0]
)
def meteor(sums: Annotated[er.Sums, AlignWords]) -> float:
    """METEOR: matched words, stems and synonyms, less for matches that are out of order.

    A segment scores P R / (alpha P + (1 - alpha) R) times 1 - gamma (chunks / matches) ^ beta
    against its best reference, and the value is the mean over segments. Lower-cased 13a tokens
    match exactly, then by Porter stem, then by a shared WordNet 3.0 meaning; of the alignments that
    do so, the one with the fewest chunks counts. align=nltk gives NLTK's score, which aligns
    greedily and looks up the synonyms of stems. Stems and synonyms are English.

    wordnet names WordNet's folder, and synonyms=false leaves that stage out.

    Banerjee and Lavie 2005; Lavie and Agarwal 2007.
    """
    return float(sums.mean[0])
