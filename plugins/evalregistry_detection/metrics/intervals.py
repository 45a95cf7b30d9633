"""The interval of average precision, which is too high on few images.

Each hit counts towards the precision at which it is found, and interpolation keeps the peaks of a
noisy curve. With 80 classes on 100 images, that raises AP by about three standard deviations.
Resampling sees only a part of it, so the lower end rests on an estimate that has neither cause.
"""

import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np

import evalregistry as er
from evalregistry_detection.matches import Matches
from evalregistry_detection.protocol import AREAS, IGNORED, WHOLE_AREA

_FEWEST_UNITS = 10
_MOST_UNDEFINED = 0.05
_TOGETHER = 32  # Resamples that share one walk over the detections.


def interval(
    values_of: Callable[[Matches, er.Options], er.Array], evidence: er.Evidence, level: float
) -> er.Interval | None:
    """The bootstrap's spread around the value, with the lower end moved down by the bias."""
    from scipy.special import stdtrit

    weights = evidence.units.weights()
    if evidence.clusters is not None:
        weights = np.bincount(evidence.clusters, weights)
    if len(weights) < _FEWEST_UNITS:
        return None
    blocks = _in_blocks(iter(evidence.resampled()))
    drawn = np.concatenate([*er.parallel_map(lambda own: values_of(own, evidence.options), blocks)])
    values = drawn[~np.isnan(drawn)]
    if len(values) < (1 - _MOST_UNDEFINED) * len(drawn) or not np.ptp(values) > 1e-12:
        return None  # The general method then says why there is no interval.
    units = max(er.effective_number(weights), 4)
    normal = float(
        stdtrit(units - 1, (1 + level) / 2) * values.std() * (units / (units - 1)) ** 0.5
    )
    lower, middle, upper = np.quantile(values, [(1 - level) / 2, 0.5, (1 + level) / 2])
    low = evidence.value - _bias(evidence.finished, evidence.options) - max(normal, middle - lower)
    high = evidence.value + max(normal, upper - middle)
    return er.Interval(max(low, 0), min(high, 1), level, "debiased", len(drawn))


def _in_blocks(resamples: Iterator[Matches]) -> Iterator[Matches]:
    while block := [*itertools.islice(resamples, _TOGETHER)]:
        yield Matches(block[0].ranking, np.array([own.weights for own in block]))


def _bias(matches: Matches, options: er.Options) -> float:
    """How far the interpolated area exceeds the one that gives each hit the others' precision."""
    ranking, area, cap = matches.ranking, options.get("area", "all"), matches.cap_in(options)
    totals = matches.totals(options["iou"], options["labels"], area, cap, WHOLE_AREA)
    groups = er.Lists.of(np.diff(ranking.offsets)).owners
    weights = matches.weights[ranking.images] * matches.chosen(options["labels"])[groups]
    weights *= ranking.ranks < (cap or math.inf)
    verdicts = ranking.verdicts[:, [*AREAS].index(area)].copy()
    (step_ends,) = ranking.ends_step.nonzero()

    def areas_at(step: int) -> er.Array:
        (kept,) = ((weights > 0) & (verdicts & 1 << IGNORED + step == 0)).nonzero()
        hits = kept[verdicts[kept] & 1 << step > 0]
        starts, stops = ranking.offsets[groups[hits]], step_ends[step_ends.searchsorted(hits)] + 1

        def others_among(places: er.Array) -> er.Array:
            """For each hit, the weight of the rest of these, from its class's best to its step."""
            sums = np.append(0, weights[places].cumsum())
            within = sums[places.searchsorted(stops)] - sums[places.searchsorted(starts)]
            return np.asarray(within - weights[hits])

        others = others_among(kept)
        is_best = others < 1e-6 * weights[hits]
        precisions = others_among(hits) / np.where(is_best, 1, others)
        # A class's best detection has no others above it. It gets the precision of all such.
        bests = kept[np.diff(groups[kept], prepend=-1) > 0]
        if len(bests):
            precisions[is_best] = np.average(verdicts[bests] >> step & 1, weights=weights[bests])
        return np.bincount(groups[hits], weights[hits] * precisions, len(totals.objects))

    first, count = matches.steps(options["iou"])
    areas = np.mean([*er.parallel_map(areas_at, range(first, first + count))], axis=0)
    counts = totals.objects > 0
    gaps = totals.average_precision[counts] - areas[counts] / totals.objects[counts]
    return max(float(gaps.mean()), 0)
