"""Spearman's and Kendall's correlations, for which both columns are kept."""

import abc
import math
from collections.abc import Callable

import attrs
import numpy as np

import evalregistry as er
from evalregistry_regression.pairs import Pairs, Ranking, SortedOnce, centred_ranks
from evalregistry_regression.statistics.base import OnNumbers, by_output, measured, sides


@attrs.frozen
class _OfRanks(OnNumbers[list[er.Batch], er.Array], SortedOnce[er.Array]):
    """Finishes to a correlation of each output: NaN where a side is constant."""

    keeps_rows = True

    @abc.abstractmethod
    def correlation(self, pairs: Pairs, weight: er.Array | None) -> float:
        """Of one output. The weights are in the order of its target."""

    def measure(self, batch: er.Batch) -> er.Batch:
        target, prediction = sides(batch)
        return measured(batch, {"target": target, "prediction": prediction})

    def summarize(self, batch: er.Batch) -> list[er.Batch]:
        return [er.Batch({role: batch[role] for role in self.roles(batch.keys())})]

    def prepare(self, rows: er.Batch) -> Callable[[er.Array | None], er.Array]:
        outputs = list(map(Pairs.of, by_output(rows["target"]), by_output(rows["prediction"])))

        def of_output(pairs: Pairs, weight: er.Array | None) -> float:
            return self.correlation(
                pairs, None if weight is None else weight.take(pairs.first.order)
            )

        return lambda weight: np.array([of_output(pairs, weight) for pairs in outputs])

    def on_common_scale(self, batch: er.Batch) -> er.Batch:
        """Ranks, so that a test can swap predictions of systems on different scales."""
        prediction, weight = batch["prediction"], batch.weights()
        ranks = np.array([Ranking.of(output).mid_ranks(weight) for output in by_output(prediction)])
        return batch.with_columns({"prediction": ranks.T.reshape(prediction.shape)})


def _dot(a: er.Array, b: er.Array) -> float:
    return float(np.einsum("i,i", a, b))  # Unlike @, it starts no BLAS threads.


@attrs.frozen
class RankCorrelation(_OfRanks):
    """Spearman's rho."""

    def correlation(self, pairs: Pairs, weight: er.Array | None) -> float:
        def ranked(levels: er.Array) -> tuple[er.Array, float]:
            masses = np.bincount(levels, weight).astype(np.float64, copy=False)
            ranks = centred_ranks(masses)
            return ranks.take(levels), math.sqrt(_dot(masses * ranks, ranks))

        run = er.parallel_map if len(pairs.second) > 100_000 else map
        (first, first_size), (second, second_size) = run(ranked, [pairs.first.levels, pairs.second])
        if not (first_size and second_size):
            return math.nan
        return _dot(first if weight is None else first * weight, second) / first_size / second_size


@attrs.frozen
class PairCorrelation(_OfRanks):
    """Kendall's tau-b."""

    def correlation(self, pairs: Pairs, weight: er.Array | None) -> float:
        counts = pairs.count(weight)
        masses = np.bincount(pairs.second, weight).astype(np.float64, copy=False)
        untied = _dot(masses[1:], masses[:-1].cumsum())  # The pairs whose predictions differ.
        scale = math.sqrt(sum(counts)) * math.sqrt(untied)
        return (counts.agreeing - counts.opposed) / scale if scale else math.nan
