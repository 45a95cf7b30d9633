"""What a result shows, in order."""

import attrs

from evalregistry.reporters.sections import decisions, diagnosis, tables, values
from evalregistry.reporters.sections.choices import choices_line
from evalregistry.reporters.sections.grid import Grid
from evalregistry.reporters.sections.leaderboard import leaderboards
from evalregistry.reporters.style import Style
from evalregistry.results.result import Result

_SECTIONS = (
    values.summary,
    leaderboards,
    decisions.comparisons,
    diagnosis.findings,
    diagnosis.gaps,
    diagnosis.sample_sizes,
    values.spreads,
    values.slices,
    decisions.slice_comparisons,
    values.details,
    tables.tables,
    tables.worst,
    decisions.gates,
)


def grids(result: Result, style: Style) -> list[Grid]:
    shown = [grid for section in _SECTIONS for grid in section(result, style)]
    if shown:
        lines = [*shown[0].footnotes, choices_line(result), diagnosis.nothing_found(result)]
        shown[0] = attrs.evolve(shown[0], footnotes=lines)
    return shown
