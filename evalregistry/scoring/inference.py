"""Chooses each metric's interval and test on one slice, and sums up folds."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np

from evalregistry.data.batch import CLUSTER
from evalregistry.data.columns import Array
from evalregistry.definition.generic import identity
from evalregistry.definition.outcomes import Interval, Paired
from evalregistry.engine.slices import Slice
from evalregistry.errors import UsageError
from evalregistry.results.records import Comparison, Row, Spread
from evalregistry.results.result import numbers
from evalregistry.scoring import paired_tests, resampling
from evalregistry.scoring.intervals import percentile
from evalregistry.scoring.samples import unit_values
from evalregistry.scoring.scorer import Cache, Scorer
from evalregistry.settings import Settings

Scored = tuple[Scorer, Row]

RESAMPLES = 1000
LEVEL = 0.95


def infer(
    scored: Sequence[Sequence[Scored]], key: Slice, cache: Cache, settings: Settings, *, tests: bool
) -> tuple[list[Row], list[Comparison]]:
    """``scored`` has, for each metric, the baseline's row and then the other systems'."""
    inference = _Inference(key, cache, settings)
    everything = [each for systems in scored for each in systems]
    tested = {row.metric for row in numbers([row for _, row in everything]) if tests}
    pairs = [(old, new) for old, *others in scored for new in others if old[1].metric in tested]
    # A metric's own methods come first, so that only the rest are resampled, together.
    intervals = {each[0]: inference.own_interval(each) for each in everything}
    own = [inference.own_test(*pair) for pair in pairs]
    wanted = [each for each in everything if settings.interval and not intervals[each[0]]]
    if settings.test != "t":  # That test brings its own interval.
        wanted += [each for pair, test in zip(pairs, own, strict=True) if not test for each in pair]
    inference.resample([scorer for scorer, row in wanted if not math.isnan(row.value)])
    rows = [inference.with_interval(each, intervals[each[0]]) for each in everything]
    return rows, [inference.compare(*pair, test) for pair, test in zip(pairs, own, strict=True)]


@attrs.define
class _Inference:
    key: Slice
    cache: Cache
    settings: Settings
    replicates: dict[Scorer, Array] = attrs.field(factory=dict)

    @property
    def level(self) -> float:
        return self.settings.interval or LEVEL

    @property
    def resamples(self) -> int:
        return self.settings.resamples or RESAMPLES

    def resample(self, scorers: Sequence[Scorer]) -> None:
        scorers = [each for each in dict.fromkeys(scorers) if each not in self.replicates]
        values = resampling.bootstrap(scorers, self.key, self.resamples, self.settings.seed)
        self.replicates.update(zip(scorers, values, strict=True))

    def _own(self, method: Callable[..., Any] | None, *sides: Scored) -> Any:
        """A metric's closed forms take its rows to be independent, which clusters are not."""
        if not method or not all(math.isfinite(row.value) for _, row in sides):
            return None
        evidence = [scorer.evidence(self.key, self.cache, row.value) for scorer, row in sides]
        with sides[0][0].request.blame:
            return None if CLUSTER in evidence[0].units else method(*evidence, self.level)

    def own_interval(self, scored: Scored) -> Interval | None:
        return self._own(scored[0].metric.interval, scored) if self.settings.interval else None

    def own_test(self, old: Scored, new: Scored) -> Paired | None:
        return self._own(old[0].metric.test, old, new) if self.settings.test == "auto" else None

    def with_interval(self, scored: Scored, interval: Interval | None) -> Row:
        (scorer, row), notes = scored, list[str]()
        if self.settings.interval and not interval and scorer in self.replicates:
            count = resampling.units_of(scorer, self.key).count
            interval, notes = percentile(
                row.value, self.replicates[scorer], count, self.level, row.range
            )
        return attrs.evolve(row, interval=interval, notes=[*row.notes, *notes])

    def compare(self, old: Scored, new: Scored, paired: Paired | None) -> Comparison:
        difference = new[1].value - old[1].value
        notes: list[str] = []
        gains = self._gains(old, new)
        if not math.isfinite(difference):
            paired, notes = Paired("none", math.nan), ["no test: a value is undefined or infinite"]
        elif paired is None:
            paired = self._test(old, new, gains)
            if paired.interval is None:
                interval, notes = self._difference_interval(old[0], new[0], difference)
                paired = paired._replace(interval=interval)
            if math.isnan(paired.p_value):
                notes.append("no p-value: too few units, or too many undefined resamples")
        counts = {}
        if gains is not None and old[1].higher_is_better is not None:
            signs = np.sign(gains) * (1 if old[1].higher_is_better else -1)
            wins, losses = int((signs > 0).sum()), int((signs < 0).sum())
            counts = {"wins": wins, "ties": len(signs) - wins - losses, "losses": losses}
        return Comparison(
            metric=new[1].metric,
            slice=new[1].slice,
            baseline=str(old[1].system),
            system=str(new[1].system),
            difference=difference,
            interval=paired.interval,
            p_value=float(paired.p_value),
            p_adjusted=math.nan,
            test=paired.test,
            notes=notes,
            **counts,
        )

    def _gains(self, old: Scored, new: Scored) -> Array | None:
        """The difference on each unit, where rounding alone makes none."""
        before, after = (unit_values(*each, self.key, self.cache) for each in (old, new))
        if before is None or after is None:
            return None
        with np.errstate(invalid="ignore"):
            return np.where(np.isclose(before, after, rtol=1e-12, atol=0), 0, after - before)

    def _differences(self, old: Scorer, new: Scorer) -> Array:
        """The difference in each resample."""
        self.resample([old, new])
        return np.asarray(self.replicates[new] - self.replicates[old])

    def _difference_interval(
        self, old: Scorer, new: Scorer, difference: float
    ) -> tuple[Interval | None, list[str]]:
        replicates = self._differences(old, new)
        if not difference and not replicates.any():
            return Interval(0.0, 0.0, self.level, "bootstrap", self.resamples), [
                "no unit tells the systems apart"
            ]
        count = resampling.units_of(old, self.key).count
        return percentile(difference, replicates, count, self.level, (-math.inf, math.inf))

    def _test(self, old: Scored, new: Scored, gains: Array | None) -> Paired:
        (baseline, before), (system, after) = old, new
        difference, scale = after.value - before.value, max(abs(before.value), abs(after.value))
        units = resampling.units_of(baseline, self.key)
        if self.settings.test == "t":
            rows = units.batches[0]
            weights = rows.weights()
            mean = math.nan if gains is None else np.average(gains, weights=weights)
            if gains is None or not math.isclose(mean, difference, abs_tol=1e-9 * scale):
                raise UsageError(
                    f"{before.metric} is not a mean over units, so a t-test does not apply. "
                    "Use test='randomisation' (--test randomisation)."
                )
            clusters = np.arange(rows.size) if units.numbers[0] is None else units.numbers[0]
            return paired_tests.t_test(gains, weights, clusters, self.level)
        if self.settings.test == "bootstrap" or not _exchangeable(baseline, system, self.key):
            replicates = self._differences(baseline, system)
            return paired_tests.bootstrap_test(difference, replicates, units.count, scale)
        null, exact = resampling.randomise(
            baseline, system, self.key, self.resamples, self.settings.seed
        )
        return Paired("randomisation", paired_tests.p_value(difference, null, scale, exact))


def _exchangeable(old: Scorer, new: Scorer, key: Slice) -> bool:
    """Whether a measured row means the same in both systems, so that they can swap it."""
    swappable = all(statistic.swappable for statistic in old.request.statistics)
    alike = _later_options(old) == _later_options(new) and _widths(old, key) == _widths(new, key)
    return swappable and alike


def _later_options(scorer: Scorer) -> list[Any]:
    """The options that act on the rows after they are measured, and so do not travel with them."""
    if scorer.metric.per_sample:
        return []
    options = [scorer.request.options[name] for name in scorer.metric.parameters.keywords]
    return options + [identity(statistic)[1:] for statistic in scorer.request.statistics]


def _widths(scorer: Scorer, key: Slice) -> list[dict[str, Any]]:
    return [
        {role: getattr(units.columns[role], "shape", ())[1:] for role in units if role[0] != "#"}
        for units in resampling.units_of(scorer, key).batches
    ]


def spreads(rows: Sequence[Row], across: str) -> list[Spread]:
    folds = defaultdict(list)
    for row in numbers(rows):
        if list(row.slice) == [across]:
            folds[row.metric, row.system].append(row.value)
    with np.errstate(invalid="ignore"):
        return [
            Spread(
                metric=metric,
                system=system,
                across=across,
                mean=float(np.mean(values)),
                std=float(np.std(values, ddof=1)) if len(values) > 1 else math.nan,
                folds=len(values),
            )
            for (metric, system), values in folds.items()
        ]
