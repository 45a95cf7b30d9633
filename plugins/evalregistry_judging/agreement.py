"""The ratings of each item, and how much they disagree within items and overall."""

import math
from collections.abc import Iterator, Sequence, Set
from typing import Any, Literal, NamedTuple, TypeAlias

import attrs
import numpy as np

import evalregistry as er
from evalregistry_judging.parts import joined_if_due

Level: TypeAlias = Literal["nominal", "ordinal", "interval", "ratio"]

_MOST_TERMS = 1 << 23  # The largest table that resampling may hold.


class Items(NamedTuple):
    """Items with two ratings or more. Those with the same ratings may be held once."""

    ratings: er.Lists
    #: How many items each row stands for.
    weights: er.Array


def _distinct(ratings: er.Lists) -> tuple[er.Lists, er.Array]:
    """The items that differ in more than the order of their ratings, and which of them each is."""
    labels, base = ratings.values, int(ratings.lengths.max()) + 1
    if len(labels.values) * math.log2(base) > 62:
        labels = labels.compact()
    if len(labels.values) * math.log2(base) > 62:
        return ratings.copy(), np.arange(len(ratings))
    # An item's key has a digit for each value: how many of its ratings have that value.
    digits = base ** np.arange(len(labels.values))
    keys = er.encode(np.add.reduceat(digits.take(labels.codes), ratings.offsets[:-1])).compact()
    examples = np.empty(len(keys.values), np.intp)
    examples[keys.codes] = np.arange(len(ratings))
    return ratings[examples].copy(), keys.codes.astype(np.intp, copy=False)


def _items(ratings: er.Lists, weights: er.Array | None) -> Items:
    distinct, places = _distinct(ratings)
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

    def measure(self, batch: er.Batch) -> er.Batch:
        ratings = batch.lists("rating")
        if "query" in batch:
            items = batch.labels("query").compact().codes
            ratings = ratings[items.argsort(kind="stable")]
            _, firsts, rows = np.unique(items, return_index=True, return_counts=True)
            lengths = np.add.reduceat(ratings.lengths, rows.cumsum() - rows)
            batch, ratings = batch.take(firsts), er.Lists.of(lengths, value=ratings.values)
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
        if "level" not in options:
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
        distinct, places = _distinct(batch.lists("rating"))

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


class Disagreement(NamedTuple):
    """Sums of the distances in ordered pairs of ratings."""

    #: Within items. An item's pairs weigh 1 / (its ratings - 1), so each rating counts once.
    observed: float
    #: Between any two of all the ratings.
    overall: float
    ratings: float


def disagreement(items: Items, level: Level) -> Disagreement:
    labels, owners = items.ratings.values, items.ratings.owners
    totals = np.bincount(labels.codes, items.weights.take(owners), len(labels.values))
    (used,) = totals.nonzero()
    if len(used) < 2:
        raise er.Undefined("all ratings are equal, so chance would give full agreement too")
    lengths, total = items.ratings.lengths, float(totals.sum())
    if level == "nominal":
        cells, counts = np.unique(owners * len(totals) + labels.codes, return_counts=True)
        within = lengths**2 - np.bincount(cells // len(totals), counts**2)
        overall = totals @ (total - totals)
    else:
        places = np.zeros(len(totals))
        places[used] = _places([labels.values[code] for code in used], totals[used], level)
        distances = _ratio_distances if level == "ratio" else _squared_distances
        within = distances(places.take(labels.codes), np.ones(len(owners)), owners)
        (overall,) = distances(places[used], totals[used], np.zeros(len(used), np.intp))
    return Disagreement(float(items.weights @ (within / (lengths - 1))), float(overall), total)


def resampler(evidence: er.Evidence) -> er.Resampler[float] | None:
    """Alpha or kappa from sums over the items, so that no replicate visits each distinct item."""
    level: Level = evidence.options.get("level") or "nominal"
    if level == "ordinal":
        return _ordinal_resampler(evidence.units)
    ratings = evidence.units.lists("rating")[:]
    labels, owners, lengths = ratings.values.compact(), ratings.owners, ratings.lengths
    width, is_alpha = len(labels.values), "level" in evidence.options
    if level != "interval" and max(len(lengths), width) * width > _MOST_TERMS:
        return None
    # The disagreement among any ratings is a quadratic form in the sums of their features.
    if level == "interval":
        values = _places(labels.values, np.ones(width), level).take(labels.codes)
        values -= values.mean()
        features = np.column_stack([np.bincount(owners, values**power) for power in range(3)])
        form = np.array([[0.0, 0, 1], [0, -2, 0], [1, 0, 0]])
    else:
        cells = np.bincount(owners * width + labels.codes, minlength=len(lengths) * width)
        features, form = cells.reshape(-1, width).astype(np.float64), 1 - np.eye(width)
        if level == "ratio":
            places = _places(labels.values, np.ones(width), level)
            totals = places + places[:, None]
            form = ((places - places[:, None]) / np.where(totals, totals, 1)) ** 2

    def finish(sums: er.Array) -> er.Array:
        observed, count, overall = sums[:, 0], sums[:, 1], _quadratic(form, sums[:, 2:])
        # If all ratings are equal, only rounding is left.
        is_defined = overall > 1e-13 * _quadratic(abs(form), abs(sums[:, 2:]))
        return np.asarray(1 - (count - is_alpha) * observed / np.where(is_defined, overall, np.nan))

    terms = np.column_stack([_quadratic(form, features) / (lengths - 1), lengths, features])
    return er.Summed(terms * evidence.units.weights()[:, None], finish)


def _ordinal_resampler(units: er.Batch) -> er.Resampler[float]:
    """Ranks change with each resample, so each visits the distinct items, in sparse products."""
    from scipy.sparse import csr_array

    ratings, distinct = _distinct(units.lists("rating"))
    labels, lengths = ratings.values.compact(), ratings.lengths[:, None]
    _, steps = np.unique(np.array(labels.values, np.float64), return_inverse=True)
    # How many ratings each item has at each step of the scale.
    counts = csr_array((np.ones(len(labels.codes)), (ratings.owners, steps.take(labels.codes))))

    def finish(sums: er.Array) -> er.Array:
        weights = np.ascontiguousarray(sums[:, :, 0].T)  # A column for each replicate.
        totals = counts.T @ weights
        count = totals.sum(axis=0)
        ranks = totals.cumsum(axis=0) - (totals + count) / 2  # Their mean is 0.
        overall = count * np.einsum("ij,ij->j", totals, ranks**2)
        within = lengths * (counts @ ranks**2) - (counts @ ranks) ** 2
        observed = np.einsum("ij,ij->j", weights, within / (lengths - 1))
        return np.asarray(1 - (count - 1) * observed / np.where(overall > 0, overall, np.nan))

    return er.Summed(units.weights()[:, None], finish, distinct)


def _quadratic(form: er.Array, rows: er.Array) -> er.Array:
    return np.asarray(np.einsum("ij,ij->i", rows @ form, rows))


def _places(values: Sequence[Any], totals: er.Array, level: Level) -> er.Array:
    """Where each value lies on the scale. For ordinal ones, that is the mean rank."""
    places = np.array(values, np.float64)
    if level == "ordinal":
        order = places.argsort()
        places[order] = totals[order].cumsum() - totals[order] / 2
    elif level == "interval":
        places -= places.min()
    return np.asarray(places / places.max())


def _squared_distances(places: er.Array, weights: er.Array, groups: er.Array) -> er.Array:
    """Each group's weighted sum of (a - b)², over its ordered pairs, without forming them."""
    sizes = np.bincount(groups, weights)
    means = np.bincount(groups, weights * places) / np.where(sizes > 0, sizes, 1)
    return 2 * sizes * np.bincount(groups, weights * (places - means.take(groups)) ** 2)


def _ratio_distances(places: er.Array, weights: er.Array, groups: er.Array) -> er.Array:
    """The same for ((a - b) / (a + b))².

    1 / (a + b)² is the integral of t² exp(-t a) exp(-t b) over log t. So at each t, the sum is one
    of squared distances with other weights. These steps give the integral to about 1e-13.
    """
    step, total = 0.25, np.zeros(groups[-1] + 1)
    for t in np.exp(np.arange(-17, math.log(40 / places[places > 0].min()), step)):
        scaled = (t * places).clip(max=700)
        total += _squared_distances(scaled, weights * np.exp(-scaled), groups)
    return step * total
