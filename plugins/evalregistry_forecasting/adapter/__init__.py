"""Tells the forms of forecast input apart, and reads each as rows of forecasts.

``wide`` and ``long`` read the two forms, through the core's ``tables``. ``indexes`` and
``headers`` read what pandas indexes and the names of columns say. ``times`` reads dates.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar

import numpy as np

import evalregistry as er
from evalregistry_forecasting import examples, series
from evalregistry_forecasting.adapter import headers, indexes, long, wide
from evalregistry_forecasting.adapter.tables import read_without
from evalregistry_forecasting.steps import STEP_ROLES, unpadded


class Forecasts(er.Adapter):
    """Reads wide and long tables, with their history."""

    name = "forecasts"
    kind = "forecast"
    unit = "forecast"
    types: ClassVar[Mapping[str, er.ColumnType]] = {
        **dict.fromkeys(STEP_ROLES, "number"),
        "history": "list[number]",
        "time": "raw",
        series.TIME: "number",
    }

    def read(self, source: er.Source) -> Iterator[er.Batch]:
        source = indexes.as_roles(source)
        if _is_long(source):
            yield long.with_history(source, read_without(source, {"history"}))
            return
        if roles := wide.table_roles(source):
            batches: Iterable[er.Batch] = [wide.read_wide(source, roles)]
        else:
            batches = read_without(source, set(), {"series", "time"})
        for batch in batches:
            _check_not_long(batch)
            if _has_steps(batch):
                listed = {role for role, own in batch.origins.items() if own.listed} - {*roles}
                batch = unpadded(headers.checked(batch, listed), source.as_table)
            yield batch

    def split(self, source: er.Source, count: int) -> list[Any]:
        return er.split_tables(source, count)

    def admit(self, rows: er.Batch, memory: dict[Any, Any]) -> er.Batch:
        series.admit(rows, memory.setdefault(self.name, {}))
        return rows

    def examples(self) -> Mapping[str, Mapping[str, Any]]:
        return examples.forecasts()


def _is_long(source: er.Source) -> bool:
    """Whether the history has a row for each time: as a long table, or as one series' values."""
    if "history" not in source.roles:
        return False
    if "series" in source.roles or "time" in source.roles:
        return True
    given = source.roles["history"]
    file = er.reference(given)
    if file and file.path.is_file() and file.suffix not in (".npy", ".npz"):
        header = er.table_header(source, file.path) or wide.positions(source, file)
        return "time" in header or (
            "id" not in source.roles and (len(header) == 1 or bool(file.column))
        )
    if names := er.column_names(given):
        return "time" in names
    if isinstance(given, list | tuple):
        return bool(given) and isinstance(given[0], int | float | np.number) and source.data is None
    is_flat = len(getattr(given, "shape", ())) == 1 and len(given) > 0
    return is_flat and np.ndim(np.asarray(given[:1])[0]) == 0


def _check_not_long(batch: er.Batch) -> None:
    """Refuse a long history that came without its roles. Its columns would be taken for steps."""
    target = batch.names("target")
    if len(target) == 1 and target[0] in batch.names("history") and "id" not in batch:
        raise er.UsageError(
            f"history has the target's column {target[0]!r}, as a long table does. Name the "
            "columns of the series and the time with roles={'series': ..., 'time': ...} "
            "(--role series=COLUMN --role time=COLUMN). Wide tables are joined with id=... (--id)."
        )


def _has_steps(batch: er.Batch) -> bool:
    """Whether a row is a whole series, rather than one step with samples or quantiles."""
    role = next((role for role in ("target", "lower") if role in batch), None)
    if role is None or not batch.size:
        return False
    cells = batch[role]
    return (
        "history" in batch
        or cells.ndim > 1
        or (cells.dtype == object and batch.lists(role).lengths.max() > 1)
    )
