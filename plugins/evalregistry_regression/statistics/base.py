"""What all regression statistics share: their roles, and their checks of the input."""

import functools
import math
from collections.abc import Callable, Iterable, Mapping, Set
from typing import Any, ClassVar, Generic, TypeVar

import attrs
import numpy as np

import evalregistry as er
from evalregistry_regression import terms
from evalregistry_regression.outputs import matching_columns

State = TypeVar("State")
Value = TypeVar("Value")


@attrs.frozen
class OnNumbers(er.Statistic[State, Value]):
    """Reads ``target`` and ``prediction``: vectors, or a column for each output."""

    types: ClassVar[Mapping[str, er.ColumnType]] = {"target": "number", "prediction": "number"}
    same_columns: ClassVar[tuple[str, ...]] = ("target",)
    keeps_rows: ClassVar[bool] = False

    def roles(self, available: Set[str]) -> tuple[str, ...]:
        return er.with_weight(available, "target", "prediction")

    def checks_values(self, batch: er.Batch) -> bool:
        return False


def sides(batch: er.Batch) -> tuple[er.Array, er.Array]:
    """The target and the prediction, with their outputs in one order."""
    target, prediction = batch["target"], batch["prediction"]
    if target.shape != prediction.shape or not target.size:
        raise er.InputError(
            f"Each row of {batch.where('target')} has shape {target.shape[1:] or 1}, and each of "
            f"{batch.where('prediction')} {prediction.shape[1:] or 1}. Give both the same outputs."
        )
    if target.ndim == 1:
        return target, prediction
    if order := _output_order(batch):
        prediction = prediction[:, order]
    return target.reshape(batch.size, -1), prediction.reshape(batch.size, -1)


def _output_order(batch: er.Batch) -> list[int] | None:
    if min(len(batch.names("target")), len(batch.names("prediction"))) < 2:
        return None
    return matching_columns(batch.origins["target"], batch.origins["prediction"])


def measured(batch: er.Batch, columns: Mapping[str, er.Array]) -> er.Batch:
    """A batch of columns made from `sides`. It tells the report if the outputs were reordered."""
    choices = {"outputs paired by": "name"} if _output_order(batch) else {}
    return batch.derive(columns, choices=choices)


def measure_term(batch: er.Batch, term: terms.Term) -> er.Batch:
    with np.errstate(all="ignore"):  # The formula reports a NaN or infinite sum as undefined.
        return batch.shared(term, lambda: measured(batch, {"rows": term(*sides(batch))}))


def by_output(values: er.Array) -> er.Array:
    return values.reshape(len(values), -1).T


def sum_products(a: er.Array, b: er.Array, weight: er.Array | None) -> Any:
    if weight is None:
        return np.einsum("i...,i...->...", a, b)
    return np.einsum("i,i...,i...->...", weight, a, b)


def finite(values: Any) -> Any:
    """Return the values, or refuse them if they overflowed. The inputs were all finite."""
    if not (math.isfinite(values) if isinstance(values, float) else np.isfinite(values).all()):
        raise er.InputError(
            "The values are so large that their squares or sums overflow. Remove any that stand "
            "for missing data, such as 1e308, or divide both sides by a common factor."
        )
    return values


@np.errstate(over="ignore", invalid="ignore")
def with_total(earlier: float | None, sizes: er.Array, units: er.Batch) -> float:
    """For `admit`: the weighted sum of these sizes and all earlier ones, unless it overflows."""
    total = er.Sums.of(sizes, units.get("weight")).total.sum()
    return float(finite((earlier or 0) + total))


@attrs.frozen
class ByGroups(Generic[Value]):
    """A resampler that is faster if it learns which rows always get the same count."""

    #: From each row's group, and their number, to a resampler with a count for each group.
    grouped: Callable[[er.Array, int], er.Resampler[Value]]
    rows: int

    @functools.cached_property
    def _by_rows(self) -> er.Resampler[Value]:
        return self.grouped(np.arange(self.rows), self.rows)

    def __call__(self, counts: er.Array) -> Iterable[Value]:
        return self._by_rows(counts)
