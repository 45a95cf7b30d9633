"""Clipped n-gram matches, for BLEU, chrF, NIST and ROUGE-N."""

import numpy as np
from numpy import uint64 as at

from evalregistry import Array
from evalregistry.kernels import kernel
from evalregistry_text.kernels.splitting import SCATTER

SMALLEST_TABLE = 2048
WANTED, SEEN, CREDITED = range(3)


@kernel(inline="always")
def _common_ends(ids: Array, offsets: Array, one: int, other: int, orders: int) -> tuple[int, int]:
    """Count the first and the last positions at which the same n-grams start in both texts."""
    shortest = min(offsets[one + 1] - offsets[one], offsets[other + 1] - offsets[other])
    head, tail = 0, 0
    while head < shortest and ids[offsets[one] + head] == ids[offsets[other] + head]:
        head += 1
    head = max(head - orders + 1, 0)  # The longest n-gram must end within the common start.
    last, other_last = offsets[one + 1] - 1, offsets[other + 1] - 1
    while head + tail < shortest and ids[last - tail] == ids[other_last - tail]:
        tail += 1
    return head, tail


@kernel()
def match(
    ids: Array,
    offsets: Array,
    predictions: Array,
    first: Array,
    pooled: bool,
    keys: Array,
    counts: Array,
    live: Array,
    sizes: Array,
    matches: Array,
    credits: Array,
) -> None:
    """Match text ``predictions[g]`` against the texts ``first[g]:first[g + 1]``, order by order.

    An n-gram is credited as often as it occurs both in the prediction and in any one reference.
    The prediction's n-grams go into a hash table. The key of an n-gram is the slot of its first
    n - 1 tokens together with its last token, so different n-grams never share a key.

    Only an n-gram that both sides have can grow into a longer match. ``live`` lists those, by
    their next position and their slot: first the prediction's, then each reference's.

    If ``pooled``, ``credits`` gets bit n - 1 set where a credited n-gram ends in a reference.
    Otherwise each group has one reference, and the n-grams of a start or end that it shares with
    the prediction are counted without the table.
    """
    for group in range(len(predictions)):
        prediction, references = predictions[group], first[group + 1] - first[group]
        total, head, tail = 0, 0, 0
        if not pooled:
            head, tail = _common_ends(ids, offsets, prediction, first[group], matches.shape[1])
        for side in range(references + 1):
            text = first[group] + side - 1 if side else prediction
            sizes[side] = offsets[text + 1] - offsets[text] - head - tail
            for position in range(offsets[text] + head, offsets[text + 1] - tail):
                live[at(total), 0], live[at(total), 1] = position, 0
                total += 1
        own, mask = sizes[0], at(SMALLEST_TABLE - 1)
        while mask < at(2 * own):
            mask += mask + at(1)
        for order in range(matches.shape[1]):
            for i in range(sizes[0]):
                key = at(live[i, 1] + 1) << at(32) | at(ids[live[i, 0]])
                slot = (key * SCATTER >> at(40)) & mask
                while min(keys[slot], keys[slot] ^ key):  # Neither empty nor this key.
                    slot = (slot + at(1)) & mask
                keys[slot], live[i, 1] = key, slot
                counts[slot, WANTED] += 1
            read = write = own
            matched = head + max(tail - order, 0)
            for side in range(1, references + 1):
                end, start = offsets[first[group] + side], write
                for i in range(read, read + sizes[side]):
                    position = live[at(i), 0]
                    key = at(live[at(i), 1] + 1) << at(32) | at(ids[position])
                    slot = (key * SCATTER >> at(40)) & mask
                    while min(keys[slot], keys[slot] ^ key):
                        slot = (slot + at(1)) & mask
                    wanted, credited = counts[slot, WANTED], counts[slot, CREDITED]
                    counts[slot, SEEN] = seen = counts[slot, SEEN] + (wanted > 0)
                    credit = (seen > credited) & (credited < wanted)
                    counts[slot, CREDITED] = credited + credit
                    credits[position] |= np.int64(credit) << order
                    matched += credit
                    live[at(write), 0], live[at(write), 1] = position + 1, slot
                    write += (wanted > 0) & (position + 1 < end)
                read += sizes[side]
                sizes[side] = write - start
                for i in range(sizes[0] if side < references else 0):
                    counts[live[i, 1], SEEN] = 0
            matches[group, order] = matched
            write, end = 0, offsets[prediction + 1]
            for i in range(sizes[0]):
                live[i, 2] = counts[live[i, 1], CREDITED]
            for i in range(sizes[0]):
                position, slot = live[i, 0], at(live[i, 1])
                keys[slot] = counts[slot, WANTED] = counts[slot, SEEN] = counts[slot, CREDITED] = 0
                live[at(write), 0], live[at(write), 1] = position + 1, slot
                write += (live[i, 2] > 0) & (position + 1 < end)
            sizes[0] = write
