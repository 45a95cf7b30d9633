"""A metric, or the difference of two systems, on any sets of the units."""

from collections.abc import Sequence

import attrs
import numpy as np

from evalregistry.data.columns import Array
from evalregistry.definition.outcomes import Evidence
from evalregistry.definition.statistic import Resampler
from evalregistry.definition.summed import Summed
from evalregistry.engine.finishing import summarize_units
from evalregistry.engine.states import States
from evalregistry.engine.system import Summary
from evalregistry.scoring import reweighting
from evalregistry.scoring.draws import Draws
from evalregistry.scoring.resampling import Scored
from evalregistry.scoring.reweighting import Reweighted, Rows, by_column, statistics_of
from evalregistry.scoring.scorer import Cache, Scorer
from evalregistry.scoring.units import Cells, measured_columns, units_of


@attrs.frozen(eq=False)
class Subsets:
    """Scores sets of some rows. Whatever the metric's direction, less is worse."""

    #: For each system: the metric, with a resampler of these rows for each statistic.
    metrics: list[Reweighted]
    rows: list[Rows]
    sign: int

    @classmethod
    def of(cls, systems: Sequence[Scored], rows: Array, cache: Cache) -> "Subsets":
        """``systems`` is one, or the baseline and another. ``rows`` are among their units."""
        metrics, numbered = [], []
        for scorer, row in systems:
            pairs = zip(statistics_of(scorer), units_of(scorer, ()).batches, strict=False)
            batches = {own: measured_columns(own, batch).take(rows) for own, batch in pairs}
            first = next(iter(batches.values()))
            evidence: Evidence = attrs.evolve(scorer.evidence((), cache, row.value), units=first)
            with scorer.request.blame:
                direct = reweighting.direct_resampler(scorer, evidence)
                resamplers: list[Resampler[object]] = (
                    [direct] if direct else [own.resampler(batches[own]) for own in batches]
                )
            metrics.append(Reweighted(scorer, tuple(resamplers), bool(direct)))
            numbered.append(Rows(first, rows, len(rows)))
        return cls(metrics, numbered, 1 if systems[0].row.higher_is_better else -1)

    @property
    def are_sums(self) -> bool:
        """Whether the cost of a set follows the number of groups, and not of rows."""
        return all(isinstance(own, Summed) for metric in self.metrics for own in metric.resamplers)

    def values(self, groups: Array, counts: Array) -> Array:
        """The value of each set. ``counts`` says how often it takes each group of the rows."""
        width, metrics = counts.shape[1], []
        for metric, rows in zip(self.metrics, self.rows, strict=True):
            grouped = rows._replace(columns=groups, width=width)
            resamplers = tuple(by_column(own, grouped) for own in metric.resamplers)
            metrics.append(metric._replace(resamplers=resamplers))
        cells = Cells(np.ones(width, np.int64))
        sets = Draws(len(counts), cells, lambda block: counts[block.start : block.stop])
        *baseline, values = reweighting.evaluate(metrics, sets)
        with np.errstate(invalid="ignore"):
            return np.asarray(self.sign * (values - sum(baseline)))


def restricted(scorer: Scorer, rows: Array) -> Scored:
    """The metric on only these units, with its options as they were resolved on all of them."""
    batches = units_of(scorer, ()).batches
    summaries = [
        Summary(summary.statistic, States(), batch.take(rows))
        for summary, batch in zip(scorer.summaries, batches, strict=True)
    ]
    by_statistic = {summary.statistic: summary for summary in summaries}
    system = attrs.evolve(scorer.system, slicings=(), bins={}, summaries=by_statistic)
    summarize_units(system, {})
    own = attrs.evolve(scorer, system=system, summaries=summaries)
    return Scored(own, own.row((), {}))
