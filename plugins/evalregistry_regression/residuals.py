"""What every regression statistic starts from: target, prediction and their difference."""

from collections.abc import Callable, Mapping, Set
from typing import Annotated, ClassVar, TypeVar

import attrs
import numpy as np

import evalregistry as er

State = TypeVar("State")
Value = TypeVar("Value")


@attrs.frozen
class OnResiduals(er.Statistic[State, Value]):
    """Measures ``target``, ``prediction`` and ``error``: vectors, or a column for each output."""

    types: ClassVar[Mapping[str, er.ColumnType]] = {"target": "number", "prediction": "number"}

    def roles(self, available: Set[str]) -> tuple[str, ...]:
        return er.with_weight(available, "target", "prediction")

    def checks_values(self, batch: er.Batch) -> bool:
        return False

    def measure(self, batch: er.Batch) -> er.Batch:
        return residuals(batch)


def residuals(batch: er.Batch) -> er.Batch:
    return batch.shared(residuals, lambda: _residuals(batch))


def _residuals(batch: er.Batch) -> er.Batch:
    target, prediction = batch["target"], batch["prediction"]
    if target.shape != prediction.shape or not target.size:
        raise er.InputError(
            f"Each row of {batch.where('target')} has shape {target.shape[1:] or 1}, and each of "
            f"{batch.where('prediction')} {prediction.shape[1:] or 1}. Give both the same outputs."
        )
    if target.ndim > 1:
        outputs, predicted = batch.names("target"), batch.names("prediction")
        if outputs != predicted and sorted(outputs) == sorted(predicted):
            prediction = prediction[:, [predicted.index(name) for name in outputs]]
        target, prediction = target.reshape(batch.size, -1), prediction.reshape(batch.size, -1)
    return batch.derive({"target": target, "prediction": prediction, "error": prediction - target})


def _terms(batch: er.Batch, rows: er.Array) -> er.Batch:
    """Named after the outputs, so that a batch which has them in another order is refused."""
    units = batch.derive({"rows": rows})
    units.origins = {**units.origins, "rows": er.Origin(batch.names("target"))}
    return units


@attrs.frozen
class SumTerms(OnResiduals[er.Sums, er.Sums], er.SumRows[er.Sums]):
    """Sums one term of each row and output."""

    term: Callable[[er.Batch], er.Array]

    def measure(self, batch: er.Batch) -> er.Batch:
        with np.errstate(all="ignore"):  # A term that does not exist spoils the sum, as it should.
            return _terms(batch, self.term(residuals(batch)))


@attrs.frozen
class SumPinball(OnResiduals[er.Sums, er.Sums], er.SumRows[er.Sums]):
    quantile: Annotated[float, er.Within(0, 1)] = 0.5

    def measure(self, batch: er.Batch) -> er.Batch:
        error = residuals(batch)["error"]
        return _terms(batch, np.maximum(error * -self.quantile, error * (1 - self.quantile)))


@attrs.frozen
class LargestError(OnResiduals[float, float]):
    def empty(self) -> float:
        return 0.0

    def summarize(self, batch: er.Batch) -> float:
        return float(max(batch["error"].max(), -batch["error"].min()))

    def merge(self, a: float, b: float) -> float:
        return max(a, b)


def signed(rows: er.Batch) -> er.Array:
    return rows["error"]


def absolute(rows: er.Batch) -> er.Array:
    return rows.shared(absolute, lambda: np.abs(rows["error"]))


def squared(rows: er.Batch) -> er.Array:
    return np.square(rows["error"])


def magnitude(rows: er.Batch) -> er.Array:
    return np.abs(rows["target"])


def relative(rows: er.Batch) -> er.Array:
    ratios: er.Array = rows["error"] / rows["target"]
    np.abs(ratios, out=ratios)
    return ratios


def symmetric(rows: er.Batch) -> er.Array:
    return np.asarray(2 * absolute(rows) / (magnitude(rows) + np.abs(rows["prediction"])))


def squared_log(rows: er.Batch) -> er.Array:
    return np.asarray(np.square(np.log1p(rows["prediction"]) - np.log1p(rows["target"])))
