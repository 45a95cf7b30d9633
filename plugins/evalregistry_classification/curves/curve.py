"""One class against others at every threshold, exactly, from the two sides' sorted scores."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import attrs
import numpy as np

import evalregistry as er
from evalregistry_classification.arrays import changes

Item = TypeVar("Item")
Output = TypeVar("Output")

_BLOCK = 1 << 16  # Positives at a time, so that temporaries stay small.
_WORTH_A_THREAD = 1 << 15
_WORTH_A_MERGE = 1 << 8


def spread(function: Callable[[Item], Output], items: Iterable[Item], cells: int) -> list[Output]:
    """Map on the pool, if each item has enough cells to be worth a thread."""
    return list((er.parallel_map if cells >= _WORTH_A_THREAD else map)(function, items))


class Side(NamedTuple):
    """The scores of the positive or of the negative rows, ascending."""

    scores: er.Array
    #: The weight from each place to the end, then 0. None if each row weighs 1.
    tail: er.Array | None = None

    @property
    def total(self) -> float:
        return float(len(self.scores) if self.tail is None else self.tail[0])

    def weight_from(self, places: er.Array) -> er.Array:
        if self.tail is None:
            return np.subtract(len(self.scores), places, dtype=np.float64)
        return self.tail.take(places).astype(np.float64, copy=False)


def tail_of(weights: er.Array) -> er.Array:
    # Whole counts stay whole, since integers add up faster. Narrow ones would overflow.
    tail = np.zeros(len(weights) + 1, np.result_type(weights, np.int64))
    np.cumsum(weights[::-1], dtype=tail.dtype, out=tail[-2::-1])
    return tail


class _Places(NamedTuple):
    """Where some distinct scores of the positives stand on both sides."""

    thresholds: er.Array
    bounds: er.Array  # Among the positives: where each starts, and where the last ends.
    left: er.Array  # Among the negatives: where its equals start and end.
    right: er.Array


@attrs.frozen(eq=False)
class Steps:
    """The counts at some scores of positive rows, ascending: only there does recall change."""

    thresholds: er.Array
    #: The weight of the positives and negatives at or above each threshold.
    tp: er.Array
    fp: er.Array
    #: And strictly above it.
    tp_above: er.Array
    fp_above: er.Array

    @property
    def gain(self) -> er.Array:
        """The weight of the positives at each threshold. In a replicate, it may be 0."""
        return self.tp - self.tp_above


def some(weight: float, kind: str) -> float:
    """The weight of the positive or the negative rows, for a formula that needs some."""
    if not weight:
        raise er.Undefined(f"the target has no {kind} rows")
    return float(weight)


def near_reciprocal(weight: float) -> float:
    """A power of two near 1 / weight. Scaling by it is exact, and keeps products in range."""
    return math.ldexp(1, -max(math.frexp(weight)[1], -1000))


def precision(tp: er.Array, fp: er.Array) -> er.Array:
    """1 where nothing is predicted positive, which is where the curve starts."""
    predicted = tp + fp
    if predicted[-1]:  # The last entry is the smallest, so none is 0.
        return np.divide(tp, predicted, out=predicted)  # type: ignore[no-any-return]
    return np.divide(tp, predicted, out=np.ones(len(tp)), where=predicted > 0)  # type: ignore[no-any-return]


@attrs.frozen(eq=False)
class Curve:
    positives: Side
    negatives: Side
    #: Kept where the same scores are reweighted many times.
    places: Sequence[_Places] | None = None

    @property
    def totals(self) -> tuple[float, float]:
        """The weight of the positive and of the negative rows, for a formula that needs both."""
        return some(self.positives.total, "positive"), some(self.negatives.total, "negative")

    def map(self, function: Callable[[Steps], Output]) -> list[Output]:
        """Apply a function to all the steps, a block at a time."""
        some(self.positives.total, "positive")
        if self.places is not None:
            return [function(self._steps(places)) for places in self.places]
        size = len(self.positives.scores)
        return spread(lambda rows: function(self._steps(self._locate(rows))), self._blocks(), size)

    def integrate(self, height: Callable[[Steps], er.Array]) -> float:
        """The area under a height, against recall."""
        scale = near_reciprocal(self.positives.total)
        areas = self.map(lambda steps: float(np.einsum("i,i", steps.gain * scale, height(steps))))
        return sum(areas) / (self.positives.total * scale)

    def located(self) -> "Curve":
        return attrs.evolve(self, places=list(map(self._locate, self._blocks())))

    def reweighted(self, positives: er.Array, negatives: er.Array) -> "Curve":
        """The same scores, with these weights."""
        return Curve(
            Side(self.positives.scores, tail_of(positives)),
            Side(self.negatives.scores, tail_of(negatives)),
            self.places,
        )

    def _blocks(self) -> Iterator[slice]:
        scores = self.positives.scores
        starts = dict.fromkeys(scores.searchsorted(scores[::_BLOCK]).tolist())  # Ties stay whole.
        return itertools.starmap(slice, itertools.pairwise([*starts, len(scores)]))

    def _locate(self, rows: slice) -> _Places:
        scores, others = self.positives.scores[rows], self.negatives.scores
        bounds = changes(scores).nonzero()[0]
        thresholds = scores if len(bounds) > len(scores) else scores.take(bounds[:-1])
        left = right = count_below(others, thresholds)
        if len(others) and (tied := others.take(left, mode="clip") == thresholds).any():
            right = left.copy()
            right[tied] = count_up_to(others, thresholds[tied])
        return _Places(thresholds, bounds + rows.start, left, right)

    def _steps(self, places: _Places) -> Steps:
        tp, fp = self.positives.weight_from(places.bounds), self.negatives.weight_from(places.left)
        above = fp if places.right is places.left else self.negatives.weight_from(places.right)
        return Steps(places.thresholds, tp[:-1], fp, tp[1:], above)


class Points(NamedTuple):
    """Infinity and then each distinct score, descending, with the tp and fp at or above it.

    A formula may overwrite these arrays, which saves copying millions of points.
    """

    thresholds: er.Array
    tp: er.Array
    fp: er.Array


def points(sides: list[Side]) -> Points:
    """The points of ``[positives, negatives]``. It empties the list, to free each side early."""
    thresholds = np.concatenate([sides[0].scores, sides[1].scores, [np.inf]])
    thresholds.sort()
    thresholds = thresholds[changes(thresholds)[:-1]]
    larger = int(len(sides[1].scores) > len(sides[0].scores))
    counts = [_weight_reaching(sides.pop(at), thresholds)[::-1] for at in (larger, 0)]
    return Points(thresholds[::-1], counts[larger], counts[1 - larger])


def _weight_reaching(side: Side, thresholds: er.Array) -> er.Array:
    weights = np.empty(len(thresholds))

    def fill(start: int) -> None:
        rows = slice(start, start + _BLOCK)
        weights[rows] = side.weight_from(count_below(side.scores, thresholds[rows]))

    spread(fill, range(0, len(thresholds), _BLOCK), len(thresholds))
    return weights


def count_up_to(scores: er.Array, thresholds: er.Array) -> er.Array:
    with np.errstate(over="ignore"):
        return count_below(scores, np.nextafter(thresholds, np.inf))


def count_below(scores: er.Array, thresholds: er.Array) -> er.Array:
    """``searchsorted`` of ascending thresholds."""
    low, high = scores.searchsorted((thresholds[0], thresholds[-1])).tolist()
    if not max(len(thresholds) // 8, _WORTH_A_MERGE) < high - low < 8 * len(thresholds):
        return scores[low:high].searchsorted(thresholds) + low  # type: ignore[no-any-return]
    # A stable sort merges two runs in linear time, where a search takes many steps for each.
    order = np.concatenate([thresholds, scores[low:high]]).argsort(kind="stable")
    return (order < len(thresholds)).nonzero()[0] - np.arange(-low, len(thresholds) - low)
