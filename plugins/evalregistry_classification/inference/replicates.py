"""Metrics on a whole block of replicates. On few rows, a call for each is most of the cost."""

import inspect
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_classification.counts.confusion import ConfusionTable
from evalregistry_classification.curves.ordering import ordering

_MOST_PAIRS_BY_CLASSES = 1 << 14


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
    if evidence.finished.pairs is None or not isinstance(
        summed := statistic.resampler(units), er.Summed
    ):
        return None
    table: ConfusionTable = statistic.finish(statistic.summarize(units))
    pairs = table.pairs
    if pairs is None or len(pairs.counts) * len(table.chosen) > _MOST_PAIRS_BY_CLASSES:
        return None
    if table.has_missing and table.average != "binary":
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

    return attrs.evolve(summed, finish=finish)


def accuracies(evidence: er.Evidence) -> er.Resampler[float] | None:
    def accuracy(tables: _Tables) -> er.Outcome:
        return er.Outcome(tables.tp.sum(axis=1) / (tables.tp + tables.fn).sum(axis=1))

    return rates(accuracy, evidence)


def balanced_accuracies(evidence: er.Evidence) -> er.Resampler[float] | None:
    def balanced_accuracy(tables: _Tables) -> er.Outcome:
        return er.Outcome(np.nanmean(tables.tp / (tables.tp + tables.fn), axis=1))

    return rates(balanced_accuracy, evidence)


def average_precisions(evidence: er.Evidence) -> er.Resampler[float] | None:
    """For one class's curve."""
    curves, units = evidence.finished, evidence.units
    if curves.average != "binary" or "score" not in units:
        return None
    short, sides = ordering(units, curves.labels)(curves.contests[0]).summed(units.weights())
    # For each positive score, from the highest: how many negative ones are at least as high.
    low = short.negatives.scores
    reached = len(low) - low.searchsorted(short.positives.scores[::-1])

    def finish(sums: er.Array) -> er.Array:
        hits, misses = (side[:, ::-1] for side in sides.finish(sums))
        tp, fp = hits.cumsum(axis=1), np.zeros((len(sums), len(low) + 1))
        misses.cumsum(axis=1, out=fp[:, 1:])
        predicted = fp.take(reached, axis=1)
        predicted += tp
        precisions = np.divide(tp, np.maximum(predicted, math.ulp(0), out=predicted), out=tp)
        return np.asarray(np.minimum(np.einsum("ij,ij->i", hits, precisions) / hits.sum(axis=1), 1))

    return attrs.evolve(sides, finish=finish)
