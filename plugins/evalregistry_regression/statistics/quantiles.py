"""The median of the errors, and the loss at the target's quantile. Each keeps a number a row."""

import math
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_regression import terms
from evalregistry_regression.statistics.base import (
    ByGroups,
    OnNumbers,
    by_output,
    measure_term,
    measured,
    sides,
    with_total,
)

_SAMPLE = 1 << 13
_AROUND_THE_MIDDLE = (0.475, 0.525)  # Over four standard errors of such a sample's median.
_EVEN = np.array([0.5 - 1e-13, 0.5 + 1e-13])  # Two halves count as equal within this margin.
_SLACK = 1e-9  # As a share of all weight: more than its sums can lose to rounding.
_FEWEST_IN_BLOCK = 1 << 11


class _Part(NamedTuple):
    """Some values and their weights, and the weight of the rows left out on either side of them."""

    values: er.Array
    weight: Any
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
        return _resampler(batch, "rows", 0.5, lambda near, _: _weighted_median(near))


@attrs.frozen
class NullPinball(OnNumbers[list[er.Batch], er.Array], er.KeepParts[er.Batch, er.Array]):
    """Finishes to each output's least pinball loss of a constant, which its quantile has."""

    quantile: Annotated[float, er.Within(0, 1)] = 0.5

    keeps_rows = True

    def measure(self, batch: er.Batch) -> er.Batch:
        return measured(batch, {"target": sides(batch)[0]})

    def admit(self, units: er.Batch, options: er.Options, memory: Any) -> float:
        return with_total(memory, 2 * abs(units["target"]), units)

    def summarize(self, batch: er.Batch) -> list[er.Batch]:
        return [er.Batch({role: batch[role] for role in er.with_weight(batch.keys(), "target")})]

    @np.errstate(over="ignore", invalid="ignore")
    def finish(self, state: list[er.Batch]) -> er.Array:
        rows = er.Batch.concatenate(state)
        if "weight" in rows:
            as_one_group = self.resampler(rows).grouped(np.zeros(rows.size, np.intp), 1)
            (losses,) = as_one_group(np.ones((1, 1)))
            return losses
        place = min(int(self.quantile * rows.size), rows.size - 1)
        outputs = by_output(rows["target"])
        best = (np.partition(own, place)[place] for own in outputs)
        return np.array(
            [terms.pinball(*pair, self.quantile).mean() for pair in zip(outputs, best, strict=True)]
        )

    def resampler(self, batch: er.Batch) -> ByGroups[er.Array]:
        return _resampler(batch, "target", self.quantile, self._loss)

    @np.errstate(over="ignore", invalid="ignore")
    def _loss(self, near: _Part, beyond: er.Array) -> float:
        values, weight, below, above = near
        running = weight.cumsum()
        total = below + running[-1] + above
        place = min(running.searchsorted(self.quantile * total - below), len(values) - 1)
        best = values[place]
        loss = np.einsum("i,i", weight, terms.pinball(values, best, self.quantile))
        loss += (1 - self.quantile) * ((best - values[0]) * below + beyond[0])
        loss += self.quantile * ((values[-1] - best) * above + beyond[1])
        return float(loss / total)


def _resampler(
    batch: er.Batch, role: str, share: float, finish: Callable[[_Part, er.Array], float]
) -> ByGroups[er.Array]:
    """Finds a quantile of each resample without a pass over all rows.

    The sorted rows are cut into blocks. The blocks' weights show which of them hold the quantile,
    and ``finish`` gets only their rows. It also gets the weighted sums of how far the rows before
    them lie below the first, and of how far the later rows lie above the last.
    """
    outputs, weight = by_output(batch[role]), batch.weights()
    orders = list(er.parallel_map(np.argsort, outputs))

    def of_output(column: er.Array, order: er.Array, groups: er.Array, count: int) -> Any:
        values, weights, groups = column.take(order), weight.take(order), groups.take(order)
        # This balances the table of all blocks by all groups against the rows of one block.
        step = max(math.isqrt(len(values) * count) // 4, _FEWEST_IN_BLOCK)
        firsts, block = values[::step], np.arange(len(values)) // step
        cells, size = groups * len(firsts) + block, count * len(firsts)
        with np.errstate(over="ignore", invalid="ignore"):
            addends = weights, weights * (values - firsts[block])
        table = np.hstack([np.bincount(cells, own, size).reshape(count, -1) for own in addends])

        @np.errstate(over="ignore", invalid="ignore")
        def value(drawn: er.Array, sums: er.Array) -> float:
            masses, excesses = sums.reshape(2, -1)
            running = masses.cumsum()
            low, high = running.searchsorted(
                running[-1] * np.array([share - _SLACK, share + _SLACK])
            )
            rows, before, after = (
                slice(low * step, (high + 1) * step),
                slice(low),
                slice(high + 1, None),
            )
            own = drawn.take(groups[rows]) * weights[rows]
            near = _Part(values[rows], own, masses[before].sum(), masses[after].sum())
            under = masses[before] @ (near.values[0] - firsts[before]) - excesses[before].sum()
            over = masses[after] @ (firsts[after] - near.values[-1]) + excesses[after].sum()
            return finish(near, np.array([under, over]))

        return lambda counts: list(map(value, counts, counts.astype(np.float64) @ table))

    def grouped(groups: er.Array, count: int) -> er.Resampler[er.Array]:
        each = [of_output(*pair, groups, count) for pair in zip(outputs, orders, strict=True)]
        return lambda counts: np.array([resample(counts) for resample in each]).T

    return ByGroups(grouped, batch.size)


def _median(parts: list[_Part]) -> float:
    values, weights, belows, aboves = zip(*_narrowed(parts), strict=True)
    joined, below, above = np.concatenate(values), sum(belows), sum(aboves)
    if weights[0] is not None:
        order = joined.argsort()
        return _weighted_median(_Part(joined[order], np.concatenate(weights)[order], below, above))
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
    return near if max(below, above) < (0.5 - _SLACK) * (below + inside + above) else parts


def _weighted_median(ascending: _Part) -> float:
    values, weight, below, above = ascending
    marks = (below + weight.sum() + above) * _EVEN - below
    running = weight.cumsum()
    # A long cumsum drifts by more than that margin, so correct it by the more exact sum().
    near = running.searchsorted(marks[0])
    marks += running[near] - weight[: near + 1].sum()
    return float(values[running.searchsorted(marks)].mean())
