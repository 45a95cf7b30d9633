"""Metrics on a block of replicates at once. On few rows, a call for each is most of the cost."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_classification.confusion import ConfusionTable

_MOST_PAIRS_BY_CLASSES = 1 << 14
_MOST_RANKED_ROWS = 2000


class _Tables(NamedTuple):
    """Stands in for a `ConfusionTable` in a rate's formula. Arrays are replicates by classes."""

    tp: er.Array
    fp: er.Array
    fn: er.Array
    tn: er.Array
    shares: er.Array
    unanswered: float = 0.0

    @property
    def average(self) -> str:
        """The one for which the formulas write no notes."""
        return "binary"

    def rate(self, part: er.Array, whole: er.Array, reason: str) -> er.Array:
        defined = whole > 0
        rates = (self.shares * part / np.where(defined, whole, 1)).sum(axis=1)
        return np.where(defined.any(axis=1), rates / self.shares.sum(axis=1), np.nan)


def rates(formula: Callable[..., er.Outcome], evidence: er.Evidence) -> er.Resampler[float] | None:
    """For a formula that reads only tp, fp, fn and tn, and averages with `ConfusionTable.rate`."""
    statistic, units = evidence.statistic, evidence.units
    pair_counts = statistic.resampler(units)
    if not isinstance(pair_counts, er.Summed):
        return None
    table: ConfusionTable = statistic.finish(statistic.summarize(units))
    pairs = table.pairs
    if pairs is None or len(pairs.counts) * len(table.chosen) > _MOST_PAIRS_BY_CLASSES:
        return None
    if table.size < len(table.labels) and table.average != "binary":  # Predictions are missing.
        return None
    actual, predicted = (
        side.codes[:, None] == table.chosen for side in (pairs.target, pairs.prediction)
    )
    cells = [actual & predicted, ~actual & predicted, actual & ~predicted, ~actual & ~predicted]
    outcomes = np.array(cells, np.float64)  # Outcomes by pairs by classes.
    if table.average == "micro":
        outcomes = outcomes.sum(axis=2, keepdims=True)
    options = {name: evidence.options[name] for name in inspect.getfullargspec(formula).kwonlyargs}

    def finish(sums: er.Array) -> Any:
        tp, fp, fn, tn = sums[:, :, 0] @ outcomes
        if table.average == "weighted":
            shares = tp + fn
        else:  # A macro average leaves out the classes that a replicate lacks.
            shares = tp + fp + fn > 0 if table.average == "macro" else np.ones_like(tp)
        return formula(_Tables(tp, fp, fn, tn, shares), **options).value

    return attrs.evolve(pair_counts, finish=finish)


def accuracies(evidence: er.Evidence) -> er.Resampler[float] | None:
    def accuracy(tables: _Tables) -> er.Outcome:
        return er.Outcome(tables.tp.sum(axis=1) / (tables.tp + tables.fn).sum(axis=1))

    return rates(accuracy, evidence)


def balanced_accuracies(evidence: er.Evidence) -> er.Resampler[float] | None:
    def balanced_accuracy(tables: _Tables) -> er.Outcome:
        return er.Outcome(np.nanmean(tables.tp / (tables.tp + tables.fn), axis=1))

    return rates(balanced_accuracy, evidence)


def average_precisions(evidence: er.Evidence) -> er.Resampler[float] | None:
    """For one curve on few rows."""
    curves, units = evidence.finished, evidence.units
    is_one_curve = len(curves.contests) == 1 and curves.contests[0].column is not None
    if not is_one_curve or "score" not in units or units.size > _MOST_RANKED_ROWS:
        return None
    curve, positives, negatives = evidence.statistic.ordered(units)[1](curves.contests[0])
    thresholds, weights = curve.positives.scores[::-1], units.weights()[:, None]
    # For each positive row, how many rows of either side score at least as much.
    reached = [
        len(side.scores) - side.scores.searchsorted(thresholds)
        for side in (curve.positives, curve.negatives)
    ]

    def replicates(counts: er.Array) -> er.Array:
        drawn = counts.T * weights
        hits, misses = drawn[positives[::-1]], drawn[negatives[::-1]]
        tp, fp = (
            np.vstack([np.zeros(len(counts)), side.cumsum(axis=0)])[places]
            for side, places in zip((hits, misses), reached, strict=True)
        )
        precisions = tp / np.where(tp > 0, tp + fp, 1)
        return np.asarray(np.minimum((hits * precisions).sum(axis=0) / hits.sum(axis=0), 1))

    return replicates
