"""Ranks the systems of a comparison in which every pair was tested."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import attrs
import numpy as np

from evalregistry.data.columns import Array
from evalregistry.definition.outcomes import Interval, Paired
from evalregistry.engine import slices
from evalregistry.results.records import Comparison, Row, Standing, goodness
from evalregistry.results.result import Result, numbers
from evalregistry.scoring.constants import FEWEST_UNITS, LEVEL, MEAN, MOST_UNDEFINED, RESAMPLES
from evalregistry.scoring.paired_tests import holm
from evalregistry.scoring.resampling import Resampling, Scored
from evalregistry.scoring.scorer import Scorer
from evalregistry.scoring.units import units_of
from evalregistry.settings import Settings


def with_leaderboard(
    result: Result, scorers: Sequence[Sequence[Scorer]], settings: Settings
) -> Result:
    """``scorers`` has, for each metric, one for each system."""
    standings, added = list[Standing](), list[Comparison]()
    level, across = settings.interval or LEVEL, scorers[0][0].system.across
    ranked = {row.metric for row in numbers(result.results) if row.higher_is_better is not None}
    for systems in [own for own in scorers if own[0].request.text in ranked]:
        rows = [result.get(scorer.request.text, scorer.system.name) for scorer in systems]
        if across:
            rows, tests, parts = _means(systems, rows, result, settings)
            added += tests
        else:
            own = (test for test in result.comparisons if test.metric == rows[0].metric)
            tests, parts = [test for test in own if not test.slice], [{}] * len(rows)
        standings += _standings(rows, tests, parts, 1 - level)
    return attrs.evolve(result, comparisons=result.comparisons + added, leaderboard=standings)


def _standings(
    rows: Sequence[Row],
    tests: Sequence[Comparison],
    parts: Sequence[Mapping[str, float]],
    alpha: float,
) -> Iterator[Standing]:
    """A system ranks below those that clearly beat it, and above those that it clearly beats."""
    winners, losers = [], []
    for test in tests:
        if test.p_adjusted < alpha:
            has_won = goodness(rows[0], test.difference) > 0
            winners.append(test.system if has_won else test.baseline)
            losers.append(test.baseline if has_won else test.system)
    merits = np.nan_to_num([goodness(row, row.value) for row in rows], nan=-math.inf)
    for place in (-merits).argsort(kind="stable"):
        row = rows[place]
        yield Standing(
            metric=row.metric,
            system=str(row.system),
            value=row.value,
            interval=row.interval,
            rank=1 + int((merits > merits[place]).sum()),
            best_rank=1 + losers.count(str(row.system)),
            worst_rank=len(rows) - winners.count(str(row.system)),
            parts=dict(parts[place]),
        )


class _Part(NamedTuple):
    """One data set: each system's value, and its bootstrap replicates."""

    name: str
    values: Array
    replicates: Array
    units: int
    #: Whether some units, or clusters, lie in several data sets.
    may_overlap: bool


def _means(
    systems: Sequence[Scorer], rows: Sequence[Row], result: Result, settings: Settings
) -> tuple[list[Row], list[Comparison], list[dict[str, float]]]:
    """Each system's plain mean over the data sets, the tests of those, and the values behind it."""
    parts, level = list(_parts(systems, result, settings)), settings.interval or LEVEL
    unit_vectors, means = np.eye(len(rows)), []
    for row, only in zip(rows, unit_vectors, strict=True):
        mean, interval, _ = _estimate(parts, only, level)
        if interval:
            low, high = np.clip([interval.low, interval.high], *row.range)
            interval = attrs.evolve(interval, low=low, high=high)
        means.append(attrs.evolve(row, value=mean, interval=interval))
    tests = []
    for old, new in itertools.combinations(range(len(rows)), 2):
        difference, interval, p = _estimate(parts, unit_vectors[new] - unit_vectors[old], level)
        tests.append(
            Comparison(
                metric=rows[new].metric,
                slice={str(systems[0].system.across): MEAN},
                baseline=str(rows[old].system),
                system=str(rows[new].system),
                difference=difference,
                interval=interval,
                p_value=p,
                p_adjusted=math.nan,
                test="bootstrap",
                notes=[] if interval else ["no test: a data set is too small, or shows no spread"],
            )
        )
    values = [{part.name: float(part.values[at]) for part in parts} for at in range(len(rows))]
    return means, holm(tests), values


def _parts(systems: Sequence[Scorer], result: Result, settings: Settings) -> Iterator[_Part]:
    first = systems[0].system
    keys = [key for key in first.slices() if [name for name, _ in key] == [first.across]]
    own = [key for key in keys if key in systems[0].summaries[0].states.by_slice]
    overlap = sum(units_of(systems[0], key).total for key in own) > units_of(systems[0], ()).total
    for place, key in enumerate(slices.in_order(keys, first.slicings)):
        shown = slices.shown(key, first.bins)
        scored = [
            Scored(own, result.get(own.request.text, own.system.name, shown)) for own in systems
        ]
        values = np.array([row.value for _, row in scored])
        # Each data set has a seed of its own, or those of one size would draw the same rows.
        resamples, seed = settings.resamples or RESAMPLES, settings.seed + place
        resampling = Resampling(key, {}, resamples, seed, uses_priors=False)
        units = resampling.units(systems[0]).total if np.isfinite(values).all() else 0
        drawn = [own.values for own in resampling.bootstrap(tuple(scored))] if units else []
        (name,) = shown.values()
        name = "(missing)" if name is None else str(name)
        yield _Part(name, values, np.array(drawn), units, overlap)


def _estimate(
    parts: Sequence[_Part], contrast: Array, level: float
) -> tuple[float, Interval | None, float]:
    """The mean over the data sets of a contrast of the systems, its interval and its p-value.

    Each data set is resampled alone. The degrees of freedom are Satterthwaite's.
    """
    (used,) = contrast.nonzero()
    mean = float(np.mean([contrast[used] @ part.values[used] for part in parts]))
    if min(part.units for part in parts) < FEWEST_UNITS:
        return mean, None, math.nan
    drawn = np.array([contrast[used] @ part.replicates[used] for part in parts])
    if (~np.isfinite(drawn)).mean(axis=1).max() > MOST_UNDEFINED:
        return mean, None, math.nan
    units = np.array([part.units for part in parts])
    variances = np.nanvar(np.where(np.isfinite(drawn), drawn, np.nan), axis=1) * units / (units - 1)
    if (error := math.sqrt(variances.sum()) / len(parts)) <= 1e-12 * np.abs(parts[0].values).max():
        return mean, None, math.nan if mean else 1.0
    freedom = variances.sum() ** 2 / (variances**2 / (units - 1)).sum()
    if parts[0].may_overlap:  # Their errors may then go together, and so add up in full.
        error, freedom = np.sqrt(variances).mean(), units.min() - 1
    _, p_value, interval = Paired.by_t("bootstrap", mean, error, freedom, level)
    return mean, interval and attrs.evolve(interval, resamples=drawn.shape[1]), p_value
