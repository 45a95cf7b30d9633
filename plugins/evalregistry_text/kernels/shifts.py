"""TER's greedy search for block shifts, with the bounds and tie rules of tercom and sacreBLEU.

Its edit distance keeps to a beam around the diagonal. That changes scores, so it cannot be the
exact one of `sequences`.
"""

import math

import numpy as np

from evalregistry import Array
from evalregistry.kernels import kernel
from evalregistry_text.kernels.sequences import Pairs, sides

LONGEST_BLOCK = 10
FARTHEST_SHIFT = 50
MOST_CANDIDATES = 1000
BEAM = 25
FAR = 1 << 29


@kernel()
def count_edits(pairs: Pairs, edits: Array) -> None:
    """The shifts and edits that turn each reference's prediction into it."""
    for pair in range(len(edits)):
        words, reference = sides(pairs, pair)
        if len(words) and len(reference):
            edits[pair] = _search(words, reference)
        else:
            edits[pair] = len(words) + len(reference)


@kernel(inline="always")
def _search(original: Array, reference: Array) -> int:
    size, ratio = len(original), len(reference) / len(original)
    beam = math.ceil(ratio / 2 + BEAM) if ratio / 2 > BEAM else BEAM
    # Row i of a table holds the columns band[i, 0]:band[i, 1], each at band[i, 2] + its number.
    band, cells = np.empty((size + 1, 3), np.int64), 0
    for i in range(size + 1):
        middle = math.floor(i * ratio)
        low, high = max(middle - beam, 0), min(middle + beam, len(reference) + 1)
        high = high if i else len(reference) + 1
        band[i, 0], band[i, 1], band[i, 2] = low, high, cells - low
        cells += high - low
    table, trial = np.empty(cells, np.int64), np.empty(cells, np.int64)
    words, moved = np.empty(size, np.uint32), np.empty(size, np.uint32)
    for j in range(len(reference) + 1):
        table[j] = j
    for i in range(size):
        words[i] = original[i]
    # With a literal 0, Numba would compile the functions below twice: for it, and for any integer.
    shifts = tried = zero = len(words) * 0
    while True:
        distance = _fill(words, reference, band, table, zero)
        wrong, missed, after = _align(words, reference, band, table)
        best = zero, zero, zero, zero  # The gain, the length, and minus the start and the target.
        for start in range(size):
            nearest = max(start - FARTHEST_SHIFT, 0)
            for there in range(nearest, min(start + FARTHEST_SHIFT + 1, len(reference))):
                is_wrong = is_missed = False
                longest = min(LONGEST_BLOCK, size - start, len(reference) - there)
                for length in range(1, longest + 1):
                    if words[start + length - 1] != reference[there + length - 1]:
                        break
                    is_wrong |= wrong[start + length - 1] != 0
                    is_missed |= missed[there + length - 1] != 0
                    if not (is_wrong and is_missed) or start < after[there + 1] <= start + length:
                        continue
                    for place in range(there, there + length + 1):
                        target = after[place]
                        if place > there and target == after[place - 1]:
                            continue
                        tried += 1
                        if tried >= MOST_CANDIDATES:
                            return shifts + distance
                        _move(words, start, length, target, moved)
                        row = min(start, target)
                        for cell in range(band[row, 2] + band[row, 0], band[row, 2] + band[row, 1]):
                            trial[cell] = table[cell]
                        saved = distance - _fill(moved, reference, band, trial, row)
                        # The largest gain wins, then the longest block, then the earliest.
                        if (saved, length, -start, -target) > best:
                            best = saved, length, -start, -target
        if not best[0]:
            return shifts + distance
        _move(words, -best[2], best[1], -best[3], moved)
        words, moved, shifts = moved, words, shifts + 1


@kernel()
def _fill(words: Array, reference: Array, band: Array, table: Array, row: int) -> int:
    """Fill the table below ``row``, which must be filled already, and return the edit distance."""
    cost = FAR
    for i in range(row + 1, len(words) + 1):
        low, high, above = band[i - 1, 0], band[i - 1, 1], band[i - 1, 2]
        word, here, cost = words[i - 1], band[i, 2], FAR
        diagonal = table[above + band[i, 0] - 1] if low < band[i, 0] <= high else FAR
        for j in range(band[i, 0], band[i, 1]):
            up = table[np.uint64(above + j)] if j < high else FAR
            cost = min(min(diagonal + (word != reference[j - 1]), up + 1), cost + 1)
            table[np.uint64(here + j)], diagonal = cost, up
    return cost


@kernel(inline="always")
def _cell(band: Array, table: Array, i: int, j: int) -> int:
    return table[band[i, 2] + j] if i >= 0 and band[i, 0] <= j < band[i, 1] else FAR


@kernel()
def _align(words: Array, reference: Array, band: Array, table: Array) -> tuple[Array, ...]:
    """Trace the cheapest edits back through the table.

    ``wrong`` marks the predicted words that are in error, and ``missed`` the reference's.
    ``after[j]`` is the number of predicted words that go with the first j of the reference.
    """
    i, j = len(words), len(reference)
    wrong, missed, after = np.empty(i, np.int64), np.empty(j, np.int64), np.empty(j + 1, np.int64)
    after[0] = 0
    while i or j:
        cost = table[band[i, 2] + j]
        differs = words[i - 1] != reference[j - 1]
        if cost == _cell(band, table, i - 1, j - 1) + differs:
            wrong[i - 1], missed[j - 1], after[j] = differs, differs, i
            i, j = i - 1, j - 1
        elif cost == _cell(band, table, i - 1, j) + 1:
            wrong[i - 1] = 1
            i -= 1
        else:
            missed[j - 1], after[j] = 1, i
            j -= 1
    return wrong, missed, after


@kernel()
def _move(words: Array, start: int, length: int, target: int, moved: Array) -> None:
    """Put a block before word ``target``. A target inside the block counts from its start."""
    landing = target - length if target > start + length else min(target, len(words) - length)
    for i in range(len(words)):
        if landing <= i < landing + length:
            moved[i] = words[start + i - landing]
        else:
            rest = i if i < landing else i - length
            moved[i] = words[rest if rest < start else rest + length]
