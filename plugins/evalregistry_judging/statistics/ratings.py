"""The ratings of each item, for the metrics of agreement."""

import math
from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_judging.statistics import joined_if_due

_CHUNK_RATINGS = 1 << 18


class Items(NamedTuple):
    """Items with two ratings or more. Those with the same ratings may be held once."""

    ratings: er.Lists
    #: How many items each row stands for.
    weights: er.Array


def distinct_items(ratings: er.Lists) -> tuple[er.Lists, er.Array]:
    """The items that differ in more than the order of their ratings, and which of them each is."""
    # Reading past the ratings of a few items that were left out is faster than a copy without them.
    if len(ratings.fields["value"]) > 2 * ratings.lengths.sum():
        ratings = er.Lists.of(ratings.lengths, value=ratings.values)
    labels, base = ratings.fields["value"], int(ratings.lengths.max()) + 1
    if len(labels.values) * math.log2(base) > 62:
        labels = labels.compact()
    if len(labels.values) * math.log2(base) > 62:
        return ratings.copy(), np.arange(len(ratings))
    # An item's key has a digit for each value: how many of its ratings have that value.
    digits = base ** np.arange(len(labels.values))
    totals = np.zeros(len(labels) + 1, np.int64)
    digits.take(labels.codes).cumsum(out=totals[1:])  # An overflow cancels in the difference.
    ends = ratings.starts + ratings.lengths
    keys = er.encode(totals.take(ends) - totals.take(ratings.starts)).compact()
    examples = np.empty(len(keys.values), np.intp)
    examples[keys.codes] = np.arange(len(ratings))
    return ratings[examples].copy(), keys.codes.astype(np.intp, copy=False)


def _items(ratings: er.Lists, weights: er.Array | None) -> Items:
    distinct, places = distinct_items(ratings)
    return Items(distinct, np.bincount(places, weights).astype(np.float64))


def _joined(parts: Sequence[Items]) -> Items:
    if len(parts) == 1:
        return parts[0]
    ratings, weights = zip(*parts, strict=True)
    return _items(er.Lists.concatenate(ratings), np.concatenate(weights))


@attrs.frozen
class KeepItems(er.Statistic[list[Items], Items]):
    """Ordinal distances depend on all the data, so the state keeps each distinct item."""

    kind = "ratings"
    key = "query"

    def roles(self, available: Set[str]) -> tuple[str, ...]:
        return er.with_weight(available, "rating", *({"query"} & available))

    def chunk_size(self, batch: er.Batch) -> int:
        if "query" in batch:  # These rows are held, so chunks would only have to be joined again.
            return batch.size
        ratings = int(batch.lists("rating").lengths.sum())
        return max(_CHUNK_RATINGS * batch.size // max(ratings, batch.size), 1)

    def measure(self, batch: er.Batch) -> er.Batch:
        ratings = batch.lists("rating")
        ratings = er.Lists.of(ratings.lengths, value=ratings.values)  # Only this chunk's.
        if "query" in batch:
            items = batch.labels("query").compact().codes
            order, rows = items.argsort(kind="stable"), np.bincount(items)
            ratings, starts = ratings[order], rows.cumsum() - rows
            ratings = er.Lists.of(np.add.reduceat(ratings.lengths, starts), value=ratings.values)
            batch = batch.take(order[starts])
        lone, unrated = (int(np.count_nonzero(ratings.lengths == count)) for count in (1, 0))
        if lone or unrated:
            (kept,) = (ratings.lengths > 1).nonzero()
            batch, ratings = batch.derive({}).take(kept), ratings[kept]
        notes = {"items with one rating left out": lone, "items with no rating left out": unrated}
        return batch.derive({"rating": ratings}, notes)

    def summarize(self, batch: er.Batch) -> list[Items]:
        return [_items(batch.lists("rating")[:], batch.get("weight"))]

    def merge(self, a: list[Items], b: list[Items]) -> list[Items]:
        return joined_if_due(a + b, lambda part: len(part.weights), _joined)

    def resolve(self, states: Sequence[list[Items]], options: er.Options) -> er.Options:
        parts = [part.ratings for state in states for part in state]
        if "level" not in options:  # The metric is fleiss_kappa.
            _check_equal_counts(parts)
        elif options["level"] is None:
            values = {value for part in parts for value in part.values.compact().values}
            if sum(not isinstance(value, str) for value in values) > 2:
                raise er.UsageError(
                    "The ratings are numbers with more than two values, so krippendorff_alpha "
                    "needs their level: level=nominal for codes, level=ordinal for ranks or "
                    "stars, level=interval or level=ratio for measurements."
                )
            return {"level": "nominal"}
        return {}

    def finish(self, state: list[Items]) -> Items:
        return _joined(state)

    def resampler(self, batch: er.Batch) -> er.Resampler[Items]:
        distinct, places = distinct_items(batch.lists("rating"))

        def finish(replicates: er.Array) -> Iterator[Items]:
            return (Items(distinct, sums[:, 0]) for sums in replicates)

        return er.Summed(batch.weights()[:, None], finish, places)


def _check_equal_counts(parts: Sequence[er.Lists]) -> None:
    counts = np.concatenate([part.lengths for part in parts])
    if counts.min() < counts.max():
        raise er.InputError(
            f"The items have from {counts.min()} to {counts.max()} ratings, but fleiss_kappa needs "
            "the same number for each. Use krippendorff_alpha, which allows unequal numbers."
        )
