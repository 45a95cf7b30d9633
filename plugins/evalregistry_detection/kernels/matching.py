"""Compiled loops of matching and of curves. Importing this module imports Numba."""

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
    for own in order:
        for area in range(4):
            hits, ignored = 0, 0 if sizes[own] >> area & 1 else every
            for step in range(len(thresholds) if ends[own] < ends[own + 1] else 0):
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


@kernel(error_model="numpy")
def trace(
    ranked: tuple[er.Array, er.Array, er.Array, er.Array, er.Array, er.Array],
    weights: er.Array,
    objects: er.Array,
    area: int,
    steps: tuple[int, int],
    limits: tuple[int, float],
    recalls: er.Array,
    curves: er.Array,
    sums_curves: bool,
) -> er.Array:
    """Walk down each group's detections. Gives hits, false alarms and AP, by group and threshold.

    :param ranked: The groups' offsets, and each detection's score, image, rank in its image,
        verdicts, and whether it ends a step of the curve.
    :param weights: Of the images.
    :param objects: The total weight of each group's objects.
    :param steps: The first threshold, and how many.
    :param limits: The most detections for each image and class, and the lowest score.
    :param recalls: Where the curve is read. If there are none, AP is the area under it.
    :param curves: If it has rows, each group's precision at the recalls is added to its own.
    """
    offsets, scores, images, ranks, verdicts, ends_step = ranked
    (first, count), (cap, lowest) = steps, limits
    every = (1 << count) - 1
    totals = np.zeros((3, len(objects), count))
    hits, alarms = np.zeros(count), np.zeros(count)
    longest = 0
    for group in range(len(objects) if sums_curves else 0):
        longest = max(longest, offsets[group + 1] - offsets[group])
    found, precisions = np.empty((longest, count)), np.empty((longest, count))
    for group in range(len(objects)):
        hits[:], alarms[:] = 0, 0
        # Most detections are false alarms at every threshold, so they share one sum.
        common, points, has_risen = 0.0, 0, False
        stop = offsets[group + 1]
        while stop > offsets[group] and scores[stop - 1] < lowest:
            stop -= 1
        for signed in range(offsets[group], stop):
            own = np.uintp(signed)  # An unsigned index needs no test for being negative.
            verdict = verdicts[own, np.uintp(area)] >> first
            weight = weights[images[own]] if ranks[own] < cap else 0.0
            hit, ignored = verdict & every, verdict >> IGNORED & every
            if not hit and (not ignored or ignored == every):
                common += 0.0 if ignored else weight
            elif weight:
                for step in range(count):
                    hits[step] += weight * (hit >> step & 1)
                    alarms[step] += weight * (~(hit | ignored) >> step & 1)
                has_risen = sums_curves
            if has_risen and ends_step[own]:
                for step in range(count):
                    found[points, step] = hits[step]
                    total = hits[step] + alarms[step] + common
                    precisions[points, step] = hits[step] / total if total else 0.0
                points, has_risen = points + 1, False
        for step in range(count):
            totals[0, group, step], totals[1, group, step] = hits[step], alarms[step] + common
        if not (points and objects[group]):
            continue
        for point in range(points - 2, -1, -1):  # The best precision at this recall or beyond.
            for step in range(count):
                precisions[point, step] = max(precisions[point, step], precisions[point + 1, step])
        for step in range(count):
            total, point = 0.0, 0
            for place in range(len(recalls)):
                # The first guess is cheap. Rounding then makes a sum of fractional weights reach
                # exactly those points that whole counts would.
                while point < points and (
                    found[point, step] < (recalls[place] - 1e-9) * objects[group]
                    or np.rint(found[point, step] / objects[group] * 1e12) / 1e12 < recalls[place]
                ):
                    point += 1
                if point == points:
                    break
                total += precisions[point, step]
                if len(curves):
                    curves[group, place] += precisions[point, step] / count
            for point in range(0 if len(recalls) else points):
                gain = found[point, step] - (found[point - 1, step] if point else 0.0)
                total += gain * precisions[point, step]
            totals[2, group, step] = min(total / (len(recalls) or objects[group]), 1.0)
    return totals
