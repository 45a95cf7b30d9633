"""The overlaps of boxes, and which object each detection takes."""

import numpy as np

import evalregistry as er
from evalregistry.kernels import kernel
from evalregistry_detection.protocol import IGNORED


@kernel()
def extents(boxes: er.Array, offsets: er.Array) -> tuple[er.Array, er.Array]:
    """How far each image's boxes reach from the origin, and whether one is under 1 wide or high."""
    reach, is_tiny = np.zeros(len(offsets) - 1), np.zeros(len(offsets) - 1, np.bool_)
    for image in range(len(reach)):
        farthest, tiny = 0.0, False
        for box in range(offsets[image], offsets[image + 1]):
            width, height = boxes[box, 2], boxes[box, 3]
            farthest = max(farthest, boxes[box, 0] + width, boxes[box, 1] + height)
            tiny |= 0 < width < 1 or 0 < height < 1
        reach[image], is_tiny[image] = farthest, tiny
    return reach, is_tiny


@kernel()
def box_pairs(
    detections: tuple[er.Array, er.Array, er.Array],
    objects: tuple[er.Array, er.Array, er.Array],
    is_crowd: er.Array,
    end_pixels: er.Array,
    least: float,
) -> tuple[er.Array, er.Array, er.Array]:
    """The pairs of one image and class whose boxes overlap by at least so much.

    Each side is its images' offsets, its classes and its boxes. ``end_pixels`` is added to each
    image's widths and heights. It gives each detection's offset among the pairs, and each pair's
    object and overlap.
    """
    (offsets, classes, boxes), (object_offsets, object_classes, object_boxes) = detections, objects
    ends = np.zeros(len(boxes) + 1, np.intp)
    partners, overlaps = [0][:0], [0.0][:0]
    for image in range(len(end_pixels)):
        extra = end_pixels[image]
        for own in range(offsets[image], offsets[image + 1]):
            x, y, width, height = boxes[own, 0], boxes[own, 1], boxes[own, 2], boxes[own, 3]
            for other in range(object_offsets[image], object_offsets[image + 1]):
                if object_classes[other] != classes[own]:
                    continue
                left, top = object_boxes[other, 0], object_boxes[other, 1]
                wide, high = object_boxes[other, 2], object_boxes[other, 3]
                across = min(x + width, left + wide) - max(x, left) + extra
                down = min(y + height, top + high) - max(y, top) + extra
                shared = max(across, 0.0) * max(down, 0.0)
                union = (width + extra) * (height + extra)
                if not is_crowd[other]:
                    union = union + (wide + extra) * (high + extra) - shared
                overlap = shared / union if shared > 0 and union > 0 else 0.0
                if overlap >= least:
                    partners.append(other)
                    overlaps.append(overlap)
            ends[own + 1] = len(partners)
    return ends, np.array(partners), np.array(overlaps)


@kernel()
def standings(order: er.Array, groups: er.Array, scores: er.Array) -> tuple[er.Array, er.Array]:
    """Each detection's place in its group, and among those of the group with the same score."""
    ranks, ties = np.zeros(len(order), np.int32), np.zeros(len(order), np.int32)
    for place in range(1, len(order)):
        own, last = order[place], order[place - 1]
        if groups[own] == groups[last]:
            ranks[own] = ranks[last] + 1
            if scores[own] == scores[last]:
                ties[own] = ties[last] + 1
    return ranks, ties


@kernel()
def assign(
    order: er.Array,
    pairs: tuple[er.Array, er.Array, er.Array],
    thresholds: er.Array,
    sizes: er.Array,
    counts_in: er.Array,
    is_crowd: er.Array,
    is_voc: bool,
) -> tuple[er.Array, er.Array]:
    """Give each detection in turn its best object, at every threshold and size in one pass.

    ``sizes`` and ``counts_in`` have a bit for each range of size: those that a detection lies in,
    and those in which an object counts. It gives the verdicts (detections by ranges), and each
    detection's object at the first threshold and range, or -1.
    """
    ends, objects, overlaps = pairs
    verdicts, partners = np.empty((len(order), 4), np.uint32), np.full(len(order), -1)
    taken = np.zeros((len(is_crowd), 4), np.uint32)  # A bit for each threshold.
    every = (1 << len(thresholds)) - 1
    for own in range(len(order)):  # Until it takes an object, each is ignored outside its sizes.
        for area in range(4):
            verdicts[own, area] = (~sizes[own] >> area & 1) * every << IGNORED
    for own in order:
        if ends[own] == ends[own + 1]:
            continue
        for area in range(4):
            hits, ignored = 0, np.int64(verdicts[own, area]) >> IGNORED
            for step in range(len(thresholds)):
                bit, best, most, is_preferred = 1 << step, -1, 0.0, False
                for pair in range(ends[own], ends[own + 1]):
                    other, overlap = objects[pair], overlaps[pair]
                    if overlap < thresholds[step]:
                        continue
                    if is_voc:  # The best object even if it is taken, and the earlier of equals.
                        prefers, is_better = not is_crowd[other], overlap > most
                    elif taken[other, area] & bit and not is_crowd[other]:
                        continue
                    else:  # The best free object, one that counts if any, and the later of equals.
                        prefers, is_better = bool(counts_in[other] >> area & 1), overlap >= most
                    if prefers > is_preferred or (prefers == is_preferred and is_better):
                        best, most, is_preferred = other, overlap, prefers
                if best < 0:
                    continue
                if not counts_in[best] >> area & 1:
                    ignored |= bit
                elif not taken[best, area] & bit:
                    hits, ignored = hits | bit, ignored & ~bit
                taken[best, area] |= bit
                if step == area == 0:
                    partners[own] = best
            verdicts[own, area] = hits | ignored << IGNORED
    return verdicts, partners
