"""NIST."""

import itertools
import math
from collections.abc import Callable
from typing import Annotated

import attrs
import numpy as np

import evalregistry as er
from evalregistry_text.references import lengths_of
from evalregistry_text.statistics import KeepWords, ratio
from evalregistry_text.tokens import MOST_ORDERS, Tokens, Vocabulary, ngram_counts

_STEEPNESS = math.log(0.5) / math.log(1.5) ** 2  # Output of 2/3 the length scores half.


@attrs.frozen
class _Order:
    """The n-grams of one order that some prediction matched, numbered from 0."""

    #: The number of each one's prefix in the order below.
    prefixes: er.Array
    #: The n-gram and the segment of each occurrence in a reference, and of each match.
    occurrences: tuple[er.Array, er.Array]
    matches: tuple[er.Array, er.Array]


class _Corpus:
    """The n-grams of a test set, numbered once, so that any weights can be scored quickly."""

    def __init__(self, units: er.Batch, orders: int) -> None:
        predictions, lists = map(list, zip(*units["words"], strict=True))
        references = er.Lists.of(lengths_of(lists))
        sides = [*predictions, *itertools.chain.from_iterable(lists)]
        ids, words = Vocabulary.of(list(itertools.chain.from_iterable(sides))).numbered()
        tokens = Tokens(references, ids, er.Lists.of(lengths_of(sides)).offsets, lambda: words)
        self.totals = ngram_counts(tokens.predicted, orders).astype(np.float64)
        self.words = tokens.per_segment(np.add, tokens.expected)
        self.expected = self.words / references.lengths
        self.orders: list[_Order] = []
        credits, vocabulary = tokens.match(orders, pooled=True).credits, len(words.starts)
        texts = np.arange(len(tokens.lengths)).repeat(tokens.lengths)
        ends = np.arange(tokens.offsets[units.size], len(tokens.ids))
        grams = np.zeros_like(ends)
        for order in range(orders):
            keys = grams * vocabulary + tokens.ids[ends]
            distinct, grams = np.unique(keys, return_inverse=True)
            is_credited = credits[ends] >> order & 1 == 1
            is_matched = np.bincount(grams[is_credited], minlength=len(distinct)) > 0
            kept = is_matched[grams]
            ends, is_credited = ends[kept], is_credited[kept]
            grams = (is_matched.cumsum() - 1)[grams[kept]]
            segments = references.owners[texts[ends] - units.size]
            prefixes = distinct[is_matched] // vocabulary
            matches = grams[is_credited], segments[is_credited]
            self.orders.append(_Order(prefixes, (grams, segments), matches))
            goes_on = ends + 1 < tokens.offsets[texts[ends] + 1]
            ends, grams = ends[goes_on] + 1, grams[goes_on]

    def information(self, weights: er.Array) -> er.Array:
        """The bits that each segment's matches of each order carry."""
        columns, below = [], _log2(np.array([weights @ self.words]))
        for order in self.orders:
            grams, segments = order.occurrences
            logs = _log2(np.bincount(grams, weights[segments], len(order.prefixes)))
            bits, (grams, segments) = below[order.prefixes] - logs, order.matches
            columns.append(np.bincount(segments, bits[grams], len(weights)))
            below = logs
        return np.column_stack(columns)

    def score(self, weights: er.Array) -> float:
        sums = (weights @ part for part in (self.information(weights), self.totals, self.expected))
        return float(_score(*sums))


def _log2(counts: er.Array) -> er.Array:
    """Take 0 for the log of 0. An n-gram that a replicate lacks has no match in it to weigh."""
    return np.log2(np.where(counts, counts, 1))


def _score(information: er.Array, totals: er.Array, expected: er.Array) -> er.Array:
    share = ratio(totals[..., 0], expected)
    penalty = np.exp(_STEEPNESS * np.log(np.where(share, share, 1).clip(max=1)) ** 2)
    return ratio(information, totals).sum(axis=-1) * penalty  # type: ignore[no-any-return]


@attrs.frozen
class WeighNgrams(KeepWords[float]):
    max_order: Annotated[int, er.Within(1, MOST_ORDERS)] = 5

    def weigh(self, units: er.Batch) -> Callable[[er.Array], float]:
        return _Corpus(units, self.max_order).score


def _segment_scores(evidence: er.Evidence) -> er.Array:
    corpus = _Corpus(evidence.units, evidence.options["max_order"])
    return _score(corpus.information(evidence.units.weights()), corpus.totals, corpus.expected)


@er.metric(higher_is_better=True, range=(0, math.inf), samples=_segment_scores)
def nist(score: Annotated[float, WeighNgrams]) -> float:
    """NIST: like BLEU, but a matched n-gram counts for more the rarer it is.

    An n-gram carries log2(count of its first n - 1 words / its own count) bits, counted over all
    the references. The score adds up the bits per predicted n-gram of orders 1 to max_order (5),
    with a penalty for output shorter than the mean reference. It grows with the test set, so
    compare it only on the same references. As in mteval-v13a, a match may come from any reference.
    Case is kept unless lowercase is set.

    Doddington 2002.
    """
    return score
