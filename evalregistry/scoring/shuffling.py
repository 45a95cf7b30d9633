"""The test of a gap between groups, which plugins use too."""

import math
from collections.abc import Callable

import numpy as np

from evalregistry.concurrency import parallel_map
from evalregistry.data.columns import Array, Coded
from evalregistry.scoring.constants import RESAMPLES
from evalregistry.scoring.paired_tests import randomisation_p

Shuffle = Callable[[np.random.Generator], Array]

#: Up to so many kinds of rows, over all clusters, a shuffle is drawn as a table of counts.
MOST_KINDS = 64

_FEWEST_SHUFFLES = 199
_MOST_SHUFFLED_ROWS = 50_000_000  # Over all shuffles, as far as the fewest shuffles allow.
_ROWS_A_TASK = 1 << 22
_ROWS_A_COUNT = 8  # Drawing one count of a table takes as long as shuffling so many rows.


def shuffle_test(
    gap_of: Callable[[Array], float],
    groups: Array,
    clusters: Array | None = None,
    kinds: Coded | None = None,
    *,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> float:
    """The p-value of a gap between groups: how often it is as wide once the groups are shuffled.

    A gap has no honest bootstrap interval, since the highest less the lowest is above 0 by chance
    alone.

    :param gap_of: Gives the size of the gap from each row's group, or NaN if there is none. It is
        called on several threads at once.
    :param groups: The group of each row, from 0.
    :param clusters: The cluster of each row, from 0. Clusters that each lie in one group change
        groups whole. Otherwise the rows are shuffled within their clusters.
    :param kinds: The kind of each row, where rows are of a few kinds that count alike. ``gap_of``
        then gets a table of counts, groups by kinds, and the cost need not follow the rows.
    :param resamples: How often to shuffle. Large data may get fewer shuffles, but at least 199.
    :param seed: Picks the shuffles.

    >>> wrong, groups = np.arange(40) < 20, np.arange(40) // 20
    >>> shuffle_test(lambda groups: np.ptp(np.bincount(groups, wrong)), groups) < 0.01
    True
    """

    def gap_of_rows(shuffled: Array) -> float:
        return gap_of(shuffled if kinds is None else _table(shuffled, kinds))

    gap = gap_of_rows(groups)
    if not gap > 0 or math.isinf(gap):
        return 1.0 if gap == 0 else math.nan
    if kinds is not None and (draw := _table_shuffler(groups, clusters, kinds)):
        cost = _ROWS_A_COUNT * (int(groups.max()) + 1) * len(kinds.values)
        by_chance = _gaps(gap_of, draw, resamples, cost, seed)
    else:
        by_chance = _gaps(
            gap_of_rows, _row_shuffler(groups, clusters), resamples, len(groups), seed
        )
    # The observed gap counts as one more shuffle, so p is at least 1 / (count + 1). It is not
    # extended below that along a normal tail, since small groups give gaps a much longer one.
    return randomisation_p(gap, np.append(by_chance, gap), gap, is_exact=True)


def _gaps(
    gap_of: Callable[[Array], float], shuffle: Shuffle, resamples: int, rows: int, seed: int
) -> Array:
    """The gaps after shuffles that each cost as much as so many rows."""
    count = max(min(resamples, _MOST_SHUFFLED_ROWS // rows), _FEWEST_SHUFFLES)
    step = _ROWS_A_TASK // rows + 1

    def of_block(start: int) -> list[float]:
        random = np.random.Generator(np.random.SFC64([seed, 4, start]))
        return [gap_of(shuffle(random)) for _ in range(min(step, count - start))]

    return np.concatenate(list(parallel_map(of_block, range(0, count, step))))


def _table(groups: Array, kinds: Coded) -> Array:
    shape = int(groups.max()) + 1, len(kinds.values)
    cells = groups.astype(np.intp) * shape[1] + kinds.codes
    return np.bincount(cells, minlength=math.prod(shape)).reshape(shape)


def _group_of_each(clusters: Array, groups: Array) -> Array | None:
    """The group of each cluster, or None unless each lies in one."""
    of_cluster = np.zeros(clusters.max() + 1, groups.dtype)
    of_cluster[clusters] = groups
    return of_cluster if (of_cluster[clusters] == groups).all() else None


def _row_shuffler(groups: Array, clusters: Array | None) -> Shuffle:
    if clusters is None:
        return lambda random: random.permutation(groups)
    if (of_cluster := _group_of_each(clusters, groups)) is not None:
        return lambda random: random.permutation(of_cluster).take(clusters)
    ordered = groups[np.lexsort((groups, clusters))]

    def within_clusters(random: np.random.Generator) -> Array:
        shuffled = np.empty_like(groups)
        shuffled[(clusters + random.random(len(groups))).argsort()] = ordered
        return shuffled

    return within_clusters


def _table_shuffler(groups: Array, clusters: Array | None, kinds: Coded) -> Shuffle | None:
    """None if clusters change groups whole, or if there are too many kinds."""
    count, width = 1 if clusters is None else int(clusters.max()) + 1, len(kinds.values)
    if count * width > MOST_KINDS:
        return None
    if clusters is not None:
        if _group_of_each(clusters, groups) is not None:
            return None
        kinds = Coded(clusters * width + kinds.codes, range(count * width))
    tables = np.hsplit(_table(groups, kinds), count)
    margins = [(table.sum(axis=1), table.sum(axis=0)) for table in tables]

    def draw(random: np.random.Generator) -> Array:
        """In each cluster, the rows of one kind after another take the groups' free places."""
        shuffled = np.zeros_like(tables[0])
        for free, totals in margins:
            for kind in np.flatnonzero(totals):
                taken = random.multivariate_hypergeometric(free, totals[kind])
                shuffled[:, kind] += taken
                free = free - taken
        return shuffled

    return draw
