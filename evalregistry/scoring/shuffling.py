"""The gap between the highest and the lowest group, and its test, which plugins use too."""

import math
from collections.abc import Callable

import numpy as np

from evalregistry.data.columns import Array
from evalregistry.scoring.constants import RESAMPLES
from evalregistry.scoring.paired_tests import randomisation_p

_FEWEST_SHUFFLES = 199
_MOST_SHUFFLED_ROWS = 50_000_000  # Over all shuffles, as far as the fewest shuffles allow.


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
    :param resamples: How often to shuffle. Large data gets fewer shuffles, but at least 199.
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
    # The observed gap counts as one more shuffle, so p is at least 1 / (count + 1). It is not
    # extended below that along a normal tail, since small groups give gaps a much longer one.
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
