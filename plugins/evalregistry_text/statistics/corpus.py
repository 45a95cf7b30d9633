"""Statistics that keep their segments, since each one's score depends on all the others."""

import abc
from collections.abc import Callable, Iterator, Set
from typing import Annotated, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_text.statistics.base import CountVotes, Value, WordStatistic


@attrs.frozen
class KeepRows(er.KeepParts[er.Batch, Value]):
    """Keeps the measured rows, and scores them all together."""

    @abc.abstractmethod
    def weigh(self, units: er.Batch) -> Callable[[er.Array], Value]:
        """Return a function from the segments' weights to the value.

        Resampling calls that function many times, so work that needs no weights belongs here.
        """

    def summarize(self, batch: er.Batch) -> list[er.Batch]:
        return [batch.take(slice(None))]

    def finish(self, state: list[er.Batch]) -> Value:
        units = er.Batch.concatenate(state)
        return self.weigh(units)(units.weights())

    def resampler(self, batch: er.Batch) -> er.Resampler[Value]:
        value, weights = self.weigh(batch), batch.weights()
        return lambda counts: (value(drawn * weights) for drawn in counts)


@attrs.frozen
class KeepWords(WordStatistic[list[er.Batch], Value], KeepRows[Value]):
    """Keeps each segment's ``words``, and the ``lengths`` of its prediction and its references."""

    def measure(self, batch: er.Batch) -> er.Batch:
        tokens = self.tokens(batch)
        segments = np.append(np.arange(batch.size), tokens.references.owners)
        texts = er.Lists.of(tokens.lengths, value=tokens.ids)[segments.argsort(kind="stable")]
        words = er.Coded(texts.values, tokens.vocabulary().spelled()).compact()
        words = er.Coded(words.codes.astype(np.min_scalar_type(len(words.values))), words.values)
        columns = {
            "words": er.Lists.of(np.bincount(segments, tokens.lengths), value=words),
            "lengths": er.Lists.of(tokens.references.lengths + 1, value=texts.lengths),
        }
        return batch.derive({**columns, "votes": self.votes(batch)})

    def total_votes(self, state: list[er.Batch]) -> float:
        return float(sum(units["votes"] @ units.weights() for units in state))


class Occurrences(NamedTuple):
    """The n-grams of one order, with an entry for each text that has one.

    The entries are sorted by n-gram and then by text. Texts are numbered as in the ``lengths`` of
    `KeepWords`: segment by segment, each prediction before its references.
    """

    grams: er.Array
    texts: er.Array
    #: How often the text has the n-gram, and how often its segment's prediction does.
    counts: er.Array
    predicted: er.Array
    #: The first entry of each n-gram in each segment.
    firsts: er.Array
    #: For each n-gram, the number that its first n - 1 words have in the order below.
    prefixes: er.Array


def count_ngrams(units: er.Batch, orders: int) -> Iterator[Occurrences]:
    """Number and count the n-grams of the units that `KeepWords` measured, order by order."""
    lengths, words = units.lists("lengths"), er.encode(units.lists("words").values)
    ids, vocabulary = words.codes.astype(np.int64), len(words.values)
    text_of_word = np.arange(len(lengths.values)).repeat(lengths.values)
    ends, is_prediction = lengths.values.cumsum(), lengths.places == 0
    # Where each n-gram ends, and the number of its first n - 1 words.
    places, prefixes = np.arange(len(ids)), np.zeros_like(ids)
    for _ in range(orders):
        keys, places = _sorted(prefixes * vocabulary + ids[places], places, len(ids))
        is_new, holders = _changes(keys), text_of_word[places]
        grams = is_new.cumsum() - 1
        entries = np.flatnonzero(is_new | _changes(holders))
        texts, counts = holders[entries], np.diff(entries, append=len(grams))
        firsts = np.flatnonzero(is_new[entries] | _changes(lengths.owners[texts]))
        predicted = (counts * is_prediction[texts])[firsts].repeat(
            np.diff(firsts, append=len(texts))
        )
        yield Occurrences(
            grams[entries], texts, counts, predicted, firsts, keys[is_new] // vocabulary
        )
        goes_on = np.flatnonzero(places + 1 < ends[holders])
        places, prefixes = places[goes_on] + 1, grams[goes_on]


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


class Segment(NamedTuple):
    """The words of one prediction, and those of each of its references.

    A metric's parameter that is annotated with `Words` receives a list of these::

        @er.mean_metric(higher_is_better=False)
        def invented_words(segments: Words):
            return [len(set(own).difference(*references)) for own, references in segments]
    """

    prediction: list[str]
    references: list[list[str]]


@attrs.frozen
class ListWords(KeepWords[list[Segment]]):
    """Gives a formula the words of every segment. See `Words`."""

    def roles(self, available: Set[str]) -> tuple[str, ...]:
        return "target", "prediction"

    def measure(self, batch: er.Batch) -> er.Batch:
        segments = er.objects(map(Segment._make, self.tokens(batch).segments))
        return batch.derive({"words": segments, "votes": self.votes(batch)})

    def resolver(self) -> CountVotes:
        return CountVotes(**attrs.asdict(self))

    def weigh(self, units: er.Batch) -> Callable[[er.Array], list[Segment]]:
        return lambda counts: units["words"].repeat(counts.astype(np.intp)).tolist()

    def finish(self, state: list[er.Batch]) -> list[Segment]:
        return [segment for units in state for segment in units["words"]]


#: Tokenised segments, with the options ``tokenize``, ``language``, ``lowercase`` and ``normalize``.
Words = Annotated[list[Segment], ListWords]
