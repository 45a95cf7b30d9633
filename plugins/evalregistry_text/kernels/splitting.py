"""From code points to numbered tokens. ``traits`` has an entry for each character of the texts."""

from typing import Any

import numpy as np
from numpy import uint64 as at

from evalregistry import Array
from evalregistry.kernels import kernel
from evalregistry_text.kernels.vectors import ALL, ONE, WINDOW, differ, digest, having, lowest_bit
from evalregistry_text.tokens.traits import BLOCK, VOTE_SHIFT

SCATTER = np.uint64(0x9E3779B97F4A7C15)


@kernel()
def translate(codes: Array, table: Array, translated: Array) -> None:
    for i in range(len(codes)):
        translated[i] = table[codes[i]]


@kernel()
def survey(
    codes: Array, offsets: Array, table: Array, traits: Array, unions: Array, votes: Array
) -> None:
    """Look up each character's traits, and for each text their union and the sum of the votes."""
    translate(codes, table, traits)
    for text in range(len(unions)):
        union = total = np.int32(0)
        for i in range(offsets[text], offsets[text + 1]):
            union = np.int32(union | traits[at(i)])
            total = np.int32(total + (np.int32(traits[at(i)]) >> VOTE_SHIFT))
        unions[text], votes[text] = union, total


@kernel(inline="always")
def _trimmed(traits: Array, start: int, end: int, leading: int, trailing: int) -> tuple[int, int]:
    low, high = start, end
    while low < high and traits[high - 1] & trailing:
        high -= 1
    while low < high and traits[low] & leading:
        low += 1
    return low, high


@kernel()
def keep_characters(
    codes: Array, offsets: Array, traits: Array, gap: int, trim: int, kept: Array, cuts: Array
) -> None:
    """Make a token of each character that is not a gap. Its number is its code point."""
    count = 0
    for text in range(len(offsets) - 1):
        start, end = _trimmed(traits, offsets[text], offsets[text + 1], trim, trim)
        for i in range(start, end):
            kept[at(count)] = codes[at(i)]
            count += (traits[at(i)] & gap) == 0
        cuts[text + 1] = count


@kernel()
def split(
    offsets: Array, traits: Array, rules: Any, starts: Array, ends: Array, cuts: Array
) -> None:
    """Find where each token starts and ends. ``cuts`` gets the offsets of each text's tokens.

    A branch on every character would be mispredicted at the end of most words. So 64 characters are
    handled at once, as masks with a bit for each. ``token`` marks those that belong to any token.
    ``word`` marks those that can be part of a longer one: two such neighbours are in one token.
    """
    gap, alone, stop, dash, digit, edge, padded, stripped = rules
    begun = ended = at(0)
    for text in range(len(offsets) - 1):
        start, end = _trimmed(traits, offsets[text], offsets[text + 1], gap * stripped, gap)
        in_token, in_word, freed = at(0), at(0), start - 2
        for block in range(start, end + 1, BLOCK):
            inside = ALL if end - block >= BLOCK else (ONE << at(end - block)) - ONE
            token = inside & ~having(traits, block, gap)
            marks = token & having(traits, block, stop | dash | edge)
            word = token & ~marks & ~having(traits, block, alone)
            while marks:
                i, marks = block + lowest_bit(marks), marks & marks - ONE
                # Without padding, the start and end of the text act as digits do.
                digit_before = traits[i - 1] & digit != 0 if i > start else not padded
                digit_after = traits[i + 1] & digit != 0 if i + 1 < end else not padded
                if traits[i] & dash:
                    joins = i == start or not digit_before
                elif traits[i] & stop:
                    # mteval's patterns do not overlap. The match that splits off one stop uses it
                    # up, so it cannot also be the non-digit before the next.
                    if not digit_before and freed != i - 1:
                        freed = i
                    joins = freed != i and digit_after
                else:
                    last, is_first = i, i == start or traits[i - 1] & gap != 0
                    while last + 1 < end and not traits[last + 1] & gap and (is_first or last == i):
                        last += 1
                    joins = last > i and (not is_first or traits[last] & edge != 0)
                word |= at(joins) << at(i - block)
            joined = word & (word << ONE | in_word)
            opening, closing = token ^ joined, (token << ONE | in_token) ^ joined
            in_token, in_word = token >> at(BLOCK - 1), word >> at(BLOCK - 1)
            while opening | closing:
                starts[begun] = block + lowest_bit(opening)
                ends[ended] = block + lowest_bit(closing)
                begun, ended = begun + at(opening != 0), ended + at(closing != 0)
                opening, closing = opening & opening - ONE, closing & closing - ONE
        cuts[text + 1] = begun


@kernel()
def number(
    codes: Array, starts: Array, ends: Array, table: Array, ids: Array, firsts: Array
) -> int:
    """Number the distinct tokens, note where each first occurs, and return how many there are.

    Tokens with the same hash are compared in full, so a collision changes no number.
    """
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
    """Call `split` and then `number`, without waiting for the GIL in between.

    The rows of ``work`` get their ``starts``, ``ends``, ``ids`` and ``firsts``.
    """
    split(offsets, traits, rules, work[0], work[1], cuts)
    slots = 2
    while slots < cuts[-1] * 5 // 4 + 1:
        slots *= 2
    for slot in range(slots):
        table[slot] = 0
    return number(codes, work[0], work[1], table[:slots], work[2][: cuts[-1]], work[3])
