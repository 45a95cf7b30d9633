"""How often each target meets each prediction, whatever the labels mean."""

import functools
from collections.abc import Iterable, Iterator, Set
from typing import Annotated, Any

import attrs
import numpy as np

import evalregistry as er
from evalregistry_classification.inputs import LabelledStatistic, Value, labels_of
from evalregistry_classification.totals import Totals


@attrs.frozen(eq=False)
class JointCounts:
    """The pairs that occur: ``counts[i]`` rows have ``target[i]`` and ``prediction[i]``.

    In a bootstrap replicate, some counts and totals may be 0.
    """

    target: er.Coded
    prediction: er.Coded
    counts: er.Array

    @functools.cached_property
    def total(self) -> float:
        return float(self.counts.sum())

    @functools.cached_property
    def target_totals(self) -> er.Array:
        """The count of each of ``target.values``."""
        return np.bincount(self.target.codes, self.counts, len(self.target.values))

    @functools.cached_property
    def prediction_totals(self) -> er.Array:
        """The count of each of ``prediction.values``."""
        return np.bincount(self.prediction.codes, self.counts, len(self.prediction.values))

    @classmethod
    def of(cls, totals: Totals) -> "JointCounts":
        target, prediction = totals.keys
        return cls(target, prediction, totals.sums)


@attrs.frozen
class PairStatistic(LabelledStatistic[Value]):
    """A base whose measured rows are a ``target`` and a ``prediction`` label."""

    keeps_rows = False

    def checks_values(self, batch: er.Batch) -> bool:
        """Labels that were accepted once stay valid, unless they stood in an ignored row."""
        roles = self.roles(batch.keys())
        return (
            self.ignore is not None
            or "score" in roles
            or any(batch[role].ndim != 1 or batch[role].dtype.kind not in "biu" for role in roles)
        )

    def summarize(self, batch: er.Batch) -> Any:
        return Totals.of(_pair(batch), batch.get("weight"))

    def summarize_groups(self, batch: er.Batch, groups: er.Array, count: int) -> Iterable[Any]:
        return Totals.by_group(_pair(batch), batch.get("weight"), groups, count)


@attrs.frozen
class CountPairs(PairStatistic[JointCounts]):
    """Counts pairs of labels, which the two sides need not share."""

    swappable = False

    def roles(self, available: Set[str]) -> tuple[str, ...]:
        return er.with_weight(available, "target", "prediction")

    def measure(self, batch: er.Batch) -> er.Batch:
        batch, notes = self.without_ignored(batch)
        columns = {role: labels_of(batch, role) for role in ("target", "prediction")}
        return batch.derive(columns, notes)

    def finish(self, state: Totals) -> JointCounts:
        return JointCounts.of(state)

    def resampler(self, batch: er.Batch) -> er.Resampler[JointCounts]:
        totals = self.summarize(batch)
        return reweighter(self.finish(totals), totals, batch)


def reweighter(pairs: JointCounts, totals: Totals, batch: er.Batch) -> er.Summed[JointCounts]:
    """Replicates of the pairs that were counted, as ``totals``, from this batch."""

    def finish(sums: er.Array) -> Iterator[JointCounts]:
        return (JointCounts(pairs.target, pairs.prediction, counts) for counts in sums[:, :, 0])

    return er.Summed(batch.weights()[:, None], finish, totals.places(_pair(batch)))


def _pair(batch: er.Batch) -> list[er.Coded]:
    return [batch.labels("target"), batch.labels("prediction")]


Contingency = Annotated[JointCounts, CountPairs]
