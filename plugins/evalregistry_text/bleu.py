"""BLEU."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Literal, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_text.references import best
from evalregistry_text.statistics import Notes, WordRows, ratio, reweighted
from evalregistry_text.tokens import MOST_ORDERS, Tokens, ngram_counts

_SMOOTH_VALUES = {"floor": 0.1, "add-k": 1.0}
_PRECISIONS = [f"precision_{order + 1}" for order in range(MOST_ORDERS)]


class Overlap(NamedTuple):
    """BLEU and its parts. The lists have an entry for each order."""

    score: float
    brevity_penalty: float
    length: float
    reference_length: float
    precisions: list[float]
    matches: list[float]
    totals: list[float]


@attrs.frozen
class CountNgrams(WordRows[Overlap]):
    """A segment's row: both lengths, and each order's matched and predicted n-grams."""

    max_order: Annotated[int, er.Within(1, MOST_ORDERS)] = 4
    smooth: Literal["exp", "floor", "add-k", "none"] = attrs.field(default="exp", eq=False)
    smooth_value: Annotated[float, er.Within(0, 1000)] | None = attrs.field(default=None, eq=False)
    effective_order: bool = attrs.field(default=False, eq=False)

    def columns(self, batch: er.Batch, tokens: Tokens, notes: Notes) -> Iterable[er.Array]:
        excess = tokens.expected - tokens.predicted[tokens.references.owners]
        # Of two references that are equally close in length, the shorter counts.
        closest = best(tokens.references, -2 * np.abs(excess) - (excess > 0))
        return (
            tokens.predicted,
            tokens.expected[closest],
            tokens.match(self.max_order, pooled=True).counts,
            ngram_counts(tokens.predicted, self.max_order),
        )

    def resolve(self, states: Sequence[er.Sums], options: er.Options) -> er.Options:
        value = _SMOOTH_VALUES.get(options["smooth"])
        return {**super().resolve(states, options), "smooth_value": value}

    def parts(self, rows: er.Array) -> tuple[er.Array, ...]:
        """The fields of `Overlap`, for many rows at once."""
        orders = self.max_order
        length, expected = rows[:, 0], rows[:, 1]
        matches, totals = rows[:, 2 : 2 + orders], rows[:, 2 + orders : -1]
        value = _SMOOTH_VALUES.get(self.smooth) if self.smooth_value is None else self.smooth_value
        hits, tries, missing = matches, totals, matches == 0
        if self.smooth == "add-k":
            added = (np.arange(orders) > 0) * (value or 0)
            hits, tries = matches + added, totals + added
        elif self.smooth != "none":
            granted = 0.5 ** missing.cumsum(1) if self.smooth == "exp" else value
            # Small weights can make a total less than 1. A precision must still not pass 1.
            hits = matches + missing * granted * np.minimum(totals, 1)
        precisions = ratio(hits * ~missing[:, :1], tries)
        exponents: er.Array | float = 1 / orders
        if self.effective_order:
            exponents = ratio(tries > 0, (tries > 0).sum(1, keepdims=True))
        penalty = np.exp(np.minimum(1 - ratio(expected, length), 0)) * (length > 0)
        score = penalty * (precisions**exponents).prod(1)
        return score, penalty, length, expected, precisions, matches, totals

    def _overlaps(self, rows: er.Array) -> Iterator[Overlap]:
        return map(Overlap, *(part.tolist() for part in self.parts(rows)))

    def finish(self, state: er.Sums) -> Overlap:
        return next(self._overlaps(state.total[None]))

    def resampler(self, batch: er.Batch) -> er.Resampler[Overlap]:
        return reweighted(batch, self._overlaps)


#: BLEU's counts, precisions and brevity penalty, with all of its options.
Ngrams = Annotated[Overlap, CountNgrams]


def _segment_scores(evidence: er.Evidence) -> er.Array:
    by_segment: CountNgrams = attrs.evolve(evidence.statistic, effective_order=True)
    return by_segment.parts(evidence.units["rows"])[0]


@er.metric(higher_is_better=True, range=(0, 1), samples=_segment_scores, known_as=["sacre_bleu"])
def bleu(counts: Ngrams) -> er.Outcome:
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
    notes = []
    if not counts.score and counts.matches[0] and not all(counts.matches):
        order = counts.matches.index(0)
        notes = [f"0 because no {order + 1}-gram matches; for short texts try max_order={order}"]
    details = dict(zip(_PRECISIONS, counts.precisions, strict=False))
    details["brevity_penalty"] = counts.brevity_penalty
    details["length"], details["reference_length"] = counts.length, counts.reference_length
    return er.Outcome(counts.score, notes, details)
