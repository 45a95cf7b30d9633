"""Numbered tokens, and what the kernels count on them."""

import functools
import itertools
from collections.abc import Callable
from typing import NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_text.tokens.code_points import code_points
from evalregistry_text.tokens.references import per_segment, segments_of

MOST_ORDERS = 32
_LONGEST_BY_BITS = 300  # For a longer reference, a hash table finds n-grams faster.
_LONGEST_TRACE = 1 << 22  # 64 MB, which aligns two texts of 16,000 tokens.


class Vocabulary(NamedTuple):
    """Words in an array of code points: number ``n`` is ``codes[starts[n]:ends[n]]``."""

    codes: er.Array
    starts: er.Array
    ends: er.Array

    @classmethod
    def of(cls, words: list[str]) -> "Vocabulary":
        codes, offsets = code_points(words)
        bounds = offsets.astype(np.uint32)
        return cls(codes, bounds[:-1], bounds[1:])

    def spelled(self) -> list[str]:
        text = str(self.codes.astype("<u4", copy=False).data, "utf-32-le", "surrogatepass")
        return list(map(text.__getitem__, map(slice, self.starts.tolist(), self.ends.tolist())))

    def stems(self, shortest: int) -> "Vocabulary":
        """Porter's stem of each word that has at least so many letters."""
        from evalregistry_text.kernels.porter import stem

        stems = Vocabulary(self.codes.copy(), self.starts, self.ends.copy())
        stem(*stems, shortest)
        return stems

    def numbered(self) -> tuple[er.Array, "Vocabulary"]:
        """Return each word's number among the distinct words, and those distinct words."""
        from evalregistry_text.kernels.splitting import number

        ids, firsts = np.empty((2, len(self.starts)), np.uint32)
        distinct = number(*self, np.zeros(2 << len(ids).bit_length(), np.uint32), ids, firsts)
        return ids, self.take(firsts[:distinct])

    def find(self, word: str) -> er.Array:
        """The numbers that this word has."""
        numbers = np.flatnonzero(self.ends - self.starts == len(word))
        for place, letter in enumerate(word):
            numbers = numbers[self.codes[self.starts[numbers] + place] == ord(letter)]
        return numbers

    def take(self, numbers: er.Array) -> "Vocabulary":
        return Vocabulary(self.codes, self.starts.take(numbers), self.ends.take(numbers))


# In a slotted class attrs implements cached_property itself. Python 3.11's own version would make
# all threads wait for one lock.
@attrs.frozen(eq=False)
class Tokens:
    """All the texts of a batch. Two tokens have the same number exactly if they are equal."""

    references: er.Lists
    ids: er.Array
    offsets: er.Array
    #: Gives the word for each number. It is built on demand, since most metrics need only numbers.
    vocabulary: Callable[[], Vocabulary]

    @functools.cached_property
    def lengths(self) -> er.Array:
        return self.offsets[1:] - self.offsets[:-1]

    @functools.cached_property
    def longest(self) -> int:
        return int(self.lengths.max())

    @property
    def predicted(self) -> er.Array:
        """The length of each prediction."""
        return self.lengths[: len(self.references)]

    @property
    def expected(self) -> er.Array:
        """The length of each reference."""
        return self.lengths[len(self.references) :]

    @functools.cached_property
    def segments(self) -> list[tuple[list[str], list[list[str]]]]:
        words = er.objects(self.vocabulary().spelled()).take(self.ids).tolist()
        spans = itertools.pairwise(self.offsets.tolist())
        return segments_of(self.references, [words[start:end] for start, end in spans])

    def per_segment(self, operation: np.ufunc, values: er.Array) -> er.Array:
        return per_segment(self.references, operation, values)

    def stemmed(self, shortest: int) -> "Tokens":
        ids, stems = self.vocabulary().stems(shortest).numbered()
        return Tokens(self.references, ids.take(self.ids), self.offsets, lambda: stems)

    def without(self, words: tuple[str, ...]) -> "Tokens":
        vocabulary = self.vocabulary()
        is_dropped = np.zeros(len(vocabulary.starts), bool)
        is_dropped[np.concatenate([vocabulary.find(word) for word in words])] = True
        is_kept = ~is_dropped.take(self.ids)
        offsets = np.append(0, is_kept.cumsum())[self.offsets]
        return Tokens(self.references, self.ids.compress(is_kept), offsets, lambda: vocabulary)

    def match(self, orders: int, *, pooled: bool) -> er.Array:
        """Count the shared n-grams of each order.

        There is a row for each reference or, if ``pooled``, for all of a segment's together.
        """
        from evalregistry_text.kernels import ngrams

        references, size = self.references, len(self.references)
        if pooled:
            predictions, first = np.arange(size), references.offsets + size
        else:
            predictions, first = references.owners, np.arange(size, len(self.offsets))
        texts = self.ids, self.offsets, predictions, first
        matches = np.zeros((len(predictions), orders), np.int64)
        is_long = self.expected > _LONGEST_BY_BITS
        is_long = self.per_segment(np.logical_or, is_long) if pooled else is_long
        work = np.empty((4, self.longest), np.uint64)
        ngrams.match_by_bits(*texts, np.flatnonzero(~is_long), self._masks, work, matches)
        if is_long.any():
            slots = max(1 << (2 * self.longest).bit_length(), ngrams.SMALLEST_TABLE)
            together = self.predicted + self.per_segment(np.add, self.expected)
            ngrams.match_by_table(
                *texts,
                np.flatnonzero(is_long),
                np.zeros(slots, np.uint64),
                np.zeros((slots, 4), np.uint32),
                np.empty((together.max() + 1, 4), np.uint32),
                np.empty(references.lengths.max() + 1, np.int64),
                matches,
            )
        return matches

    def edit_distances(self) -> er.Array:
        return self._edits(0)[0]

    def edits_and_deletions(self) -> tuple[er.Array, er.Array]:
        """Each reference's distance, and its deletions, which are -1 if it is too long to align."""
        return self._edits(min(self.longest * (self.longest // 64 + 1), _LONGEST_TRACE))

    def _edits(self, room: int) -> tuple[er.Array, er.Array]:
        from evalregistry_text.kernels.sequences import edit_distances

        distances, deletions = np.empty((2, len(self.expected)), np.int64)
        trace = np.empty((max(room, self.longest), 2), np.uint64)
        edit_distances(self._pairs, *self._scratch(), trace, room, distances, deletions)
        return distances, deletions

    def edits_with_shifts(self) -> er.Array:
        from evalregistry_text.kernels.shifts import count_edits

        edits = np.empty_like(self.expected)
        count_edits(self._pairs, edits)
        return edits

    def common_lengths(self) -> er.Array:
        """The length of each reference's longest common subsequence with its prediction."""
        from evalregistry_text.kernels.sequences import common_lengths

        lengths, trace = np.empty_like(self.expected), np.empty(self.longest, np.uint64)
        common_lengths(self._pairs, *self._scratch(), trace, lengths)
        return lengths

    def common_by_sentence(self, sentences: er.Array) -> er.Array:
        """Count each reference's tokens that are in a sentence's longest common subsequence.

        ``sentences`` holds the offsets of the sentences, and so also those of the texts.
        """
        from evalregistry_text.kernels.sequences import common_by_sentence

        longest, (masks, carries) = int(np.diff(sentences).max(initial=0)), self._scratch()
        counts = np.empty_like(self.expected)
        common_by_sentence(
            self.ids,
            sentences,
            sentences.searchsorted(self.offsets),
            self.references.owners,
            masks,
            carries,
            np.empty(longest * (longest // 64 + 1), np.uint64),
            np.zeros(len(masks), np.int32),
            np.zeros(len(self.ids), bool),
            counts,
        )
        return counts

    @property
    def _pairs(self) -> tuple[er.Array, ...]:
        return self.ids, self.offsets, self.references.owners

    @functools.cached_property
    def _masks(self) -> er.Array:
        """A zero for each token number. The kernels leave it as they found it."""
        return np.zeros(self.ids.max(initial=0) + 1, np.uint64)

    def _scratch(self) -> tuple[er.Array, er.Array]:
        return self._masks, np.empty(self.longest, np.uint8)


def ngram_counts(lengths: er.Array, orders: int) -> er.Array:
    """How many n-grams of each order the texts of these lengths have."""
    return np.maximum(lengths[:, None] - np.arange(orders), 0)
