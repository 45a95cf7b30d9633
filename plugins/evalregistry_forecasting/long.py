"""Long tables: a row for each step of each series, with the history in a second table."""

from collections.abc import Iterable
from typing import Any

import attrs
import numpy as np

import evalregistry as er
from evalregistry_forecasting import times
from evalregistry_forecasting.scales import scales
from evalregistry_forecasting.tables import read_columns, whole

# The adapter adds these to each row of the forecast, with a `scale_column` for each season.
TIME = "#time"  # Its time as a number, in which the core finds the gaps.
LAST = "#last"  # The last time of its series' history. NaN if there is no history.
_SCALE = "#scale:"
_ONLY_SERIES = "all"
_UNEVEN = "series whose history has unevenly spaced times (the season counts rows)"
_SKIPPED = "missing values skipped in the history"


def scale_column(season: int) -> str:
    return f"{_SCALE}{season}"


def with_history(source: er.Source, batches: Iterable[er.Batch]) -> er.Batch:
    """The forecast's rows, each with what the metrics need to know of its series' history."""
    rows = whole(batches)
    if not rows.size:
        return rows
    past = _read_history(source, rows)
    if "time" in rows:
        now, then = times.as_numbers([rows, past])
    else:
        now, then = np.full(rows.size, past.size), np.arange(past.size)
    names, series = _series(past)
    values, notes = _values(past, source.missing), dict(rows.notes)
    is_unplaced = np.isnan(then) if then.dtype.kind == "f" else np.zeros(1, bool)
    if is_unplaced.any():
        raise _missing(past, "time", is_unplaced)
    if None in names:
        raise _missing(past, "series", series == names.index(None))
    order, starts, is_uneven = _in_time(past, series, then)
    histories = er.Lists.of(np.diff(starts, append=past.size), value=values[order])
    places = {names[code]: place for place, code in enumerate(series[order][starts].tolist())}
    wanted, codes = _series(rows)
    found = np.array([places.get(name, -1) for name in wanted])
    own = found[codes]
    columns: dict[str, Any] = {
        TIME: now,
        LAST: np.append(then[order][histories.offsets[1:] - 1], np.nan)[own],
    }
    for season in {options["season"] for options in source.options if "season" in options}:
        columns[scale_column(season)] = scales(histories, season)[own]
    if "series" not in rows:
        columns["series"] = er.Coded(codes, wanted)
    origins = {**rows.origins, TIME: rows.origins.get("time", er.Origin())}
    notes[_UNEVEN] = int(is_uneven[found[found >= 0]].sum())
    notes[_SKIPPED] = int(np.count_nonzero(np.isnan(values))) if source.missing == "drop" else 0
    return er.Batch({**rows.columns, **columns}, origins, notes, rows.choices)


def _read_history(source: er.Source, rows: er.Batch) -> er.Batch:
    """The history's columns have the names that the forecast's have, or those of the roles."""
    given = source.roles["history"]
    file = er.reference(given)
    if "time" not in rows:
        roles = {"history": given}
        return read_columns(attrs.evolve(source, data=None, roles=roles), roles)
    if file is None and isinstance(given, str):
        raise er.InputError(f"history: there is no file {given[:200]!r}. Check the path.")
    given = given.lazy().collect() if hasattr(type(given), "collect_schema") else given
    header = er.column_names(given)
    if file is None and header is None:
        raise er.UsageError(
            "With a time, history is a second table with the columns of the series, the time and "
            "the target. Give a file, a frame or a dict of columns."
        )
    roles = {}
    for role, own in {"series": "series", "time": "time", "history": "target"}.items():
        names = list(rows.names(own))
        is_named = names and (header is None or own not in header or names[0] in header)
        if own in rows:
            roles[role] = names if is_named else own
    if header and roles["history"] == "target" and "target" not in header:
        roles["history"] = "history"
    if file and file.column:
        roles["history"] = file.column
    return read_columns(attrs.evolve(source, data=file.path if file else given), roles)


def _series(table: er.Batch) -> tuple[list[Any], er.Array]:
    """The series' names, and the code of each row. Several columns give a tuple as the name."""
    if "series" not in table:
        return [_ONLY_SERIES], np.zeros(table.size, np.intp)
    column = table.labels("series").map(er.as_id)
    if column.codes.ndim == 1:
        column = column.compact() if None in column.values else column
        return list(column.values), column.codes
    codes = np.zeros(table.size, np.intp)
    for part in column.codes.T:
        codes = er.encode(codes * len(column.values) + part).compact().codes.astype(np.intp)
    examples = np.empty(codes.max() + 1, np.intp)
    examples[codes] = np.arange(table.size)
    names = [tuple(column.values[code] for code in row) for row in column.codes[examples].tolist()]
    return [None if None in name else name for name in names], codes


def _values(past: er.Batch, missing: str) -> er.Array:
    cells = past["history"]
    if cells.ndim > 1:
        raise er.InputError(f"{past.where('history')} has several columns. A long table has one.")
    if cells.dtype.kind not in "biuf":
        labels = past.labels("history").map(er.as_label)
        if (is_word := np.array([isinstance(label, str) for label in labels.values])).any():
            problem = "which is not a number. Correct the cell."
            raise past.refuse("history", is_word[labels.codes], problem)
        cells = np.array(labels.values, np.float64)[labels.codes]
    values = cells.astype(np.float64, copy=False)
    if not np.isfinite(values).all():
        if np.isinf(values).any():
            raise past.refuse("history", np.isinf(values), "but it must be finite.")
        if missing != "drop":
            advice = ", or skip the changes that it is part of with missing='drop' (--missing drop)"
            raise _missing(past, "history", np.isnan(values), advice)
    return values


def _missing(past: er.Batch, role: str, gaps: er.Array, advice: str = "") -> er.InputError:
    where = past.where(role, int(gaps.argmax()))
    table = "" if role == "history" else " in the history"
    return er.InputError(f"{where} is missing{table} (empty, NA or NaN). Fill it in{advice}.")


def _in_time(
    table: er.Batch, series: er.Array, time: er.Array
) -> tuple[slice | er.Array, er.Array, er.Array]:
    """Order the rows by series and time, and refuse a time that a series has twice.

    Return that order, where each series starts in it, and whether its times are unevenly spaced.
    """
    order: slice | er.Array = slice(None)
    starts = _starts(series)
    is_grouped = np.bincount(series[starts]).max() == 1
    if not is_grouped or (gaps := _gaps(time, starts)).min() <= 0:
        order = _sorted(series, time)
        starts = _starts(series[order])
        gaps = _gaps(time[order], starts)
        if gaps.min() == 0:
            is_repeat = np.zeros(table.size, bool)
            is_repeat[order] = gaps == 0
            raise repeated(table, is_repeat)
    smallest = np.minimum.reduceat(gaps, starts)
    gaps[starts] = 0
    # Months and years differ in length, but by far less than a half.
    return order, starts, np.maximum.reduceat(gaps, starts) > 1.5 * smallest


def _starts(series: er.Array) -> er.Array:
    return np.append(0, np.flatnonzero(series[1:] != series[:-1]) + 1)


def _gaps(time: er.Array, starts: er.Array) -> er.Array:
    """The time since the row before. It is infinite for a series' first row."""
    gaps = np.empty(len(time), np.float32)  # Only their signs and rough sizes matter.
    time = time.astype(np.int64) if time.dtype.kind == "u" else time
    np.subtract(time[1:], time[:-1], out=gaps[1:])
    gaps[starts] = np.inf
    return gaps


def _sorted(series: er.Array, time: er.Array) -> er.Array:
    coded = er.encode(time)
    ranks = np.argsort(np.argsort(coded.values))
    return np.asarray((series.astype(np.int64) * len(ranks) + ranks[coded.codes]).argsort())


def repeated(table: er.Batch, is_repeat: er.Array) -> er.InputError:
    name = _named(table, is_repeat)
    advice = "Keep one row for each time of a series."
    if "history" not in table:
        advice += " Of several origins or models, choose one with where=... (--where)."
    return table.refuse("time", is_repeat, f"which {name} has twice. {advice}")


def _named(table: er.Batch, is_bad: er.Array) -> str:
    if "series" not in table:
        return "the series"
    (name,) = table.take(is_bad.argmax(0, keepdims=True))["series"].tolist()
    return f"the series {name!r:.80}"


def grouped(rows: er.Batch) -> tuple[er.Array, er.Array]:
    """Check a forecast against its history. Return a row of each series, and each row's series."""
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
    series = rows.labels("series").compact().codes
    if "time" in rows:
        _in_time(rows, series, rows[TIME])
    examples = np.empty(int(series.max()) + 1, np.intp)
    examples[series[::-1]] = np.arange(rows.size)[::-1]
    for name in [name for name in rows if name.startswith(_SCALE)]:
        scale = np.nan_to_num(rows[name][:, 0], nan=-1)
        if (differs := ~np.isclose(scale, scale[examples][series], 1e-12, 0)).any():
            raise _other_history(rows, differs)
    return examples, series


def _other_history(rows: er.Batch, differs: er.Array) -> er.InputError:
    problem = "which came before with another history. Give each series one history throughout."
    return rows.refuse("series", differs, problem)


def admit(rows: er.Batch, earlier: dict[Any, tuple[float, set[float]]]) -> None:
    """Refuse an update that clashes with earlier ones, or else remember its series' times."""
    grouped(rows)
    facts = list(
        zip(rows["series"].tolist(), rows[LAST].tolist(), rows[TIME].tolist(), strict=True)
    )
    known = [earlier.get(name, (last, set[float]())) for name, last, _ in facts]
    differs = np.array([last for last, _ in known]) != rows[LAST]
    if differs.any():
        raise _other_history(rows, differs)
    is_repeat = np.array([fact[2] in seen for fact, (_, seen) in zip(facts, known, strict=True)])
    if "time" in rows and is_repeat.any():
        raise repeated(rows, is_repeat)
    for name, last, time in facts:
        earlier.setdefault(name, (last, set()))[1].add(time)
