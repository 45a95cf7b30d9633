"""The rows of a long table: ordered by series and time, and checked against the history."""

from typing import Any, NamedTuple

import numpy as np

import evalregistry as er
from evalregistry_forecasting.histories import spacings

# The adapter adds these to each row of the forecast, with a `scale_column` for each season.
TIME = "#time"  # Its time as a number, in which the core finds the gaps.
LAST = "#last"  # The last time of its series' history. NaN if there is no history.
_SCALE = "#scale:"
_MANY_ROWS = 1 << 16


def scale_column(season: int) -> str:
    return f"{_SCALE}{season}"


class Ordered(NamedTuple):
    """A table's rows, one series after the other, and each in the order of its times."""

    order: slice | er.Array
    #: For each series: the row in that order at which it starts, and how many it has.
    starts: er.Array
    lengths: er.Array
    #: For each series: the least and the most time from one row to the next.
    spacings: er.Array

    @classmethod
    def of(cls, table: er.Batch, series: er.Array, time: er.Array) -> "Ordered":
        """Order the rows, and refuse a time that a series has twice."""
        # In a narrow or unsigned type, the differences would wrap around.
        time = time.astype(np.float64 if time.dtype.kind == "f" else np.int64, copy=False)

        def ordered(order: slice | er.Array, lengths: er.Array) -> Ordered:
            times = er.Lists.of(lengths, value=in_order(time, order))
            return cls(order, times.starts, lengths, spacings(times))

        is_first = np.append(True, series[1:] != series[:-1])
        if np.count_nonzero(is_first) <= int(series.max()) + 1:  # Or else some series comes back.
            (starts,) = is_first.nonzero()
            as_given = ordered(slice(None), np.diff(starts, append=len(series)))
            if np.bincount(series[starts]).max() == 1 and not (as_given.spacings[:, 0] <= 0).any():
                return as_given
        order, lengths = _sorted(series, time), np.bincount(series)
        found = ordered(order, lengths[lengths > 0])
        if (found.spacings[:, 0] == 0).any():
            is_repeat = np.zeros(table.size, bool)
            is_repeat[order[1:]] = (np.diff(time[order]) == 0) & (np.diff(series[order]) == 0)
            raise _repeated(table, is_repeat)
        return found

    def rows(self, places: er.Array) -> er.Array:
        """The table's rows at these places of the order."""
        return places if isinstance(self.order, slice) else self.order[places]


def in_order(column: er.Array, order: slice | er.Array) -> er.Array:
    """``column[order]``. Scattered rows wait for memory, which several threads can do at once."""
    if isinstance(order, slice) or len(order) < _MANY_ROWS:
        return column[order]
    ordered = np.empty_like(column)
    parts = zip(*(np.array_split(own, er.threads()) for own in (order, ordered)), strict=True)
    list(er.parallel_map(lambda part: column.take(part[0], out=part[1], mode="clip"), parts))
    return ordered


def _sorted(series: er.Array, time: er.Array) -> er.Array:
    ranks, size = _ranks(time), len(time)
    keys = np.multiply(series, int(ranks.max()) + 1, dtype=np.int64)
    keys += ranks
    if int(keys.max()) >> (63 - size.bit_length()):
        return np.asarray(keys.argsort(kind="stable"))
    # With each row's number in its low bits, a plain sort does it, seven times as fast.
    keys <<= size.bit_length()
    keys |= np.arange(size)
    keys.sort()
    keys &= (1 << size.bit_length()) - 1
    return np.asarray(keys)


def _ranks(time: er.Array) -> er.Array:
    """Whole numbers in the order of the times, and below their count."""
    if time.dtype.kind == "i":
        since = time - time.min()
        since //= np.gcd.reduce(since) or 1
        if 0 <= since.min() <= since.max() < len(time):
            return np.asarray(since)
    coded = er.encode(time).compact()
    return np.argsort(np.argsort(coded.values)).take(coded.codes)


def checked(rows: er.Batch) -> Ordered:
    """A forecast's rows in order. It refuses those that do not fit their history."""
    if (has_none := np.isnan(rows[LAST])).any():
        problem = "which has no history. Add its past to the history, under the same name."
        raise rows.refuse("series", has_none, problem)
    if (overlaps := rows[TIME] <= rows[LAST]).any():
        raise rows.refuse(
            "time",
            overlaps,
            f"but the history of {_named(rows, overlaps)} runs up to that time or past it. End the "
            "history before the forecast starts, or the scale would include what is forecast.",
        )
    time = rows[TIME] if "time" in rows else np.arange(rows.size)
    found = Ordered.of(rows, rows.labels("series").codes, time)
    # The rows of a series may have come in several updates, each with its own history.
    for name in [name for name in rows if name.startswith(_SCALE)]:
        scale = rows[name][found.order, 0]
        is_new = np.append(False, scale[1:] != scale[:-1])
        is_new[found.starts] = False
        (changes,) = is_new.nonzero()
        differs = ~np.isclose(scale[changes], scale[changes - 1], 1e-12, 0, equal_nan=True)
        if differs.any():
            raise _other_history(rows, found.rows(changes[differs])[0])
    return found


def admit(rows: er.Batch, earlier: dict[Any, tuple[float, set[float]]]) -> None:
    """Refuse an update that clashes with earlier ones, or else remember its series' times."""
    found = checked(rows)
    firsts, times = found.rows(found.starts), rows[TIME][found.order].tolist()
    names, lasts = (rows.take(firsts)[role].tolist() for role in ("series", LAST))
    spans = map(slice, found.starts.tolist(), (found.starts + found.lengths).tolist())
    each = list(zip(names, lasts, spans, strict=True))
    for name, last, span in each:
        known, seen = earlier.get(name, (last, set()))
        if known != last:
            raise _other_history(rows, found.rows(span.start))
        if "time" in rows and not seen.isdisjoint(times[span]):
            raise _repeated(rows, (rows["series"] == name) & np.isin(rows[TIME], [*seen]))
    for name, last, span in each:
        earlier.setdefault(name, (last, set()))[1].update(times[span])


def _named(table: er.Batch, is_bad: er.Array) -> str:
    if "series" not in table:
        return "the series"
    (name,) = table.take(is_bad.argmax(0, keepdims=True))["series"].tolist()
    return f"the series {name!r:.80}"


def _repeated(table: er.Batch, is_repeat: er.Array) -> er.InputError:
    advice = "Keep one row for each time of a series."
    if "history" not in table:
        advice += " Of several origins or models, choose one with where=... (--where)."
    return table.refuse("time", is_repeat, f"which {_named(table, is_repeat)} has twice. {advice}")


def _other_history(rows: er.Batch, row: Any) -> er.InputError:
    problem = "which came before with another history. Give each series one history throughout."
    return rows.refuse("series", np.arange(rows.size) == row, problem)
