"""Decides what to draw of a result. A plot is planned first, so that its figure can fit it."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from matplotlib.axes import Axes

from evalregistry.definition.outcomes import Chart
from evalregistry.errors import UsageError
from evalregistry.reporters.plots import drawing
from evalregistry.reporters.plots.drawing import COLOURS, Curve, Point
from evalregistry.reporters.sections import charts, tables
from evalregistry.reporters.sections.decisions import clearest
from evalregistry.reporters.sections.grid import grouped
from evalregistry.reporters.sections.notes import place
from evalregistry.reporters.sections.values import interval_name, slice_groups
from evalregistry.reporters.style import Style, direction
from evalregistry.results.combining import is_comparable
from evalregistry.results.records import Comparison, Row
from evalregistry.results.result import Result, declared_name, slice_text

WIDTH, HEIGHT = 4.7, 3.6  # Inches.
_POINTS = 600
_MOST_LABELS = 30
_MOST_APART = 4  # Tables of one metric that cannot share a plot.


class Plot(NamedTuple):
    title: str
    #: The labels of the axes.
    x: str
    y: str
    content: Callable[[Axes], None]
    height: float = HEIGHT

    def draw(self, ax: Axes) -> None:
        drawing.frame(ax, self.title, self.x, self.y)
        self.content(ax)


def plot(
    result: Result,
    metric: Any,
    ax: Axes | None,
    system: str | None = None,
    slice: Mapping[str, Any] | None = None,
) -> Axes:
    metric = declared_name(metric)
    rows = [row for row in result.results if row.metric == metric]
    if slice is not None or not rows or (rows[0].chart and rows[0].chart.kind != "line"):
        rows = [result.get(metric, system, slice)]
    elif system is not None:
        rows = [row for row in rows if row.system == result.get(metric, system).system]
    compared = _comparisons(result).get(metric, []) if system is None and slice is None else []
    chosen = next(_of_metric(result, rows, compared, Style()), None)
    if chosen is None:
        reason = f"is undefined: {rows[0].undefined}" if rows[0].undefined else "declares no chart"
        raise UsageError(f"There is nothing to plot: {metric} {reason}.")
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(WIDTH, chosen.height), layout="constrained")[1]
    chosen.draw(ax)
    return ax


def _comparisons(result: Result) -> dict[str, list[Comparison]]:
    return grouped(result.comparisons, lambda comparison: comparison.metric)


def plots(result: Result, style: Style, *, lone_values: bool = False) -> list[Plot]:
    """Curves and matrices, then differences and slices. A lone value is drawn only on request."""
    compared = _comparisons(result)
    metrics = grouped(result.results, lambda row: row.metric).values()
    return [
        planned
        for rows in sorted(metrics, key=lambda rows: rows[0].chart is None)
        if rows[0].chart or lone_values or _has_several(rows)
        for planned in _of_metric(result, rows, compared.get(rows[0].metric, []), style)
    ]


def _has_several(rows: Sequence[Row]) -> bool:
    return sum(row.table is not None or not math.isnan(row.value) for row in rows) > 1


def _of_metric(
    result: Result, rows: Sequence[Row], compared: Sequence[Comparison], style: Style
) -> Iterator[Plot]:
    if any(row.table is not None for row in rows):
        whole = [row for row in rows if not row.slice] or rows
        drawable = [row for row in (whole if len(whole) > 1 else rows) if charts.chart_of(row)]
        chart = drawable[0].chart if drawable else None
        if chart and chart.kind == "line":
            yield _lines(drawable, chart)
        elif chart:
            for row in drawable[: min(len(whole), _MOST_APART)]:
                is_matrix = chart.kind == "matrix"
                yield _matrix(row, chart, style) if is_matrix else _labelled(result, row, chart)
    elif any(not math.isnan(row.value) for row in rows):
        if "combined" in result.provenance:
            yield _trend(rows, style)
            return
        if compared:
            yield _differences(result, compared, rows[0], style)
        if not compared or any(row.slice for row in rows):
            yield _values(result, rows, style)


def _title(row: Row) -> str:
    return f"{row.metric} {direction(row.higher_is_better)}".strip()


def _words(column: str) -> str:
    return column.replace("_", " ")


def _matrix(row: Row, chart: Chart, style: Style) -> Plot:
    shown = charts.pivot(chart, row.table or {}, _MOST_LABELS)
    title = tables.title(row)
    if shown.labels > _MOST_LABELS:
        title += f", largest {_MOST_LABELS} of {shown.labels:,}"
    texts = [cell.text for cell in tables.cells(shown.cells.ravel(), Style(style.digits or 2))]
    x, y = _words(chart.x), _words(chart.y[0])
    height = max(HEIGHT, 0.15 * len(shown.down))
    return Plot(title, x, y, lambda ax: drawing.matrix(ax, shown, texts), height)


def _lines(rows: Sequence[Row], chart: Chart) -> Plot:
    """A plot of curves. Slices are drawn beside the overall curve only if each is one line."""
    table = rows[0].table or {}
    ys = charts.ys(chart, table)
    per_row = len(charts.series(chart, table)) * len(ys)
    if not rows[0].slice and rows[-1].slice and (per_row > 1 or len(rows) > len(COLOURS)):
        rows = rows[:1]
    most = max(len(COLOURS) // (len(rows) * len(ys)), 1)
    curves = []
    for row in rows[: len(COLOURS)]:
        for name, curve in charts.curves(chart, row.table or {}, _POINTS, most):
            for y in charts.ys(chart, curve):
                parts = [(place(row) or "all") * (len(rows) > 1), name, _words(y) * (len(ys) > 1)]
                label = ", ".join(str(part) for part in parts if part not in (None, ""))
                is_minor = bool(row.slice and not rows[0].slice)
                curves.append(Curve(label, curve[chart.x], curve[y], is_minor))
    title = rows[0].metric if len(rows) > 1 else tables.title(rows[0])
    shown, total = min(len(curves), len(COLOURS)), per_row * len(rows)
    if shown < total:
        title += f", {shown} of {total:,} curves"
    x, y = _words(chart.x), _words(ys[0]) * (len(ys) == 1)
    return Plot(title, x, y, lambda ax: drawing.lines(ax, curves, chart.diagonal))


def _point(label: str, estimate: Row | Comparison, scale: int) -> Point:
    value = estimate.value if isinstance(estimate, Row) else estimate.difference
    ends = estimate.interval
    low, high = (ends.low, ends.high) if ends else (math.nan, math.nan)
    return Point(label, estimate.system, value * scale, low * scale, high * scale)


def _points(result: Result, shown: list[Point], title: str, x: str, reference: float) -> Plot:
    # All of the result's systems, so that each has the same colour in every plot.
    systems = list(dict.fromkeys(row.system for row in result.results))
    labels = len({point.label for point in shown})
    height = min(1.1 + 0.15 * labels + 0.08 * len(shown), 9)
    return Plot(title, x, "", lambda ax: drawing.points(ax, shown, systems, reference), height)


def _labelled(result: Result, row: Row, chart: Chart) -> Plot:
    """The first rows of a table as points. Without both ends, they have no intervals."""
    table, title = row.table or {}, tables.title(row)
    values, *ends = (table[name] for name in chart.y)
    lows, highs = ends if len(ends) == 2 else [values * math.nan] * 2
    estimates = zip(table[chart.x][:_MOST_LABELS], values, lows, highs, strict=False)
    shown = [Point(str(label), row.system, *numbers) for label, *numbers in estimates]
    if len(shown) < len(values):
        title += f", first {len(shown)} of {len(values):,}"
    x = _words(chart.y[0]) + ", with its interval" * (len(ends) == 2)
    return _points(result, shown, title, x, math.nan)


def _axis(name: str, estimates: Sequence[Row | Comparison]) -> str:
    intervals = interval_name(estimates)
    return f"{name}, with {intervals}" if intervals else name


def _values(result: Result, rows: Sequence[Row], style: Style) -> Plot:
    first, scale = rows[0], style.scale(rows[0])
    whole = [row for row in rows if not row.slice]
    groups, total = slice_groups((row for row in rows if row.slice), _MOST_LABELS)
    shown = [
        _point(f"{slice_text(row.slice) or 'all'} (n={group[0].n:,})", row, scale)
        for group in [whole, *groups]
        for row in group
    ]
    title = _title(first)
    if total > len(groups):
        title += f", weakest {len(groups)} of {total:,} slices"
    elif total:
        title += " by slice"
    reference = first.value * scale if len(whole) == 1 else math.nan
    return _points(result, shown, title, _axis(style.label(first), rows), reference)


def _trend(rows: Sequence[Row], style: Style) -> Plot:
    """The overall values of results that were put side by side, in their order."""
    whole, scale = [row for row in rows if not row.slice], style.scale(rows[0])
    shown = [_point(str(row.system), row, scale) for row in whole]
    comparable = list(map(is_comparable, whole))
    x, y = "hollow: not comparable" * (not all(comparable)), _axis(style.label(rows[0]), whole)
    return Plot(_title(rows[0]), x, y, lambda ax: drawing.trend(ax, shown, comparable))


def _differences(result: Result, compared: Sequence[Comparison], row: Row, style: Style) -> Plot:
    kept = clearest([own for own in compared if own.baseline == row.system], _MOST_LABELS)
    is_sliced, scale = any(comparison.slice for comparison in kept), style.scale(row)
    shown = []
    for comparison in kept:
        label = (slice_text(comparison.slice) or "all") if is_sliced else comparison.system
        shown.append(_point(label, comparison, scale))
    has_one_system = len({point.system for point in shown}) == 1
    who = f"{kept[0].system} " if is_sliced and has_one_system else ""
    title = f"{_title(row)}, {who}against {kept[0].baseline}"
    if len(kept) < len(compared):
        title += f" ({len(kept)} of {len(compared):,})"
    x = _axis("difference (%)" if scale > 1 else "difference", kept)
    return _points(result, shown, title, x, 0)
