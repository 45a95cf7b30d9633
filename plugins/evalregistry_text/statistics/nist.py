"""NIST: the information that a prediction's matched n-grams carry."""

import math
from collections.abc import Callable, Iterator
from typing import Annotated, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_text.statistics.base import ratio
from evalregistry_text.statistics.corpus import KeepWords, count_ngrams
from evalregistry_text.tokens.numbered import MOST_ORDERS, ngram_counts

_STEEPNESS = math.log(0.5) / math.log(1.5) ** 2  # Output of 2/3 the length scores half.
_NUDGE = 1e-6


class Information(NamedTuple):
    """For each segment: a row of numbers whose sums give the score, and its weight."""

    #: The bits that its matches of each order carry, its predicted n-grams of each order, and the
    #: mean length of its references.
    rows: er.Array
    weights: er.Array

    def score(self) -> float:
        return float(_score(self.weights @ self.rows))

    def segment_scores(self) -> er.Array:
        return _score(self.rows)

    def pseudovalues(self) -> er.Array:
        """The score plus each segment's influence on it. Their mean varies as the score does."""
        mean = np.average(self.rows, axis=0, weights=self.weights)
        influences = (_score(mean + _NUDGE * self.rows) - _score(mean)) / _NUDGE
        return np.asarray(_score(mean) + influences - np.average(influences, weights=self.weights))


def _score(rows: er.Array) -> er.Array:
    bits, totals = np.split(rows[..., :-1], 2, axis=-1)
    share = ratio(totals[..., 0], rows[..., -1])
    penalty = np.exp(_STEEPNESS * np.log(np.where(share, share, 1).clip(max=1)) ** 2)
    return np.asarray(ratio(bits, totals).sum(axis=-1) * penalty)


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


def _matched(units: er.Batch, orders: int) -> Iterator[_Order]:
    lengths, numbers = units.lists("lengths"), np.zeros(1, np.intp)
    for grams, texts, counts, predicted, firsts, prefixes in count_ngrams(units, orders):
        counts = counts * (lengths.places > 0)[texts]
        matches = np.maximum.reduceat(np.minimum(counts, predicted), firsts)
        is_matched = np.bincount(grams[firsts], matches, len(prefixes)) > 0
        prefixes, numbers = numbers[prefixes[is_matched]], is_matched.cumsum() - 1
        kept = np.flatnonzero(is_matched[grams[firsts]])
        occurrences, entries = np.add.reduceat(counts, firsts)[kept], firsts[kept]
        segments = lengths.owners[texts[entries]]
        yield _Order(prefixes, numbers[grams[entries]], segments, occurrences, matches[kept])


@attrs.frozen
class WeighNgrams(KeepWords[Information]):
    max_order: Annotated[int, er.Within(1, MOST_ORDERS)] = 5

    def weigh(self, units: er.Batch) -> Callable[[er.Array], Information]:
        lengths, orders = units.lists("lengths"), list(_matched(units, self.max_order))
        predicted = lengths.values[lengths.offsets[:-1]]
        words = units.lists("words").lengths - predicted
        sizes = ngram_counts(predicted, self.max_order), words / (lengths.lengths - 1)

        def information(weights: er.Array) -> Information:
            columns, below = [], _log2(np.array([weights @ words]))
            for prefixes, grams, segments, occurrences, matches in orders:
                logs = _log2(np.bincount(grams, weights[segments] * occurrences, len(prefixes)))
                bits, below = below[prefixes] - logs, logs
                columns.append(np.bincount(segments, bits[grams] * matches, len(weights)))
            return Information(np.column_stack([*columns, *sizes]), weights)

        return information


def _log2(counts: er.Array) -> er.Array:
    """Take 0 for the log of 0. An n-gram that a resample lacks has no match in it to weigh."""
    return np.log2(np.where(counts, counts, 1))
