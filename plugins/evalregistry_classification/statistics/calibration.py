"""Stated probabilities against how often they came true, in bins of equal width."""

from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_classification.arrays import largest
from evalregistry_classification.counts.totals import Totals
from evalregistry_classification.inputs.cells import (
    LEFT_OUT,
    counted_cells,
    has_label,
    is_multilabel,
)
from evalregistry_classification.inputs.columns import columns_of
from evalregistry_classification.inputs.scores import checked_probabilities
from evalregistry_classification.statistics.scores import Scored, ScoreStatistic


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
        if stated.ndim == 2 and not is_multilabel(batch):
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
        if stated.ndim == 2 and (counted := counted_cells(units["target"])) is not None:
            weights = counted * (1.0 if weights is None else weights)
        if weights is not None:
            stated = stated * weights
        counts = Totals.of([er.Coded(places, range(self.bins)), *keys], weights)
        return counts, np.bincount(places.ravel(), stated.ravel(), self.bins)

    def finish_plain(self, state: Scored) -> Bins:
        counts, stated = state.sums
        bins, target, *guess = counts.keys
        came_true = self._came_true(target, guess, state.multilabel)
        places = np.asarray(bins)
        observed = np.bincount(places, counts.sums * came_true, self.bins)
        return Bins(np.bincount(places, counts.sums, self.bins), stated, observed)

    def _came_true(self, target: er.Coded, guess: list[er.Coded], multilabel: bool) -> er.Array:
        if guess:
            return np.asarray(columns_of(target, self.labels or ()) == np.asarray(guess[0]))
        return has_label(target, 1 if multilabel else self.positive)

    def plain_resampler(self, rows: er.Batch) -> er.Resampler[Bins]:
        guess = [rows.labels("guess")] if "guess" in rows else []
        came_true = self._came_true(rows.labels("target"), guess, is_multilabel(rows))
        owners = np.arange(rows.size).repeat(came_true.size // rows.size)
        weights = rows.weights().take(owners)
        if is_multilabel(rows):
            weights *= rows["target"].ravel() != LEFT_OUT
        terms = np.array([weights, rows["score"].ravel() * weights, came_true.ravel() * weights])
        used = er.encode(rows["bin"].ravel()).compact()
        places = np.array(used.values)

        def finish(sums: er.Array) -> Iterator[Bins]:
            for of_used_bins in sums:
                of_all_bins = np.zeros((3, self.bins))
                of_all_bins[:, places] = of_used_bins.T
                yield Bins(*of_all_bins)

        return er.Summed(terms.T, finish, used.codes.astype(np.intp), owners)


Calibration = Annotated[Bins, BinProbabilities]
