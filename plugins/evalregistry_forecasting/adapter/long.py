"""Long tables: a row for each step of each series, with the history in a second table."""

import operator
from collections.abc import Callable, Iterable
from typing import Any

import attrs
import numpy as np

import evalregistry as er
from evalregistry_forecasting.adapter import times
from evalregistry_forecasting.adapter.tables import read_columns, whole
from evalregistry_forecasting.histories import check_ends, scales
from evalregistry_forecasting.series import LAST, TIME, Ordered, in_order, scale_column

_ONLY_SERIES = "all"
_UNEVEN = "series whose history has unevenly spaced times (the season counts rows)"
_SKIPPED = "missing values skipped in the history"


def with_history(source: er.Source, batches: Iterable[er.Batch]) -> er.Batch:
    """The forecast's rows, each with what the metrics need to know of its series' history."""
    rows = whole(batches)
    if not rows.size:
        return rows
    past = _read_history(source, rows)
    if "time" in rows:
        now, then = times.read([rows, past])
    else:
        now, then = np.full(rows.size, past.size), np.arange(past.size)
    # Each of these takes a pass over the history or its names, so they run side by side.
    tasks: list[Callable[[], Any]] = [
        lambda: _series(past, rows),
        lambda: _values(past, source.missing),
        lambda: _check_placed(past, then),
    ]
    (series, wanted), (values, skipped), _ = er.parallel_map(operator.call, tasks)
    ordered = Ordered.of(past, series, times.ticks(then))
    histories = er.Lists.of(ordered.lengths, value=in_order(values, ordered.order))
    if not rows.keys() & {"time", "series"} and rows["target"].ndim == 1:
        targets = np.array(list(map(er.as_number, rows["target"].tolist())), float)
        check_ends(histories, er.Lists.of([rows.size], value=targets), past.where("history"))
    last_rows = ordered.rows(histories.offsets[1:] - 1)

    # The history of each row of the forecast. Without one it is -1, which picks the appended NaN.
    places = np.full(int(max(wanted.max(), series[last_rows].max())) + 1, -1)
    places[series[last_rows]] = np.arange(len(histories))
    own = places.take(wanted)
    lasts = np.append(times.as_numbers(then[last_rows]), np.nan)
    columns: dict[str, Any] = {TIME: times.as_numbers(now), LAST: lasts.take(own)}
    for season in {options["season"] for options in source.options if "season" in options}:
        columns[scale_column(season)] = scales(histories, season).take(own, axis=0)
    if "series" not in rows:
        columns["series"] = er.Coded(wanted, [_ONLY_SERIES])

    least, most = ordered.spacings.T
    is_uneven = most > 1.5 * least  # Months and years differ in length, but by far less.
    uneven = len(np.unique(own[is_uneven[own] & (own >= 0)])) if is_uneven.any() else 0
    notes = {**rows.notes, _UNEVEN: uneven, _SKIPPED: skipped}
    origins = {**rows.origins, TIME: rows.origins.get("time", er.Origin())}
    return er.Batch({**rows.columns, **columns}, origins, notes, rows.choices)


def _read_history(source: er.Source, rows: er.Batch) -> er.Batch:
    """Its columns are named as the forecast's are, or else series, time and target or history."""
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
        if own in rows:
            names = list(rows.names(own))
            has_only_role = header and own in header and not set(names) & set(header)
            roles[role] = own if has_only_role or not names else names
    if header and "history" in header and {"target", *rows.names("target")}.isdisjoint(header):
        roles["history"] = "history"
    if file and file.column:
        roles["history"] = file.column
    return read_columns(attrs.evolve(source, data=file.path if file else given), roles)


def _series(past: er.Batch, rows: er.Batch) -> list[er.Array]:
    """A number for each row's series, in the history and in the forecast alike."""
    if "series" not in rows:
        return [np.zeros(table.size, np.intp) for table in (past, rows)]
    columns = [table.labels("series") for table in (past, rows)]
    # Compacting takes a pass over the rows, which pays only if it may spare many names.
    columns = [own.compact() if 64 * len(own.values) > len(own) else own for own in columns]
    distinct = [er.Coded(np.arange(len(own.values)), own.values) for own in columns]
    ids = er.Coded.concatenate(distinct).map(er.as_id)
    codes = [
        own.codes if (numbers == np.arange(len(numbers))).all() else numbers.take(own.codes)
        for own, numbers in zip(columns, np.split(ids.codes, [len(distinct[0])]), strict=True)
    ]
    if None in ids.values and (gaps := codes[0] == ids.values.index(None)).any():
        raise _missing(past, "series", gaps.reshape(past.size, -1).any(axis=1))
    if codes[0].ndim == 1:
        return codes
    together = np.zeros(past.size + rows.size, np.intp)
    for part in np.concatenate(codes).T:  # Several columns name a series.
        together = er.encode(together * len(ids.values) + part).compact().codes.astype(np.intp)
    return np.split(together, [past.size])


def _values(past: er.Batch, missing: str) -> tuple[er.Array, int]:
    """The history's numbers, and how many of them are missing."""
    cells = past["history"]
    if cells.ndim > 1:
        raise er.InputError(f"{past.where('history')} has several columns. A long table has one.")
    if cells.dtype.kind not in "biuf":
        labels = past.labels("history").compact()
        numbers = list(map(er.as_number, labels.values))
        if None in numbers:
            problem = "which is not a number. Correct the cell."
            raise past.refuse("history", labels.codes == numbers.index(None), problem)
        cells = np.array(numbers)[labels.codes]
    values = cells.astype(np.float64, copy=False)
    if np.isfinite(np.einsum("i->", values)):
        return values, 0
    if np.isinf(values).any():
        raise past.refuse("history", np.isinf(values), "but it must be finite.")
    if (gaps := np.isnan(values)).any() and missing != "drop":
        advice = ", or skip the changes that it is part of with missing='drop' (--missing drop)"
        raise _missing(past, "history", gaps, advice)
    return values, int(gaps.sum())


def _check_placed(past: er.Batch, time: er.Array) -> None:
    earliest = times.ticks(time).min(keepdims=True).view(time.dtype)  # NaN and NaT win a minimum.
    if np.isnan(earliest):
        raise _missing(past, "time", np.isnan(time))


def _missing(past: er.Batch, role: str, gaps: er.Array, advice: str = "") -> er.InputError:
    where = past.where(role, int(gaps.argmax()))
    table = "" if role == "history" else " in the history"
    return er.InputError(f"{where} is missing{table} (empty, NA or NaN). Fill it in{advice}.")
