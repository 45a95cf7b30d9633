"""Each group's curve of precision against recall, under one or many weightings of the images.

A weighting is a *lane*: the last axis of the arrays here. Loops over lanes are the innermost, so
that they vectorise, and many resamples share one walk over the detections.
"""

import numpy as np

import evalregistry as er
from evalregistry.kernels import kernel
from evalregistry_detection.protocol import IGNORED, NO_CURVE, WHOLE_AREA


@kernel(error_model="numpy", inline="always")
def _reached(recall: float, points: int) -> float:
    """How many of the recall points this recall reaches. For the whole area, it is the recall."""
    if points == WHOLE_AREA:
        return recall
    # The margin lets a sum of fractional weights reach the same points as a whole count.
    steps = points - 1.0
    last = np.floor(recall * steps + 1e-10)
    # The points are numpy.linspace's, of which some lie just above their fraction, as 0.35 does.
    falls_short = (recall * steps - last < 1e-10) & (last * (1 / steps) > last / steps)
    return float(last + 1 - falls_short)


@kernel()
def _aligned(rows: int, lanes: int) -> er.Array:
    """An empty array that starts on a cache line. Vectors that straddle two are much slower."""
    flat = np.empty(rows * lanes + 8)
    return flat[-np.int64(flat.ctypes.data) % 64 // 8 :][: rows * lanes].reshape(rows, lanes)


@kernel(error_model="numpy")
def trace(
    detections: tuple[er.Array, er.Array, er.Array, er.Array, er.Array],
    objects: tuple[er.Array, er.Array, er.Array],
    given: er.Array,
    width: int | None,
    wanted: tuple[int, int, int, int, int],
    curves: er.Array,
) -> er.Array:
    """The objects, hits, false alarms and AP, by group and lane, as means over the thresholds.

    :param detections: The groups' offsets, and each detection's image, rank in its image,
        verdicts, and whether it ends a step of the curve.
    :param objects: Each object's group, image, and a bit for each size in which it counts.
    :param given: The weights, by lane and image. The last lane is repeated up to the width.
    :param width: The number of lanes. None is compiled apart, as one lane without the loops.
    :param wanted: The range of size, the first threshold, how many thresholds, the most detections
        for each image and class, and the number of recall points.
    :param curves: If it has rows, it gets each group's precision at the points, in the first lane.
    """
    offsets, images, ranks, verdicts, ends_step = detections
    area, first, count, cap, points = wanted
    lanes = 1 if width is None else width
    weights = _aligned(given.shape[1], lanes)
    for image in range(len(weights)):
        for lane in range(lanes):
            weights[image, lane] = given[min(lane, len(given) - 1), image]
    totals = np.zeros((4, len(offsets) - 1, lanes))
    groups, owners, counts_in = objects
    for own in range(len(groups)):
        group, image, counts = groups[own], owners[own], counts_in[own] >> area & 1
        for lane in range(lanes):
            totals[0, group, lane] += counts * weights[image, lane]

    longest = 0
    for group in range(len(offsets) - 1):
        longest = max(longest, offsets[group + 1] - offsets[group])
    # Most detections are ignored, or false alarms, at every threshold alike. The rest are *mixed*.
    mixed, is_last = np.empty((longest, 2), np.uint32), np.empty(longest, np.bool_)
    common_at, precisions = _aligned(longest, lanes), _aligned(longest, lanes)
    reached = _aligned(longest + 1, lanes)
    sums = _aligned(6, lanes)
    common, hits, alarms, wholes, best, areas = sums[0], sums[1], sums[2], sums[3], sums[4], sums[5]
    every = (1 << count) - 1
    for group in range(len(offsets) - 1):
        for lane in range(lanes):
            common[lane] = areas[lane] = 0
            wholes[lane] = totals[0, group, lane] or 1.0

        # Add up the common false alarms, and note their sum where a step with a mixed one ends.
        size = noted = 0
        for signed in range(offsets[group], offsets[group + 1]):
            place = np.uintp(signed)  # An unsigned index needs no test for being negative.
            verdict = verdicts[place, np.uintp(area)] >> first & (every | every << IGNORED)
            image, is_kept = images[place], ranks[place] < cap
            is_alarm = np.float64(is_kept & (verdict == 0))
            for lane in range(lanes):
                common[lane] += is_alarm * weights[image, lane]
            if is_kept & (verdict != 0) & (verdict != every << IGNORED):
                mixed[size, 0], mixed[size, 1], is_last[size] = verdict, image, False
                size += 1
            if size > noted and ends_step[place]:
                is_last[size - 1], noted = True, size
                for lane in range(lanes):
                    common_at[size - 1, lane] = common[lane]

        for step in range(count if size else 0):
            for lane in range(lanes):
                hits[lane] = alarms[lane] = best[lane] = reached[size, lane] = 0
            # The points are stored last first, since the loop that reads them vectorises only so.
            newest, has_risen = size, False
            for own in range(size):
                verdict, image = mixed[own, 0] >> step, mixed[own, 1]
                if verdict & 1:
                    has_risen = points != NO_CURVE
                    for lane in range(lanes):
                        hits[lane] += weights[image, lane]
                elif not verdict >> IGNORED & 1:
                    for lane in range(lanes):
                        alarms[lane] += weights[image, lane]
                if has_risen and is_last[own]:
                    newest, has_risen = newest - 1, False
                    for lane in range(lanes):
                        total = hits[lane] + alarms[lane] + common_at[own, lane]
                        precisions[newest, lane] = hits[lane] / (total if total else 1.0)
                    for lane in range(lanes):
                        reached[newest, lane] = _reached(hits[lane] / wholes[lane], points)
            # Each stretch of recall gets the best precision at its end or beyond.
            for point in range(newest, size):
                for lane in range(lanes):
                    best[lane] = np.fmax(best[lane], precisions[point, lane])
                    areas[lane] += best[lane] * (reached[point, lane] - reached[point + 1, lane])
                if len(curves):
                    for recall in range(int(reached[point + 1, 0]), int(reached[point, 0])):
                        curves[group, recall] += best[0] / count
            for lane in range(lanes):
                totals[1, group, lane] += hits[lane]
                totals[2, group, lane] += alarms[lane]

        for lane in range(lanes):
            totals[1, group, lane] /= count
            totals[2, group, lane] = totals[2, group, lane] / count + common[lane]
            totals[3, group, lane] = min(areas[lane] / (count * max(points, 1)), 1.0)
    return totals


@kernel()
def best_cuts(
    detections: tuple[er.Array, er.Array, er.Array], objects: er.Array, weights: er.Array
) -> er.Array:
    """For each row of the images' weights: the score with the best F1, its hits and its detections.

    ``detections`` are their falling scores, their images and whether each is a hit. ``objects`` is
    each row's weight of objects. Of equally good scores the lowest wins, and without a hit, NaN.
    """
    scores, images, is_hit = detections
    cuts = np.full((3, len(weights)), np.nan)
    for row in range(len(weights)):
        hits = kept = counted = best = 0.0
        for own in range(len(scores)):
            hits += weights[row, images[own]] * is_hit[own]
            kept += weights[row, images[own]]
            if hits == counted or (own + 1 < len(scores) and scores[own + 1] == scores[own]):
                continue  # F1 can rise only with a hit, and a threshold cannot part equal scores.
            f1, counted = 2 * hits / (objects[row] + kept), hits
            if f1 >= best * (1 - 1e-12):
                best = max(best, f1)
                cuts[0, row], cuts[1, row], cuts[2, row] = scores[own], hits, kept
            elif 2 * objects[row] < best * (1 - 1e-9) * (objects[row] + kept):
                break  # Even finding every object would no longer do as well.
    return cuts
