"""Finds slices on which a metric is worse, and that are no accident of the search.

Among thousands of slices, some always look weak. So the data is split in two: one half proposes a
few slices, and the other half, which had no say in them, tests those.
"""

import math
from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from evalregistry.data.batch import SEARCH
from evalregistry.data.columns import Array
from evalregistry.errors import InputError, UsageError
from evalregistry.results.records import Finding
from evalregistry.scoring.constants import FEWEST_UNITS, LEVEL
from evalregistry.scoring.diagnosis.features import Feature, feature_of
from evalregistry.scoring.diagnosis.proposals import SMALLEST_SLICE, Proposal, propose
from evalregistry.scoring.diagnosis.subsets import Subsets, restricted
from evalregistry.scoring.inference import infer
from evalregistry.scoring.resampling import Scored
from evalregistry.scoring.scorer import Cache
from evalregistry.scoring.units import Units, units_of
from evalregistry.settings import Settings

# More rows than these add little to a proposal. The first is for metrics that are sums.
_MOST_SUMMED_ROWS, _MOST_ROWS = 50_000, 5_000
_DRAWS = 200
_MOST_GROUPS = 1024
_POOL = 20  # Random sets are drawn from at most so many times their size.

TOO_FEW_UNITS = (
    f"not searched: that takes {4 * SMALLEST_SLICE} units and, if they are clustered, "
    f"{2 * FEWEST_UNITS} clusters"
)


def has_enough_units(scored: Scored) -> bool:
    """Whether each half can hold a slice and its rest."""
    units = units_of(scored.scorer, ())
    return units.batches[0].size >= 4 * SMALLEST_SLICE and units.total >= 2 * FEWEST_UNITS


def search(
    by_metric: Sequence[Sequence[Scored]], cache: Cache, settings: Settings, every_column: bool
) -> tuple[list[Finding], list[str]]:
    """The findings, the clearest first, and the names of the columns that were searched.

    ``by_metric`` has, for each metric that can be searched, a row for each system.
    """
    searches = [
        (first, other) if others else (first,)
        for first, *others in by_metric
        for other in others or [first]
    ]
    findings, searched = list[Finding](), dict[str, None]()
    for systems in searches:
        features = _features(by_metric, systems[0], every_column)
        searched |= dict.fromkeys(feature.name for feature in features)
        if features:
            findings += _findings(systems, features, cache, settings, len(searches))
    return sorted(findings, key=lambda finding: finding.p_adjusted), list(searched)


def _features(
    by_metric: Sequence[Sequence[Scored]], scored: Scored, every_column: bool
) -> list[Feature]:
    """A column that one system lacks holds another's output, and so is left out."""
    units = units_of(scored.scorer, ()).batches[0]
    everyone = [units_of(own.scorer, ()).batches[0] for own in by_metric[0]]

    def features() -> Iterator[Feature]:
        for role in units:
            if role.startswith(SEARCH) and all(role in own for own in everyone):
                name = role.removeprefix(SEARCH)
                if feature := feature_of(name, units.columns[role], may_be_ids=not every_column):
                    yield feature
                elif not every_column:
                    raise InputError(f"search: the column {name!r} must hold one value a row.")

    return units.shared(_features, lambda: list(features()))


def _findings(
    systems: Sequence[Scored],
    features: Sequence[Feature],
    cache: Cache,
    settings: Settings,
    searches: int,
) -> Iterator[Finding]:
    units = units_of(systems[0].scorer, ())
    if len({batch.size for batch in units.batches}) > 1:
        raise UsageError(
            f"{systems[0].row.metric} reads different units, so it cannot be searched."
        )
    random = np.random.Generator(np.random.SFC64([settings.seed, 3]))
    # With the rows in the shuffled order of their clusters, any stretch of them is a random set.
    clusters = random.permutation(units.total).take(units.of_rows())
    order = clusters.argsort()
    first, second = np.split(order, [np.count_nonzero(clusters < units.total // 2)])
    if len(first) < 2 * SMALLEST_SLICE:
        return
    subsets = Subsets.of(systems, first := first[:_MOST_SUMMED_ROWS], cache)
    if not subsets.are_sums and len(first) > _MOST_ROWS:
        subsets = Subsets.of(systems, first := first[:_MOST_ROWS], cache)
    proposals = propose(subsets, features, first, is_comparison=len(systems) > 1)
    test = _Test(systems, cache, clusters, units, random)
    for proposal in proposals:
        is_inside = proposal.holds(second)
        adjusted = test.p_value(second, is_inside) * len(proposals) * searches
        if adjusted < 1 - (settings.interval or LEVEL):
            # Its units leave, or a slice that merely overlaps it would be found as well.
            second = second[~is_inside]
            yield _finding(systems, proposal, adjusted, settings)


@attrs.frozen
class _Test:
    """Holds a slice against random sets of its size."""

    systems: Sequence[Scored]
    cache: Cache
    #: The cluster of each row, in their shuffled order.
    clusters: Array
    units: Units
    random: np.random.Generator

    def p_value(self, rows: Array, is_inside: Array) -> float:
        """Two-sided, but 1 unless the slice is worse."""
        from scipy.special import stdtr

        inside, share = rows[is_inside], float(is_inside.mean())
        groups = _groups(self.clusters[inside])
        if len(inside) < SMALLEST_SLICE // 2 or groups[-1] + 1 < FEWEST_UNITS or share == 1:
            return 1.0
        count = int(groups[-1]) + 1
        drawn = self.random.multinomial(count, np.full(count, 1 / count), _DRAWS)
        own = Subsets.of(self.systems, inside, self.cache)
        value, *resampled = own.values(groups, np.vstack([np.ones(count, np.int64), drawn]))
        by_chance = self._random_sets(rows, is_inside)
        if not math.isfinite(value) or len(by_chance) < _DRAWS / 2:
            return 1.0
        # A metric such as ece looks worse on any small set, which the random sets allow for. A
        # slice may also vary more than they do, which its own bootstrap allows for.
        expected = min(by_chance.mean(), 0) if len(self.systems) > 1 else by_chance.mean()
        finite = np.array(resampled)[np.isfinite(resampled)]
        spread = max(by_chance.std(), finite.std() * math.sqrt(1 - share) if len(finite) else 0)
        if not value < expected - 1e-12 * abs(expected) or not spread:
            return 1.0
        by_spread = 2 * stdtr(min(count, _DRAWS) - 1, (value - expected) / spread)
        # A recall that rests on one or two positives is often 0, however many spreads away that is.
        return float(max(by_spread, np.mean(by_chance <= value)))

    def _random_sets(self, rows: Array, is_inside: Array) -> Array:
        """The metric on sets as large as the slice: of whole clusters, if the slice takes those."""
        size, clusters = int(is_inside.sum()), self.clusters[rows]
        if self.units.clustered and np.isin(clusters[is_inside], clusters[~is_inside]).any():
            rows, clusters = self.random.permutation(rows), np.arange(len(rows))
        pool = slice(clusters.searchsorted(clusters[: _POOL * size][-1], "right"))
        groups = _groups(clusters[pool])
        is_taken = np.arange(groups[-1] + 1) < max(round((groups[-1] + 1) * size / len(groups)), 1)
        sets = self.random.permuted(np.tile(is_taken, (_DRAWS, 1)), axis=1).astype(np.int64)
        values = Subsets.of(self.systems, rows[pool], self.cache).values(groups, sets)
        return np.asarray(values[np.isfinite(values)])


def _groups(clusters: Array) -> Array:
    """Number rising clusters from 0. If there are many, neighbours share a number."""
    numbers = np.cumsum(np.diff(clusters, prepend=clusters[:1]) > 0)
    count = int(numbers.max(initial=0)) + 1
    return np.asarray(numbers * min(count, _MOST_GROUPS) // count)


def _finding(
    systems: Sequence[Scored], proposal: Proposal, p_adjusted: float, settings: Settings
) -> Finding:
    """The slice's figures, on all the data."""
    is_inside = proposal.holds(slice(None))
    inside, rest = (
        [restricted(scorer, np.flatnonzero(mask)) for scorer, _ in systems]
        for mask in (is_inside, ~is_inside)
    )
    settings = attrs.evolve(settings, interval=settings.interval or LEVEL, interval_method="auto")
    rows, comparisons = infer([inside], (), {}, settings, tests=True)
    conditions = {own.feature.name: own.text for own in proposal.conditions}

    def figure(sides: Sequence[Scored]) -> float:
        return sides[-1].row.value - (sides[0].row.value if len(sides) > 1 else 0)

    return Finding(
        metric=rows[-1].metric,
        system=rows[-1].system,
        baseline=rows[0].system if comparisons else None,
        conditions=dict(sorted(conditions.items())),
        n=rows[-1].n,
        value=figure(inside),
        interval=comparisons[0].interval if comparisons else rows[0].interval,
        rest=figure(rest),
        p_adjusted=p_adjusted,
    )
