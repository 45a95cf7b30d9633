"""Clipped n-gram matches, for BLEU, chrF, NIST and ROUGE-N."""

import numpy as np
from numpy import uint64 as at

from evalregistry import Array
from evalregistry.kernels import kernel
from evalregistry_text.kernels.splitting import SCATTER

SMALLEST_TABLE = 2048
WANTED, SEEN, CREDITED = range(3)


@kernel()
def match(
    ids: Array,
    offsets: Array,
    predictions: Array,
    first: Array,
    keys: Array,
    counts: Array,
    live: Array,
    sizes: Array,
    matches: Array,
    credits: Array,
) -> None:
    """Match text ``predictions[g]`` against the texts ``first[g]:first[g + 1]``, order by order.

    An n-gram is credited as often as it occurs in the prediction and in any one reference. Its key
    is its prefix's slot beside its last token, which is exact. Only n-grams that both sides have
    are extended: ``live`` lists their next positions and their slots, the prediction's first.
    ``credits`` gets bit n - 1 set where a credited n-gram ends in a reference.
    """
    for group in range(len(predictions)):
        prediction, references = predictions[group], first[group + 1] - first[group]
        total = 0
        for side in range(references + 1):
            text = first[group] + side - 1 if side else prediction
            sizes[side] = offsets[text + 1] - offsets[text]
            for position in range(offsets[text], offsets[text + 1]):
                live[at(total), 0], live[at(total), 1] = position, 0
                total += 1
        own, mask = sizes[0], at(SMALLEST_TABLE - 1)
        while mask < at(2 * own):
            mask += mask + at(1)
        read = own
        for order in range(matches.shape[1]):
            for i in range(sizes[0]):
                key = at(live[i, 1] + 1) << at(32) | at(ids[live[i, 0]])
                slot = (key * SCATTER >> at(40)) & mask
                while min(keys[slot], keys[slot] ^ key):  # Neither empty nor this key.
                    slot = (slot + at(1)) & mask
                keys[slot], live[i, 1] = key, slot
                counts[slot, WANTED] += 1
            read = write = own
            matched = 0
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
