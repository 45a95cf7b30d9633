"""Centred second moments that merge without cancellation."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_regression.statistics.base import (
    OnNumbers,
    by_output,
    finite,
    measured,
    sides,
    sum_products,
)


class Mean(NamedTuple):
    """A mean as an offset from one of the values: near 1e9, a single float would round it."""

    origin: Any
    offset: Any

    def __sub__(self, other: "Mean") -> Any:
        return (self.origin - other.origin) + (self.offset - other.offset)


class Moments(NamedTuple):
    weight: float
    means: dict[str, Mean]
    products: list[Any]


@attrs.frozen
class Covary(OnNumbers[Moments, list[Any]]):
    """Finishes to the covariance of each pair of ``target``, ``prediction`` or ``error``."""

    pairs: tuple[tuple[str, str], ...]

    @property
    def columns(self) -> dict[str, None]:
        return {name: None for pair in self.pairs for name in pair}

    @np.errstate(over="ignore")  # The formulas refuse what has overflowed.
    def measure(self, batch: er.Batch) -> er.Batch:
        target, prediction = sides(batch)
        given = {"target": target, "prediction": prediction}
        return measured(
            batch,
            {name: given[name] if name in given else prediction - target for name in self.columns},
        )

    @np.errstate(over="ignore")
    def admit(self, units: er.Batch, options: er.Options, memory: float | None) -> float:
        """Refuse what could overflow in `merge`, which is at most four sums of squares."""
        weights = [None, units["weight"]] if "weight" in units else [None]
        squares = (sum_products(units[n], units[n], w) for n in self.columns for w in weights)
        return float(finite((memory or 0) + 4 * sum(map(np.sum, squares))))

    @np.errstate(over="ignore", invalid="ignore")
    def summarize(self, batch: er.Batch) -> Moments:
        means, deviations = _centred(batch, self.columns)
        weight = batch.get("weight")
        products = [sum_products(deviations[a], deviations[b], weight) for a, b in self.pairs]
        return Moments(batch.size if weight is None else weight.sum(), means, products)

    @np.errstate(over="ignore", invalid="ignore")
    def merge(self, a: Moments, b: Moments) -> Moments:
        if not (a.weight and b.weight):
            return a if a.weight else b
        # Chan, Golub and LeVeque's pairwise update.
        share = b.weight / (a.weight + b.weight)
        gaps = {name: b.means[name] - mean for name, mean in a.means.items()}
        means = {
            name: Mean(mean.origin, mean.offset + gaps[name] * share)
            for name, mean in a.means.items()
        }
        products = [
            ours + theirs + gaps[first] * gaps[second] * a.weight * share
            for (first, second), ours, theirs in zip(
                self.pairs, a.products, b.products, strict=True
            )
        ]
        return Moments(a.weight + b.weight, means, products)

    def finish(self, state: Moments) -> list[Any]:
        return [products / state.weight for products in state.products]

    def resampler(self, batch: er.Batch) -> er.Resampler[list[Any]]:
        _, deviations = _centred(batch, self.columns)
        shape = next(iter(deviations.values())).shape[1:]
        products = [deviations[a] * deviations[b] for a, b in self.pairs]
        terms = np.vstack([np.ones(batch.size), *map(by_output, [*deviations.values(), *products])])

        def finish(sums: er.Array) -> Iterator[list[Any]]:
            averages = (sums[:, 1:] / sums[:, :1]).reshape(len(sums), -1, *shape).swapaxes(0, 1)
            means, covariances = dict(zip(deviations, averages, strict=False)), []
            for (a, b), raw in zip(self.pairs, averages[len(means) :], strict=True):
                centred = raw - means[a] * means[b]
                # A resample of equal values has no variance: discard what rounding leaves.
                covariances.append(np.where(abs(centred) > 1e-12 * abs(raw), centred, 0))
            return map(list, zip(*covariances, strict=True))

        return er.Summed((terms * batch.weights()).T, finish)

    def on_common_scale(self, batch: er.Batch) -> er.Batch:
        """Standard scores, so that a test can swap predictions of systems on different scales."""
        if "prediction" not in batch:
            return batch
        deviations = _centred(batch, ["prediction"])[1]["prediction"]
        spread = np.sqrt(er.Sums.of(deviations**2, batch.get("weight")).mean)
        return batch.with_columns({"prediction": deviations / np.where(spread, spread, 1)})


def _centred(batch: er.Batch, names: Iterable[str]) -> tuple[dict[str, Mean], dict[str, er.Array]]:
    """These columns' means, and their deviations from them."""
    means, deviations = {}, {}
    for name in names:
        column = batch[name]
        shifted = column - (origin := column[0].copy())
        means[name] = Mean(origin, er.Sums.of(shifted, batch.get("weight")).mean)
        deviations[name] = np.subtract(shifted, means[name].offset, out=shifted)
    return means, deviations
