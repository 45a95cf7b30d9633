"""Shapes the table of a curve or a matrix for showing. The result keeps all of it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from evalregistry.data.columns import Array
from evalregistry.definition.outcomes import Chart
from evalregistry.results.records import Row, Table
from evalregistry.results.result import size


class Matrix(NamedTuple):
    down: list[Any]
    across: list[Any]
    cells: Array
    #: How many labels the longer side had, before those with the smallest totals were left out.
    labels: int


def chart_of(row: Row) -> Chart | None:
    """The row's chart, if its table has something to draw in the columns that the chart names."""
    chart, table = row.chart, row.table
    if not (chart and chart.y and table and size(table) and {chart.x, chart.y[0]} <= table.keys()):
        return None
    numeric = {
        "line": (chart.x, *ys(chart, table)),
        "matrix": (chart.series,),
        "points": chart.y,
    }[chart.kind]
    fits = all(name in table and table[name].dtype.kind in "biuf" for name in numeric)
    return chart if fits else None


def ys(chart: Chart, table: Table) -> list[str]:
    return [name for name in chart.y if name in table]


def pivot(chart: Chart, table: Table, most: int) -> Matrix:
    """A matrix from its long form, with the labels that have the largest totals."""
    sides = [table[chart.y[0]].tolist(), table[chart.x].tolist()]
    values = table[str(chart.series)]
    down, across = (list(dict.fromkeys(side)) for side in sides)
    is_square = not set(down).isdisjoint(across)
    if is_square:
        down = across = list(dict.fromkeys(down + across))
    codes, totals = [], []
    for labels, side in zip((down, across), sides, strict=True):
        places = {label: place for place, label in enumerate(labels)}
        codes.append(np.fromiter(map(places.__getitem__, side), np.intp))
        totals.append(np.bincount(codes[-1], np.abs(values), len(labels)))
    if is_square:
        totals = [totals[0] + totals[1]] * 2
    kept = [np.sort(np.argsort(-total, kind="stable")[:most]) for total in totals]
    inside = np.isin(codes[0], kept[0]) & np.isin(codes[1], kept[1])
    cells = np.zeros([len(labels) for labels in kept])
    at = tuple(np.searchsorted(k, c[inside]) for k, c in zip(kept, codes, strict=True))
    np.add.at(cells, at, values[inside])
    return Matrix(
        [down[place] for place in kept[0]],
        [across[place] for place in kept[1]],
        cells,
        max(len(down), len(across)),
    )


def series(chart: Chart, table: Table) -> list[Any]:
    """The name of each curve in a table, or [None] if the chart has a single curve."""
    return list(dict.fromkeys(table[chart.series].tolist())) if chart.series in table else [None]


def curves(chart: Chart, table: Table, points: int, most: int) -> Iterator[tuple[Any, Table]]:
    """The first few curves with their names, each thinned to at most ``points`` points."""
    for name in series(chart, table)[:most]:
        rows = slice(None) if name is None else np.flatnonzero(table[str(chart.series)] == name)
        curve = {column: cells[rows] for column, cells in table.items()}
        kept = _along([curve[column] for column in (chart.x, *ys(chart, table))], points)
        yield name, {column: cells[kept] for column, cells in curve.items()}


def _along(axes: list[Array], points: int) -> Array:
    """Rows at equal steps along a curve's length, so that its steep parts keep their shape."""
    count = len(axes[0])
    if count <= points:
        return np.arange(count)
    steps = np.zeros(count - 1)
    with np.errstate(all="ignore"):
        for axis in axes:
            moves = np.nan_to_num(np.abs(np.diff(axis.astype(float))), posinf=0)
            steps += moves / (moves.sum() or 1)
    length = np.concatenate([[0], np.cumsum(steps)])
    stops = np.linspace(0, length[-1], points)[1:-1]
    after = np.searchsorted(length, stops).clip(1, count - 1)
    nearest = after - (stops - length[after - 1] < length[after] - stops)
    return np.array(sorted({0, *nearest.tolist(), count - 1}))
