"""Replicates of metrics on one slice: the bootstrap, the jackknife and swaps of two systems."""

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import attrs
import numpy as np

from evalregistry.data.batch import CLUSTER, Batch
from evalregistry.data.columns import Array
from evalregistry.definition.generic import identity
from evalregistry.definition.outcomes import Evidence
from evalregistry.definition.statistic import Resampler, Statistic
from evalregistry.engine.slices import Slice
from evalregistry.results.records import Row
from evalregistry.scoring import copies, draws, reweighting
from evalregistry.scoring.reweighting import Reweighted, Rows, by_column, statistics_of
from evalregistry.scoring.scorer import Cache, Scorer
from evalregistry.scoring.units import Cells, Units, measured_columns, units_of

Known = TypeVar("Known")


class Scored(NamedTuple):
    """One metric on one system, with its row on the slice."""

    scorer: Scorer
    row: Row


#: One system, or the baseline and a system. They are resampled with the same counts.
Together = tuple[Scored, ...]


class Influence(NamedTuple):
    """How far each part of the data raises the value, as the jackknife finds it."""

    effects: Array
    #: How many equal parts each effect stands for.
    repeats: Array
    #: Quenouille's estimate of the value's bias.
    bias: float

    def moment(self, power: int) -> float:
        return float(self.repeats @ self.effects**power)

    @property
    def skewness(self) -> float:
        """Of the value, from -1 to 1. Near either end, a single part makes all of the spread."""
        variance = self.moment(2)
        return self.moment(3) / variance / math.sqrt(variance) if variance > 1e-24 else 0.0


class Replicates(NamedTuple):
    values: Array
    #: If a prior was drawn too: the value with every count at its mean.
    with_prior: float | None


@attrs.frozen(eq=False)
class _Prior:
    rows: Batch


class _Job(NamedTuple):
    scorer: Scorer
    cells: Cells
    prior: _Prior | None

    @property
    def prior_rows(self) -> int:
        return self.prior.rows.size if self.prior else 0


@attrs.define
class Resampling:
    """Remembers what it has worked out, since metrics and comparisons share much of it."""

    key: Slice
    cache: Cache
    resamples: int
    seed: int
    uses_priors: bool
    _known: dict[Any, Any] = attrs.field(factory=dict, init=False)
    _replicates: dict[_Job, Replicates] = attrs.field(factory=dict, init=False)

    def units(self, scorer: Scorer) -> Units:
        return self._once(scorer, lambda: units_of(scorer, self.key))

    def is_clustered(self, scorer: Scorer) -> bool:
        """The same as `Units.clustered`, without the cost of numbering the units."""
        return CLUSTER in (scorer.summaries[0].units or ())

    def evidence(self, scored: Scored) -> Evidence:
        return scored.scorer.evidence(self.key, self.cache, scored.row.value)

    def prepare(self, wanted: Sequence[Together]) -> None:
        """Bootstrap all these at once, so that those with the same cells share their draws."""
        waiting: dict[tuple[Cells, int], dict[_Job, Reweighted]] = defaultdict(dict)
        for systems in wanted:
            for scored, job in zip(systems, self._jobs(systems), strict=True):
                if job not in self._replicates:
                    waiting[job.cells, job.prior_rows][job] = self._reweighted(scored, job)
        for (cells, prior_rows), jobs in waiting.items():
            if prior_rows:
                drawn = draws.dirichlet(cells, prior_rows, self.resamples, self.seed)
            else:
                drawn = draws.with_replacement(cells, self.resamples, self.seed)
            found = reweighting.evaluate([*jobs.values()], drawn)
            for job, values in zip(jobs, found, strict=True):
                with_prior = float(values[0]) if prior_rows else None
                self._replicates[job] = Replicates(values[-self.resamples :], with_prior)

    def bootstrap(self, systems: Together) -> list[Replicates]:
        self.prepare([systems])
        return [self._replicates[job] for job in self._jobs(systems)]

    def jackknife(self, systems: Together) -> list[Influence]:
        def influence(scored: Scored, job: _Job) -> Influence:
            parts, repeats = draws.jackknife(job.cells, self.seed)
            values, value = self._without_prior(scored, job, parts), scored.row.value
            values = np.where(np.isfinite(values), values, value)
            mean = float(np.average(values, weights=repeats))
            bias = (repeats.sum() - 1) * (mean - value)
            # A total falls whenever a part is left out, which looks like a bias of its whole size.
            # To tell a total from a biased mean, check that it doubles if every unit counts twice.
            if math.isclose(bias, -value, rel_tol=0.75):
                (doubled,) = self._without_prior(scored, job, draws.twice(job.cells))
                if math.isclose(doubled, 2 * value, rel_tol=0.25):
                    bias += (doubled - value) * (1 - 1 / repeats.sum())
            return Influence(mean - values, repeats, bias)

        return [
            self._once(("influence", job), functools.partial(influence, scored, job))
            for scored, job in zip(systems, self._jobs(systems), strict=True)
        ]

    def finished(self, scored: Scored, systems: Together) -> Iterator[Any]:
        """The first statistic's finished value on each resample, for a metric's own method."""
        job = _Job(scored.scorer, self._cells(systems), None)
        resample = self._resampler(job, 0)
        drawn = draws.with_replacement(job.cells, self.resamples, self.seed)
        for block in drawn.blocks():
            yield from resample(drawn.counts(block))

    def swapped(self, old: Scored, new: Scored) -> tuple[Array, bool]:
        """The difference after swapping the systems on random units, and whether it is exact."""
        cells = self._cells((old, new))
        statistics = statistics_of(old.scorer)
        both = []
        for place in range(len(statistics)):
            first, second = (self._rows(side.scorer, place, cells, True) for side in (old, new))
            columns = np.concatenate([first.columns, second.columns + cells.total])
            batch = Batch.concatenate([first.batch, second.batch])
            both.append(Rows(batch, columns, 2 * cells.total))
        swaps, is_exact = draws.swaps(cells, self.resamples, self.seed)

        def as_both_systems(block: range) -> Array:
            """For each swap, a replicate of the baseline and then one of the system."""
            moved = swaps.counts(block)
            kept = cells.sizes - moved
            return np.hstack([kept, moved, moved, kept]).reshape(-1, 2 * cells.total)

        def resamplers() -> Iterator[Resampler[Any]]:
            for statistic, rows in zip(statistics, both, strict=True):
                yield by_column(statistic.resampler(rows.batch), rows)

        # The options that act after `measure` are equal, so the baseline's formula serves both.
        metric = self._direct(old, both[0]) or self._by_formula(old.scorer, resamplers())
        (values,) = reweighting.evaluate([metric], swaps._replace(counts=as_both_systems))
        with np.errstate(invalid="ignore"):
            return values[1::2] - values[::2], is_exact

    def has_prior(self, systems: Together) -> bool:
        return self.uses_priors and all(map(self._prior, systems))

    def _once(self, key: Hashable, compute: Callable[[], Known]) -> Known:
        if key not in self._known:
            self._known[key] = compute()
        return self._known[key]  # type: ignore[no-any-return]

    def _without_prior(self, scored: Scored, job: _Job, drawn: draws.Draws) -> Array:
        """The metric's value on each of these replicates, in which a prior's rows do not count."""

        def counts(block: range) -> Array:
            return np.pad(drawn.counts(block), ((0, 0), (0, job.prior_rows)))

        metric = self._reweighted(scored, job)
        return reweighting.evaluate([metric], drawn._replace(counts=counts))[0]

    def _jobs(self, systems: Together) -> list[_Job]:
        cells, has_prior = self._cells(systems), self.has_prior(systems)
        return [
            _Job(scored.scorer, cells, self._prior(scored) if has_prior else None)
            for scored in systems
        ]

    def _cells(self, systems: Together) -> Cells:
        scorers = [scorer for scorer, _ in systems]
        batches = [id(batch) for scorer in scorers for batch in self.units(scorer).batches]
        total = self.units(scorers[0]).total
        cells = self._once(("equal", *batches), lambda: Cells.of_equal_units(scorers, self.key))
        return cells or self._once(total, lambda: Cells.of_distinct_units(total, self.seed))

    def _prior(self, scored: Scored) -> _Prior | None:
        return self._once(("prior", scored.scorer), lambda: self._new_prior(scored))

    def _new_prior(self, scored: Scored) -> _Prior | None:
        """Metrics with the same prior on the same rows get the same object, and so share work."""
        (statistic, *others), metric = scored.scorer.request.statistics, scored.scorer.metric
        imagine = metric.prior
        if imagine is None and metric.per_sample and scored.row.range == (0, 1):
            imagine, others = _hits_and_misses, []
        if imagine is None or others:
            return None
        evidence = self.evidence(scored)
        batch = evidence.units

        def prior() -> _Prior | None:
            with scored.scorer.request.blame:
                rows = imagine(attrs.evolve(evidence, units=measured_columns(statistic, batch)))
            if rows is not None and "weight" in batch:
                # With this weight, a row counts as one among Kish's effective number of rows.
                weight = np.average(
                    batch["weight"], weights=batch["weight"] / batch["weight"].max()
                )
                rows = rows.with_columns({"weight": np.full(rows.size, weight)})
            return None if rows is None else _Prior(rows)

        return self._once((imagine, id(batch), identity(statistic)), prior)

    def _rows(self, scorer: Scorer, place: int, cells: Cells, to_swap: bool = False) -> Rows:
        statistic, units = scorer.request.statistics[place], self.units(scorer)
        batch = measured_columns(statistic, units.batches[place])
        if to_swap:
            with scorer.request.blame:
                batch = statistic.on_common_scale(batch)
        return Rows(*cells.rows(batch, units.numbers[place]), cells.total)

    def _rows_with_prior(self, job: _Job, place: int) -> Rows:
        rows = self._rows(job.scorer, place, job.cells)
        if job.prior is None:
            return rows
        width = rows.width + job.prior_rows
        columns = np.concatenate([rows.columns, np.arange(rows.width, width)])
        return Rows(Batch.concatenate([rows.batch, job.prior.rows]), columns, width)

    def _reweighted(self, scored: Scored, job: _Job) -> Reweighted:
        def reweighted() -> Reweighted:
            places = range(len(statistics_of(job.scorer)))
            resamplers = (self._resampler(job, place) for place in places)
            direct = self._direct(scored, self._rows_with_prior(job, 0))
            return direct or self._by_formula(job.scorer, resamplers)

        return self._once(job, reweighted)

    def _by_formula(self, scorer: Scorer, resamplers: Iterator[Resampler[Any]]) -> Reweighted:
        with scorer.request.blame:
            return Reweighted(scorer, tuple(resamplers))

    def _direct(self, scored: Scored, rows: Rows) -> Reweighted | None:
        evidence = attrs.evolve(self.evidence(scored), units=rows.batch)
        with scored.scorer.request.blame:
            resampler = reweighting.direct_resampler(scored.scorer, evidence)
        return resampler and Reweighted(scored.scorer, (by_column(resampler, rows),), True)

    def _resampler(self, job: _Job, place: int) -> Resampler[Any]:
        statistic = job.scorer.request.statistics[place]
        names = self._naming_roles(job.scorer, place)

        def resampler() -> Resampler[Any]:
            rows = self._rows_with_prior(job, place)
            if names:
                return by_column(copies.renaming(statistic, rows.batch, names), rows)
            return by_column(statistic.resampler(rows.batch), rows)

        batch = self.units(job.scorer).batches[place]
        return self._once((id(batch), identity(statistic), *job[1:], *names), resampler)

    def _naming_roles(self, scorer: Scorer, place: int) -> list[str]:
        statistic, units = scorer.request.statistics[place], self.units(scorer)
        if not units.clustered or type(statistic).resampler is not Statistic.resampler:
            return []

        def value_of(rows: Batch) -> float:
            finished = scorer.finished(self.key, self.cache)
            finished[place] = statistic.finish(statistic.summarize(rows))
            return scorer.number(finished)

        batch = measured_columns(statistic, units.batches[place])
        return copies.naming_roles(batch, units.of_rows(place), value_of)


def _hits_and_misses(evidence: Evidence) -> Batch | None:
    """The prior of a weighted mean of zeros and ones, which may lack its few heavy misses."""
    units = evidence.units
    if "weight" not in units or not np.isin(units["rows"], (0, 1)).all():
        return None
    return Batch({"rows": np.array([0.0, 0.0, 1.0, 1.0])})
