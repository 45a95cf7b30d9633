"""The interval of average precision, which is too high on few images.

Each hit counts towards the precision at which it is found, and interpolation keeps the peaks of a
noisy curve. With 80 classes on 100 images, that raises AP by about three standard deviations.
Resampling sees only a part of it, so the lower end rests on an estimate that has neither cause.
"""

import math
from collections.abc import Callable

import numpy as np

import evalregistry as er
from evalregistry_detection.matches import WHOLE_AREA, Matches
from evalregistry_detection.protocol import AREAS, IGNORED

_FEWEST_UNITS = 10
_MOST_UNDEFINED = 0.05


def interval(
    value_of: Callable[[Matches, er.Options], float], evidence: er.Evidence, level: float
) -> er.Interval | None:
    """The bootstrap's spread around the value, with the lower end moved down by the bias."""
    from scipy.special import stdtrit

    weights = evidence.units.weights()
    if evidence.clusters is not None:
        weights = np.bincount(evidence.clusters, weights)
    if len(weights) < _FEWEST_UNITS:
        return None

    def replicate(matches: Matches | None) -> float:
        try:
            return value_of(matches, evidence.options) if matches else math.nan
        except er.Undefined:
            return math.nan

    drawn = np.fromiter(er.parallel_map(replicate, evidence.resampled()), float)
    values = drawn[~np.isnan(drawn)]
    if len(values) < (1 - _MOST_UNDEFINED) * len(drawn) or not np.ptp(values) > 1e-12:
        return None  # The general method then says why there is no interval.
    units = max(1 / np.square(weights / weights.sum()).sum(), 4)
    normal = float(
        stdtrit(units - 1, (1 + level) / 2) * values.std() * (units / (units - 1)) ** 0.5
    )
    lower, middle, upper = np.quantile(values, [(1 - level) / 2, 0.5, (1 + level) / 2])
    low = evidence.value - _bias(evidence.finished, evidence.options) - max(normal, middle - lower)
    high = evidence.value + max(normal, upper - middle)
    return er.Interval(max(low, 0), min(high, 1), level, "debiased", len(drawn))


def _bias(matches: Matches, options: er.Options) -> float:
    """How far the interpolated area exceeds the one that gives each hit the others' precision."""
    ranking, area, cap = matches.ranking, options.get("area", "all"), matches.cap_in(options)
    totals = matches.totals(options["iou"], options["labels"], area, cap, recalls=WHOLE_AREA)
    groups = er.Lists.of(np.diff(ranking.offsets)).owners
    weights = matches.weights[ranking.images] * matches.chosen(options["labels"])[groups]
    weights *= ranking.ranks < (cap or math.inf)
    verdicts, (step_ends,) = ranking.verdicts[:, [*AREAS].index(area)], ranking.ends_step.nonzero()
    (first, count), areas = matches.steps(options["iou"]), np.zeros(len(totals.objects))
    for step in range(first, first + count):
        hit_weights = weights * (verdicts >> step & 1)
        counted = weights * (~verdicts >> IGNORED + step & 1)
        all_hits, all_counted = (np.append(0, own.cumsum()) for own in (hit_weights, counted))
        (hits,) = hit_weights.nonzero()
        starts, stops = ranking.offsets[groups[hits]], step_ends[step_ends.searchsorted(hits)] + 1
        other_hits = all_hits[stops] - all_hits[starts] - weights[hits]
        others = all_counted[stops] - all_counted[starts] - weights[hits]
        # A class's best detection has no others above it. It gets the precision of all such.
        is_best = others < 1e-6 * weights[hits]
        (kept,) = counted.nonzero()
        bests = kept[np.diff(groups[kept], prepend=-1) > 0]
        precisions = other_hits / np.where(is_best, 1, others)
        precisions[is_best] = hit_weights[bests].sum() / (counted[bests].sum() or 1)
        areas += np.bincount(groups[hits], weights[hits] * precisions, len(areas)) / count
    counts = totals.objects > 0
    return max(
        float(np.mean(totals.average_precision[counts] - areas[counts] / totals.objects[counts])), 0
    )
