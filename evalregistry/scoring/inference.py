"""Chooses each metric's interval and test on one slice, and sums up folds."""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from evalregistry.definition.outcomes import Interval
from evalregistry.engine.slices import Slice
from evalregistry.errors import Undefined, UsageError, listing
from evalregistry.results.records import Comparison, Row, Spread
from evalregistry.results.result import numbers
from evalregistry.scoring.comparing import Pair
from evalregistry.scoring.constants import LEVEL, RESAMPLES
from evalregistry.scoring.distribution import can_bootstrap
from evalregistry.scoring.intervals import general_interval
from evalregistry.scoring.resampling import Resampling, Scored, Together
from evalregistry.scoring.scorer import Cache, Scorer
from evalregistry.settings import Settings

_FEWEST_RESAMPLES_FOR_TESTS = 199
_GENERAL_METHODS = ("auto", "bootstrap")


def infer(
    scored: Sequence[Sequence[tuple[Scorer, Row]]],
    key: Slice,
    cache: Cache,
    settings: Settings,
    *,
    tests: bool,
) -> tuple[list[Row], list[Comparison]]:
    """The rows with their intervals, and the comparisons.

    ``scored`` has, for each metric, the baseline's row and then the other systems'.
    """
    by_metric = [list(map(Scored._make, systems)) for systems in scored]
    singles = [single for systems in by_metric for single in systems]
    tested = {row.metric for row in numbers([row for _, row in singles]) if tests}
    pairs = [
        (old, new)
        for systems in by_metric
        for old, new in itertools.combinations(systems, 2)
        if old.row.metric in tested and (settings.pairs == "all" or old is systems[0])
    ]
    plain, level = settings.interval_method == "bootstrap", settings.interval or LEVEL
    fewest = _FEWEST_RESAMPLES_FOR_TESTS if settings.paired else 0
    resamples = max(settings.resamples or RESAMPLES, fewest)
    resampling = Resampling(key, cache, resamples, settings.seed, uses_priors=not plain)

    # A metric's own methods come first, so that only the rest are resampled, together.
    own = functools.partial(_own, resampling, settings.interval_method, level)
    wants_intervals = bool(settings.interval)
    intervals = [own(it.scorer.metric.interval, it) if wants_intervals else None for it in singles]
    outcomes = [own(old.scorer.metric.test, old, new) for old, new in pairs]
    if settings.test != "auto":  # The user's test replaces the metric's, but its refusal holds.
        outcomes = [found if isinstance(found, Undefined) else None for found in outcomes]
    if not key:
        _check_method_exists(settings, [*intervals, *outcomes], singles)
    wanted: list[Together] = []
    if wants_intervals:
        wanted += [(it,) for it, found in zip(singles, intervals, strict=True) if found is None]
    if settings.test != "t":  # That test brings its own interval.
        wanted += [pair for pair, found in zip(pairs, outcomes, strict=True) if found is None]
    resampling.prepare([it for it in wanted if _finite(it) and can_bootstrap(it, resampling)])

    rows = [
        _with_interval(single, found, resampling, level, plain) if wants_intervals else single.row
        for single, found in zip(singles, intervals, strict=True)
    ]
    comparisons = [
        Pair(*pair, resampling, level).comparison(found, settings.test, plain=plain)
        for pair, found in zip(pairs, outcomes, strict=True)
    ]
    return rows, comparisons


def _finite(systems: Together) -> bool:
    return all(math.isfinite(row.value) for _, row in systems)


def _own(
    resampling: Resampling,
    asked: str,
    level: float,
    method: Callable[..., Any] | None,
    *systems: Scored,
) -> Any:
    """What a metric's own method gives: an outcome, the `Undefined` that it raised, or None."""
    if method is None or asked == "bootstrap" or not _finite(systems):
        return None
    scorer = systems[0].scorer
    units = resampling.units(scorer) if resampling.is_clustered(scorer) else None
    if units and not scorer.metric.serves_clusters:
        return None
    evidence = [
        attrs.evolve(
            resampling.evidence(scored),
            method=asked,
            clusters=units.of_rows() if units else None,
            resampled=functools.partial(resampling.finished, scored, systems),
            resamples=resampling.resamples,
            seed=resampling.seed,
        )
        for scored in systems
    ]
    with scorer.request.blame:
        try:
            return method(*evidence, level)
        except Undefined as reason:
            return reason


def _check_method_exists(
    settings: Settings, outcomes: Sequence[Any], singles: Sequence[Scored]
) -> None:
    """A method that is asked for by name must be some metric's own, on this data."""
    asked = settings.interval_method
    if asked in _GENERAL_METHODS or not any(math.isfinite(row.value) for _, row in singles):
        return
    intervals = [getattr(outcome, "interval", outcome) for outcome in outcomes]
    offered = dict.fromkeys(it.method for it in intervals if isinstance(it, Interval))
    if asked not in offered:
        raise UsageError(
            f"None of these metrics has the interval method {asked!r} on this data. Choose one of "
            f"{listing([*_GENERAL_METHODS, *offered], 10)}. A metric's own method may not apply "
            "with weights, clusters or several classes."
        )


def _with_interval(
    scored: Scored,
    own: Interval | Mapping[str, float] | Undefined | None,
    resampling: Resampling,
    level: float,
    plain: bool,
) -> Row:
    row = scored.row
    if math.isnan(row.value):
        return row
    if isinstance(own, Mapping):
        return attrs.evolve(row, details={**row.details, **own})
    try:
        if isinstance(own, Undefined):
            raise own
        found, notes = (
            (own, []) if own else general_interval(scored, resampling, level, plain=plain)
        )
    except Undefined as reason:
        return attrs.evolve(row, notes=[*row.notes, f"no interval: {reason}"])
    return attrs.evolve(row, interval=found, notes=[*row.notes, *notes])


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
