"""A series' scale: how much its history changes over one season."""

import itertools

import numpy as np

import evalregistry as er

_ENTRIES = 1 << 16  # So many values stay in the cache from one pass over them to the next.
_ROUNDING = 2 * np.finfo(float).eps


def scales(histories: er.Lists, season: int) -> er.Array:
    """For each history, the mean absolute change and the root mean squared one, as two columns.

    They are NaN if it has no two values a season apart. A change to or from a gap is left out.
    """
    cuts = histories.offsets.searchsorted(np.arange(0, histories.offsets[-1], _ENTRIES))
    cuts = np.unique([0, *cuts, len(histories)])
    parts = (histories[start:stop] for start, stop in itertools.pairwise(cuts))
    return np.concatenate([_scales(part, season) for part in parts])


def _scales(histories: er.Lists, season: int) -> er.Array:
    found = np.full((len(histories), 2), np.nan)
    (usable,) = (histories.lengths > season).nonzero()
    if not len(usable):
        return found
    values, starts = histories.values, histories.offsets[usable]
    changes = np.zeros(len(values) - season + 1)  # One more, so that every end is an index.
    counts = histories.lengths[usable] - season
    # Every second span crosses from one series to the next.
    spans = np.column_stack([starts, starts + counts]).ravel()

    def totals(terms: er.Array) -> er.Array:
        return np.asarray(np.add.reduceat(terms, spans, dtype=np.float64)[::2])

    np.subtract(values[season:], values[:-season], out=changes[:-1])
    if (gaps := np.isnan(changes)).any():
        changes[gaps], counts = 0, counts - totals(gaps)
    with np.errstate(invalid="ignore", over="ignore"):
        found[usable, 0] = totals(np.abs(changes, out=changes)) / counts
        found[usable, 1] = np.sqrt(totals(np.square(changes, out=changes)) / counts)
    # Changes that rounding alone makes, as from 0.3 to 0.1 + 0.2, leave a history flat.
    found[usable[found[usable, 0] <= _ROUNDING * np.abs(values[starts])]] = 0
    return found
