"""Edit distance and longest common subsequence, 64 reference tokens at a time.

``masks`` has a zero for each token number, and ``carries`` a cell for each predicted token.
"""

from typing import TypeAlias

import numpy as np
from numpy import uint64 as at

from evalregistry import Array
from evalregistry.kernels import kernel
from evalregistry_text.kernels.vectors import ALL, ONE, ZERO

#: The ids of all tokens, the offsets of the texts, and the owners of the references.
Pairs: TypeAlias = tuple[Array, ...]


@kernel(forceinline=True)
def sides(pairs: Pairs, pair: int) -> tuple[Array, Array]:
    """The tokens of a reference's prediction, and those of the reference."""
    ids, offsets, owners = pairs
    own, theirs = owners[pair], len(offsets) - 1 - len(owners) + pair
    return ids[offsets[own] : offsets[own + 1]], ids[offsets[theirs] : offsets[theirs + 1]]


@kernel(forceinline=True)
def toggle(reference: Array, start: int, masks: Array) -> None:
    """Set the bits that say where each token stands in a block, or clear them again."""
    for i in range(start, min(start + 64, len(reference))):
        masks[reference[at(i)]] ^= ONE << at(i - start)


@kernel()
def edit_distances(
    pairs: Pairs,
    masks: Array,
    carries: Array,
    trace: Array,
    room: int,
    distances: Array,
    deletions: Array,
) -> None:
    """Levenshtein's distance for each reference, by Myers (1999) in Hyyrö's (2003) form.

    If a pair's steps fit in ``room`` rows of ``trace``, they are followed back to count its
    deletions. Otherwise it gets -1 for those.
    """
    for pair in range(len(distances)):
        words, reference = _without_common_ends(*sides(pairs, pair))
        fits = len(words) * ((len(reference) + 63) >> 6) <= room
        distance = np.int64(len(words))
        for i in range(len(words)):
            carries[i] = 1  # Bit 0: the distance rose along the block's edge. Bit 1: it fell.
        for block in range(0, len(reference), 64):
            end = min(block + 64, len(reference))
            top, rises, falls, distance = at(end - block - 1), ALL, ZERO, np.int64(end)
            row = (block >> 6) * len(words) * fits
            toggle(reference, block, masks)
            for i in range(len(words)):
                rose, fell = at(carries[i]) & ONE, at(carries[i]) >> ONE
                equal = masks[words[i]] | fell
                level = (((equal & rises) + rises) ^ rises) | equal | falls
                up, down = falls | ~(level | rises), level & rises
                carries[i] = (up >> top & ONE) | (down >> top & ONE) << ONE
                distance += np.int64(up >> top & ONE) - np.int64(down >> top & ONE)
                up, down = up << ONE | rose, down << ONE | fell
                rises, falls = down | ~(level | up), up & level
                trace[at(row + i), 0], trace[at(row + i), 1] = rises, falls
            toggle(reference, block, masks)
        distances[pair] = distance
        deletions[pair] = _count_deletions(trace, len(words), len(reference)) if fits else -1


@kernel(forceinline=True)
def _without_common_ends(words: Array, reference: Array) -> tuple[Array, Array]:
    start, end, other_end = 0, len(words), len(reference)
    while start < min(end, other_end) and words[at(start)] == reference[at(start)]:
        start += 1
    while start < min(end, other_end) and words[at(end - 1)] == reference[at(other_end - 1)]:
        end, other_end = end - 1, other_end - 1
    return words[start:end], reference[start:other_end]


@kernel(forceinline=True)
def _count_deletions(trace: Array, predicted: int, expected: int) -> np.int64:
    """Walk back from the ends of both texts. In a tie, a deletion or an insertion comes first."""
    i, j, deletions = np.int64(predicted - 1), np.int64(expected - 1), np.int64(0)
    while min(i, j) >= 0:
        start, steps = j & ~63, trace[(j >> 6) * predicted :]  # One block at a time.
        while min(i, j - start) >= 0:
            bit = ONE << at(j & 63)
            deleted = steps[at(i), 0] & bit != 0
            inserted = (steps[at(i - (i > 0)), 1] & bit != 0) & (i > 0)
            deletions += deleted
            i, j = i - 1 + deleted, j - (deleted | (not inserted))
    return deletions + j + 1


@kernel(forceinline=True)
def _common(
    words: Array, reference: Array, masks: Array, carries: Array, trace: Array, stride: int
) -> int:
    """The length of the longest common subsequence, by Crochemore et al. (2001).

    Row ``block * stride + i`` of ``trace`` gets a zero bit wherever a reference token lengthens
    the subsequence of the first i + 1 predicted tokens.
    """
    common = 0
    for i in range(len(words)):
        carries[i] = 0
    for block in range(0, len(reference), 64):
        row, level = (block >> 6) * stride, ALL
        toggle(reference, block, masks)
        for i in range(len(words)):
            matched = level & masks[words[i]]
            total = level + matched + at(carries[i])
            carries[i] = (matched | (level & ~total)) >> at(63)
            trace[at(row + i)] = level = total | (level ^ matched)
        toggle(reference, block, masks)
        common += _count_bits(~level)
    return common


@kernel()
def _count_bits(bits: np.uint64) -> int:
    count = 0
    while bits:
        bits &= bits - ONE
        count += 1
    return count


@kernel()
def common_lengths(pairs: Pairs, masks: Array, carries: Array, trace: Array, found: Array) -> None:
    """The length of each reference's longest common subsequence with its prediction."""
    for pair in range(len(found)):
        words, reference = sides(pairs, pair)
        found[pair] = _common(words, reference, masks, carries, trace, 0)


@kernel()
def common_by_sentence(
    ids: Array,
    sentences: Array,
    first: Array,
    owners: Array,
    masks: Array,
    carries: Array,
    trace: Array,
    unused: Array,
    marked: Array,
    counts: Array,
) -> None:
    """Count the reference tokens in any pair of sentences' longest common subsequence.

    Text ``t`` has the sentences ``first[t]:first[t + 1]``. Ties fall as in Lin's ROUGE, and a
    predicted token counts once: ``unused`` has a zero for each token number.
    """
    for pair in range(len(owners)):
        own, theirs, count = owners[pair], len(first) - 1 - len(owners) + pair, 0
        prediction = ids[sentences[first[own]] : sentences[first[own + 1]]]
        for token in prediction:
            unused[token] += 1
        for sentence in range(first[theirs], first[theirs + 1]):
            low, high = sentences[sentence], sentences[sentence + 1]
            reference, marks = ids[low:high], marked[low:high]
            for predicted in range(first[own], first[own + 1]):
                words = ids[sentences[predicted] : sentences[predicted + 1]]
                left = _common(words, reference, masks, carries, trace, len(words))
                i, j = len(words) - 1, len(reference) - 1
                while left:
                    equal = words[at(i)] == reference[at(j)]
                    is_level = trace[at((j >> 6) * len(words) + i)] >> at(j & 63) & ONE != 0
                    marks[at(j)] |= equal
                    i, j, left = i - (equal | ~is_level), j - (equal | is_level), left - equal
            for j in range(len(reference)):
                counted = marks[j] & (unused[reference[j]] > 0)
                unused[reference[j]] -= counted
                count += counted
        for token in prediction:
            unused[token] = 0
        counts[pair] = count
