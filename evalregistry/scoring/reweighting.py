"""A metric's value under any counts of the cells: the one step that every replicate takes."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from evalregistry.concurrency import parallel_map
from evalregistry.data.batch import Batch
from evalregistry.data.columns import Array
from evalregistry.definition.outcomes import Evidence
from evalregistry.definition.statistic import Resampler, Statistic
from evalregistry.definition.summed import Summed
from evalregistry.scoring.draws import Draws
from evalregistry.scoring.scorer import Scorer

_MOST_ROW_COUNTS = 1 << 19  # Made at a time, where a resampler needs a count for every row.


class Rows(NamedTuple):
    """One statistic's rows to reweight, and the column of the counts that applies to each."""

    batch: Batch
    columns: Array
    width: int


class Reweighted(NamedTuple):
    """A metric, ready for counts."""

    scorer: Scorer
    #: A resampler for each statistic. Metrics that share a statistic share its resampler.
    resamplers: tuple[Resampler[Any], ...]
    #: Whether the only resampler gives the metric's values, so that its formula is not needed.
    is_direct: bool = False


def by_column(resampler: Resampler[Any], rows: Rows) -> Resampler[Any]:
    """Turn a resampler of rows into one of the columns of counts."""

    def spread_over_rows(counts: Array) -> Iterator[Any]:
        step = max(_MOST_ROW_COUNTS // rows.batch.size, 1)
        for start in range(0, len(counts), step):
            yield from resampler(counts[start : start + step].take(rows.columns, axis=1))

    resample: Resampler[Any] = spread_over_rows
    if hasattr(resampler, "grouped"):
        resample = resampler.grouped(rows.columns, rows.width)
    elif np.array_equal(rows.columns, np.arange(rows.width)):
        resample = resampler
    has_rows = np.bincount(rows.columns, minlength=rows.width) > 0

    def unless_empty(counts: Array) -> Iterator[Any]:
        """A statistic that leaves out some units may be left with none."""
        drawn = np.asarray(counts[:, has_rows].any(axis=1))
        values = iter(resample(counts[drawn]) if drawn.any() else ())
        return (next(values) if is_drawn else None for is_drawn in drawn)

    return resample if has_rows.all() else unless_empty


def direct_resampler(scorer: Scorer, evidence: Evidence) -> Resampler[float] | None:
    """A way to the metric's values on a whole block of replicates, without a call for each."""
    if scorer.metric.resampler and len(scorer.request.statistics) == 1:
        return scorer.metric.resampler(evidence)
    if scorer.metric.per_sample:
        sums = evidence.statistic.resampler(evidence.units)
        if isinstance(sums, Summed):
            return attrs.evolve(sums, finish=lambda totals: totals[:, 0] / totals[:, 1])
    return None


def statistics_of(scorer: Scorer) -> Sequence[Statistic[Any, Any]]:
    """Those that the formula reads. A mean's second statistic only resolves its options."""
    return scorer.request.statistics[: 1 if scorer.metric.per_sample else None]


def evaluate(metrics: Sequence[Reweighted], draws: Draws) -> list[Array]:
    """Each metric's value on each replicate: NaN where it is undefined."""
    sharing = defaultdict(list)
    for place, metric in enumerate(metrics):
        sharing[metric.resamplers].append(place)

    def on_block(block: range) -> dict[int, Array]:
        counts, values = draws.counts(block), dict[int, Array]()
        for places in sharing.values():
            found = _values([metrics[place] for place in places], counts)
            values.update(zip(places, found, strict=True))
        return values

    parts = list(parallel_map(on_block, draws.blocks()))
    return [np.concatenate([part[place] for part in parts]) for place in range(len(metrics))]


def _values(metrics: Sequence[Reweighted], counts: Array) -> Iterable[Array]:
    """Of metrics that share their resamplers."""
    scorer, resamplers, is_direct = metrics[0]
    with scorer.request.blame, np.errstate(divide="ignore", invalid="ignore"):
        if is_direct:
            given = resamplers[0](counts)
            values = np.asarray(given if isinstance(given, np.ndarray) else list(given), np.float64)
            return itertools.repeat(values, len(metrics))
        table = []
        for finished in zip(*(resample(counts) for resample in resamplers), strict=True):
            if any(value is None for value in finished):
                table.append([math.nan] * len(metrics))
            else:
                table.append([metric.scorer.number(finished) for metric in metrics])
        return np.array(table).T
