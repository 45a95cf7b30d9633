"""The statistics that depend on order, and so keep a number or two for every row."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_regression.residuals import OnResiduals, absolute

Kept = list[er.Batch]


@attrs.frozen
class _Keep(OnResiduals[Kept, Any]):
    def empty(self) -> Kept:
        return []

    def merge(self, a: Kept, b: Kept) -> Kept:
        a += b
        return a


def _kept(batch: er.Batch, **columns: er.Array) -> Kept:
    weight = {"weight": batch["weight"]} if "weight" in batch else {}
    return [er.Batch({**weight, **columns})]


def _outputs(values: er.Array) -> er.Array:
    return values.reshape(len(values), -1).T


def _reweighted(batch: er.Batch, value: Callable[[er.Array], er.Array]) -> er.Resampler[er.Array]:
    def replicates(counts: er.Array) -> Iterator[er.Array]:
        return map(value, counts * batch["weight"] if "weight" in batch else counts)

    return replicates


@attrs.frozen
class MedianError(_Keep):
    """Finishes to the median absolute error of each output."""

    def summarize(self, batch: er.Batch) -> Kept:
        return _kept(batch, errors=absolute(batch))

    def finish(self, state: Kept) -> er.Array:
        errors = np.concatenate([part["errors"] for part in state])
        if "weight" in state[0]:
            return _weighted_medians(errors)(np.concatenate([part["weight"] for part in state]))
        # One selection in place, where np.median makes a copy and two.
        middle = len(errors) // 2
        errors.partition(middle, axis=0)
        lower = errors[middle] if len(errors) % 2 else errors[:middle].max(axis=0)
        return np.asarray((lower + errors[middle]) / 2)

    def resampler(self, batch: er.Batch) -> er.Resampler[er.Array]:
        return _reweighted(batch, _weighted_medians(absolute(batch)))


def _weighted_medians(values: er.Array) -> Callable[[er.Array], er.Array]:
    orders = list(er.parallel_map(np.argsort, _outputs(values)))

    def median(output: er.Array, order: er.Array, weight: er.Array) -> float:
        below = weight.take(order).cumsum()
        # Where the halves balance, to within rounding, the median lies between two values.
        middle = below.searchsorted(below[-1] * np.array([0.5 - 1e-13, 0.5 + 1e-13]))
        return float(output[order[middle]].mean())

    return lambda weight: np.array(
        [median(*each, weight) for each in zip(_outputs(values), orders, strict=True)]
    )


class _Ordering(NamedTuple):
    order: er.Array
    run_starts: er.Array | None  # Where each run of equal values starts; None without ties.

    @classmethod
    def of(cls, values: er.Array) -> "_Ordering":
        order = values.argsort()
        ordered = np.sort(values)  # Faster than taking them in that order.
        differs = np.concatenate([[True], ordered[1:] != ordered[:-1]])
        return cls(order, None if differs.all() else np.flatnonzero(differs))

    def ranks(self, weight: er.Array) -> er.Array:
        """Centred mid-ranks as shares of all places, of which a row of weight w takes up w."""
        places = weight.take(self.order) if weight.strides[0] else weight
        if self.run_starts is not None:
            places = np.add.reduceat(places, self.run_starts)
        ends = places.cumsum()
        middles = ends - (places + ends[-1]) / 2
        middles /= ends[-1]
        if self.run_starts is not None:
            middles = middles.repeat(np.diff(self.run_starts, append=len(weight)))
        ranks = np.empty(len(weight))
        ranks[self.order] = middles
        return ranks


@attrs.frozen
class RankCorrelation(_Keep):
    """Finishes to Spearman's correlation of each output: NaN where a side is constant."""

    def summarize(self, batch: er.Batch) -> Kept:
        return _kept(batch, target=batch["target"], prediction=batch["prediction"])

    def finish(self, state: Kept) -> er.Array:
        rows = er.Batch.concatenate(state)
        return _rank_correlations(rows)(rows.get("weight", np.broadcast_to(1.0, rows.size)))

    def resampler(self, batch: er.Batch) -> er.Resampler[er.Array]:
        return _reweighted(batch, _rank_correlations(batch))


def _rank_correlations(rows: er.Batch) -> Callable[[er.Array], er.Array]:
    columns = [*_outputs(rows["target"]), *_outputs(rows["prediction"])]
    run = er.parallel_map if rows.size > 10_000 else map
    orderings = list(run(_Ordering.of, columns))

    def correlations(weight: er.Array) -> er.Array:
        ranks = list(run(lambda ordering: ordering.ranks(weight), orderings))
        pairs = zip(ranks[: len(ranks) // 2], ranks[len(ranks) // 2 :], strict=True)
        sums = np.array(
            [
                [np.einsum("i,i,i", weight, *two) for two in ((a, b), (a, a), (b, b))]
                for a, b in pairs
            ]
        )
        with np.errstate(invalid="ignore", divide="ignore"):
            products, first, second = sums.T / sums[:, 1]  # Weights of any size cancel.
            return np.asarray(products / np.sqrt(first * second))

    return correlations
