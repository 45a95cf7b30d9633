"""From code points to numbered tokens."""

from typing import Any

import numpy as np
from numpy import uint64 as at

from evalregistry import Array
from evalregistry.kernels import kernel
from evalregistry_text.characters import VOTE_SHIFT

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
    codes: Array, offsets: Array, traits: Array, gap: int, trim: int, kept: Array, ends: Array
) -> None:
    """Each character that is not a gap is a token, and its own number."""
    count = 0
    for text in range(len(offsets) - 1):
        start, end = _trimmed(codes, offsets[text], offsets[text + 1], traits, trim, trim)
        for i in range(start, end):
            kept[at(count)] = code = codes[at(i)]
            count += (traits[code] & gap) == 0
        ends[text + 1] = count


@kernel()
def split(
    codes: Array, offsets: Array, traits: Array, rules: Any, spans: Array, ends: Array
) -> None:
    """Each token's start, end and hash, in the rows of ``spans`` from 1 on.

    Word lengths defeat branch prediction, so the loop writes at every character, and a gap writes
    to the row of the token to come.
    """
    gap, alone, stop, dash, digit, edge, padded, stripped = rules
    count = 0
    for text in range(len(offsets) - 1):
        start, end = _trimmed(codes, offsets[text], offsets[text + 1], traits, gap * stripped, gap)
        spans[count + 1, 0] = start
        after_break, freed, digest = True, start - 2, 0
        for i in range(start, end):
            code = codes[at(i)]
            entry = traits[code]
            is_gap, is_alone = (entry & gap) != 0, (entry & alone) != 0
            if entry & (stop | dash | edge):
                # Without padding, the ends of the text hold a stop as a digit does.
                digit_before = traits[codes[i - 1]] & digit != 0 if i > start else not padded
                digit_after = traits[codes[i + 1]] & digit != 0 if i + 1 < end else not padded
                if entry & dash:
                    is_alone = digit_before and i > start
                elif entry & stop:
                    # mteval's patterns do not overlap: one that freed a stop skips the next.
                    if not digit_before and freed != i - 1:
                        freed = i
                    is_alone = freed == i or not digit_after
                else:
                    last = i
                    if i == start or traits[codes[i - 1]] & gap:
                        while last + 1 < end and not traits[codes[last + 1]] & gap:
                            last += 1
                    if last > i:
                        is_alone = not traits[codes[last]] & edge
                    else:
                        is_alone = i + 1 == end or traits[codes[i + 1]] & gap != 0
            continues = not (after_break | is_alone)
            count += not (continues | is_gap)
            digest = (digest & -np.int64(continues)) * 33 + code
            spans[at(count + is_gap), 1] = i + 1
            spans[at(count + is_gap), 2] = digest
            spans[at(count + 1), 0] = i + 1
            after_break = is_gap | is_alone
        ends[text + 1] = count


@kernel()
def number(codes: Array, spans: Array, table: Array, ids: Array, firsts: Array) -> int:
    """Number the distinct tokens, and note where each first occurs. Hashes only find candidates."""
    distinct, mask = 0, at(len(table) - 1)
    for token in range(len(ids)):
        start, digest = spans[token, 0], spans[token, 2]
        length = spans[token, 1] - start
        slot = (at(digest) * SCATTER >> at(32)) & mask
        while table[slot]:
            other = at(table[slot] - 1)
            if spans[other, 2] == digest and spans[other, 1] - spans[other, 0] == length:
                origin, i = spans[other, 0], 0
                while i < length and codes[at(start + i)] == codes[at(origin + i)]:
                    i += 1
                if i == length:
                    ids[token] = ids[other]
                    break
            slot = (slot + at(1)) & mask
        else:
            table[slot], ids[token], firsts[distinct] = token + 1, distinct, token
            distinct += 1
    return distinct
