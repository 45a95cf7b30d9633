"""Spearman's correlation, for which both columns are kept."""

from collections.abc import Callable
from typing import NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_regression.statistics import OnNumbers, by_output, measured, sides, sum_products


class _Ordering(NamedTuple):
    order: er.Array
    run_starts: er.Array | None  # Where each run of equal values starts; None without ties.

    @classmethod
    def of(cls, values: er.Array) -> "_Ordering":
        order = values.argsort()
        ordered = np.sort(values)  # Faster than taking them in that order.
        differs = np.concatenate([[True], ordered[1:] != ordered[:-1]])
        return cls(order, None if differs.all() else np.flatnonzero(differs))

    def ranks(self, weight: er.Array | None) -> er.Array:
        """Mid-ranks, scaled to run from -1/2 to 1/2. A row of weight w counts as w tied rows."""
        places = np.ones(len(self.order)) if weight is None else weight.take(self.order)
        if self.run_starts is not None:
            places = np.add.reduceat(places, self.run_starts)
        ends = places.cumsum()
        middles = ends - (places + ends[-1]) / 2
        middles /= ends[-1]
        if self.run_starts is not None:
            middles = middles.repeat(np.diff(self.run_starts, append=len(self.order)))
        ranks = np.empty(len(self.order))
        ranks[self.order] = middles
        return ranks


@attrs.frozen
class RankCorrelation(OnNumbers[list[er.Batch], er.Array], er.KeepParts[er.Batch, er.Array]):
    """Finishes to Spearman's correlation of each output: NaN where a side is constant."""

    keeps_rows = True

    def measure(self, batch: er.Batch) -> er.Batch:
        target, prediction = sides(batch)
        return measured(batch, {"target": target, "prediction": prediction})

    def summarize(self, batch: er.Batch) -> list[er.Batch]:
        return [er.Batch({role: batch[role] for role in self.roles(batch.keys())})]

    def finish(self, state: list[er.Batch]) -> er.Array:
        rows = er.Batch.concatenate(state)
        return _rank_correlations(rows)(rows.get("weight"))

    def resampler(self, batch: er.Batch) -> er.Resampler[er.Array]:
        correlations, weight = _rank_correlations(batch), batch.weights()
        return lambda counts: map(correlations, counts * weight)

    def on_common_scale(self, batch: er.Batch) -> er.Batch:
        """Ranks, so that a test can swap predictions of systems on different scales."""
        prediction, weight = batch["prediction"], batch.get("weight")
        ranks = np.array([_Ordering.of(output).ranks(weight) for output in by_output(prediction)])
        return er.Batch({**batch.columns, "prediction": ranks.T.reshape(prediction.shape)})


def _rank_correlations(rows: er.Batch) -> Callable[[er.Array | None], er.Array]:
    columns = [*by_output(rows["target"]), *by_output(rows["prediction"])]
    run = er.parallel_map if rows.size > 10_000 else map
    orderings = list(run(_Ordering.of, columns))

    def correlations(weight: er.Array | None) -> er.Array:
        ranks = list(run(lambda ordering: ordering.ranks(weight), orderings))
        pairs = zip(ranks[: len(ranks) // 2], ranks[len(ranks) // 2 :], strict=True)
        sums = np.array(
            [[sum_products(*two, weight) for two in ((a, b), (a, a), (b, b))] for a, b in pairs]
        )
        with np.errstate(invalid="ignore", divide="ignore"):
            products, first, second = sums.T / sums[:, 1]  # Huge weights must not overflow.
            return np.asarray(products / np.sqrt(first * second))

    return correlations
