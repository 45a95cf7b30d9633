"""One system against the baseline: the test, the interval of the difference, wins and losses."""

import functools
import math
from typing import Any

import attrs
import numpy as np

from evalregistry.data.columns import Array
from evalregistry.definition.outcomes import Interval, Paired
from evalregistry.errors import Undefined, UsageError
from evalregistry.results.records import Comparison
from evalregistry.scoring import paired_tests
from evalregistry.scoring.distribution import NoSpread, distribution_of
from evalregistry.scoring.intervals import is_mean
from evalregistry.scoring.resampling import Resampling, Scored
from evalregistry.scoring.samples import unit_values
from evalregistry.scoring.units import Units

_SMALL_P = 0.1


@attrs.frozen(slots=False)
class Pair:
    """The baseline and one other system, on one metric and slice."""

    old: Scored
    new: Scored
    resampling: Resampling
    level: float

    @property
    def difference(self) -> float:
        return self.new.row.value - self.old.row.value

    def comparison(self, own: Paired | Undefined | None, test: str, *, plain: bool) -> Comparison:
        """``own`` is what the metric's own test gave, or why it declined."""
        notes: list[str] = []
        if not math.isfinite(self.difference):
            paired, notes = Paired("none", math.nan), ["no test: a value is undefined or infinite"]
        elif isinstance(own, Undefined) and test.startswith("random") and self._can_swap():
            # Swapping needs no bootstrap, so it is valid even for a metric that declines one.
            paired, notes = Paired("randomisation", self._randomisation()), [f"no interval: {own}"]
        elif isinstance(own, Undefined):
            paired, notes = Paired("none", math.nan), [f"no test: {own}"]
        else:
            given = own or (self._t_test() if test == "t" else None)
            if given and given.interval:
                paired = given
            else:
                paired, notes = self._resampled(given, test, plain)
            if math.isnan(paired.p_value):
                notes.append("no p-value: the data is too little for this test")
        p = float(paired.p_value)
        return Comparison(
            metric=self.new.row.metric,
            slice=self.new.row.slice,
            baseline=str(self.old.row.system),
            system=str(self.new.row.system),
            difference=self.difference,
            interval=paired.interval and paired_tests.agreeing(paired.interval, self.difference, p),
            p_value=p,
            p_adjusted=math.nan,
            test=paired.test,
            notes=notes,
            **self._record(),
        )

    def _resampled(self, given: Paired | None, test: str, plain: bool) -> tuple[Paired, list[str]]:
        """The bootstrap's interval, with the test that was ``given`` or else a resampling test."""
        bootstrap, notes = self._bootstrap(plain)
        if given is not None:
            return given._replace(interval=bootstrap.interval), notes
        if test == "bootstrap" or (test == "auto" and plain) or not self._can_swap():
            return bootstrap, notes
        exact = None
        if self._gains is not None and self._units.count_alike and self._is_mean():
            exact = paired_tests.sign_test(self._gains)
        p = self._randomisation() if exact is None else exact
        if test == "auto" and math.isnan(p):
            return bootstrap, notes
        # Swapping tests whether the systems are interchangeable. They can differ in that and still
        # have equal values, so by default the bootstrap must confirm a small p-value.
        alpha = 1 - self.level
        if test == "auto" and exact is None and p <= max(_SMALL_P, alpha) and bootstrap.p_value > p:
            if p <= alpha < bootstrap.p_value:
                notes.append(
                    f"swapping alone gives p = {p:.2g}, which the bootstrap does not confirm"
                )
            p = bootstrap.p_value
        return Paired("randomisation", p, bootstrap.interval), notes

    def _bootstrap(self, plain: bool) -> tuple[Paired, list[str]]:
        try:
            found = distribution_of((self.old, self.new), self.resampling, plain=plain)
        except Undefined as reason:
            if isinstance(reason, NoSpread) and self._is_tied:
                nothing = Interval(0, 0, self.level, "bootstrap", self.resampling.resamples)
                return Paired("bootstrap", 1.0, nothing), ["no unit tells the systems apart"]
            p = self._least_p if isinstance(reason, NoSpread) else math.nan
            return Paired("bootstrap", 1.0 if self._is_tied else p), [f"no interval: {reason}"]
        p = 1.0 if self._is_tied else max(found.p_value(), self._least_p)
        widest = self.old.row.range[1] - self.old.row.range[0]
        return Paired("bootstrap", p, found.interval(self.level, (-widest, widest))), found.notes

    def _randomisation(self) -> float:
        under_null, is_exact = self.resampling.swapped(self.old, self.new)
        p = paired_tests.randomisation_p(self.difference, under_null, self._scale, is_exact)
        return max(p, self._least_p)

    def _t_test(self) -> Paired:
        if self._gains is None or not self._is_mean():
            raise UsageError(
                f"{self.old.row.metric} is not a mean over units, so a t-test does not apply. "
                "Use test='randomisation' (--test randomisation)."
            )
        weights = self._units.batches[0].weights()
        return paired_tests.t_test(self._gains, weights, self._units.of_rows(), self.level)

    @property
    def _units(self) -> Units:
        return self.resampling.units(self.old.scorer)

    @property
    def _scale(self) -> float:
        return max(abs(self.old.row.value), abs(self.new.row.value))

    @property
    def _is_tied(self) -> bool:
        return abs(self.difference) <= 1e-12 * self._scale

    @property
    def _least_p(self) -> float:
        """The chance that one system wins on every unit. No resampling test can show less."""
        return math.ldexp(2, -self._units.total)

    @functools.cached_property
    def _gains(self) -> Array | None:
        """The difference on each unit, if the metric scores units. Rounding alone makes none."""
        key, cache = self.resampling.key, self.resampling.cache
        before, after = (unit_values(*side, key, cache) for side in (self.old, self.new))
        if before is None or after is None:
            return None
        with np.errstate(invalid="ignore"):
            gains = after - before
            is_equal = (before == after) | (np.abs(gains) < 1e-12 * np.abs(after))
        gains[is_equal] = 0
        return gains

    def _is_mean(self) -> bool:
        return is_mean(self._gains, self._units.batches[0].weights(), self.difference, self._scale)

    def _record(self) -> dict[str, Any]:
        """The wins, ties and losses of the system."""
        higher_is_better = self.old.row.higher_is_better
        if self._gains is None or higher_is_better is None:
            return {}
        rises, falls = (int(np.count_nonzero(side)) for side in (self._gains > 0, self._gains < 0))
        wins, losses = (rises, falls) if higher_is_better else (falls, rises)
        return {"wins": wins, "ties": len(self._gains) - wins - losses, "losses": losses}

    def _can_swap(self) -> bool:
        """Whether a measured row means the same in both systems."""
        baseline, rows = self.old.scorer, self.resampling.units(self.new.scorer)
        statistics = baseline.request.statistics
        if not all(statistic.swappable for statistic in statistics):
            return False
        if _widths(rows) != _widths(self._units):
            return False
        if (
            baseline.metric.per_sample
            or baseline.request.options == self.new.scorer.request.options
        ):
            return True
        # An option that acts after the rows are measured, such as beta, does not travel with them.
        # The baseline's formula then gives the system's rows another value, or fails on them.
        try:
            finished = [
                statistic.finish(statistic.summarize(batch))
                for statistic, batch in zip(statistics, rows.batches, strict=True)
            ]
            value = baseline.number(finished)
        except Exception:
            return False
        return math.isclose(value, self.new.row.value)


def _widths(units: Units) -> list[dict[str, Any]]:
    return [
        {role: getattr(rows.columns[role], "shape", ())[1:] for role in rows if role[0] != "#"}
        for rows in units.batches
    ]
