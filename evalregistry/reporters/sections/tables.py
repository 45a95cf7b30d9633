"""Grids of the metrics that give a table, and of the worst units."""

import math
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from evalregistry.data.columns import Array
from evalregistry.definition.outcomes import Chart
from evalregistry.reporters.sections import charts
from evalregistry.reporters.sections.grid import (
    MOST_COLUMNS,
    MOST_ROWS,
    Cell,
    Grid,
    grouped,
    shortened,
)
from evalregistry.reporters.sections.notes import place, undefined
from evalregistry.reporters.style import Style
from evalregistry.results.records import Row, Table
from evalregistry.results.result import Result, size

MOST_TABLES = 12  # Of one metric, over systems and slices.
_POINTS = 15


def title(row: Row) -> str:
    return f"{row.metric} ({place(row)})" if place(row) else row.metric


def cells(column: Array, style: Style, row: Row | None = None) -> list[Cell]:
    """A column as cells. If it has only whole numbers, such as counts, they get no decimals."""
    values = column.tolist()
    if row is None and style.percent and style.digits is not None:
        style = Style(min(style.digits + 2, 17))  # As precise as the percentages beside it.
    reals = [value for value in values if isinstance(value, float) and math.isfinite(value)]
    is_whole = row is None and all(value.is_integer() and abs(value) < 1e15 for value in reals)

    def cell(value: Any) -> Cell:
        if not isinstance(value, float):
            return Cell("" if value is None else value, is_number=column.dtype.kind in "iu")
        if math.isnan(value):
            return Cell("undefined", is_number=True, tone="faint")
        return Cell(f"{value:z.0f}" if is_whole else style.number(value, row), is_number=True)

    return [cell(value) for value in values]


def _matrix(row: Row, chart: Chart, table: Table, style: Style) -> Grid:
    down, across, values, labels = charts.pivot(chart, table, MOST_COLUMNS)
    flat = iter(cells(values.ravel(), style))

    def toned(cell: Cell, is_diagonal: bool) -> Cell:
        return attrs.evolve(
            cell, tone="faint" if cell.text == "0" else "best" if is_diagonal else ""
        )

    body = [[Cell(y), *(toned(next(flat), x == y) for x in across)] for y in down]
    header = [Cell(f"{chart.y[0]} \\ {chart.x}"), *map(Cell, across)]
    part = shortened(max(values.shape), labels, "labels, those with the largest totals")
    return Grid(title(row), header, body, [part])


def table_grid(row: Row, style: Style) -> Grid:
    table, chart = row.table or {}, charts.chart_of(row)
    if chart and chart.kind == "matrix":
        return _matrix(row, chart, table, style)
    is_curve = chart is not None and chart.kind == "line"
    if chart and is_curve:
        curves = [curve for _, curve in charts.curves(chart, table, _POINTS, MOST_ROWS // _POINTS)]
        shown = {name: np.concatenate([curve[name] for curve in curves]) for name in table}
    else:
        shown = {name: column[:MOST_ROWS] for name, column in table.items()}
    part = shortened(size(shown), size(table), "points" if is_curve else "rows")
    body = list(zip(*(cells(column, style) for column in shown.values()), strict=True))
    return Grid(title(row), list(map(Cell, shown)), body, [part, style.details(row)])


def tables(result: Result, style: Style) -> Iterator[Grid]:
    for metric, own in grouped(result.results, lambda row: row.metric).items():
        if not (rows := [row for row in own if row.table is not None]):
            continue
        # A curve's points for every slice would bury everything else.
        shown = [r for r in rows if not (r.slice and r.chart and r.chart.kind == "line")] or rows
        *grids, last = (table_grid(row, style) for row in shown[:MOST_TABLES])
        part = shortened(len(grids) + 1, len(rows), f"tables of {metric}, counting slices")
        yield from [*grids, attrs.evolve(last, footnotes=[*last.footnotes, part, *undefined(own)])]


def worst(result: Result, style: Style) -> Iterator[Grid]:
    """The worst units of each metric. These grids are never shortened: the user chose the count."""
    rows = {row.metric: row for row in result.results if not row.slice}
    for units in result.worst:
        row = rows.get(units.metric)
        header, columns = [], []
        for name, column in units.table.items():
            own = row if name == units.metric else None
            header.append(Cell(style.label(own) if own else name))
            columns.append(cells(column, style, own))
        name = f"Worst by {units.metric}" + (f" ({units.system})" if units.system else "")
        yield Grid(name, header, list(zip(*columns, strict=True)))
