"""Values for single units: all of them, and the worst."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from evalregistry.data import columns
from evalregistry.data.batch import BY, INPUT, POSITION, Batch
from evalregistry.data.columns import Array, Coded, objects
from evalregistry.definition.generic import SumRows, Sums
from evalregistry.engine.slices import Slice
from evalregistry.errors import UsageError
from evalregistry.results.records import Row, Table, Worst, goodness
from evalregistry.results.result import size
from evalregistry.scoring.scorer import Cache, Scorer
from evalregistry.settings import Settings

_BLANKS = {"f": np.nan}  # And None in any other kind of column.


def unit_values(scorer: Scorer, row: Row, key: Slice, cache: Cache) -> Array | None:
    """The metric's value for each unit of a slice, if that means anything."""
    if not row.n or row.table is not None:
        return None
    statistic, *others = scorer.request.statistics
    units = scorer.system.units_by_slice(scorer.summaries[0])[key]
    with scorer.request.blame:
        if scorer.metric.samples:
            values = scorer.metric.samples(scorer.evidence(key, cache, row.value))
            return None if values is None else np.asarray(values, np.float64)
        if scorer.metric.per_sample:
            return units["rows"]
        if isinstance(statistic, SumRows) and not others:
            finished = (statistic.finish(Sums(own, 1.0)) for own in units["rows"].astype(float))
            return np.array([scorer.number([value]) for value in finished])
    return None


class Samples:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.worst: list[Worst] = []
        self._tables: dict[str | None, Table] = {}

    def collect(self, scored: Sequence[tuple[Scorer, Row]], cache: Cache) -> None:
        found = [(scorer, row, unit_values(scorer, row, (), cache)) for scorer, row in scored]
        if any(row.n for _, row in scored) and all(values is None for *_, values in found):
            raise UsageError(
                "None of these metrics gives a value for a single unit, as accuracy and mae do, so "
                "there are no samples and no worst units. Add a metric that does and that suits "
                "this data, or look for weak slices with search (--search all)."
            )
        # The metric with the most units sets the order of the table's rows.
        for scorer, row, values in sorted(found, key=lambda scored: -scored[1].n):
            units, key = scorer.summaries[0].units, scorer.summaries[0].key
            if values is None or units is None:
                continue
            if self.settings.samples:
                self._add(row, units, key, values)
            if self.settings.worst:
                merits = goodness(row, values)
                if row.undefined:  # The units without a value are the cause, so show them first.
                    merits = np.where(np.isnan(merits), -np.inf, merits)
                rows = np.argsort(merits, kind="stable")[: self.settings.worst]
                table = {**_described(units.take(rows), key, row.unit), row.metric: values[rows]}
                self.worst.append(Worst(metric=row.metric, system=row.system, table=table))

    def _add(self, row: Row, units: Batch, key: str, values: Array) -> None:
        if row.system not in self._tables:
            self._tables[row.system] = _described(units, key, row.unit)
        table = self._tables[row.system]
        name, own = next(iter(table)), _cells(units, key)
        if name != _key_name(key, row.unit):
            raise UsageError(
                f"{row.metric} scores another unit than {name}. Ask for its samples in a separate "
                "call."
            )
        if not np.array_equal(table[name], own):  # One of the metrics leaves some units out.
            known, keys = set(table[name].tolist()), own.tolist()
            if new := [place for place, unit in enumerate(keys) if unit not in known]:
                table |= _stacked([table, _described(units.take(np.array(new)), key, row.unit)])
            by_key = dict(zip(keys, values.tolist(), strict=True))
            values = np.array([by_key.get(unit, np.nan) for unit in table[name].tolist()])
        table[row.metric] = values

    def table(self) -> Table | None:
        if not self.settings.samples:
            return None
        tables = list(self._tables.values())
        if not any(self._tables):
            return _stacked(tables)
        return stacked("system", self._tables)


def stacked(column: str, tables: Mapping[Any, Table]) -> Table:
    """The tables one below the other, with a first column that names each row's table."""
    parts = list(tables.values())
    return {column: objects(tables).repeat([*map(size, parts)]), **_stacked(parts)}


def _stacked(tables: Sequence[Table]) -> Table:
    """One below the other, with blanks where a table lacks a column."""
    kinds = {name: column.dtype.kind for table in tables for name, column in table.items()}
    return {
        name: np.concatenate(
            [
                table[name] if name in table else np.full(size(table), _BLANKS.get(kind))
                for table in tables
            ]
        )
        for name, kind in kinds.items()
    }


def _key_name(key: str, unit: str) -> str:
    return unit if key == POSITION else key


def _described(units: Batch, key: str, unit: str) -> Table:
    """Which unit each row is, its slices, and what went in, where that is a number or text."""
    table = {_key_name(key, unit): _cells(units, key)}
    if key == POSITION:  # A bare row number is hard to look up.
        table |= {role: _cells(units, role) for role in (*units.key_roles, "id") if role in units}
    is_one_row = key in (POSITION, "id")  # A key's unit has many rows, and so no one input to show.
    for role in units:
        if role.startswith(BY) or (role.startswith(INPUT) and is_one_row):
            table.setdefault(role.partition(":")[2], _cells(units, role))
    return table


def _cells(units: Batch, role: str) -> Array:
    if role == POSITION:
        return units[role] + 1
    column: Any = units.columns[role]
    cells = (
        objects(column.values).take(column.codes)
        if isinstance(column, Coded)
        else columns.as_array(column)
    )
    if cells.dtype != object or {list, tuple}.isdisjoint(map(type, cells)):
        return cells
    return objects(
        " | ".join(map(str, cell)) if isinstance(cell, list | tuple) else cell for cell in cells
    )
