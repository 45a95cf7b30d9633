"""The first half of a search: slices of one or two columns that look weak."""

from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np

from evalregistry.data.columns import Array
from evalregistry.scoring.diagnosis.features import Condition, Feature
from evalregistry.scoring.diagnosis.subsets import Subsets

PROPOSALS = 5
SMALLEST_SLICE = 30  # In units.

_STARTS = 4  # The columns whose weakest slice is tried with a second column.
# A second condition fits the noise a little in any case, so it must add more than that.
_GAIN_OF_A_SECOND_CONDITION = 1.1


class Proposal(NamedTuple):
    #: How far it falls below the others, times the root of its size.
    weakness: float
    conditions: tuple[Condition, ...]

    def holds(self, rows: Array | slice) -> Array:
        return np.asarray(np.logical_and.reduce([own.holds(rows) for own in self.conditions]))


def propose(
    subsets: Subsets, features: Sequence[Feature], rows: Array, is_comparison: bool
) -> list[Proposal]:
    """The weakest slice, then the weakest among the rows that it leaves, and so on."""
    found: list[Proposal] = []
    bins = {feature: feature.bins[rows] for feature in features}
    is_left = np.ones(len(rows), bool)
    while len(found) < PROPOSALS and is_left.sum() >= 2 * SMALLEST_SLICE:
        (overall,) = subsets.values(is_left.astype(np.intp), np.array([[0, 1]]))
        # A system that is better on the whole is not yet worse where it is less better.
        expected = min(overall, 0) if is_comparison else overall
        proposal = _Search(subsets, bins, rows, is_left, expected).weakest()
        if not proposal.conditions:
            break
        found.append(proposal)
        is_left &= ~proposal.holds(rows)
    return found


_NONE = Proposal(0.0, ())


@attrs.frozen
class _Search:
    subsets: Subsets
    bins: dict[Feature, Array]
    rows: Array
    is_left: Array
    expected: float

    def weakest(self) -> Proposal:
        singles = sorted((self._best(feature) for feature in self.bins), key=_weakest_first)
        pairs = [
            self._pair(*single.conditions) for single in singles[:_STARTS] if single.conditions
        ]
        single, pair = singles[0], min(pairs, key=_weakest_first, default=_NONE)
        return pair if pair.weakness > _GAIN_OF_A_SECOND_CONDITION * single.weakness else single

    def _pair(self, first: Condition) -> Proposal:
        """The best second condition, and then the first one's best range beside that."""
        others = [feature for feature in self.bins if feature is not first.feature]
        pair = min((self._best(own, first) for own in others), key=_weakest_first, default=_NONE)
        return self._best(first.feature, pair.conditions[-1]) if pair.conditions else pair

    def _best(self, feature: Feature, *given: Condition) -> Proposal:
        """The weakest slice that adds a condition on this column to those given."""
        is_inside = self.is_left & given[0].holds(self.rows) if given else self.is_left
        outside = feature.members.shape[1]
        groups = np.where(is_inside, self.bins[feature], np.intp(outside))
        members = np.pad(feature.members, ((0, 0), (0, 1))).astype(np.int64)
        sizes, total = members @ np.bincount(groups, minlength=outside + 1), self.is_left.sum()
        (large,) = ((sizes >= SMALLEST_SLICE) & (sizes <= total - SMALLEST_SLICE)).nonzero()
        if not len(large):
            return _NONE
        values, sizes = self.subsets.values(groups, members[large]), sizes[large]
        weakness = np.nan_to_num(self.expected - values) * np.sqrt(sizes / (1 - sizes / total))
        best = int(weakness.argmax())
        conditions = (*given, Condition(feature, int(large[best])))
        return Proposal(float(weakness[best]), conditions) if weakness[best] > 0 else _NONE


def _weakest_first(proposal: Proposal) -> float:
    return -proposal.weakness
