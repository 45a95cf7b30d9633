"""Centred second moments that merge without cancellation."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_regression.residuals import OnResiduals


class Mean(NamedTuple):
    """A mean as an offset from one of the values: near 1e9, a single float would round it."""

    origin: Any
    offset: Any

    def __sub__(self, other: "Mean") -> Any:
        return (self.origin - other.origin) + (self.offset - other.offset)


class Moment(NamedTuple):
    weight: float
    means: tuple[Mean, ...]
    products: Any


@attrs.frozen
class Covary(OnResiduals[Moment, Any]):
    """Finishes to the covariance of two of the measured columns, for each output."""

    first: str
    second: str

    def empty(self) -> Moment:
        return Moment(0.0, (), 0.0)

    def summarize(self, batch: er.Batch) -> Moment:
        (mean_a, a), (mean_b, b) = centred(batch, self.first), centred(batch, self.second)
        if "weight" not in batch:
            return Moment(batch.size, (mean_a, mean_b), np.einsum("i...,i...->...", a, b))
        products = np.einsum("i,i...,i...->...", batch["weight"], a, b)
        return Moment(batch["weight"].sum(), (mean_a, mean_b), products)

    def merge(self, a: Moment, b: Moment) -> Moment:
        if not (a.weight and b.weight):
            return a if a.weight else b
        # Chan, Golub and LeVeque's pairwise update.
        share = b.weight / (a.weight + b.weight)
        gaps = [theirs - ours for ours, theirs in zip(a.means, b.means, strict=True)]
        means = tuple(
            Mean(mean.origin, mean.offset + gap * share)
            for mean, gap in zip(a.means, gaps, strict=True)
        )
        products = a.products + b.products + gaps[0] * gaps[1] * a.weight * share
        return Moment(a.weight + b.weight, means, products)

    def finish(self, state: Moment) -> Any:
        return state.products / state.weight

    def resampler(self, batch: er.Batch) -> er.Resampler[Any]:
        (_, a), (_, b) = centred(batch, self.first), centred(batch, self.second)
        weight = batch.weights()
        terms = [(term.T * weight).T for term in (np.ones_like(a), a, b, a * b)]

        def replicates(counts: er.Array) -> Iterator[Any]:
            counts = counts.astype(np.float64)
            total, sum_a, sum_b, products = (counts @ term for term in terms)
            centred = products - sum_a * (sum_b / total)
            # A replicate of equal values has no spread, whatever rounding leaves.
            return iter(np.where(abs(centred) > 1e-12 * abs(products), centred / total, 0))

        return replicates


def centred(batch: er.Batch, role: str) -> tuple[Mean, er.Array]:
    def compute() -> tuple[Mean, er.Array]:
        origin = batch[role][0].copy()
        deviations = batch[role] - origin
        offset = er.Sums.of(deviations, batch.get("weight")).mean
        deviations -= offset
        return Mean(origin, offset), deviations

    return batch.shared((centred, role), compute)
