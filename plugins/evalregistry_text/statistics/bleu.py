"""BLEU: the n-grams that a prediction shares with its references."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Literal, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_text.statistics.base import Notes, WordRows, ratio, reweighted
from evalregistry_text.tokens.numbered import MOST_ORDERS, Tokens, ngram_counts
from evalregistry_text.tokens.references import best

_SMOOTH_VALUES = {"floor": 0.1, "add-k": 1.0}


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
            tokens.match(self.max_order, pooled=True),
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
