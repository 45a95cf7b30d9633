"""CIDEr-D."""

import math
from collections.abc import Callable
from typing import Annotated, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_text.statistics import KeepWords, ratio

_ORDERS = 4
_SIGMA = 6  # A difference of this many words in length leaves 61% of the score.


class _Order(NamedTuple):
    """The n-grams of one order, with an entry for each text that has one."""

    grams: er.Array
    texts: er.Array
    counts: er.Array
    #: The entries of references that the prediction shares, and the product of the clipped counts.
    shared: er.Array
    products: er.Array
    #: An entry for each n-gram and image that has it in any reference.
    documents: er.Array


class _Corpus:
    """The n-grams of a test set, numbered once, so that any weights can be scored quickly.

    Texts are numbered image by image, each prediction before its references.
    """

    def __init__(self, units: er.Batch) -> None:
        self.lengths, words = units.lists("lengths"), er.encode(units.lists("words").values)
        lengths, ids = self.lengths.values, words.codes.astype(np.int64)
        self.is_prediction, self.own_weights = self.lengths.places == 0, units.weights()
        texts, ends = np.arange(len(lengths)).repeat(lengths), lengths.cumsum()
        # Where each n-gram ends, and the number of its first n - 1 words.
        places, prefixes = np.arange(len(ids)), np.zeros_like(ids)
        self.orders: list[_Order] = []
        for _ in range(_ORDERS):
            keys, places = _sorted(prefixes * len(words.values) + ids[places], places, len(ids))
            is_new, owners = _changes(keys), texts[places]
            grams = is_new.cumsum() - 1
            self.orders.append(self._counted(grams, owners, is_new))
            goes_on = np.flatnonzero(places + 1 < ends[owners])
            places, prefixes = places[goes_on] + 1, grams[goes_on]

    def _counted(self, grams: er.Array, texts: er.Array, is_new: er.Array) -> _Order:
        """Count occurrences that are sorted by n-gram, and then by text."""
        firsts = np.flatnonzero(is_new | _changes(texts))
        counts = np.diff(firsts, append=len(grams))
        grams, texts = grams[firsts], texts[firsts]
        opens_image = is_new[firsts] | _changes(self.lengths.owners[texts])
        is_predicted = self.is_prediction[texts]
        leaders = np.flatnonzero(opens_image)[opens_image.cumsum() - 1]
        shared = np.flatnonzero(is_predicted[leaders] & ~is_predicted)
        products = np.minimum(counts[leaders[shared]], counts[shared]) * counts[shared]
        documents = np.flatnonzero(~is_predicted & (opens_image | np.roll(is_predicted, 1)))
        return _Order(grams, texts, counts, shared, products, documents)

    def scores(self, weights: er.Array) -> er.Array | None:
        """Each image's score, or None if no n-gram tells the images apart."""
        images, size = self.lengths.owners, len(self.is_prediction)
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


def _sorted(keys: er.Array, places: er.Array, size: int) -> tuple[er.Array, er.Array]:
    """Sort by key, and then by place. Packed into one number, that is many times as fast."""
    bits = size.bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        order = np.lexsort((places, keys))
        return keys[order], places[order]
    packed = np.sort(keys << bits | places)
    return packed >> bits, packed & (1 << bits) - 1


def _changes(values: er.Array) -> er.Array:
    """Whether each value differs from the one before it."""
    differs = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=differs[1:])
    return differs


class Captions(NamedTuple):
    """Each image's score, unless they are undefined, and its weight."""

    scores: er.Array | None
    weights: er.Array


@attrs.frozen
class ScoreCaptions(KeepWords[Captions]):
    default_tokenizer = "coco"

    lowercase: bool = True

    def measure(self, batch: er.Batch) -> er.Batch:
        tokens = self.tokens(batch)
        images = np.append(np.arange(batch.size), tokens.references.owners)
        texts = er.Lists.of(tokens.lengths, value=tokens.ids)[images.argsort(kind="stable")]
        words = er.Coded(texts.values, tokens.vocabulary().spelled()).compact()
        columns = {
            "words": er.Lists.of(np.bincount(images, tokens.lengths), value=words),
            "lengths": er.Lists.of(tokens.references.lengths + 1, value=texts.lengths),
        }
        return batch.derive({**columns, "votes": self.votes(batch)})

    def weigh(self, units: er.Batch) -> Callable[[er.Array], Captions]:
        corpus = _Corpus(units)
        return lambda weights: Captions(corpus.scores(weights), weights)


def _mean_and_error(values: er.Array, evidence: er.Evidence) -> tuple[float, float, int]:
    """The weighted mean, its standard error, and the degrees of freedom.

    The n-grams keep their weights from all the images. The bootstrap would lower the score: in a
    resample, the n-grams of an image that is drawn twice look twice as common.
    """
    weights = evidence.finished.weights
    mean = float(np.average(values, weights=weights))
    clusters = np.arange(len(values)) if evidence.clusters is None else evidence.clusters
    count = len(np.unique(clusters))
    if count < 2:
        raise er.Undefined("it needs at least two clusters")
    residuals = np.bincount(clusters, weights * (values - mean)) / weights.sum()
    return mean, math.sqrt(residuals @ residuals * count / (count - 1)), count - 1


def _around(mean: float, error: float, freedom: int, level: float) -> er.Interval:
    from scipy.special import stdtrit

    margin = stdtrit(freedom, (1 + level) / 2) * error
    return er.Interval(mean - margin, mean + margin, level, "t")


def _interval(evidence: er.Evidence, level: float) -> er.Interval:
    found = _around(*_mean_and_error(evidence.finished.scores, evidence), level)
    return attrs.evolve(found, low=max(found.low, 0), high=min(found.high, 10))


def _test(baseline: er.Evidence, system: er.Evidence, level: float) -> er.Paired:
    from scipy.special import stdtr

    differences = system.finished.scores - baseline.finished.scores
    mean, error, freedom = _mean_and_error(differences, system)
    if mean and not error:
        raise er.Undefined("every image differs by the same amount")
    p_value = 2 * stdtr(freedom, -abs(mean) / error) if mean else 1
    return er.Paired("paired t", float(p_value), _around(mean, error, freedom, level))


@er.metric(
    higher_is_better=True,
    range=(0, 10),
    known_as=["cider_d", "ciderd"],
    samples=lambda evidence: evidence.finished.scores,
    interval=_interval,
    test=_test,
    serves_clusters=True,
)
def cider(captions: Annotated[Captions, ScoreCaptions]) -> float:
    """CIDEr-D: how well a caption agrees with its references on the n-grams that are rare.

    It averages the cosines of TF-IDF vectors of 1 to 4 words, with counts clipped and a penalty for
    a difference in length. The weights come from the references given, so compare it only on the
    same images. It equals pycocoevalcap's on the same words, and tokenize=coco comes within about
    0.001 of its Treebank tokenizer. Papers print 100 times the value.

    Vedantam et al. 2015.
    """
    if captions.scores is None:
        raise er.Undefined("it needs at least two images, with different references")
    return float(np.average(captions.scores, weights=captions.weights))
