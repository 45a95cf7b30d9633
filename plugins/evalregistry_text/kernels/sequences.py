"""Edit distance and longest common subsequence, 64 reference tokens at a time.

``masks`` has a zero for each token number, and ``carries`` a cell for each predicted token.
"""

import numpy as np
from numpy import uint64 as at

from evalregistry import Array
from evalregistry.kernels import kernel
from evalregistry_text.kernels.vectors import ALL, ONE, ZERO


@kernel(inline="always")
def _toggle(ids: Array, start: int, end: int, masks: Array) -> None:
    """Set the bits that say where each token stands in a block, or clear them again."""
    for i in range(start, end):
        masks[ids[at(i)]] ^= ONE << at(i - start)


@kernel()
def edit_distances(
    ids: Array, offsets: Array, owners: Array, masks: Array, carries: Array, distances: Array
) -> None:
    """Levenshtein's distance for each reference, by Myers (1999) in Hyyrö's (2003) form."""
    for pair in range(len(owners)):
        start, text = offsets[owners[pair]], len(offsets) - 1 - len(owners) + pair
        distance = length = offsets[owners[pair] + 1] - start
        for i in range(length):
            carries[i] = 1  # Bit 0: the distance rose along the block's edge. Bit 1: it fell.
        for block in range(offsets[text], offsets[text + 1], 64):
            end = min(block + 64, offsets[text + 1])
            _toggle(ids, block, end, masks)
            top, rises, falls = at(end - block - 1), ALL, ZERO
            distance = end - offsets[text]
            for i in range(length):
                rose, fell = at(carries[i]) & ONE, at(carries[i]) >> ONE
                equal = masks[ids[at(start + i)]] | fell
                level = (((equal & rises) + rises) ^ rises) | equal | falls
                up, down = falls | ~(level | rises), level & rises
                carries[i] = (up >> top & ONE) | (down >> top & ONE) << ONE
                distance += np.int64(up >> top & ONE) - np.int64(down >> top & ONE)
                up, down = up << ONE | rose, down << ONE | fell
                rises, falls = down | ~(level | up), up & level
            _toggle(ids, block, end, masks)
        distances[pair] = distance


@kernel(inline="always")
def _common(
    ids: Array,
    start: int,
    length: int,
    low: int,
    high: int,
    masks: Array,
    carries: Array,
    trace: Array,
    stride: int,
) -> int:
    """The length of the longest common subsequence, by Crochemore et al. (2001).

    Row ``block * stride + i`` of ``trace`` gets a zero bit wherever a reference token lengthens
    the subsequence of the first i + 1 predicted tokens.
    """
    common = 0
    for i in range(length):
        carries[i] = 0
    for block in range(low, high, 64):
        end, row, level = min(block + 64, high), ((block - low) >> 6) * stride, ALL
        _toggle(ids, block, end, masks)
        for i in range(length):
            matched = level & masks[ids[at(start + i)]]
            total = level + matched + at(carries[i])
            carries[i] = (matched | (level & ~total)) >> at(63)
            trace[at(row + i)] = level = total | (level ^ matched)
        _toggle(ids, block, end, masks)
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
def common_lengths(
    ids: Array,
    offsets: Array,
    owners: Array,
    masks: Array,
    carries: Array,
    trace: Array,
    lengths: Array,
) -> None:
    """The length of each reference's longest common subsequence with its prediction."""
    for pair in range(len(owners)):
        start, text = offsets[owners[pair]], len(offsets) - 1 - len(owners) + pair
        length, low, high = offsets[owners[pair] + 1] - start, offsets[text], offsets[text + 1]
        lengths[pair] = _common(ids, start, length, low, high, masks, carries, trace, 0)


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
        for i in range(sentences[first[own]], sentences[first[own + 1]]):
            unused[ids[at(i)]] += 1
        for sentence in range(first[theirs], first[theirs + 1]):
            low, high = sentences[sentence], sentences[sentence + 1]
            for predicted in range(first[own], first[own + 1]):
                start = sentences[predicted]
                length = sentences[predicted + 1] - start
                left = _common(ids, start, length, low, high, masks, carries, trace, length)
                i, j = length - 1, high - low - 1
                while left:
                    equal = ids[at(start + i)] == ids[at(low + j)]
                    is_level = trace[at((j >> 6) * length + i)] >> at(j & 63) & ONE != 0
                    marked[at(low + j)] |= equal
                    i, j, left = i - (equal | ~is_level), j - (equal | is_level), left - equal
            for j in range(low, high):
                counted = marked[at(j)] & (unused[ids[at(j)]] > 0)
                unused[ids[at(j)]] -= counted
                count += counted
        for i in range(sentences[first[own]], sentences[first[own + 1]]):
            unused[ids[at(i)]] = 0
        counts[pair] = count
