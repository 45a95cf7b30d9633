"""What a formula receives: for each query, what its ranks hold.

Where tied documents are averaged over, a rank holds the expected value over their orders, so one
formula serves rankings with and without ties.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_ranking.ordering import first_of_each, highest_first

#: Turns grades into gains, or into chances.
OfGrades = Callable[[er.Array], er.Array]

_NEGLIGIBLE = 45  # A chance of exp(-45) is lost in the rounding of a float.
# The time for a tie grows with the square of its positive grades that a reader may pass.
_MOST_PASSED = 10_000


@attrs.frozen(eq=False)
class Places:
    """Values at some ranks of some queries, as three arrays of one length. Other ranks hold 0.

    ``query`` counts from 0 and ``rank`` from 1. ``queries`` is the number of all queries.
    """

    queries: int
    query: er.Array
    rank: er.Array
    value: er.Array

    def sum(self, weights: Any = None) -> er.Array:
        """For each query, the sum of its values, each times its entry of ``weights`` if given."""
        values = self.value if weights is None else self.value * weights
        return np.bincount(self.query, values, self.queries).astype(np.float64, copy=False)


@attrs.frozen(eq=False)
class Hits(Places):
    """Ranks with relevant documents. The value is 1, or within a tie the chance of one."""

    #: The expected number of relevant documents down to this rank, if this rank holds one.
    found: er.Array


class _Documents(NamedTuple):
    """Judged documents in the rankings, by query and then best first."""

    query: er.Array
    above: er.Array
    tied: er.Array
    grade: er.Array

    def where(self, kept: er.Array) -> "_Documents":
        if kept.all():
            return self
        (places,) = kept.nonzero()
        return _Documents(*(column.take(places) for column in self))

    def within(self, k: int | None) -> "_Documents":
        return self if k is None else self.where(self.above < k)


@attrs.define(eq=False, init=False)
class _Ties:
    """Documents grouped by their place. A document that ties with no other is a group of one.

    A tie of n documents covers n ranks. Each such rank within the cutoff is a *slot*.
    """

    #: Where each group starts among the documents, and how many of them it has.
    heads: er.Array
    counts: er.Array
    query: er.Array
    above: er.Array
    #: The number of ranks that each group covers, and the number of its slots.
    size: er.Array
    spans: er.Array

    def __init__(self, documents: _Documents, k: int | None) -> None:
        is_first = first_of_each(documents.query, documents.above)
        (self.heads,) = is_first.nonzero()
        self.counts = np.append(self.heads[1:], len(is_first)) - self.heads
        self.query, self.above, self.size, _ = documents.where(is_first)
        self.spans = self.size if k is None else np.minimum(self.size, k - self.above)

    def sum(self, values: er.Array) -> er.Array:
        return values if len(values) == len(self.heads) else np.add.reduceat(values, self.heads)

    def spread(self, values: er.Array) -> er.Array:
        """Repeat each group's value for each of its slots."""
        return values if self._is_plain else values.repeat(self.spans)

    @functools.cached_property
    def _is_plain(self) -> bool:
        return bool((self.spans == 1).all())

    @functools.cached_property
    def offset(self) -> er.Array:
        """Each slot's place in its group."""
        return self.spans - 1 if self._is_plain else er.Lists.of(self.spans).places

    def slots(self) -> tuple[er.Array, er.Array]:
        """The query and the rank of each slot."""
        return self.spread(self.query), self.spread(self.above + 1) + self.offset


def _before(values: er.Array, query: er.Array) -> er.Array:
    """For whole numbers, the sum of the earlier ones of the same query."""
    total = values.cumsum() - values
    return total - np.maximum.accumulate(total * first_of_each(query))  # type: ignore[no-any-return]


def _product_before(values: er.Array, query: er.Array) -> er.Array:
    """The product of the earlier values of the same query, in a few doubling steps."""
    product = np.ones(len(values))
    product[1:] = np.where(query[1:] == query[:-1], values[:-1], 1.0)
    step = 1
    while (same := query[step:] == query[:-step]).any():
        product[step:] *= np.where(same, product[:-step], 1.0)
        step *= 2
    return product


@attrs.frozen(eq=False)
class Rankings:
    """The rankings of some queries, which a formula gets through a parameter of type `Ranked`.

    Every method's ``k`` is a cutoff, or None for the whole ranking.

    Example:
        >>> import evalregistry as er
        >>> from evalregistry_ranking import Ranked
        >>> @er.mean_metric(higher_is_better=True)
        ... def hits(rankings: Ranked, *, k: int = 10):
        ...     return rankings.hits(k).sum()
        >>> er.evaluate(hits, target=[{"a", "b"}], prediction=[["a", "c", "b"]])["hits"]
        2.0
    """

    _judgments: er.Lists
    _placed: er.Lists
    #: The number of documents that each query ranks.
    lengths: er.Array
    _level: float

    @property
    def size(self) -> int:
        """The number of queries."""
        return len(self.lengths)

    @functools.cached_property
    def _judged(self) -> _Documents:
        return _Documents(self._placed.owners, **self._placed.flat)

    @functools.cached_property
    def _relevant(self) -> _Documents:
        return self._judged.where(self._judged.grade >= self._level)

    def _is_irrelevant(self, grades: er.Array) -> er.Array:
        return np.asarray((grades >= 0) & (grades < self._level))

    def _count(self, marked: er.Array) -> er.Array:
        return self._judgments.count(marked.nonzero()[0])

    @functools.cached_property
    def relevant(self) -> er.Array:
        """The number of each query's relevant documents, ranked or not."""
        return self._count(self._judgments.flat["grade"] >= self._level)

    @functools.cached_property
    def irrelevant(self) -> er.Array:
        """The number judged not relevant. A negative grade is neither, as in trec_eval."""
        return self._count(self._is_irrelevant(self._judgments.flat["grade"]))

    def hits(self, k: int | None = None) -> Hits:
        """The ranks of the relevant documents."""
        ties = _Ties(self._relevant.within(k), k)
        others = (ties.counts - 1) / np.maximum(ties.size - 1, 1)
        earlier = _before(ties.counts, ties.query)
        found = ties.spread(earlier + 1) + ties.spread(others) * ties.offset
        return Hits(self.size, *ties.slots(), ties.spread(ties.counts / ties.size), found)

    def judged(self, k: int | None = None) -> Places:
        """The ranks of the documents with any grade."""
        return self._places(self._judged.within(k), np.ones_like, k)

    def gains(self, gain: OfGrades, k: int | None = None) -> Places:
        """The ranks of the documents with a grade above 0, and the ``gain`` of those grades."""
        return self._places(self._positive(k), gain, k)

    def _positive(self, k: int | None) -> _Documents:
        documents = self._judged.within(k)
        return documents.where(documents.grade > 0)

    def _places(self, documents: _Documents, gain: OfGrades, k: int | None) -> Places:
        ties = _Ties(documents, k)
        values = ties.sum(gain(documents.grade)) / ties.size
        return Places(self.size, *ties.slots(), ties.spread(values))

    @functools.cached_property
    def _best(self) -> er.Lists:
        """The positive grades, from the highest down."""
        grades = highest_first(self._judgments, "grade")
        return er.Lists(self._judgments.offsets[:-1], self._count(grades > 0), {"grade": grades})

    def ideal(self, gain: OfGrades, k: int | None = None) -> Places:
        """The `gains` of the best possible ranking."""
        best = self._best
        if k is not None:
            best = er.Lists(best.starts, np.minimum(best.lengths, k), best.fields)
        return Places(self.size, best.owners, best.places + 1, gain(best.flat["grade"]))

    def first_hits(self, k: int | None = None) -> Places:
        """The rank of the first relevant document."""
        documents = self._relevant.within(k)
        query, above = documents.query, documents.above
        best = np.empty(self.size, np.intp)
        (heads,) = first_of_each(query).nonzero()
        best[query[heads]] = above[heads]
        return self._cascade(documents.where(above == best[query]), np.ones_like, k)

    def stops(self, chance: OfGrades, k: int | None = None) -> Places:
        """The chance that a reader stops at each rank.

        The reader goes down the ranking, and stops at a positive grade with ``chance(grade)``.
        """
        return self._cascade(self._positive(k), chance, k)

    def _cascade(self, documents: _Documents, chance: OfGrades, k: int | None) -> Places:
        chances, ties = chance(documents.grade), _Ties(documents, k)
        reach = _product_before(1 - chances, documents.query)[ties.heads]
        if ties.size.max(initial=1) > 1:
            # By Maclaurin's inequality, the chance of passing more of a tie's ranks than this is
            # negligible. Leaving those ranks out keeps the work linear.
            enough = _NEGLIGIBLE * ties.size / np.maximum(ties.sum(chances), 1)
            ties.spans = np.minimum(ties.spans, enough).astype(np.intp)
            chances = _stops_in_ties(ties, chances)
        return Places(self.size, *ties.slots(), ties.spread(reach) * chances)

    def irrelevant_above(self) -> Places:
        """For bpref: ``value`` relevant documents have exactly ``rank`` irrelevant ones above."""
        judged = self._judged
        ties = _Ties(judged, None)
        good = ties.sum((judged.grade >= self._level).astype(np.intp))
        bad = ties.sum(self._is_irrelevant(judged.grade).astype(np.intp))
        # In a tie, a relevant document is as likely to follow any number of the irrelevant ones.
        ties.above, ties.spans = _before(bad, ties.query) - 1, (bad + 1) * (good > 0)
        return Places(self.size, *ties.slots(), ties.spread(good / (bad + 1)))


def _stops_in_ties(ties: _Ties, chances: er.Array) -> er.Array:
    """For each slot, the chance over all orders that a reader who enters its group stops there."""
    if (most := (ties.counts * ties.spans // ties.size).max()) > _MOST_PASSED:
        raise er.InputError(
            f"A reader may pass {most:,} documents with a positive grade that share one score, but "
            f"ties=average has a limit of {_MOST_PASSED:,}. Give a cutoff, as in err@20."
        )
    # The chance of passing the first j of a tie's n documents is a mean over all subsets of size j.
    # Start from the documents that satisfy nobody, for which it is 1, and add one document with a
    # positive grade in each round. Groups with more such documents are put first, so that the
    # slots that a round still has to update are a prefix of the array.
    group = ties.spread(np.arange(len(ties.heads)))
    order = (-ties.counts[group]).argsort(kind="stable")
    group, j = group[order], ties.offset[order] + 1.0
    counts, heads, is_later = ties.counts[group], ties.heads[group], j > 1
    present = (ties.size - ties.counts)[group].astype(np.float64)
    fails, passed = 1 - chances, np.ones(len(j) + 1)  # A slot's value follows that of j - 1.
    for added, end in enumerate((-counts).searchsorted(-np.arange(counts[0])).tolist()):
        share = np.minimum(j[:end] / (present[:end] + (added + 1)), 1)
        fewer = np.where(is_later[:end], passed[:end], 1) * fails[added:].take(heads[:end])
        own = passed[1 : end + 1]
        own += share * (fewer - own)
    stops = np.empty(len(j))
    stops[order] = np.where(is_later, passed[:-1], 1) - passed[1:]
    return stops
