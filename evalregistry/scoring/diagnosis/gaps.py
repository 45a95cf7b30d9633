"""The gap between the groups on which a metric is highest and lowest, and its test."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from evalregistry.data.columns import Array
from evalregistry.engine import slices
from evalregistry.engine.slices import Slicing
from evalregistry.errors import UsageError
from evalregistry.results.records import Gap
from evalregistry.scoring.inference import RESAMPLES
from evalregistry.scoring.paired_tests import randomisation_p
from evalregistry.scoring.resampling import Scored
from evalregistry.scoring.reweighting import statistics_of
from evalregistry.scoring.units import measured_columns, units_of
from evalregistry.settings import Settings

_FEWEST_SHUFFLES = 199
_MOST_SHUFFLED_ROWS = 50_000_000  # In all the shuffles together, unless that is fewer than those.


def extremes(values: Array) -> tuple[int, int] | None:
    """The groups with the lowest and the highest value, or None unless two groups have one.

    :param values: A value for each group. It is NaN where the group has none.

    >>> extremes(np.array([0.5, np.nan, 0.2, 0.9]))
    (2, 3)
    """
    (defined,) = (~np.isnan(values)).nonzero()
    order = defined[values[defined].argsort(kind="stable")]
    return (int(order[0]), int(order[-1])) if len(order) > 1 else None


def shuffle_test(
    gap_of: Callable[[Array], float],
    groups: Array,
    clusters: Array | None = None,
    *,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> float:
    """The p-value of a gap between groups: how often it is as wide once the groups are shuffled.

    A gap has no honest bootstrap interval, since the highest less the lowest is above 0 by chance
    alone.

    :param gap_of: Gives the size of the gap from each row's group, or NaN if there is none.
    :param groups: The group of each row, from 0.
    :param clusters: The cluster of each row, from 0. Clusters that each lie in one group change
        groups whole. Otherwise the rows are shuffled within their clusters.
    :param resamples: How often to shuffle. Large data is shuffled less often, but 199 times.
    :param seed: Picks the shuffles.

    >>> wrong, groups = np.arange(40) < 20, np.arange(40) // 20
    >>> shuffle_test(lambda groups: np.ptp(np.bincount(groups, wrong)), groups) < 0.01
    True
    """
    gap = gap_of(groups)
    if not gap > 0 or math.isinf(gap):
        return 1.0 if gap == 0 else math.nan
    random = np.random.Generator(np.random.SFC64([seed, 4]))
    count = max(min(resamples, _MOST_SHUFFLED_ROWS // len(groups)), _FEWEST_SHUFFLES)
    shuffle = _shuffler(groups, np.arange(len(groups)) if clusters is None else clusters, random)
    by_chance = np.array([gap_of(shuffle()) for _ in range(count)])
    # The gap as it is counts as one more shuffle. Small groups give gaps a long tail, so nothing
    # can be said of p-values below that share.
    return randomisation_p(gap, np.append(by_chance, gap), gap, is_exact=True)


def _shuffler(groups: Array, clusters: Array, random: np.random.Generator) -> Callable[[], Array]:
    of_cluster = np.zeros(clusters.max() + 1, groups.dtype)
    of_cluster[clusters] = groups
    if (of_cluster[clusters] == groups).all():
        return lambda: random.permutation(of_cluster).take(clusters)
    ordered = np.lexsort((groups, clusters))

    def within_clusters() -> Array:
        shuffled = np.empty_like(groups)
        shuffled[(clusters + random.random(len(groups))).argsort()] = groups[ordered]
        return shuffled

    return within_clusters


def gaps(scored: Scored, settings: Settings) -> Iterator[Gap]:
    """One for each slicing in which the metric has a value on two slices or more."""
    system = scored.scorer.system
    for slicing in system.slicings:
        if slicing != (system.across,) and (gap := _gap(scored, slicing, settings)):
            yield gap


def _gap(scored: Scored, slicing: Slicing, settings: Settings) -> Gap | None:
    (scorer, row), units = scored, units_of(scored.scorer, ())
    if slices.once_a_slice(units.batches[0], slicing) is not units.batches[0]:
        raise UsageError(f"gaps needs each unit in one slice, but those of {slicing[0]} overlap.")
    numbers, keys = slices.groups(units.batches[0], slicing, scorer.system.bins)
    ordered = slices.in_order(keys, [slicing])  # Numbers must not depend on the order of the rows.
    places = {key: place for place, key in enumerate(ordered)}
    groups = np.array([places[key] for key in keys], np.min_scalar_type(len(keys))).take(numbers)
    statistics = statistics_of(scorer)
    batches = list(map(measured_columns, statistics, units.batches))

    def values_of(groups: Array) -> Array:
        finished: Sequence[Iterator[object]] = [
            map(statistic.finish, statistic.summarize_groups(batch, groups, len(keys)))
            for statistic, batch in zip(statistics, batches, strict=True)
        ]
        return np.array(list(map(scorer.number, zip(*finished, strict=True))))

    def gap_of(groups: Array) -> float:
        values = values_of(groups.astype(np.intp))
        ends = extremes(values)
        return float(values[ends[1]] - values[ends[0]]) if ends else math.nan

    if len({batch.size for batch in batches}) > 1:
        return None
    with scorer.request.blame, np.errstate(divide="ignore", invalid="ignore"):
        values = values_of(groups.astype(np.intp))
        if not (ends := extremes(values)):
            return None
        lowest, highest = values[[*ends]]
        resamples = settings.resamples or RESAMPLES
        p = shuffle_test(gap_of, groups, units.of_rows(), resamples=resamples, seed=settings.seed)
        worst, best = ends if row.higher_is_better else ends[::-1]
        return Gap(
            metric=row.metric,
            system=row.system,
            best=slices.shown(ordered[best], scorer.system.bins),
            worst=slices.shown(ordered[worst], scorer.system.bins),
            difference=float(highest - lowest),
            ratio=float(lowest / highest) if lowest >= 0 else math.nan,
            p_value=p,
        )
