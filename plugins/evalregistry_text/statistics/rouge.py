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
    """A segment's row: its precision, recall and F against the reference with the best F."""

    default_tokenizer = "none"
    order = 1  # The length of the n-grams that are counted.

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
        """Return how many n-grams each reference shares with its prediction."""

    def columns(self, batch: er.Batch, tokens: Tokens, notes: Notes) -> Iterable[er.Array]:
        shared = self.overlap(batch, tokens, notes)
        ngrams = np.maximum(tokens.lengths - (self.order - 1), 1)
        precision, recall = shared / ngrams[tokens.references.owners], shared / ngrams[batch.size :]
        f1 = ratio(2 * precision * recall, precision + recall)
        chosen = best(tokens.references, f1)
        return precision[chosen], recall[chosen], f1[chosen]


@functools.cache  # The same function each time keeps tokenizers equal, so they share their tokens.
def _by_line(prepare: Callable[[str], str]) -> Callable[[str], str]:
    return lambda text: "\n".join(map(prepare, text.split("\n")))


@attrs.frozen
class ShareNgrams(_Rouge):
    order: int = 1

    def overlap(self, batch: er.Batch, tokens: Tokens, notes: Notes) -> er.Array:
        found = batch.shared((tokens, ShareNgrams), lambda: tokens.match(2, pooled=False))
        return found[:, self.order - 1]


@attrs.frozen
class ShareSubsequence(_Rouge):
    limit = 500_000

    def overlap(self, batch: er.Batch, tokens: Tokens, notes: Notes) -> er.Array:
        return tokens.common_lengths()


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
        return tokens.common_by_sentence(sentences)
