"""Kendall's correlation, for which both columns are kept."""

import math

import attrs
import numpy as np

import evalregistry as er
from evalregistry_regression.pairs import Pairs
from evalregistry_regression.ranks import RankCorrelation
from evalregistry_regression.statistics import by_output


@attrs.frozen
class PairCorrelation(RankCorrelation):
    """Finishes to tau-b of each output: NaN where a side is constant."""

    def finish(self, state: list[er.Batch]) -> er.Array:
        rows = er.Batch.concatenate(state)
        return np.array([_tau(pairs, rows.get("weight")) for pairs in _pairs(rows)])

    def resampler(self, batch: er.Batch) -> er.Resampler[er.Array]:
        outputs, weight = _pairs(batch), batch.weights()
        return lambda counts: (
            np.array([_tau(pairs, drawn) for pairs in outputs]) for drawn in counts * weight
        )


def _pairs(rows: er.Batch) -> list[Pairs]:
    return list(map(Pairs.of, by_output(rows["target"]), by_output(rows["prediction"])))


def _tau(pairs: Pairs, weight: er.Array | None) -> float:
    if weight is not None:
        weight = weight.take(pairs.first.order) / weight.max()  # Their products must not overflow.
    counts = pairs.count(weight)
    at_level = np.bincount(pairs.second, weight).astype(np.float64)
    untied = float(np.einsum("i,i", at_level[1:], at_level[:-1].cumsum()))
    scale = math.sqrt(sum(counts)) * math.sqrt(untied)
    return (counts.agreeing - counts.opposed) / scale if scale else math.nan
