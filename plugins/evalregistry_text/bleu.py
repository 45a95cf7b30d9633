"""BLEU."""

import math
from collections.abc import Iterable, Sequence
from typing import Annotated, Literal, NamedTuple, TypeAlias

import attrs
import numpy as np

import evalregistry as er
from evalregistry_text.statistics import Notes, WordRows
from evalregistry_text.tokens import MOST_ORDERS, Tokens, ngram_counts

Smoothing: TypeAlias = Literal["exp", "floor", "add-k", "none"]


class Overlap(NamedTuple):
    """Sums over segments: the lengths, and each order's matched and predicted n-grams."""

    length: float
    reference_length: float
    matches: list[float]
    totals: list[float]

    @classmethod
    def of(cls, row: list[float]) -> "Overlap":
        orders = len(row) // 2 - 1
        return cls(row[0], row[1], row[2 : 2 + orders], row[2 + orders : -1])

    @property
    def brevity_penalty(self) -> float:
        if self.length >= self.reference_length:
            return 1.0
        return math.exp(1 - self.reference_length / self.length) if self.length else 0.0


@attrs.frozen
class CountNgrams(WordRows[Overlap]):
    max_order: Annotated[int, er.Within(1, MOST_ORDERS)] = 4

    def columns(self, batch: er.Batch, tokens: Tokens, notes: Notes) -> Iterable[er.Array]:
        excess = tokens.expected - tokens.predicted[tokens.layout.owners]
        closest = tokens.layout.best(-2 * np.abs(excess) - (excess > 0))  # A tie: the shorter.
        return (
            tokens.predicted,
            tokens.expected[closest],
            tokens.match(self.max_order, pooled=True).counts,
            ngram_counts(tokens.predicted, self.max_order),
        )

    def resolve(self, states: Sequence[er.Sums], options: er.Options) -> er.Options:
        smoothing = {"smooth_value": _SMOOTH_VALUES.get(options.get("smooth"))}
        return {**super().resolve(states, options), **smoothing}

    def finish(self, state: er.Sums) -> Overlap:
        return Overlap.of(state.total.tolist())


Ngrams = Annotated[Overlap, CountNgrams]

_SMOOTH_VALUES: dict[str | None, float] = {"floor": 0.1, "add-k": 1.0}


def _precisions(counts: Overlap, smooth: Smoothing, value: float | None) -> list[float]:
    """The smoothed precision of each order that the predictions are long enough to have."""
    value = _SMOOTH_VALUES.get(smooth, 0.0) if value is None else value
    precisions, credit = list[float](), 1.0
    for matches, total in zip(counts.matches, counts.totals, strict=True):
        if smooth == "add-k" and precisions:
            matches, total = matches + value, total + value
        if not total:
            break
        if not matches and smooth == "exp":
            matches = credit = credit / 2
        elif not matches and smooth == "floor":
            matches = value
        precisions.append(matches / total)
    return precisions


def _score(counts: Overlap, precisions: list[float], effective_order: bool) -> float:
    is_short = len(precisions) < len(counts.totals) and not effective_order
    if is_short or not counts.matches[0] or not all(precisions):
        return 0.0
    return counts.brevity_penalty * math.exp(sum(map(math.log, precisions)) / len(precisions))


def _segment_scores(evidence: er.Evidence) -> er.Array:
    smoothing = evidence.options["smooth"], evidence.options["smooth_value"]
    segments = map(Overlap.of, evidence.units["rows"].tolist())
    return np.array([_score(each, _precisions(each, *smoothing), True) for each in segments])


_PRECISIONS = [f"precision_{order + 1}" for order in range(MOST_ORDERS)]


@er.metric(higher_is_better=True, range=(0, 1), samples=_segment_scores)
def bleu(
    counts: Ngrams,
    *,
    smooth: Smoothing = "exp",
    smooth_value: Annotated[float, er.Within(0, 1000)] | None = None,
    effective_order: bool = False,
) -> er.Outcome:
    """Corpus BLEU: the share of predicted n-grams that a reference has, less for short output.

    The geometric mean of the clipped precisions of orders 1 to max_order, pooled over all segments,
    times exp(1 - r / c) if the predictions' length c is below r, the sum of the closest reference
    lengths. It equals sacreBLEU's corpus score divided by 100. The details give the precisions,
    the brevity penalty and both lengths.

    smooth says what an order without a match counts as: exp (1/2, then 1/4 ... of a match), floor
    (smooth_value, 0.1) or none; add-k adds smooth_value (1) to the counts above order 1.
    effective_order leaves out the orders that the predictions are too short for, as the scores of
    single segments always do.

    Papineni et al. 2002; Post 2018; smoothing by Chen and Cherry 2014.
    """
    precisions = _precisions(counts, smooth, smooth_value)
    value, notes = _score(counts, precisions, effective_order), []
    if not value and counts.matches[0] and not all(counts.matches):
        order = counts.matches.index(0)
        notes = [f"0 because no {order + 1}-gram matches; for short texts try max_order={order}"]
    shown = precisions if counts.matches[0] else []
    details = dict(zip(_PRECISIONS, shown + [0] * (len(counts.totals) - len(shown)), strict=False))
    details["brevity_penalty"] = counts.brevity_penalty
    details["length"], details["reference_length"] = counts.length, counts.reference_length
    return er.Outcome(value, notes, details)
