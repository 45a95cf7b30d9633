"""The gap between the groups on which a metric is highest and lowest, and its test."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from evalregistry.data.columns import Array
from evalregistry.engine import slices
from evalregistry.engine.slices import Slicing
from evalregistry.errors import UsageError
from evalregistry.results.records import Gap
from evalregistry.scoring.constants import RESAMPLES
from evalregistry.scoring.resampling import Scored
from evalregistry.scoring.reweighting import statistics_of
from evalregistry.scoring.shuffling import extremes, shuffle_test
from evalregistry.scoring.units import measured_columns, units_of
from evalregistry.settings import Settings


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
