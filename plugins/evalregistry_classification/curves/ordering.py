"""A curve that knows the row of each score, so that it can be reweighted without a new sort."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

import evalregistry as er
from evalregistry_classification.arrays import changes
from evalregistry_classification.curves.averaging import Contest
from evalregistry_classification.curves.curve import Curve, Side, count_below, count_up_to
from evalregistry_classification.curves.sorting import sorted_payload, sorted_scores
from evalregistry_classification.curves.sources import Kept, Rows


class Ordered(NamedTuple):
    curve: Curve
    #: The row of each score, on either side.
    positives: er.Array
    negatives: er.Array

    def reweighted(self, weights: er.Array) -> Curve:
        return self.curve.reweighted(weights.take(self.positives), weights.take(self.negatives))

    def summed(self, weights: er.Array) -> tuple[Curve, er.Summed[Any]]:
        """A shorter curve of the same shape, and a resampler of the weights on its two sides.

        Equal positive scores become one, and so do negative ones that no positive score parts.
        Where few rows are positive, a replicate then takes far less than a pass over the rows.
        """
        high, low = self.curve.positives.scores, self.curve.negatives.scores
        places = count_below(high, low) + count_up_to(high, low) if len(low) else low
        starts = changes(high)[:-1], changes(places)[:-1]
        short = Curve(Side(high[starts[0]]), Side(low[starts[1]])).located()
        bins = np.empty(len(weights), np.intp)
        bins[np.concatenate([self.positives, self.negatives])] = np.concatenate(starts).cumsum() - 1
        ends = [len(short.positives.scores)]
        return short, er.Summed(weights[:, None], lambda sums: np.hsplit(sums[:, :, 0], ends), bins)


def ordering(rows: er.Batch, labels: Sequence[Any]) -> Callable[[Contest], Ordered]:
    """A function that gives any curve of these measured rows, and sorts each only once."""
    numbered = Kept([Rows.of(rows, np.arange(rows.size))], labels)

    @functools.cache
    def ordered(contest: Contest) -> Ordered:
        pieces = numbered.pieces(contest)
        curve = Curve(Side(sorted_scores(pieces, 0)), Side(sorted_scores(pieces, 1))).located()
        return Ordered(curve, sorted_payload(pieces, 0), sorted_payload(pieces, 1))

    return ordered
