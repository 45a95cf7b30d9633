"""The gap between the groups on which a metric is highest and lowest, and its test."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from evalregistry.data.columns import Array, Coded
from evalregistry.engine import slices
from evalregistry.engine.slices import Slicing
from evalregistry.errors import UsageError
from evalregistry.results.records import Gap
from evalregistry.scoring.constants import RESAMPLES
from evalregistry.scoring.diagnosis.subsets import Subsets
from evalregistry.scoring.resampling import Scored
from evalregistry.scoring.reweighting import statistics_of
from evalregistry.scoring.shuffling import MOST_KINDS, shuffle_test
from evalregistry.scoring.units import Cells, measured_columns, units_of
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
    if len({batch.size for batch in units.batches[: len(statistics_of(scorer))]}) > 1:
        return None
    values_of = _by_group(scored, len(keys))
    values = values_of(groups)
    defined = int(np.count_nonzero(~np.isnan(values)))
    if defined < 2:
        return None
    low, high = values.argsort(kind="stable")[[0, defined - 1]]  # NaN sorts last.
    kinds, values_of = _by_kind(scored) or (None, values_of)
    clusters = units.of_rows() if units.clustered else None
    p = shuffle_test(
        lambda shuffled: _width(values_of(shuffled)),
        groups,
        clusters,
        kinds,
        resamples=settings.resamples or RESAMPLES,
        seed=settings.seed,
    )
    worst, best = (low, high) if row.higher_is_better else (high, low)
    with np.errstate(divide="ignore", invalid="ignore"):
        return Gap(
            metric=row.metric,
            system=row.system,
            best=slices.shown(ordered[best], scorer.system.bins),
            worst=slices.shown(ordered[worst], scorer.system.bins),
            difference=_width(values),
            ratio=float(values[low] / values[high]) if values[low] >= 0 else math.nan,
            p_value=p,
        )


def _width(values: Array) -> float:
    defined = values[~np.isnan(values)]
    return float(defined.max()) - float(defined.min()) if len(defined) > 1 else math.nan


def _by_group(scored: Scored, count: int) -> Callable[[Array], Array]:
    """A function from each row's group to the metric's value in each group."""
    scorer, statistics = scored.scorer, statistics_of(scored.scorer)
    batches = list(map(measured_columns, statistics, units_of(scorer, ()).batches))

    def values_of(groups: Array) -> Array:
        groups = groups.astype(np.intp)
        with scorer.request.blame, np.errstate(divide="ignore", invalid="ignore"):
            finished = [
                map(statistic.finish, statistic.summarize_groups(batch, groups, count))
                for statistic, batch in zip(statistics, batches, strict=True)
            ]
            return np.array(list(map(scorer.number, zip(*finished, strict=True))))

    return values_of


def _by_kind(scored: Scored) -> tuple[Coded, Callable[[Array], Array]] | None:
    """If the rows are of few kinds: those, and a function from their counts to values."""
    cells = Cells.of_equal_units([scored.scorer], ())
    if cells is None or cells.of_unit is None or cells.total > MOST_KINDS:
        return None
    kinds = cells.of_unit.take(units_of(scored.scorer, ()).of_rows())
    examples = np.empty(cells.total, np.intp)
    examples[kinds] = np.arange(len(kinds))
    subsets = Subsets.of([scored], examples, {})
    each = np.arange(cells.total)
    return Coded(kinds, range(cells.total)), lambda counts: subsets.values(each, counts)
