"""ROUGE: the n-grams or the longest subsequence that the two sides share."""

import abc
import functools
from collections.abc import Callable, Iterable

import attrs
import numpy as np

import evalregistry as er
from evalregistry_text.statistics.base import Notes, WordRows, ratio
from evalregistry_text.tokens import tokenizers
from evalregistry_text.tokens.numbered import Tokens
from evalregistry_text.tokens.references import best
from evalregistry_text.tokens.tokenizers import Rules, Tokenizer
from evalregistry_text.tokens.traits import Trait


@attrs.frozen
class _Rouge(WordRows[er.Sums]):
    """A segment's row: for each order, the precision, recall and F against the best reference."""

    default_tokenizer = "none"

    lowercase: bool = True
    stem: bool = False
    ascii_only: bool = False

    @property
    def tokenizer(self) -> Tokenizer:
        base = super().tokenizer
        gap = Trait.NOT_ASCII_WORD if self.ascii_only else Trait.NOT_WORD
        return Tokenizer(Rules(gap, base.rules.alone), _by_line(base.prepare), base.trigger)

    def tokens(self, batch: er.Batch) -> Tokens:
        tokens = super().tokens(batch)
        return batch.shared((tokens, "stem"), lambda: tokens.stemmed(4)) if self.stem else tokens

    @abc.abstractmethod
    def overlap(self, batch: er.Batch, tokens: Tokens, notes: Notes) -> er.Array:
        """How many n-grams each reference shares with its prediction, in a row for each order."""

    def columns(self, batch: er.Batch, tokens: Tokens, notes: Notes) -> Iterable[er.Array]:
        shared = self.overlap(batch, tokens, notes)
        ngrams = np.maximum(tokens.lengths - np.arange(len(shared), dtype=float)[:, None], 1)
        precision = shared / ngrams.take(tokens.references.owners, axis=1)
        recall = shared / ngrams[:, batch.size :]
        f1 = ratio(2 * precision * recall, precision + recall)
        for order in range(len(shared)):
            chosen = best(tokens.references, f1[order])
            yield from (scores[order, chosen] for scores in (precision, recall, f1))


@functools.cache  # The same function each time keeps tokenizers equal, so they share their tokens.
def _by_line(prepare: Callable[[str], str]) -> Callable[[str], str]:
    return lambda text: "\n".join(map(prepare, text.split("\n")))


@attrs.frozen
class ShareNgrams(_Rouge):
    def overlap(self, batch: er.Batch, tokens: Tokens, notes: Notes) -> er.Array:
        return np.ascontiguousarray(tokens.match(2, pooled=False).T, float)


@attrs.frozen
class ShareSubsequence(_Rouge):
    limit = 500_000

    def overlap(self, batch: er.Batch, tokens: Tokens, notes: Notes) -> er.Array:
        return tokens.common_lengths()[None]


@attrs.frozen
class ShareSentenceSubsequences(_Rouge):
    limit = 30_000

    def overlap(self, batch: er.Batch, tokens: Tokens, notes: Notes) -> er.Array:
        texts = tokenizers.prepared(batch, self.tokenizer, self.normalize, self.lowercase)
        broken, sentences = texts.unions & Trait.LINE_FEED.value > 0, tokens.offsets
        if broken.any():  # Cut the same characters by line, to count the tokens before each.
            lines = np.union1d(texts.offsets, np.flatnonzero(texts.codes == ord("\n")))
            by_line = texts._replace(offsets=lines)
            sentences = tokenizers.cut(by_line, self.tokenizer.rules, tokens.references).offsets
        broken = broken[: batch.size] | tokens.per_segment(np.logical_or, broken[batch.size :])
        notes["segments without a line feed, scored as one sentence"] = int((~broken).sum())
        return tokens.common_by_sentence(sentences)[None]
