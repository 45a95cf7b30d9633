"""How much ratings disagree within items and overall, on the data and on its resamples."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

import evalregistry as er
from evalregistry_judging.statistics.ratings import Items, distinct_items

Level: TypeAlias = Literal["nominal", "ordinal", "interval", "ratio"]

_MOST_TERMS = 1 << 23  # The largest table that resampling may hold.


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

    ratings, distinct = distinct_items(units.lists("rating"))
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
