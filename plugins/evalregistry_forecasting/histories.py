"""What each series' history shows: its scale, where it ends, and how its times are spaced."""

import itertools
from collections.abc import Callable

import numpy as np

import evalregistry as er

_ENTRIES = 1 << 19  # The values in one task for a thread. They stay in the cache between passes.
_MANY_MATCHES = 4  # Fewer different values may match by chance, as a run of zeros does.
_ROUNDING = 2 * np.finfo(float).eps


def scales(histories: er.Lists, season: int) -> er.Array:
    """For each history, the mean absolute change and the root mean squared one, as two columns.

    They are NaN if it has no two values a season apart. A change to or from a gap is left out.
    """
    return _of_changes(histories, season, _sizes)


def check_ends(histories: er.Lists, targets: er.Lists, name: str) -> None:
    """Refuse histories that all end in their targets. Without times, only this shows an overlap."""
    values, ends = histories.fields["value"], histories.starts + histories.lengths
    if (histories.lengths <= targets.lengths).any():
        return
    lasts = targets.fields["value"][targets.starts + targets.lengths - 1]
    if not np.array_equal(values[ends - 1], lasts):  # This spares most input the rest.
        return
    steps = targets.lengths[targets.owners]
    places = ends[targets.owners] - steps + targets.places
    if not np.array_equal(values[places], targets.values):
        return
    # A series that repeats itself exactly has had the same values once before, too.
    before = values[np.maximum(places - steps, histories.starts[targets.owners])]
    if len(np.unique(targets.values[targets.values != before])) >= _MANY_MATCHES:
        raise er.InputError(
            f"{name} ends in the very values of the target. End it before the forecast starts, "
            "or the scale would include what is forecast. If the values do repeat, give long "
            "tables with their times."
        )


def spacings(times: er.Lists) -> er.Array:
    """For each series, the least and the most time from one row to the next. NaN for one row."""
    return _of_changes(times, 1, _extremes)


def _of_changes(lists: er.Lists, lag: int, reduce: Callable[..., list[er.Array]]) -> er.Array:
    """Two figures for each list, from the differences of its values that are ``lag`` apart."""

    def of_part(part: er.Lists) -> er.Array:
        found = np.full((len(part), 2), np.nan)
        (usable,) = (part.lengths > lag).nonzero()
        if len(usable):
            values, starts = part.values, part.offsets[usable]
            # `reduceat` takes the end of a span only as an index, so the last needs a further cell.
            changes = np.empty(len(values) - lag + 1, values.dtype)
            changes[-1] = 0
            spans = np.column_stack([starts, starts + part.lengths[usable] - lag]).ravel()
            with np.errstate(invalid="ignore", over="ignore"):
                np.subtract(values[lag:], values[:-lag], out=changes[:-1])
                found[usable] = np.column_stack(reduce(changes, spans, values[starts]))
        return found

    cuts = lists.offsets.searchsorted(np.arange(0, lists.offsets[-1], _ENTRIES))
    parts = itertools.starmap(slice, itertools.pairwise(np.unique([0, *cuts, len(lists)])))
    return np.concatenate(list(er.parallel_map(of_part, map(lists.__getitem__, parts))))


def _over(spans: er.Array, operation: np.ufunc, changes: er.Array) -> er.Array:
    """Every second span is skipped, since it crosses from one series to the next."""
    return np.asarray(operation.reduceat(changes, spans)[::2])


def _extremes(changes: er.Array, spans: er.Array, firsts: er.Array) -> list[er.Array]:
    return [_over(spans, np.minimum, changes), _over(spans, np.maximum, changes)]


def _sizes(changes: er.Array, spans: er.Array, firsts: er.Array) -> list[er.Array]:
    counts, totals = np.diff(spans)[::2], _over(spans, np.add, np.abs(changes, out=changes))
    if np.isnan(totals).any():
        gaps = np.isnan(changes)
        changes[gaps] = 0
        counts, totals = counts - _over(spans, np.add, gaps), _over(spans, np.add, changes)
    absolute = totals / counts
    squared = _over(spans, np.add, np.square(changes, out=changes)) / counts
    # Changes that rounding alone makes, as from 0.3 to 0.1 + 0.2, leave a history flat.
    is_flat = absolute <= _ROUNDING * np.abs(firsts)
    return [np.where(is_flat, 0, size) for size in (absolute, np.sqrt(squared))]
