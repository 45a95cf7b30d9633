"""How many units a comparison needs to see a given difference."""

import math
from statistics import NormalDist

import numpy as np

from evalregistry.errors import UsageError
from evalregistry.results.records import SampleSize
from evalregistry.scoring.constants import FEWEST_UNITS, LEVEL, MOST_UNDEFINED
from evalregistry.scoring.resampling import Resampling, Scored
from evalregistry.settings import Settings

_MOST_PRECISION = 1e5  # Times this sample's, which would take ten billion times its units.


def sample_size(old: Scored, new: Scored, resampling: Resampling, settings: Settings) -> SampleSize:
    """The variance of a difference falls as the units grow, so this sample's gives the answer."""
    assert settings.detect
    low, high = new.row.range
    if settings.detect > high - low:
        raise UsageError(
            f"detect={settings.detect:g}: {new.row.metric} runs from {low:g} to {high:g}. "
            "For one percentage point, write 0.01."
        )
    normal, level = NormalDist(), settings.interval or LEVEL
    critical = normal.inv_cdf((1 + level) / 2)
    sizes: list[int | None] = [None] * 3
    variance, uncertainty = _variance(old, new, resampling)
    if variance:
        if settings.detect < math.sqrt(variance) / _MOST_PRECISION:
            raise UsageError(f"detect={settings.detect:g}: no data could show so little. Raise it.")
        needed = (critical + normal.inv_cdf(settings.power)) ** 2 * variance / settings.detect**2
        factors = 1, math.exp(-critical * uncertainty), math.exp(critical * uncertainty)
        sizes = [math.ceil(new.row.n * needed * factor) for factor in factors]
    return SampleSize(
        metric=new.row.metric,
        baseline=str(old.row.system),
        system=str(new.row.system),
        difference=settings.detect,
        power=settings.power,
        n=sizes[0],
        low=sizes[1],
        high=sizes[2],
    )


def _variance(old: Scored, new: Scored, resampling: Resampling) -> tuple[float, float]:
    """The difference's variance, or 0 if the data cannot show it, and its relative error."""
    if resampling.units(old.scorer).total < FEWEST_UNITS:
        return 0, 0
    before, after = resampling.bootstrap((old, new))
    with np.errstate(invalid="ignore"):
        differences = after.values - before.values
    differences = differences[np.isfinite(differences)]
    if len(differences) < (1 - MOST_UNDEFINED) * resampling.resamples:
        return 0, 0
    if differences.std() <= 1e-12 * max(abs(old.row.value), abs(new.row.value)):
        return 0, 0
    # A variance is uncertain as far as a few units make it up, and by the resamples' own noise.
    first, second = resampling.jackknife((old, new))
    influence = first._replace(effects=second.effects - first.effects)
    spread = influence.moment(2)
    by_units = influence.moment(4) / spread**2 - 1 / influence.repeats.sum() if spread else 0
    return float(differences.var()), math.sqrt(max(by_units, 0) + 2 / len(differences))
