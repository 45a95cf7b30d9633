"""The statistics that reduce one term of each row: to their sum, or to the largest."""

from typing import Annotated, Any

import attrs
import numpy as np

import evalregistry as er
from evalregistry_regression import terms
from evalregistry_regression.statistics.base import (
    ByGroups,
    OnNumbers,
    finite,
    measure_term,
    measured,
    sides,
    with_total,
)


@attrs.frozen
class SumNumbers(OnNumbers[er.Sums, er.Sums], er.SumRows[er.Sums]):
    """A base for sums of terms that are not negative."""

    def admit(self, units: er.Batch, options: er.Options, memory: Any) -> Any:
        return with_total(memory, units["rows"], units)


@attrs.frozen
class SumTerms(SumNumbers):
    term: terms.Term

    def admit(self, units: er.Batch, options: er.Options, memory: Any) -> Any:
        if self.term in terms.PARTIAL:
            return None
        sizes = abs(units["rows"]) if self.term is terms.signed else units["rows"]
        # Several metrics may share this statistic, and each has a memory of its own.
        return units.shared((with_total, memory), lambda: with_total(memory, sizes, units))

    def measure(self, batch: er.Batch) -> er.Batch:
        return measure_term(batch, self.term)


@attrs.frozen
class SumPinball(SumNumbers):
    quantile: Annotated[float, er.Within(0, 1)] = 0.5

    @np.errstate(over="ignore", invalid="ignore")
    def measure(self, batch: er.Batch) -> er.Batch:
        return measured(batch, {"rows": terms.pinball(*sides(batch), self.quantile)})


@attrs.frozen
class LargestError(OnNumbers[float, float]):
    def measure(self, batch: er.Batch) -> er.Batch:
        return measure_term(batch, terms.absolute)

    def admit(self, units: er.Batch, options: er.Options, memory: None) -> None:
        finite(self.summarize(units))

    def summarize(self, batch: er.Batch) -> float:
        return float(batch["rows"].max())

    def merge(self, a: float, b: float) -> float:
        return max(a, b)

    def resampler(self, batch: er.Batch) -> er.Resampler[float]:
        errors = batch["rows"].reshape(batch.size, -1).max(axis=1)

        def grouped(groups: er.Array, count: int) -> er.Resampler[float]:
            largest = np.zeros(count)
            np.maximum.at(largest, groups, errors)
            return lambda counts: (largest * (counts > 0)).max(axis=1).tolist()

        return ByGroups(grouped, batch.size)
