"""CIDEr-D: the cosines of each caption's TF-IDF vectors with those of its references."""

from collections.abc import Callable
from typing import NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_text.statistics.base import ratio
from evalregistry_text.statistics.corpus import KeepWords, count_ngrams

_ORDERS = 4
_SIGMA = 6  # A difference of this many words in length leaves 61% of the score.


class _Order(NamedTuple):
    """The parts of `Occurrences` that do not depend on the weights."""

    grams: er.Array
    texts: er.Array
    counts: er.Array
    #: The entries of references that the prediction shares, and the product of the clipped counts.
    shared: er.Array
    products: er.Array
    #: An entry for each n-gram and image that has it in any reference.
    documents: er.Array


class _Corpus:
    """The n-grams of a test set, counted once, so that any weights can be scored quickly."""

    def __init__(self, units: er.Batch) -> None:
        self.lengths, self.own_weights = units.lists("lengths"), units.weights()
        self.orders: list[_Order] = []
        for grams, texts, counts, predicted, firsts, _ in count_ngrams(units, _ORDERS):
            is_reference = (self.lengths.places > 0)[texts]
            shared = np.flatnonzero(is_reference & (predicted > 0))
            products = np.minimum(predicted[shared], counts[shared]) * counts[shared]
            lasts = np.append(firsts, len(texts))[1:] - 1
            documents = lasts[is_reference[lasts]]
            self.orders.append(_Order(grams, texts, counts, shared, products, documents))

    def scores(self, weights: er.Array) -> er.Array | None:
        """Each image's score, or None if no n-gram tells the images apart."""
        images, size = self.lengths.owners, len(self.lengths.values)
        predictions = self.lengths.offsets[images]
        # An n-gram that no reference has counts as if one image had it, or the lightest of them.
        total, least = weights.sum(), min(1, self.own_weights[weights > 0].min())
        cosines, is_informed = np.zeros(size), False
        for grams, texts, counts, shared, products, documents in self.orders:
            holders = weights[images[texts[documents]]]
            frequencies = np.bincount(grams[documents], holders, grams.max(initial=0) + 1)
            is_informed |= bool(((frequencies > 0) & (frequencies < total * (1 - 1e-9))).any())
            squares = (np.log(total / frequencies.clip(least)) ** 2)[grams]
            norms = np.sqrt(np.bincount(texts, squares * counts**2, size))
            dots = np.bincount(texts[shared], squares[shared] * products, size)
            cosines += ratio(dots, norms * norms[predictions])
        if not is_informed:
            return None
        bigrams = np.maximum(self.lengths.values - 1, 0)
        penalties = np.exp(-((bigrams - bigrams[predictions]) ** 2) / (2 * _SIGMA**2))
        sums = np.bincount(images, cosines * penalties)
        return np.asarray(10 / _ORDERS * sums / (self.lengths.lengths - 1))


class Captions(NamedTuple):
    """Each image's score, unless they are undefined, and its weight."""

    scores: er.Array | None
    weights: er.Array


@attrs.frozen
class ScoreCaptions(KeepWords[Captions]):
    default_tokenizer = "coco"

    lowercase: bool = True

    def weigh(self, units: er.Batch) -> Callable[[er.Array], Captions]:
        corpus = _Corpus(units)
        return lambda weights: Captions(corpus.scores(weights), weights)
