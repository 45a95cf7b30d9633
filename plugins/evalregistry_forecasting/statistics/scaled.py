"""The statistics that divide each series' error by the scale of its history."""

import abc
from collections.abc import Set
from typing import Annotated, ClassVar

import attrs
import numpy as np

import evalregistry as er
from evalregistry_forecasting import series
from evalregistry_forecasting.histories import check_ends, scales
from evalregistry_forecasting.statistics.scores import (
    INTERVAL_ROLES,
    Level,
    SumForecasts,
    interval_scores,
)
from evalregistry_forecasting.steps import HORIZON, mean_over_steps, steps

_MOST_NAMED = 5


@attrs.frozen
class Scaled(SumForecasts):
    """A base that sums each series' scaled error.

    :param season: The steps in one season, such as 24 for hours or 12 for months, or 1 for none.
    """

    key = "series"
    truths = ("target",)
    is_squared: ClassVar[bool] = False

    season: Annotated[int, er.Within(1, 10**9)]

    def roles(self, available: Set[str]) -> tuple[str, ...]:
        places = ("series", "time") if "series" in available else {"time"} & available
        return er.with_weight(available, *self.reads, "history", *places)

    def chunk_size(self, batch: er.Batch) -> int:
        """Rows with a series are only held until all are read, so cutting them up gains nothing."""
        return batch.size if "series" in batch else super().chunk_size(batch)

    @abc.abstractmethod
    def errors(self, batch: er.Batch) -> er.Array:
        """Each row's mean error."""

    def measure(self, batch: er.Batch) -> er.Batch:
        errors = self.errors(batch)
        if "series" in batch:
            ordered = batch.shared(series.checked, lambda: series.checked(batch))
            errors = np.add.reduceat(errors[ordered.order], ordered.starts) / ordered.lengths
            units = batch.take(ordered.rows(ordered.starts))
            two_scales = units[series.scale_column(self.season)]
        else:
            units = batch
            two_scales = batch.shared(
                (scales, self.season), lambda: _own_scales(batch, self.season)
            )
        scale = two_scales[:, int(self.is_squared)]
        if np.isinf(scale).any():
            raise er.InputError("The history's changes overflow. Divide all by a common factor.")
        notes = _left_out(units, scale == 0, "a flat history")
        notes |= _left_out(units, np.isnan(scale), f"a history too short for season={self.season}")
        (kept,) = (scale > 0).nonzero()
        errors = np.sqrt(errors) if self.is_squared else errors
        return units.derive({}).take(kept).derive({"rows": errors[kept] / scale[kept]}, notes)


def _own_scales(batch: er.Batch, season: int) -> er.Array:
    histories = batch.lists("history")
    if (is_empty := histories.lengths == 0).any():
        raise er.InputError(
            f"{batch.where('history', int(is_empty.argmax()))} is empty. Give every series the "
            "values that came before its forecast."
        )
    if histories.values.ndim > 1:
        raise er.InputError(f"{batch.where('history')} has several values a step. Give one.")
    targets = batch.lists("target")
    if HORIZON in batch:
        targets = er.Lists(targets.starts, batch[HORIZON], targets.fields)
    check_ends(histories, targets, batch.where("history"))
    return scales(histories, season)


def _left_out(units: er.Batch, is_left_out: er.Array, reason: str) -> dict[str, int]:
    """A note that names the series, if they have names."""
    (rows,) = is_left_out.nonzero()
    note = f"series left out for {reason}"
    role = "series" if "series" in units else "id"
    if role in units and len(rows):
        note += f" ({er.listing(sorted(units.take(rows)[role]), _MOST_NAMED)})"
    return {note: len(rows)}


def _differences(batch: er.Batch) -> er.Array:
    target, prediction = steps(batch, "target", "prediction")
    return np.asarray(prediction - target)


@attrs.frozen
class ScaledAbsolute(Scaled):
    def errors(self, batch: er.Batch) -> er.Array:
        return mean_over_steps(batch, np.abs(_differences(batch)))


@attrs.frozen
class ScaledSquared(Scaled):
    is_squared = True

    def errors(self, batch: er.Batch) -> er.Array:
        with np.errstate(over="ignore"):  # The formula reports it.
            return mean_over_steps(batch, np.square(_differences(batch)))


@attrs.frozen
class ScaledIntervalScore(Scaled):
    """Sums each series' scaled interval score.

    :param level: The share of targets that the intervals are meant to hold, such as 0.95.
    """

    reads = INTERVAL_ROLES

    level: Level

    def errors(self, batch: er.Batch) -> er.Array:
        return interval_scores(batch, self.level)
