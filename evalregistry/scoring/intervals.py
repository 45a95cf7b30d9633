"""A metric's confidence interval: its own, Wilson's on an effective size, or the bootstrap's."""

import math

import numpy as np

from evalregistry.data.columns import Array
from evalregistry.definition.outcomes import Interval
from evalregistry.errors import Undefined
from evalregistry.scoring.distribution import NoSpread, can_bootstrap, distribution_of
from evalregistry.scoring.proportions import effective_number, effective_trials, wilson
from evalregistry.scoring.resampling import Resampling, Scored
from evalregistry.scoring.samples import unit_values


def general_interval(
    scored: Scored, resampling: Resampling, level: float, *, plain: bool
) -> tuple[Interval, list[str]]:
    """The interval of any metric, with its notes. It raises `Undefined` if there is none."""
    try:
        found = distribution_of((scored,), resampling, plain=plain)
    except Undefined as reason:
        lacks_data = isinstance(reason, NoSpread) or not can_bootstrap((scored,), resampling)
        size = _effective_size(scored, resampling, level) if lacks_data and not plain else None
        if size is None:
            raise
        return wilson(scored.row.value * size, size, level), []
    return found.interval(level, scored.row.range), found.notes


def is_mean(values: Array | None, weights: Array, mean: float, scale: float) -> bool:
    """Whether a metric's value is the weighted mean of the values of its units."""
    if values is None:
        return False
    return math.isclose(np.average(values, weights=weights), mean, abs_tol=1e-9 * scale)


def _effective_size(scored: Scored, resampling: Resampling, level: float) -> float | None:
    """How many independent trials a value from 0 to 1 is worth, or None if that cannot be told."""
    (scorer, row), units = scored, resampling.units(scored.scorer)
    if row.range != (0, 1) or not 0 <= row.value <= 1 or (units.clustered and units.total < 2):
        return None
    weights = units.batches[0].weights()
    values = unit_values(scorer, row, resampling.key, resampling.cache)
    if is_mean(values, weights, row.value, 1):
        # No mean of values from 0 to 1 varies more than a share of as many units.
        least, most = units.effective_total(), effective_number(weights)
        if not units.clustered:
            return least
    elif units.clustered and resampling.has_prior((scored,)):
        # The rows that matter may be few. If so, the prior shows a spread that the clusters lack.
        (replicates,) = resampling.bootstrap((scored,))
        mean = float(np.nanmean(replicates.values))
        least, most = 1.0, mean * (1 - mean) / (float(np.nanvar(replicates.values)) or math.inf)
    else:
        return None
    (influence,) = resampling.jackknife((scored,))
    # Leaving a unit out moves a mean by n / (n - 1) times that unit's influence.
    variance = influence.moment(2) * (1 - 1 / units.total) ** 2
    return max(effective_trials(row.value, variance, units.total, level, most), least)
