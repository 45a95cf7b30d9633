"""NIST: the information that a prediction's matched n-grams carry."""

import math
from collections.abc import Callable
from typing import Annotated, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_text.statistics.base import ratio
from evalregistry_text.statistics.corpus import KeepWords, count_ngrams
from evalregistry_text.tokens.numbered import MOST_ORDERS, ngram_counts

_STEEPNESS = math.log(0.5) / math.log(1.5) ** 2  # Output of 2/3 the length scores half.


class _Order(NamedTuple):
    """The n-grams of one order that some prediction matched, numbered from 0."""

    #: The number of each one's prefix in the order below.
    prefixes: er.Array
    # The others have an entry for each n-gram and segment that has it.
    grams: er.Array
    segments: er.Array
    #: How often the segment's references have it, and how often its prediction is credited for it.
    occurrences: er.Array
    matches: er.Array


class Information:
    """The n-grams of a test set, counted once, so that any weights can be scored quickly."""

    def __init__(self, units: er.Batch, orders: int) -> None:
        lengths = units.lists("lengths")
        own = lengths.values[lengths.offsets[:-1]]
        self.totals = ngram_counts(own, orders).astype(np.float64)
        self.words = units.lists("words").lengths - own
        self.expected = self.words / (lengths.lengths - 1)
        self.orders: list[_Order] = []
        numbers = np.zeros(1, np.intp)
        for grams, texts, counts, predicted, firsts, prefixes in count_ngrams(units, orders):
            counts = counts * (lengths.places > 0)[texts]
            matches = np.maximum.reduceat(np.minimum(counts, predicted), firsts)
            is_matched = np.bincount(grams[firsts], matches, len(prefixes)) > 0
            prefixes, numbers = numbers[prefixes[is_matched]], is_matched.cumsum() - 1
            kept = np.flatnonzero(is_matched[grams[firsts]])
            occurrences, entries = np.add.reduceat(counts, firsts)[kept], firsts[kept]
            grams, segments = numbers[grams[entries]], lengths.owners[texts[entries]]
            self.orders.append(_Order(prefixes, grams, segments, occurrences, matches[kept]))

    def _bits(self, weights: er.Array) -> er.Array:
        """The bits that each segment's matches of each order carry."""
        columns, below = [], _log2(np.array([weights @ self.words]))
        for prefixes, grams, segments, occurrences, matches in self.orders:
            logs = _log2(np.bincount(grams, weights[segments] * occurrences, len(prefixes)))
            bits, below = below[prefixes] - logs, logs
            columns.append(np.bincount(segments, bits[grams] * matches, len(weights)))
        return np.column_stack(columns)

    def score(self, weights: er.Array) -> float:
        sums = (weights @ part for part in (self._bits(weights), self.totals, self.expected))
        return float(_score(*sums))

    def segment_scores(self, weights: er.Array) -> er.Array:
        return _score(self._bits(weights), self.totals, self.expected)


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
        return Information(units, self.max_order).score
