"""The median absolute error, for which a number is kept for every row."""

from typing import Any, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_regression import terms
from evalregistry_regression.statistics import OnNumbers, by_output, measure_term

_SAMPLE = 1 << 13
_AROUND_THE_MIDDLE = (0.475, 0.525)  # Over four standard errors of such a sample's median.
_EVEN = np.array([0.5 - 1e-13, 0.5 + 1e-13])  # Two halves count as equal within this margin.


class _Part(NamedTuple):
    """Some values and their weights, and the weight of the rows left out on either side of them."""

    values: er.Array
    weight: er.Array | None
    below: Any = 0
    above: Any = 0


@attrs.frozen
class MedianError(OnNumbers[list[_Part], er.Array], er.KeepParts[_Part, er.Array]):
    """Finishes to the median absolute error of each output."""

    keeps_rows = True

    def measure(self, batch: er.Batch) -> er.Batch:
        return measure_term(batch, terms.absolute)

    def summarize(self, batch: er.Batch) -> list[_Part]:
        return [_Part(by_output(batch["rows"]), batch.get("weight"))]

    def finish(self, state: list[_Part]) -> er.Array:
        outputs = range(len(state[0].values))
        return np.array(
            [_median([_Part(part.values[at], part.weight) for part in state]) for at in outputs]
        )

    def resampler(self, batch: er.Batch) -> er.Resampler[er.Array]:
        outputs, weight = by_output(batch["rows"]), batch.get("weight")
        orders = list(er.parallel_map(np.argsort, outputs))

        def medians(drawn: er.Array) -> er.Array:
            weights = drawn if weight is None else drawn * weight
            pairs = zip(outputs, orders, strict=True)
            return np.array([_weighted_median(values, order, weights) for values, order in pairs])

        return lambda counts: map(medians, counts)


def _median(parts: list[_Part]) -> float:
    values, weights, belows, aboves = zip(*_narrowed(parts), strict=True)
    joined, below, above = np.concatenate(values), sum(belows), sum(aboves)
    if weights[0] is not None:
        return _weighted_median(joined, joined.argsort(), np.concatenate(weights), below, above)
    # Partition once, in place: np.median would copy the values and partition twice.
    middle, is_odd = divmod(len(joined) + above - below, 2)
    joined.partition(middle)
    return float(joined[middle] if is_odd else (joined[:middle].max() + joined[middle]) / 2)


def _narrowed(parts: list[_Part]) -> list[_Part]:
    """Only the rows near a sample's median, or all rows if the true median lies outside those."""
    step = sum(len(part.values) for part in parts) // _SAMPLE
    if step < 16:
        return parts
    weights = [part.weight[::step] for part in parts if part.weight is not None]
    low, high = np.quantile(
        np.concatenate([part.values[::step] for part in parts]),
        _AROUND_THE_MIDDLE,
        weights=np.concatenate(weights) if weights else None,
        method="inverted_cdf",
    )

    def between(part: _Part) -> _Part:
        values, weight, *_ = part
        below, above = values < low, values > high
        kept = np.flatnonzero(below == above)
        if weight is None:
            return _Part(values[kept], None, np.count_nonzero(below), np.count_nonzero(above))
        return _Part(values[kept], weight[kept], (weight * below).sum(), (weight * above).sum())

    near = list(er.parallel_map(between, parts))
    inside = sum(len(part.values) if part.weight is None else part.weight.sum() for part in near)
    below, above = sum(part.below for part in near), sum(part.above for part in near)
    return near if max(below, above) < (0.5 - 1e-9) * (below + inside + above) else parts


def _weighted_median(
    values: er.Array, order: er.Array, weight: er.Array, below: float = 0, above: float = 0
) -> float:
    weight = weight.take(order)
    marks = (below + weight.sum() + above) * _EVEN - below
    running = weight.cumsum()
    # A long cumsum drifts by more than that margin, so correct it by the more exact sum().
    near = running.searchsorted(marks[0])
    marks += running[near] - weight[: near + 1].sum()
    return float(values[order[running.searchsorted(marks)]].mean())
