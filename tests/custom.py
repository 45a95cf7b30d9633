"""A metric of each level, for testing the core without any plugin."""

from typing import Annotated

import attrs
import numpy as np

import evalregistry as er


@er.mean_metric(higher_is_better=False, range=(0, np.inf))
def gap(target, prediction, *, power: float = 1.0):
    """Mean absolute difference, to a power."""
    return np.abs(target - prediction) ** power


@er.metric(higher_is_better=False)
def median_gap(target, prediction):
    return np.median(np.abs(target - prediction))


@attrs.frozen
class CountAbove(er.Statistic):
    limit: float = 0.0

    def roles(self, available):
        return ("prediction",)

    def empty(self):
        return np.zeros(2, int)

    def summarize(self, batch):
        return np.array([np.count_nonzero(batch["prediction"] > self.limit), batch.size])

    def merge(self, a, b):
        a += b
        return a


@er.metric(higher_is_better=True, range=(0, 1))
def share_above(counts: Annotated[np.ndarray, CountAbove]):
    return counts[0] / counts[1]


def registry():
    isolated = er.Registry(discover=False)
    for function in (gap, median_gap, share_above):
        isolated.register(function)
    return isolated


def table(size=200, seed=0):
    random = np.random.default_rng(seed)
    target = random.normal(size=size)
    return {
        "target": target,
        "prediction": target + random.normal(size=size),
        "better": target + random.normal(scale=0.85, size=size),
        "colour": random.choice(["red", "green", "파랑"], size),
        "fold": random.integers(1, 4, size),
        "w": random.uniform(0.5, 2, size),
    }
