"""Stated probabilities against how often they came true, in bins of equal width."""

from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_classification import inputs
from evalregistry_classification.arithmetic import largest
from evalregistry_classification.score_columns import columns_of
from evalregistry_classification.score_statistic import (
    Scored,
    ScoreStatistic,
    checked_probabilities,
)
from evalregistry_classification.shapes import AnyShape
from evalregistry_classification.totals import Totals


class Bins(NamedTuple):
    """For each bin: its rows' weight, and their weighted sums of probabilities and of outcomes."""

    weight: er.Array
    stated: er.Array
    observed: er.Array


@attrs.frozen
class BinProbabilities(ScoreStatistic[Bins]):
    bins: Annotated[int, er.Within(1, 100_000)] = 15

    def read(self, batch: er.Batch, notes: dict[str, int]) -> dict[str, Any]:
        stated, columns = checked_probabilities(batch, self.logits, notes), {}
        if stated.ndim == 2 and not inputs.is_multilabel(batch):
            width, (guess, stated) = stated.shape[1], largest(stated)
            columns["guess"] = er.Coded(guess, range(width))
        # A bin includes its upper edge: 0.07 is in bin 7 of 100, though 0.07 * 100 rounds above 7.
        floor = np.floor(stated * self.bins)
        places = floor.astype(np.intp)
        places -= stated <= np.divide(floor, self.bins, out=floor)
        return {"score": stated, "bin": np.maximum(places, 0, out=places), **columns}

    def add_up(self, units: er.Batch) -> tuple[Totals, er.Array]:
        stated, places, weights = units["score"], units["bin"], units.get("weight")
        keys = [units.labels(role) for role in ("target", "guess") if role in units]
        if weights is not None:
            weights = np.broadcast_to(weights, stated.T.shape).T
        if stated.ndim == 2 and (counted := inputs.counted_cells(units["target"])) is not None:
            weights = counted * (1.0 if weights is None else weights)
        if weights is not None:
            stated = stated * weights
        counts = Totals.of([er.Coded(places, range(self.bins)), *keys], weights)
        return counts, np.bincount(places.ravel(), stated.ravel(), self.bins)

    def finish(self, state: Scored) -> Bins:
        counts, stated = state.sums
        bins, target, *guess = counts.keys
        came_true = self._came_true(target, guess, state.multilabel)
        places = np.asarray(bins)
        observed = np.bincount(places, counts.sums * came_true, self.bins)
        return Bins(np.bincount(places, counts.sums, self.bins), stated, observed)

    def _came_true(self, target: er.Coded, guess: list[er.Coded], multilabel: bool) -> er.Array:
        if guess:
            return np.asarray(columns_of(target, self.labels or ()) == np.asarray(guess[0]))
        return inputs.has_label(target, 1 if multilabel else self.positive)

    def resampler(self, batch: er.Batch) -> er.Resampler[Bins]:
        if inputs.is_multilabel(batch):
            return super().resampler(batch)
        guess = [batch.labels("guess")] if "guess" in batch else []
        came_true = self._came_true(batch.labels("target"), guess, multilabel=False)
        terms = np.array([np.ones(batch.size), batch["score"], came_true]) * batch.weights()
        used = er.encode(batch["bin"]).compact()
        places = np.array(used.values)

        def finish(sums: er.Array) -> Iterator[Bins]:
            for of_used_bins in sums:
                of_all_bins = np.zeros((3, self.bins))
                of_all_bins[:, places] = of_used_bins.T
                yield Bins(*of_all_bins)

        return er.Summed(terms.T, finish, used.codes.astype(np.intp))


@attrs.frozen
class BinAnyShape(AnyShape[Bins], BinProbabilities):
    """The same, for input of any shape."""


Calibration = Annotated[Bins, BinAnyShape]
