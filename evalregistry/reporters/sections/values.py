"""Grids of the metrics that give one number: overall, by slice and over folds."""

import math
from collections.abc import Iterable, Iterator, Sequence

import attrs
import numpy as np

from evalregistry.reporters.sections.grid import MOST_ROWS, Cell, Grid, grid_of, grouped, shortened
from evalregistry.reporters.sections.notes import place, undefined
from evalregistry.reporters.sections.tables import cells
from evalregistry.reporters.style import Style, counted, direction
from evalregistry.results import records
from evalregistry.results.combining import is_comparable
from evalregistry.results.records import Comparison, Row
from evalregistry.results.result import Result, slice_text

LEVELS = {"***": 0.001, "**": 0.01, "*": 0.05}
_WEAKEST = 3


def valued(result: Result) -> list[Row]:
    """The rows shown as values. A table that is always undefined is too, to show the reason."""
    tabled = {row.metric for row in result.results if row.table is not None}
    return [row for row in result.results if row.metric not in tabled]


def overall(result: Result) -> list[Row]:
    return [row for row in valued(result) if not row.slice]


def goodness(row: Row) -> float:
    """Orders rows from the worst to the best, and then the undefined."""
    return math.inf if math.isnan(row.value) else float(records.goodness(row, row.value))


def significance(comparison: Comparison) -> str:
    return next((mark for mark, level in LEVELS.items() if comparison.p_adjusted < level), "")


def interval_name(estimates: Iterable[Row | Comparison]) -> str:
    """Such as "95% interval", or empty if none of them has an interval."""
    levels = (estimate.interval.level for estimate in estimates if estimate.interval)
    return next((f"{level * 100:g}% interval" for level in levels), "")


def _count_cell(count: int) -> Cell:
    return Cell(f"{count:,}", is_number=True)


def metric_cell(row: Row, style: Style) -> Cell:
    return Cell(style.label(row), direction(row.higher_is_better))


def value_cell(value: float, row: Row, style: Style, aside: str = "") -> Cell:
    return Cell(style.number(value, row), aside, True, "faint" if math.isnan(value) else "")


def summary(result: Result, style: Style) -> Iterator[Grid]:
    rows = overall(result)
    if len({row.system for row in rows}) > 1:
        yield _systems(rows, result.comparisons, style)
    elif rows:
        intervals = interval_name(rows)
        records = [
            {
                "task": Cell(row.task or ""),
                "metric": metric_cell(row, style),
                "value": value_cell(row.value, row, style),
                intervals: Cell(style.interval(row.interval, row), tone="faint"),
                "n": _count_cell(row.n),
                "details": Cell(style.details(row), tone="faint"),
            }
            for row in rows
        ]
        yield grid_of("", records, undefined(rows), keys=2)


def _systems(rows: Sequence[Row], comparisons: Sequence[Comparison], style: Style) -> Grid:
    """Systems by metrics, as in a paper."""
    against_first = [c for c in comparisons if not c.slice and c.baseline == rows[0].system]
    marks = {(c.metric, c.system): significance(c) for c in against_first}
    metrics = grouped(rows, lambda row: row.metric)
    best = {
        metric: max(map(goodness, filter(_competes, own)), default=None)
        for metric, own in metrics.items()
    }

    size = rows[0].n

    def cell(row: Row) -> Cell:
        plain = _value_with_interval(row, size, style)
        is_best = row.higher_is_better is not None and goodness(row) == best[row.metric]
        is_best &= _competes(row)
        mark = marks.get((row.metric, str(row.system)), "") if is_comparable(row) else "†"
        return attrs.evolve(plain, tone="best" if is_best else plain.tone, mark=mark)

    body = []
    for system, own in grouped(rows, lambda row: row.system).items():
        by_metric = {row.metric: cell(row) for row in own}
        body.append([Cell(str(system)), *(by_metric.get(metric, Cell()) for metric in metrics)])
    legend = f"{counted(size, rows[0].unit)}.{_brackets(rows)}"
    if used := [mark for mark in reversed(LEVELS) if mark in marks.values()]:
        levels = ", ".join(f"{mark} p < {LEVELS[mark]:g}" for mark in used)
        legend += f" Against {comparisons[0].baseline}, after Holm's correction: {levels}."
    if not all(map(is_comparable, rows)):
        legend += " †: not comparable with the first, as it has other options or another n."
    header = [Cell("system"), *(metric_cell(own[0], style) for own in metrics.values())]
    return Grid("", header, body, [legend, *undefined(rows)])


def _competes(row: Row) -> bool:
    return is_comparable(row) and not math.isnan(row.value)


def _value_with_interval(row: Row, n: int, style: Style) -> Cell:
    """A value with its interval, and with its count unless that is the ``n`` beside it."""
    asides = [style.interval(row.interval, row), f"n {row.n:,}" * (row.n != n)]
    return value_cell(row.value, row, style, " ".join(filter(None, asides)))


def _brackets(rows: Sequence[Row]) -> str:
    name = interval_name(rows)
    return f" In brackets: the {name}." if name else ""


def slice_groups(rows: Iterable[Row], most: int) -> tuple[list[list[Row]], int]:
    """The rows of each slice, or of the weakest slices if there are too many; and their count."""
    groups = list(grouped(rows, lambda row: repr(row.slice)).values())
    if len(groups) <= most:
        return groups, len(groups)
    return sorted(groups, key=lambda group: goodness(group[0]))[:most], len(groups)


def slices(result: Result, style: Style) -> Iterator[Grid]:
    sliced = (row for row in valued(result) if row.slice)
    for columns, rows in grouped(sliced, lambda row: tuple(row.slice)).items():
        metrics = {row.metric: row for row in rows}
        systems = {row.system for row in rows} - {None}
        groups, total = slice_groups(rows, max(MOST_ROWS // max(len(systems), 1), 1))
        body = []
        for group in groups:
            for system, own in grouped(group, lambda row: row.system).items():
                n = max(row.n for row in own)
                by_metric = {row.metric: _value_with_interval(row, n, style) for row in own}
                keys = ["(missing)" if key is None else key for key in own[0].slice.values()]
                keys += [system] if systems else []
                shown = (by_metric.get(metric, Cell()) for metric in metrics)
                body.append([*map(Cell, keys), _count_cell(n), *shown])
        names = [*columns, "system"] if systems else list(columns)
        header = [*map(Cell, [*names, "n"]), *(metric_cell(r, style) for r in metrics.values())]
        part = shortened(len(groups), total, f"slices, the weakest by {rows[0].metric} first")
        footnotes = [part, _brackets(rows).strip(), *undefined(rows)]
        yield Grid(f"By {' and '.join(columns)}", header, body, footnotes, len(names))


def details(result: Result, style: Style) -> Iterator[Grid]:
    """The numbers that go with each value, where the summary's one row has no room for them."""
    detailed = (row for row in valued(result) if row.details)
    for metric, rows in grouped(detailed, lambda row: row.metric).items():
        if not any(row.system or row.slice for row in rows):
            continue
        shown = rows[:MOST_ROWS]
        names = list(dict.fromkeys(name for row in shown for name in row.details))
        columns = [cells(np.array([r.details.get(n) for r in shown]), style) for n in names]
        body = list(zip([Cell(place(row) or "all") for row in shown], *columns, strict=True))
        part = shortened(len(shown), len(rows), "rows")
        yield Grid(f"Details of {metric}", [Cell("of"), *map(Cell, names)], body, [part])


def weakest(result: Result, style: Style) -> Iterator[Grid]:
    """The slices in which each metric falls furthest short of its overall value."""
    # Some slice is always the weakest. It is coloured only if a test of the gap singles it out.
    clear = [
        (gap.metric, gap.system, gap.worst) for gap in result.gaps if gap.p_value < LEVELS["*"]
    ]
    records = []
    for whole, *parts in grouped(valued(result), lambda row: (row.metric, row.system)).values():
        for row in sorted(parts, key=goodness)[:_WEAKEST]:
            if row.higher_is_better is not None and goodness(row) < goodness(whole) < math.inf:
                gap = style.number(row.value - whole.value, row, "+")
                is_clear = (row.metric, row.system, row.slice) in clear
                records.append(
                    {
                        "metric": metric_cell(row, style),
                        "system": Cell(row.system or ""),
                        "slice": Cell(slice_text(row.slice)),
                        "n": _count_cell(row.n),
                        "value": _value_with_interval(row, row.n, style),
                        "overall": value_cell(whole.value, row, style),
                        "gap": Cell(gap, is_number=True, tone="bad" if is_clear else ""),
                    }
                )
    if records:
        yield grid_of("Weakest slices", records[:MOST_ROWS], keys=3)


def spreads(result: Result, style: Style) -> Iterator[Grid]:
    rows = {row.metric: row for row in overall(result)}
    records = [
        {
            "metric": metric_cell(row, style),
            "system": Cell(spread.system or ""),
            "mean": value_cell(spread.mean, row, style),
            "std": value_cell(spread.std, row, style),
            "folds": _count_cell(spread.folds),
        }
        for spread in result.spreads
        if (row := rows.get(spread.metric))
    ]
    if records:
        yield grid_of(f"Across {result.spreads[0].across}", records, keys=2)
