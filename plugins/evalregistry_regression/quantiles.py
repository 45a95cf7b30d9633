"""The pinball loss of always predicting the target's own quantile. The target is kept for it."""

from collections.abc import Callable
from typing import Annotated, Any

import attrs
import numpy as np

import evalregistry as er
from evalregistry_regression import terms
from evalregistry_regression.statistics import OnNumbers, by_output, measured, sides, with_total


@attrs.frozen
class NullPinball(OnNumbers[list[er.Batch], er.Array], er.KeepParts[er.Batch, er.Array]):
    """Finishes to each output's least pinball loss of a constant."""

    quantile: Annotated[float, er.Within(0, 1)] = 0.5

    keeps_rows = True

    def measure(self, batch: er.Batch) -> er.Batch:
        return measured(batch, {"target": sides(batch)[0]})

    def admit(self, units: er.Batch, options: er.Options, memory: Any) -> float:
        return with_total(memory, 2 * abs(units["target"]), units)

    def summarize(self, batch: er.Batch) -> list[er.Batch]:
        return [er.Batch({role: batch[role] for role in ("target", "weight") if role in batch})]

    def finish(self, state: list[er.Batch]) -> er.Array:
        rows = er.Batch.concatenate(state)
        if "weight" in rows:
            return self._by_weights(rows)(rows["weight"])
        place = min(int(self.quantile * rows.size), rows.size - 1)
        outputs = by_output(rows["target"])
        return np.array([self._loss(own, np.partition(own, place)[place]) for own in outputs])

    def resampler(self, batch: er.Batch) -> er.Resampler[er.Array]:
        losses, weight = self._by_weights(batch), batch.weights()
        return lambda counts: map(losses, counts * weight)

    def _by_weights(self, rows: er.Batch) -> Callable[[er.Array], er.Array]:
        outputs = by_output(rows["target"])
        orders = outputs.argsort(axis=1)

        def loss(target: er.Array, order: er.Array, weight: er.Array) -> float:
            running = weight.take(order).cumsum()
            place = running.searchsorted(self.quantile * running[-1])
            return self._loss(target, target[order[place]], weight)

        return lambda weight: np.array(
            [loss(target, order, weight) for target, order in zip(outputs, orders, strict=True)]
        )

    @np.errstate(over="ignore", invalid="ignore")
    def _loss(self, target: er.Array, constant: Any, weight: er.Array | None = None) -> float:
        return float(er.Sums.of(terms.pinball(target, constant, self.quantile), weight).mean)
