"""The systems in the order of their ranks, for each metric."""

from collections.abc import Iterator

from evalregistry.reporters.sections.grid import Cell, Grid, grouped
from evalregistry.reporters.sections.values import metric_cell, value_cell
from evalregistry.reporters.style import Style
from evalregistry.results.records import Row, Standing
from evalregistry.results.result import Result

_RANGES = "Could be: the ranks that the tests of all pairs leave open, after Holm's correction."


def leaderboards(result: Result, style: Style) -> Iterator[Grid]:
    for metric, standings in grouped(result.leaderboard, lambda own: own.metric).items():
        row = result.get(metric, standings[0].system)
        parts = [Cell(name) for name in standings[0].parts]
        value = Cell("mean") if parts else metric_cell(row, style)
        header = [Cell("system"), Cell("rank"), Cell("could be"), *parts, value]
        body = [_cells(standing, row, style) for standing in standings]
        yield Grid(f"Leaderboard: {style.label(row)}", header, body, [_RANGES])


def _cells(standing: Standing, row: Row, style: Style) -> list[Cell]:
    ends = dict.fromkeys([standing.best_rank, standing.worst_rank])
    return [
        Cell(standing.system),
        Cell(str(standing.rank), is_number=True),
        Cell(" to ".join(map(str, ends)), tone="faint"),
        *(value_cell(value, row, style) for value in standing.parts.values()),
        value_cell(standing.value, row, style, style.interval(standing.interval, row)),
    ]
