"""From bootstrap replicates to a confidence distribution, which gives intervals and p-values."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import attrs
import numpy as np

from evalregistry.data.columns import Array
from evalregistry.definition.outcomes import Interval
from evalregistry.errors import Undefined
from evalregistry.scoring.constants import FEWEST_UNITS, MOST_UNDEFINED
from evalregistry.scoring.resampling import Influence, Resampling, Together

Value = TypeVar("Value", float, Array)


# These were chosen by simulation, and benchmarks/calibration.py checks them.
_NOTICEABLE_BIAS = 0.25  # This and the next two are in standard errors.
_MOST_MISSED_BIAS = 2.5
_MOST_MISSED_BIAS_IN_DIFFERENCE = 5.0
_FIRST_STEP = 1.5
_ENDLESS_GROWTH = 0.9
_MOST_FACTOR_PER_ERROR = 10
_PULL_TAKEN_BACK = 0.75
_FEWEST_EFFECTIVE_UNITS = 4
_MOST_LACKING_SPREAD = 1.3
_STRETCH_PER_CUBED_SKEWNESS = 20
_MOST_STRETCH = 6.0
_MOST_BOUNDED_STRETCH = 0.7
_MOST_BOUNDED_OWN_STRETCH = 0.25
_MOST_OWN_SKEWNESS = 0.5
_STEPS_OF_SMOOTH = 200
_MANY_CLASSES = 6
_SMALL_CLASS = 10  # In rows.
_SATURATED_BIAS = 1.55  # This and the next two are the jackknife's figure over the bootstrap's.
_NOTICEABLE_SPREAD = 1.2
_MOST_SPREAD_WITH_BIAS = 1.35

_TOO_BIASED = "the metric is too biased on so few units for that to be corrected"

_FAR = 1e6  # A tail goes on in a straight line up to so many times its last point.


class Tail(NamedTuple):
    """One side of a distribution: how far it reaches from its start, at each normal score."""

    start: float
    scores: Array
    distances: Array

    @classmethod
    def of(cls, start: float, deviations: Array, stretch: float) -> "Tail":
        """The upper tail of these ascending deviations from their median."""
        from scipy.special import ndtri

        # The last few replicates are noisy, and an interval must not end where they run out.
        # So the tail goes on from there as a normal distribution's does.
        count = len(deviations)
        ranks = np.arange((count + 1) // 2, count - min(count // 50, 4))
        scores, distances = ndtri((ranks + 1) / (count + 1)), deviations[ranks] * stretch
        ends = [np.concatenate([[0], points, points[-1:] * _FAR]) for points in (scores, distances)]
        return cls(start, *ends)

    def reach(self, score: float) -> float:
        return float(np.interp(score, self.scores, self.distances))

    def score(self, distance: float) -> float:
        """The least score at which the tail reaches so far."""
        place = int(self.distances.searchsorted(distance))
        near = slice(max(place - 1, 0), place + 1)
        return float(np.interp(distance, self.distances[near], self.scores[near]))


@attrs.frozen
class Distribution:
    """Where the true value may lie. Its interval excludes 0 exactly when its p-value is small."""

    value: float
    lower: Tail
    upper: Tail
    #: How many units it rests on, for Student's correction. Infinite where none is wanted.
    units: float
    resamples: int
    notes: list[str]
    #: Whether it is the resamples' own distribution, whose interval may miss the value.
    is_plain: bool

    @property
    def _bessel(self) -> float:
        return math.sqrt(1 + 1 / (self.units - 1))

    def interval(self, level: float, limits: tuple[float, float]) -> Interval:
        from scipy.special import stdtrit

        score = self._bessel * float(stdtrit(self.units - 1, (1 + level) / 2))
        low = max(self.lower.start - self.lower.reach(score), limits[0])
        high = min(self.upper.start + self.upper.reach(score), limits[1])
        if not self.is_plain:
            low, high = min(low, self.value), max(high, self.value)
        return Interval(low, high, level, "bootstrap", self.resamples)

    def p_value(self) -> float:
        """Two-sided, for a true value of 0."""
        from scipy.special import stdtr

        sign = np.sign(self.value)
        tail = self.lower if sign > 0 else self.upper
        return float(2 * stdtr(self.units - 1, -tail.score(sign * tail.start) / self._bessel))


class NoSpread(Undefined):
    """Every resample gave the same value."""


def distribution_of(systems: Together, resampling: Resampling, *, plain: bool) -> Distribution:
    """Of one system's value, or of the difference of two. It raises `Undefined` with the reason.

    ``plain`` asks for the percentiles of the resamples, without any correction.
    """
    value = _contrast([row.value for _, row in systems])
    units, has_prior = resampling.units(systems[0].scorer), resampling.has_prior(systems)
    if not math.isfinite(value):
        raise Undefined("the value is infinite")
    if not can_bootstrap(systems, resampling):
        raise Undefined(f"resampling needs at least {FEWEST_UNITS} units, not {units.total}")
    values, notes = _defined(_contrast([side.values for side in resampling.bootstrap(systems)]))
    if not np.ptp(values) > 1e-12 * max(abs(row.value) for _, row in systems):
        raise NoSpread("the resamples give one value, so the data shows no spread")
    middle = _median(values)
    starts, stretches, count = [middle], (1.0, 1.0), math.inf
    if plain:
        notes.append("the interval is of plain percentiles, without corrections")
    else:
        starts = _unbiased(systems, resampling, values, middle)
        if not (has_prior and units.count_alike):
            count = max(units.effective_total(), _FEWEST_EFFECTIVE_UNITS)
        # A prior already allows for rows that were not seen. It knows nothing of clusters, or of
        # rows on which two systems differ.
        if not has_prior or units.clustered or (len(systems) == 2 and not units.count_alike):
            stretches = _stretches(systems, resampling, values)
        if len(systems) == 1:
            least = _spread_of_many_classes(systems, resampling, values)
            stretches = max(stretches[0], least), max(stretches[1], least)
    lower = Tail.of(min(starts), middle - values[::-1], stretches[0])
    upper = Tail.of(max(starts), values - middle, stretches[1])
    return Distribution(value, lower, upper, count, resampling.resamples, notes, plain)


def can_bootstrap(systems: Together, resampling: Resampling) -> bool:
    """Few rows are enough where a prior says what else they could have been."""
    units = resampling.units(systems[0].scorer)
    few_will_do = not units.clustered and resampling.has_prior(systems)
    return units.total >= (2 if few_will_do else FEWEST_UNITS)


def _contrast(sides: Sequence[Value]) -> Value:
    """One system's figure, or the second's less the first's."""
    with np.errstate(invalid="ignore"):
        return sides[0] if len(sides) == 1 else sides[1] - sides[0]


def _defined(values: Array) -> tuple[Array, list[str]]:
    """The finite replicates in ascending order, and a note on the others."""
    finite = np.sort(values[np.isfinite(values)])
    lost = len(values) - len(finite)
    note = f"the value is undefined in {lost:,} of {len(values):,} resamples"
    if lost > MOST_UNDEFINED * len(values):
        raise Undefined(note)
    return finite, [note] if lost else []


def _unbiased(
    systems: Together, resampling: Resampling, values: Array, middle: float
) -> list[float]:
    """Where the resamples' middle would be without bias, by each estimate of that bias."""
    value, replicates = _contrast([row.value for _, row in systems]), resampling.bootstrap(systems)
    priors = [side.with_prior for side in replicates if side.with_prior is not None]
    with_prior = _contrast(priors) if priors else None
    missed = [_missed_bias(systems, place, resampling) for place in range(len(systems))]
    is_extreme = not values[0] < value < values[-1] and value not in systems[0].row.range
    if len(systems) == 1 and is_extreme and with_prior is None:
        raise Undefined("the resamples fall on one side of the value, as for a maximum")
    # Resampling adds an estimate's bias once more, so the truth lies two such steps back.
    start = middle - 2 * _added_bias(value, values, with_prior)
    further = map(_contrast, itertools.product(*((0.0, bias) for bias in missed)))
    # A prior widens the side that it pulls towards. It narrows the other far less.
    pull = 0 if with_prior is None else with_prior - value
    return [start - bias - back for bias in further for back in (0, _PULL_TAKEN_BACK * pull)]


def _added_bias(value: float, values: Array, with_prior: float | None) -> float:
    """How far resampling moves a value. The pull of a prior is meant, so it is no part of that."""
    return _median(values) - value if with_prior is None else float(values.mean()) - with_prior


def _missed_bias(systems: Together, place: int, resampling: Resampling) -> float:
    """How far one system's true bias may be from the bootstrap's. It raises if that is too far.

    Resampling shows too little bias where cells are nearly empty. The jackknife then finds more,
    and the true bias lies further on again.
    """
    replicates = resampling.bootstrap(systems)[place]
    values = _defined(replicates.values)[0]
    if not _is_smooth(values):
        return 0.0
    added = _added_bias(systems[place].row.value, values, replicates.with_prior)
    errors = abs(added) / _deviation(values)
    if errors < _NOTICEABLE_BIAS:
        return 0.0
    growth = min(max(resampling.jackknife(systems)[place].bias / added, 0), 2) - 1
    if growth <= 0:
        return added * growth
    # Each further step is taken to add the same share again, so the steps are a geometric series.
    # A bias that is barely noticeable gives a noisy share, and so is not multiplied without limit.
    series = _FIRST_STEP * growth / max(1 - growth / _ENDLESS_GROWTH, 1e-9)
    factor = min(series, _MOST_FACTOR_PER_ERROR * errors)
    most = _MOST_MISSED_BIAS if len(systems) == 1 else _MOST_MISSED_BIAS_IN_DIFFERENCE
    if factor * errors > most:
        raise Undefined(_TOO_BIASED)
    return added * factor


def _spread_of_many_classes(system: Together, resampling: Resampling, values: Array) -> float:
    """The factor by which resamples of many classes vary too little. It raises if they mislead.

    A resample has only the pairs of labels that were seen, and many classes have many others.
    """
    sizes = resampling.units(system[0].scorer).class_sizes()
    if len(sizes) < _MANY_CLASSES or not _is_smooth(values):
        return 1.0
    (replicates,), deviation = resampling.bootstrap(system), _deviation(values)
    centre = system[0].row.value if replicates.with_prior is None else replicates.with_prior
    added = abs(values.mean() - centre) / deviation
    if replicates.with_prior is None:
        # As more of the pairs occur only once, the jackknife's bias of an entropy nears 1.75 times
        # the bootstrap's. Neither then grows any further with the true bias.
        bias = abs(resampling.jackknife(system)[0].bias) / deviation
        if bias > max(_SATURATED_BIAS * added, _NOTICEABLE_BIAS):
            raise Undefined(_TOO_BIASED)
        return 1.0
    if sizes.min() >= _SMALL_CLASS:
        return 1.0
    # Fractional counts hardly move the rate of a class with two rows. Leaving one out does.
    factor = math.sqrt(resampling.jackknife(system)[0].moment(2)) / deviation
    if factor > _MOST_SPREAD_WITH_BIAS and added > _NOTICEABLE_BIAS:
        raise Undefined(_TOO_BIASED)
    return factor if factor > _NOTICEABLE_SPREAD else 1.0


def _median(ascending: Array) -> float:
    return float(ascending[(len(ascending) - 1) // 2] + ascending[len(ascending) // 2]) / 2


def _is_smooth(values: Array) -> bool:
    """A median or a threshold jumps between few values, and its jackknife cannot be trusted."""
    steps = np.count_nonzero(np.diff(values) > 1e-9 * np.ptp(values))
    return bool(steps > min(len(values) / 2, _STEPS_OF_SMOOTH))


def _deviation(values: Array) -> float:
    scale = np.abs(values).max()  # Their squares may overflow.
    return float((values / scale).std() * scale)


def _stretches(systems: Together, resampling: Resampling, values: Array) -> tuple[float, float]:
    """The factors by which the lower and the upper tail are made longer.

    A sample from a long tail usually lacks the largest values, so both its value and its spread
    are too small. The skewness of the units' influence shows on which side that may have happened.
    """
    deviation, is_smooth, limits = _deviation(values), _is_smooth(values), systems[0].row.range
    influences = [
        it._replace(effects=it.effects / deviation) for it in resampling.jackknife(systems)
    ]
    whole = influences[0]._replace(effects=_contrast([side.effects for side in influences]))

    def stretch(direction: int) -> float:
        skewness, extensions = direction * whole.skewness, []
        if len(systems) == 1:
            # On few units, the skewness that shows is less than the true one.
            skewness *= 1 + 6 / whole.repeats.sum()
            is_open = math.isinf(limits[direction > 0])
        else:
            old, new = influences
            is_open = any(map(math.isinf, limits))
            for own, other, way in (new, old, direction), (old, new, -direction):
                most = math.inf if math.isinf(limits[way > 0]) else _MOST_BOUNDED_OWN_STRETCH
                extensions.append(min(_own_extension(own, other, whole, way), most) * is_smooth)
        most = _MOST_STRETCH if is_open and is_smooth else _MOST_BOUNDED_STRETCH
        return 1 + min(max([_extension(skewness), *extensions]), most)

    units, both = resampling.units(systems[0].scorer), 1.0
    if units.clustered or resampling.has_prior(systems):
        both = _lacking_spread(whole, units.total)
    return both * stretch(-1), both * stretch(1)


def _lacking_spread(influence: Influence, units: int) -> float:
    """Resampling understates the spread where a few units are heavy, and the jackknife does not.

    The influence is in the resamples' standard deviations. It is consulted only if the jackknife
    left out one unit at a time, since it is noisy otherwise.
    """
    if influence.repeats.sum() < units:
        return 1.0
    return min(max(math.sqrt(influence.moment(2) * (units - 1) / units), 1), _MOST_LACKING_SPREAD)


def _extension(skewness: float) -> float:
    """Next to nothing with ample data, since skewness falls with the root of the units."""
    return _STRETCH_PER_CUBED_SKEWNESS * max(skewness, 0) ** 3


def _own_extension(own: Influence, other: Influence, difference: Influence, way: int) -> float:
    """For the tail of one system, which the differences hide if the sample has missed it.

    Only the part of its spread that the other system does not share can mislead a comparison.
    """
    variances = [side.moment(2) for side in (own, other, difference)]
    if not variances[0] or not variances[2]:
        return 0.0
    covariance = (variances[0] + variances[1] - variances[2]) / 2
    unshared = max(1 - covariance / variances[0] * covariance / (variances[1] or math.inf), 0)
    weight = min(2 * unshared * variances[0] / variances[2], 1)
    return _extension(min(way * own.skewness * unshared, _MOST_OWN_SKEWNESS)) * math.sqrt(weight)
