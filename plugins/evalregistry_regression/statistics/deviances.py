"""Tweedie deviances: of the predictions, and of always predicting the target's mean."""

import math
import sys
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_regression.statistics.base import (
    OnNumbers,
    by_output,
    finite,
    measured,
    sides,
)
from evalregistry_regression.statistics.sums import SumNumbers


@np.errstate(all="ignore")
def deviance(target: Any, mean: Any, power: float) -> Any:
    """The unit deviance, from the ratio of the two, so that equal values give exactly 0."""
    if power == 0:
        return (target - mean) ** 2
    ratio = np.asarray(target / mean)  # An array even for two numbers, to work on in place.
    if power == 1:  # The clip keeps the logarithm finite, so that a target of 0 makes that term 0.
        half = np.log(ratio.clip(sys.float_info.min, math.inf, out=ratio), out=ratio)
        half *= target
        half -= target
        half += mean
    elif power == 2:
        half = np.asarray(ratio - 1)
        half -= np.log(ratio, out=ratio)
    else:
        rest = 2 - power
        half = np.asarray((np.maximum(ratio, 0) if power < 0 else ratio) ** rest)
        half -= 1
        ratio -= 1
        ratio *= rest
        half -= ratio
        half *= mean**rest / (rest * (1 - power))
    half *= 2
    return half.clip(0, math.inf, out=half)


@attrs.frozen(slots=False)
class _OfPower(OnNumbers[Any, Any]):
    power: Annotated[float, er.Within(-100, 100)]

    def __attrs_post_init__(self) -> None:
        if 0 < self.power < 1:
            raise ValueError(
                "no Tweedie distribution has a power between 0 and 1. Use 0 (normal), 1 (Poisson), "
                "one from 1 to 2 (compound Poisson) or 2 (gamma)."
            )

    def checks_values(self, batch: er.Batch) -> bool:
        return True


@attrs.frozen
class SumDeviances(_OfPower, SumNumbers):
    def measure(self, batch: er.Batch) -> er.Batch:
        target, prediction = sides(batch)
        needs = f"but a deviance of power {self.power:g} needs"
        if self.power and prediction.min() <= 0:
            advice = "Give the predicted mean, not its logarithm, or use mse."
            problem = f"{needs} predictions above 0. {advice}"
            raise batch.refuse("prediction", batch["prediction"] <= 0, problem)
        if self.power >= 1 and target.min() < 0:
            problem = f"{needs} targets that are not negative. Correct the row, or use mse."
            raise batch.refuse("target", batch["target"] < 0, problem)
        if self.power >= 2 and target.min() == 0:
            problem = f"{needs} targets above 0. A tweedie_deviance of power 1 to 2 allows zeros."
            raise batch.refuse("target", batch["target"] == 0, problem)
        return measured(batch, {"rows": deviance(target, prediction, self.power)})


class Spread(NamedTuple):
    """Some targets' weight and mean, and the sum of their deviances from that mean."""

    weight: float
    mean: Any
    total: Any


@attrs.frozen
class NullDeviance(_OfPower):
    """Finishes to each output's mean deviance from the target's mean.

    Like a variance, it is the deviance within parts plus that between their means, so it merges.
    """

    def measure(self, batch: er.Batch) -> er.Batch:
        return measured(batch, {"target": sides(batch)[0]})

    def _from_mean(self, target: Any, mean: Any) -> Any:
        """Unlike a prediction, a part's mean may be 0 or less. The deviance has a limit there."""
        if not self.power or (mean > 0).all():
            return deviance(target, mean, self.power)
        rest = 2 - self.power
        limit = 2 * np.maximum(target, 0) ** rest / (rest * (rest - 1)) if self.power < 0 else 0
        return np.where(mean > 0, deviance(target, mean, self.power), limit)

    @np.errstate(over="ignore", invalid="ignore")
    def summarize(self, batch: er.Batch) -> Spread:
        target, weight = batch["target"], batch.get("weight")
        mean = target[0] + er.Sums.of(target - target[0], weight).mean  # Exact for a constant.
        sums = er.Sums.of(self._from_mean(target, mean), weight)
        return Spread(sums.weight, mean, sums.total)

    @np.errstate(over="ignore", invalid="ignore")
    def merge(self, a: Spread, b: Spread) -> Spread:
        weight = a.weight + b.weight
        mean = a.mean + (b.mean - a.mean) * (b.weight / weight)
        between = sum(part.weight * self._from_mean(part.mean, mean) for part in (a, b))
        return Spread(weight, mean, a.total + b.total + between)

    def admit(self, units: er.Batch, options: er.Options, memory: Spread | None) -> Spread:
        spread = self.summarize(units)
        spread = self.merge(memory, spread) if memory else spread
        finite(spread.total)
        return spread

    def finish(self, state: Spread) -> Any:
        if self.power < 0 and (state.mean <= 0).any():  # The mean is no valid prediction.
            return np.zeros_like(state.mean)
        return state.total / state.weight

    def resampler(self, batch: er.Batch) -> er.Resampler[Any]:
        target, centre = batch["target"], self.summarize(batch).mean
        deviances = self._from_mean(target, centre)
        terms = np.vstack([np.ones(batch.size), by_output(target), by_output(deviances)])

        def finish(sums: er.Array) -> Iterator[Any]:
            averages = (sums[:, 1:] / sums[:, :1]).reshape(len(sums), 2, *target.shape[1:])
            means, about_centre = averages.swapaxes(0, 1)
            own = about_centre - self._from_mean(means, centre)
            # A resample of equal values has no deviance: discard what rounding leaves.
            own[own <= 1e-10 * about_centre] = 0
            return (self.finish(Spread(1, *pair)) for pair in zip(means, own, strict=True))

        return er.Summed((terms * batch.weights()).T, finish)
