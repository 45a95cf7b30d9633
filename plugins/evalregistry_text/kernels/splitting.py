"""From code points to numbered tokens."""

from typing import Any

import numpy as np
from numpy import uint64 as at

from evalregistry import Array
from evalregistry.kernels import kernel
from evalregistry_text.characters import VOTE_SHIFT, WINDOW
from evalregistry_text.kernels.windows import differ, digest

SCATTER = np.uint64(0x9E3779B97F4A7C15)


@kernel()
def survey(codes: Array, offsets: Array, traits: Array, found: Array, votes: Array) -> None:
    """The union of each text's traits, and the sum of its votes."""
    for text in range(len(found)):
        union = total = 0
        for i in range(offsets[text], offsets[text + 1]):
            entry = traits[codes[at(i)]]
            union |= entry
            total += entry >> VOTE_SHIFT
        found[text], votes[text] = union, total


@kernel()
def translate(codes: Array, table: Array, translated: Array) -> None:
    for i in range(len(codes)):
        translated[i] = table[codes[i]]


@kernel(inline="always")
def _trimmed(
    codes: Array, start: int, end: int, traits: Array, leading: int, trailing: int
) -> tuple[int, int]:
    low, high = start, end
    while low < high and traits[codes[high - 1]] & trailing:
        high -= 1
    while low < high and traits[codes[low]] & leading:
        low += 1
    return low, high


@kernel()
def keep_characters(
    codes: Array, offsets: Array, traits: Array, gap: int, trim: int, kept: Array, cuts: Array
) -> None:
    """Each character that is not a gap is a token, and its own number."""
    count = 0
    for text in range(len(offsets) - 1):
        start, end = _trimmed(codes, offsets[text], offsets[text + 1], traits, trim, trim)
        for i in range(start, end):
            kept[at(count)] = code = codes[at(i)]
            count += (traits[code] & gap) == 0
        cuts[text + 1] = count


@kernel()
def split(
    codes: Array, offsets: Array, traits: Array, rules: Any, starts: Array, ends: Array, cuts: Array
) -> None:
    """Where each token starts and ends, and in ``cuts`` the offsets of the texts' tokens.

    Word lengths defeat branch prediction, so the loop writes at every character, and only moves
    on at a boundary.
    """
    gap, alone, stop, dash, digit, edge, padded, stripped = rules
    begun = ended = at(0)
    for text in range(len(offsets) - 1):
        start, end = _trimmed(codes, offsets[text], offsets[text + 1], traits, gap * stripped, gap)
        in_token, in_word, freed, i = at(0), at(0), start - 2, start
        while i < end:
            entry = traits[codes[at(i)]]
            token, word = at(entry & gap == 0), at(entry & (gap | alone) == 0)
            if entry & (stop | dash | edge):
                # Without padding, the ends of the text hold a stop as a digit does.
                digit_before = traits[codes[i - 1]] & digit != 0 if i > start else not padded
                digit_after = traits[codes[i + 1]] & digit != 0 if i + 1 < end else not padded
                if entry & dash:
                    word = at(i == start or not digit_before)
                elif entry & stop:
                    # mteval's patterns do not overlap: one that freed a stop skips the next.
                    if not digit_before and freed != i - 1:
                        freed = i
                    word = at(freed != i and digit_after)
                else:
                    last = i
                    while last + 1 < end and not traits[codes[last + 1]] & gap:
                        last += 1
                        if in_token:
                            break
                    word = at(last > i and (in_token != 0 or traits[codes[last]] & edge != 0))
            while True:  # A loop of its own for plain characters keeps its values in registers.
                joined = word & in_word
                starts[begun] = ends[ended] = i
                begun += token - joined
                ended += in_token - joined
                in_token, in_word, i = token, word, i + 1
                entry = traits[codes[at(i)]]
                if i == end or entry & (stop | dash | edge):
                    break
                token, word = at(entry & gap == 0), at(entry & (gap | alone) == 0)
        ends[ended] = end
        cuts[text + 1] = ended = begun


@kernel()
def number(
    codes: Array, starts: Array, ends: Array, table: Array, ids: Array, firsts: Array
) -> int:
    """Number the distinct tokens, and note where each first occurs. Hashes only find candidates."""
    distinct, mask = 0, at(len(table) - 1)
    for token in range(len(ids)):
        start, end = np.int64(starts[token]), np.int64(ends[token])
        mixed = at(digest(codes, start, end - start))
        while (start := start + WINDOW) < end:
            mixed = mixed * SCATTER + at(digest(codes, start, end - start))
        ids[token] = (mixed * SCATTER >> at(32)) & mask
    for token in range(len(ids)):
        start, slot = np.int64(starts[token]), at(ids[token])
        length = ends[token] - start
        while True:
            other = at(table[slot] - 1) if table[slot] else at(token)  # A new token equals itself.
            origin, done = np.int64(starts[other]), WINDOW
            unequal = (ends[other] - origin != length) | differ(codes, start, origin, length)
            while done < length and not unequal:
                unequal = differ(codes, start + done, origin + done, length - done)
                done += WINDOW
            if not unequal:
                break
            slot = (slot + at(1)) & mask
        table[slot], ids[token], firsts[at(distinct)] = other + at(1), distinct, token
        ids[token] = ids[other]
        distinct += other == at(token)
    return distinct


@kernel()
def tokenize(
    codes: Array, offsets: Array, traits: Array, rules: Any, work: Array, table: Array, cuts: Array
) -> int:
    """`split` and `number` into the rows of ``work``, without waiting for the GIL between them."""
    split(codes, offsets, traits, rules, work[0], work[1], cuts)
    slots = 2
    while slots < cuts[-1] * 5 // 4 + 1:
        slots *= 2
    for slot in range(slots):
        table[slot] = 0
    return number(codes, work[0], work[1], table[:slots], work[2][: cuts[-1]], work[3])
