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
            stated = stated * weights
        counts = Totals.of([er.Coded(places, range(self.bins)), *keys], weights)
        return counts, np.bincount(places.ravel(), stated.ravel(), self.bins)

    def finish(self, state: Scored) -> Bins:
        counts, stated = state.sums
        bins, target, *guess = counts.keys
        if guess:
            came_true = columns_of(target, self.labels or ()) == np.asarray(guess[0])
        else:
            came_true = inputs.has_label(target, 1 if state.multilabel else self.positive)
        places = np.asarray(bins)
        observed = np.bincount(places, counts.sums * came_true, self.bins)
        return Bins(np.bincount(places, counts.sums, self.bins), stated, observed)

    def resampler(self, batch: er.Batch) -> er.Resampler[Bins]:
        state, weights = self.summarize(batch), batch.get("weight", 1.0)

        def replicates(counts: er.Array) -> Iterator[Bins]:
            for drawn in counts * weights:
                sums = self.add_up(er.Batch({**batch.columns, "weight": drawn}))
                yield self.finish(attrs.evolve(state, sums=sums))

        return replicates


Calibration = Annotated[Bins, BinProbabilities]
