"""PPI++: the mean of a few true labels, sharpened by a judge's scores on all the rows."""

import math
from collections.abc import Iterator, Mapping, Set
from typing import Any, ClassVar, Literal, NamedTuple

import attrs
import numpy as np

import evalregistry as er

_PADDING = -100


class Moments(NamedTuple):
    """Of two columns: how many rows, their means, and the sum of their deviations' products."""

    rows: int
    means: er.Array
    product: float

    @classmethod
    def of(cls, x: er.Array, y: er.Array) -> "Moments":
        means = np.array([x.mean(), y.mean()]) if len(x) else np.zeros(2)
        return cls(len(x), means, float(np.einsum("i,i", x - means[0], y - means[1])))

    @classmethod
    def from_sums(cls, sums: er.Array, centre: er.Array) -> "Moments":
        """From the sums of 1, x, y and their product, with x and y measured from ``centre``."""
        means = sums[1:3] / max(sums[0], 1)
        return cls(round(sums[0]), centre + means, float(sums[3] - sums[1] * means[1]))

    def merged(self, other: "Moments") -> "Moments":
        if not (self.rows and other.rows):
            return self if self.rows else other
        rows, gaps = self.rows + other.rows, other.means - self.means
        between = float(gaps.prod()) * self.rows * other.rows / rows
        means = self.means + gaps * other.rows / rows
        return Moments(rows, means, self.product + other.product + between)


class Judged(NamedTuple):
    #: Of the score with itself on all rows, and with the label on the rows that have one.
    scores: Moments
    labelled: Moments

    @property
    def trust(self) -> float:
        """The weight of the judge, from 0 to 1, that makes the estimate vary least."""
        rows, labels = self.scores.rows, self.labelled.rows
        # Equal scores leave only rounding in their spread, which must not pass for a signal.
        if labels == rows or self.scores.product <= rows * (1e-14 * self.scores.means[0]) ** 2:
            return 0.0
        slope = (self.labelled.product / labels) / (self.scores.product / (rows - 1))
        return min(max(slope * (rows - labels) / rows, 0.0), 1.0)

    @property
    def estimate(self) -> float:
        if not self.labelled.rows:
            raise er.Undefined("no row has a target, so nothing shows how far off the judge is")
        score, label = self.labelled.means
        unlabelled = self.scores.rows - self.labelled.rows
        # How far the judge's mean on the other rows is from that on the labelled ones.
        gap = (self.scores.means[0] - score) * self.scores.rows / max(unlabelled, 1)
        return float(label + self.trust * gap)


@attrs.frozen
class JudgeAndLabels(er.Statistic[Judged, Judged]):
    #: The number that a row without a label has as its target, if it is not just empty.
    unlabelled: float | Literal["empty"] | None = None

    kind = "ratings"
    types: ClassVar[Mapping[str, er.ColumnType]] = {"target": "raw", "score": "number"}

    def roles(self, available: Set[str]) -> tuple[str, ...]:
        return "target", "score"

    def measure(self, batch: er.Batch) -> er.Batch:
        score, target = batch["score"], _numbers(batch, "target")
        if score.ndim != 1:
            raise er.InputError(f"{batch.where('score')} has shape {score.shape}. Give one a row.")
        known = ~np.isnan(target)
        if self.unlabelled is None:
            _check_no_stand_in(batch, target)
        elif self.unlabelled != "empty":
            known &= target != self.unlabelled
        return batch.derive({"score": score, "label": np.where(known, target, 0), "known": known})

    def summarize(self, batch: er.Batch) -> Judged:
        score, known = batch["score"], batch["known"]
        return Judged(Moments.of(score, score), Moments.of(score[known], batch["label"][known]))

    def merge(self, a: Judged, b: Judged) -> Judged:
        return Judged(a.scores.merged(b.scores), a.labelled.merged(b.labelled))

    def resampler(self, batch: er.Batch) -> er.Resampler[Judged]:
        score, label, known = (batch[name] for name in ("score", "label", "known"))
        # Sums of products lose their digits unless they are taken around the means.
        centre = np.array([score.mean(), label[known].mean() if known.any() else 0])
        x, y = score - centre[0], label - centre[1]
        terms = [np.ones(batch.size), x, x, x * x, known, known * x, known * y, known * x * y]

        def finish(replicates: er.Array) -> Iterator[Judged]:
            for sums in replicates:
                scores = Moments.from_sums(sums[:4], centre[[0, 0]])
                yield Judged(scores, Moments.from_sums(sums[4:], centre))

        return er.Summed(np.column_stack(terms), finish)


def _numbers(batch: er.Batch, role: str) -> er.Array:
    column: Any = batch.columns[role]
    if len(column.shape) != 1:
        raise er.InputError(f"{batch.where(role)} has shape {column.shape}. Give one value a row.")
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        numbers = column.astype(np.float64, copy=False)
    else:
        cells = batch.labels(role)
        # Infinity stands for a cell that is no number, since both are refused.
        read = [math.inf if found is None else found for found in map(er.as_number, cells.values)]
        numbers = np.array(read, np.float64).take(cells.codes)
    if (bad := np.isinf(numbers)).any():
        raise batch.refuse(role, bad, "which is not a finite number. Correct or empty the cell.")
    return numbers


def _check_no_stand_in(batch: er.Batch, target: er.Array) -> None:
    """Refuse the numbers that are often written in place of a label."""
    is_suspect = target == _PADDING
    # -1 is a common label too. It is in doubt only if nothing else is negative or marks a gap.
    if not is_suspect.any() and target.min() == -1 and batch["score"].min() >= 0:
        is_negative = target < 0
        is_suspect = is_negative & (target[is_negative] == -1).all()
    if is_suspect.any():
        raise batch.refuse(
            "target",
            is_suspect,
            "which often marks a row without a label. If it does here, pass "
            f"unlabelled={target[is_suspect][0]:g}. If it is a label, pass unlabelled=empty.",
        )
