"""ROUGE-1, ROUGE-2, ROUGE-L and ROUGE-Lsum."""

import abc
import functools
from collections.abc import Callable, Iterable
from typing import Annotated, Literal, TypeAlias

import attrs
import numpy as np

import evalregistry as er
from evalregistry_text import tokenizers
from evalregistry_text.characters import Trait
from evalregistry_text.references import best
from evalregistry_text.statistics import Notes, WordRows, ratio
from evalregistry_text.tokenizers import Rules, Tokenizer
from evalregistry_text.tokens import Tokens

Measure: TypeAlias = Literal["f1", "precision", "recall"]
MEASURES = ("precision", "recall", "f1")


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
        return found.counts[:, self.order - 1]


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


def mean_measure(means: er.Array, measure: Measure) -> er.Outcome:
    details = dict(zip(MEASURES, means.tolist(), strict=False))
    return er.Outcome(details[measure], details=details)


def _segment_scores(evidence: er.Evidence) -> er.Array:
    return evidence.units["rows"][:, MEASURES.index(evidence.options["measure"])]


_rouge = er.metric(higher_is_better=True, range=(0, 1), samples=_segment_scores)


@_rouge
def rouge1(
    sums: Annotated[er.Sums, functools.partial(ShareNgrams, order=1)], *, measure: Measure = "f1"
) -> er.Outcome:
    """ROUGE-1: the F-score of the words that a prediction shares with its reference.

    The plain mean over segments, each against its best reference. Words are runs of letters and
    digits in any script, in lower case. measure picks precision or recall instead, and stem applies
    Porter's English stemmer to words of four letters or more. It equals rouge-score on ASCII text,
    and on any text with ascii_only, which drops every other letter as rouge-score does.

    Lin 2004.
    """
    return mean_measure(sums.mean, measure)


@_rouge
def rouge2(
    sums: Annotated[er.Sums, functools.partial(ShareNgrams, order=2)], *, measure: Measure = "f1"
) -> er.Outcome:
    """ROUGE-2: the F-score of the word pairs that a prediction shares with its reference.

    The plain mean over segments, with the words and options of rouge1. Lin 2004.
    """
    return mean_measure(sums.mean, measure)


@_rouge
def rougeL(sums: Annotated[er.Sums, ShareSubsequence], *, measure: Measure = "f1") -> er.Outcome:
    """ROUGE-L: the F-score of the longest common subsequence of words.

    The plain mean over segments, with the words and options of rouge1. Lin 2004.
    """
    return mean_measure(sums.mean, measure)


@_rouge
def rougeLsum(
    sums: Annotated[er.Sums, ShareSentenceSubsequences], *, measure: Measure = "f1"
) -> er.Outcome:
    """Summary-level ROUGE-L, which does not depend on the order of the sentences.

    A reference word counts if it is in its sentence's longest common subsequence with any predicted
    sentence. Line feeds end sentences, so without them it equals rougeL, and a note says so. The
    plain mean over segments, with the words and options of rouge1. Lin 2004.
    """
    return mean_measure(sums.mean, measure)
