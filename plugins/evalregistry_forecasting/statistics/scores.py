"""The statistics that need no history: scores of samples, quantiles and intervals."""

import functools
import re
from collections.abc import Set
from typing import Annotated, ClassVar

import attrs
import numpy as np

import evalregistry as er
from evalregistry_forecasting.steps import mean_over_steps, steps

Level = Annotated[float, er.Within(0, 1, open=True)]

INTERVAL_ROLES = ("target", "lower", "upper")

_LEVEL_NAME = re.compile(r"(.*[\W_])?[pq]_?[\d.]+", re.IGNORECASE)  # Such as p90 or sales_q0.5.
_COUNT = re.compile(r"(?<!\d)(?<!\d[.,])\d{1,9}$")


@attrs.frozen
class SumForecasts(er.SumRows[er.Sums]):
    """A base that sums a few numbers for each forecast."""

    kind = "forecast"
    keeps_rows = False
    reads: ClassVar[tuple[str, ...]] = ("target", "prediction")

    def roles(self, available: Set[str]) -> tuple[str, ...]:
        return er.with_weight(available, *self.reads)


def _columns(batch: er.Batch, column: str) -> tuple[er.Array, er.Array]:
    """The target, and the prediction as a matrix with a column for each sample or quantile."""
    target, prediction = batch["target"], batch["prediction"]
    if target.ndim > 1 or prediction.ndim > 2 or not prediction.size:
        raise er.InputError(
            f"Each row of {batch.where('target')} has shape {target.shape[1:] or 1}, and each of "
            f"{batch.where('prediction')} {prediction.shape[1:] or 1}. Give a row for each step of "
            f"each series, with one target, and a column of the prediction for each {column}."
        )
    return target, prediction.reshape(batch.size, -1)


@attrs.frozen
class SumSampleScores(SumForecasts):
    """Sums the CRPS of each row's samples.

    :param fair: Divide the spread of m samples by m(m - 1), not m². The score then does not favour
        larger ensembles.
    """

    fair: bool = False

    def measure(self, batch: er.Batch) -> er.Batch:
        target, samples = _columns(batch, "sample")
        errors = np.subtract(samples, target[:, None], order="C")
        count, names = errors.shape[1], batch.names("prediction")
        if len(names) > 1 and _are_levels(names):
            raise er.InputError(
                f"The columns {er.listing(names, 3)} are named like quantiles, which are not "
                "equally likely samples. Use wis for quantiles, or rename the columns."
            )
        if self.fair and count < 2:
            raise er.InputError(
                f"{batch.where('prediction')} has one sample a row, and fair=true needs two or "
                "more. Give a column for each."
            )
        # Once sorted, the sum of all pairs' distances is a weighted sum of the samples.
        errors.sort(axis=1)
        shares = (2 * np.arange(count) + 1 - count) / (count * (count - self.fair))
        spread = np.einsum("ij,j->i", errors, shares)
        distance = np.einsum("ij->i", np.abs(errors, out=errors)) / count
        return batch.derive({"rows": (distance - spread).clip(0)})


@attrs.frozen
class SumQuantileLosses(SumForecasts):
    """Sums twice each row's mean pinball loss, and its |target|.

    :param quantiles: The level of each of the prediction's columns, such as [0.1, 0.5, 0.9].
        Columns that are named by these levels, as q0.1 or p10 are, may come in any order.
    """

    quantiles: tuple[Level, ...]

    def __attrs_post_init__(self) -> None:
        if not self.quantiles or len(set(self.quantiles)) < len(self.quantiles):
            raise er.UsageError("quantiles must list each level once, as in [0.1, 0.5, 0.9].")

    def chunk_size(self, batch: er.Batch) -> int:
        """`measure` makes many short NumPy calls, so with smaller chunks threads wait longer."""
        return 2 * super().chunk_size(batch)

    def measure(self, batch: er.Batch) -> er.Batch:
        target, quantiles = _columns(batch, "quantile")
        errors = np.subtract(quantiles.T, target, order="C")  # A row for each quantile.
        if len(errors) != len(self.quantiles):
            raise er.InputError(
                f"{batch.where('prediction')} has {len(errors)} columns, but quantiles lists "
                f"{len(self.quantiles)}. Give a column for each quantile."
            )
        levels = np.array(_column_levels(batch.names("prediction"), self.quantiles))
        rising = errors if (np.diff(levels) > 0).all() else errors[levels.argsort()]
        crossed = int(np.count_nonzero((rising[1:] < rising[:-1]).any(axis=0)))
        rows = np.empty((2, batch.size))
        # Twice the pinball loss of an error e at the level q is |e| + (1 - 2q) e.
        np.einsum("ij,i->j", errors, 1 - 2 * levels, out=rows[0])
        rows[0] += np.abs(errors, out=errors).sum(axis=0)
        rows[0] /= len(levels)
        np.abs(target, out=rows[1])
        return batch.derive({"rows": rows.T}, {"forecasts whose quantiles cross": crossed})


def _readings(names: tuple[str, ...]) -> list[tuple[float, ...]]:
    """The levels that the columns' names may stand for. Empty unless each name has one."""
    numbers = [re.findall(r"\d*\.?\d+", name.replace(",", ".")) for name in names]
    # Pass over a number that all names share, as in q0.1_h1 and q0.9_h1.
    shared = set.intersection(*map(set, numbers)) if names else set()
    digits = [([n for n in found if n not in shared] or found or [""])[-1] for found in numbers]
    is_median = [not n and "median" in name.lower() for n, name in zip(digits, names, strict=True)]
    if not names or sum(map(bool, digits)) + sum(is_median) < len(names):
        return []
    # A level may be written as a fraction (q0.1), in percent (p10) or in thousandths (q025).
    readings = [[float(n) / whole if n else 0.5 for n in digits] for whole in (1, 100, 1000)]
    if not any("." in n for n in digits):  # q25 and q5 may also be 0.25 and 0.5.
        readings.append([float(f"0.{n or 5}") for n in digits])
    return [tuple(round(level, 12) for level in reading) for reading in readings]


@functools.lru_cache(16)  # Every chunk has the same names.
def _are_levels(names: tuple[str, ...]) -> bool:
    """Whether the names surely hold levels. Those such as V1 and V2 only count the columns."""
    if not (readings := _readings(names)) or len({*readings[0]}) < len(names):
        return False
    if _are_counts(names):
        return False
    if all(map(_LEVEL_NAME.fullmatch, names)):
        return True
    fractions, percents, thousandths = (np.sort(reading) for reading in readings[:3])
    is_centred = any(np.allclose(own + own[::-1], 1) for own in (percents, thousandths))
    return bool(fractions[0] > 0 and fractions[-1] < 1) or (is_centred and len(names) > 1)


def _are_counts(names: tuple[str, ...]) -> bool:
    """Whether the names end in whole numbers that follow each other, as in V2, V3 or draw.1."""
    found = [_COUNT.search(name) for name in names]
    numbers = sorted(int(match[0]) for match in found if match)
    is_run = len(numbers) == len(names) and all(np.diff(numbers) == 1)
    return is_run and (len(names) > 1 or numbers[0] < 10)


@functools.lru_cache(16)
def _column_levels(names: tuple[str, ...], quantiles: tuple[float, ...]) -> tuple[float, ...]:
    """The level of each column: the one in its name, if the names hold levels."""
    if not (readings := _readings(names)):
        return quantiles
    for levels in readings:
        if sorted(levels) == sorted(round(level, 12) for level in quantiles):
            return levels
    # These columns are known to be quantiles, so weaker signs of other levels are enough too.
    fractions, percents = readings[0], {round(100 * level, 9) for level in readings[1]}
    are_round = len(percents) == len(names) > 1 and percents <= {*range(5, 100, 5)}
    if are_round or all(0 < level < 1 for level in fractions) or _are_levels(names):
        raise er.InputError(
            f"The prediction's columns are {er.listing(names)}, but quantiles lists "
            f"{er.listing(quantiles)}. Give the levels that the columns hold."
        )
    return quantiles


def _bounds(batch: er.Batch, *roles: str) -> list[er.Array]:
    """These roles, then ``lower`` and ``upper``, each with a column for each step."""
    *others, lower, upper = steps(batch, *roles, "lower", "upper")
    if (crossed := lower > upper).any():
        raise batch.refuse(
            "lower",
            crossed.reshape(batch["lower"].shape),
            f"which is above the upper bound, {upper[crossed][0]:g}. Check that lower and upper "
            "are not swapped, or sort each pair.",
        )
    return [*others, lower, upper]


def interval_scores(batch: er.Batch, level: float) -> er.Array:
    target, lower, upper = _bounds(batch, "target")
    scores = np.maximum(lower - target, target - upper)
    np.maximum(scores, 0, out=scores)
    scores *= 2 / (1 - level)
    scores += upper - lower
    return mean_over_steps(batch, scores)


@attrs.frozen
class SumIntervalScores(SumForecasts):
    """Sums Winkler's scores.

    :param level: The share of targets that the intervals are meant to hold, such as 0.9.
    """

    reads = INTERVAL_ROLES

    level: Level

    def measure(self, batch: er.Batch) -> er.Batch:
        return batch.derive({"rows": interval_scores(batch, self.level)})


@attrs.frozen
class SumCovered(SumForecasts):
    reads = INTERVAL_ROLES

    def measure(self, batch: er.Batch) -> er.Batch:
        target, lower, upper = _bounds(batch, "target")
        is_covered = (lower <= target) & (target <= upper)
        return batch.derive({"rows": mean_over_steps(batch, is_covered.astype(np.float64))})


@attrs.frozen
class SumWidths(SumForecasts):
    def roles(self, available: Set[str]) -> tuple[str, ...]:
        """A target, if there is one, shows how many steps each row of a wide table has."""
        return er.with_weight(available, *{"target"} & available, "lower", "upper")

    def measure(self, batch: er.Batch) -> er.Batch:
        lower, upper = _bounds(batch)
        return batch.derive({"rows": mean_over_steps(batch, upper - lower)})
