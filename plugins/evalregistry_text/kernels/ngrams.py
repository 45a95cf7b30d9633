"""Clipped n-gram matches, for BLEU, chrF and ROUGE-N.

A group is the text ``predictions[g]`` and its references, the texts ``first[g]:first[g + 1]``. An
n-gram is credited as often as it occurs both in the prediction and in any one reference, and
``matches[g, n - 1]`` gets the sum. Sentences are matched fastest by bits. That takes time for the
product of the lengths, so longer texts go through a hash table.
"""

from numpy import uint64 as at

from evalregistry import Array
from evalregistry.kernels import kernel
from evalregistry_text.kernels.sequences import toggle
from evalregistry_text.kernels.splitting import SCATTER
from evalregistry_text.kernels.vectors import ALL, ONE, ZERO

SMALLEST_TABLE = 2048
WANTED, SEEN, CREDITED = range(3)


@kernel()
def match_by_bits(
    ids: Array,
    offsets: Array,
    predictions: Array,
    first: Array,
    groups: Array,
    masks: Array,
    work: Array,
    matches: Array,
) -> None:
    """Let each predicted n-gram take the first equal one of a reference that is still free.

    ``masks`` has a zero for each token number, and ``work`` four cells for each predicted token.
    For the n-gram that starts at i, bit j of ``runs[i]`` says that it also starts at place j of a
    block of the reference. Bit n - 1 of ``taken[i]`` says that it has a match in this reference,
    and that of ``credited[i]`` that it has one in any so far.
    """
    equal, runs, taken, credited = work[0], work[1], work[2], work[3]
    orders = matches.shape[1]
    for group in groups:
        words = ids[offsets[predictions[group]] : offsets[predictions[group] + 1]]
        for text in range(first[group], first[group + 1]):
            reference = ids[offsets[text] : offsets[text + 1]]
            is_later = ALL if text > first[group] else ZERO
            for i in range(len(words)):
                taken[i], credited[i] = ZERO, (credited[i] | taken[i]) & is_later
            # Blocks overlap, so that each n-gram lies whole in the block that it starts in.
            for block in range(0, len(reference), 65 - orders):
                toggle(reference, block, masks)
                for i in range(len(words)):
                    equal[i] = runs[i] = masks[words[i]]
                toggle(reference, block, masks)
                for order in range(orders):
                    free, shift, matched = ALL >> at(orders - 1), at(order), ZERO
                    for i in range(len(words) - order):
                        runs[i] = run = runs[i] & equal[at(i + order)] >> shift
                        found = run & (taken[i] >> shift & ONE) - ONE & free
                        free ^= found & ZERO - found  # Its lowest bit.
                        taken[i] |= at(found != 0) << shift
                        matched += at(found != 0) & ~credited[i] >> shift
                    matches[group, order] += matched


@kernel()
def match_by_table(
    ids: Array,
    offsets: Array,
    predictions: Array,
    first: Array,
    groups: Array,
    keys: Array,
    counts: Array,
    live: Array,
    sizes: Array,
    matches: Array,
) -> None:
    """Put the prediction's n-grams into a hash table, order by order, and look up the references'.

    The key of an n-gram is the slot of its first n - 1 tokens together with its last token, so
    different n-grams never share a key.

    Only an n-gram that both sides have can grow into a longer match. ``live`` lists those, by
    their next position and their slot: first the prediction's, then each reference's.
    """
    for group in groups:
        prediction, references, total = predictions[group], first[group + 1] - first[group], 0
        for side in range(references + 1):
            text = first[group] + side - 1 if side else prediction
            sizes[side] = offsets[text + 1] - offsets[text]
            for position in range(offsets[text], offsets[text + 1]):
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
