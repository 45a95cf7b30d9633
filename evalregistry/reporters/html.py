"""One self-contained page, without scripts; and its tables alone, for notebooks."""

import functools
import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TextIO

import jinja2
from markupsafe import Markup

from evalregistry.reporters.sections import decisions, diagnosis, tables, values
from evalregistry.reporters.sections.choices import choices_line
from evalregistry.reporters.sections.document import grids
from evalregistry.reporters.sections.grid import Cell, Grid, grid_of, grouped, shortened
from evalregistry.reporters.sections.leaderboard import leaderboards
from evalregistry.reporters.sections.notes import notes
from evalregistry.reporters.sections.verdict import sentences
from evalregistry.reporters.style import Style, clipped, counted
from evalregistry.results.records import Row
from evalregistry.results.result import Result

_LEADING = leaderboards, decisions.comparisons, diagnosis.findings
_DETAILS = (
    decisions.gates,
    diagnosis.gaps,
    diagnosis.sample_sizes,
    values.spreads,
    values.weakest,
    values.slices,
    decisions.slice_comparisons,
)


class _Card(NamedTuple):
    name: Cell
    value: str
    remarks: list[str]
    #: Where the value and its interval lie in the metric's range, in percent.
    places: list[float]


@functools.cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("evalregistry.reporters"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )


def fragment(result: Result) -> str:
    page = _templates().get_template("fragment.html")
    return page.render(grids=grids(result, Style()), notes=notes(result))


def write_html(result: Result, file: TextIO, style: Style) -> None:
    whole = [row for row in result.results if not row.slice]
    systems = list(dict.fromkeys(row.system for row in whole))
    figures, left_out = _figures(result, style)
    page = _templates().get_template("report.html")
    text = page.render(
        facts=[clipped(fact, 120) for fact in _facts(result, whole, len(systems))],
        title=clipped(result.provenance.get("title", ""), 200),
        description=clipped(" ".join(str(result.provenance.get("description", "")).split()), 4000),
        sentences=sentences(result, style),
        measures=_measures(result),
        choices=choices_line(result),
        gates=result.gates,
        cards=[_card(row, style) for row in values.overall(result) if len(systems) == 1],
        summary=list(values.summary(result, style)),
        comparisons=[grid for section in _LEADING for grid in section(result, style)],
        figures=figures,
        left_out=left_out,
        details=[grid for section in _DETAILS for grid in section(result, style)],
        worst=list(tables.worst(result, style)),
        tables=[*values.details(result, style), *tables.tables(result, style)],
        undrawn={clipped(tables.title(row)) for row in whole if not row.chart},
        notes=notes(result),
        signatures=_signatures(whole),
        provenance=[clipped(fact) for fact in _provenance(result.provenance)],
    )
    file.write(text + "\n")


def _figures(result: Result, style: Style) -> tuple[list[tuple[str, Markup]], str]:
    if not any(row.chart or row.slice or row.system for row in result.results):
        return [], ""  # Nothing to draw, so Matplotlib need not load.
    from evalregistry.reporters.plots.figures import MOST_PLOTS, saved
    from evalregistry.reporters.plots.planning import plots

    planned = plots(result, style)
    drawn = [(plot.title, saved([plot], "svg").decode()) for plot in planned[:MOST_PLOTS]]
    # Matplotlib has escaped the text in them.
    figures = [(clipped(title), Markup(svg[svg.index("<svg") :])) for title, svg in drawn]
    return figures, shortened(len(drawn), len(planned), "plots")


def _measures(result: Result) -> dict[str, str]:
    """What each metric measures, in a line."""
    summaries = result.provenance.get("metrics")
    known = summaries.items() if isinstance(summaries, Mapping) else ()
    return {clipped(metric): clipped(summary) for metric, summary in known if summary}


def _card(row: Row, style: Style) -> _Card:
    low, high = row.range
    ends = [row.interval.low, row.interval.high] if row.interval else []
    is_placed = 0 < high - low < math.inf and all(low <= x <= high for x in [row.value, *ends])
    interval = row.interval and f"{row.interval.level * 100:g}% {style.interval(row.interval, row)}"
    return _Card(
        values.metric_cell(row, style),
        style.number(row.value, row),
        [clipped(remark) for remark in (interval, style.details(row), row.undefined) if remark],
        [round(100 * (x - low) / (high - low), 1) for x in [row.value, *ends] if is_placed],
    )


def _facts(result: Result, whole: list[Row], systems: int) -> Iterator[str]:
    yield from dict.fromkeys(_named(result.provenance.get("inputs")))
    if whole:
        yield counted(max(row.n for row in whole), whole[0].unit)
    if systems > 1:
        yield counted(systems, "system")


def _named(inputs: Any) -> Iterator[str]:
    """The files and columns in a result's provenance. A comparison has them for each system."""
    for role, name in inputs.items() if isinstance(inputs, Mapping) else ():
        if isinstance(name, Mapping):
            yield from _named({key: name[key] for key in ("data", "target") if key in name})
        elif role in ("data", "target", "prediction", "score"):
            text = ", ".join(map(str, name)) if isinstance(name, list) else str(name)
            yield text if role == "data" else f"{role}: {text}"


def _signatures(whole: list[Row]) -> Grid:
    records = [
        {
            "metric": Cell(metric),
            "system": Cell(", ".join(str(row.system) for row in same) * (len(same) < len(rows))),
            "signature": Cell(signature),
            "interval": Cell(", ".join(dict.fromkeys(filter(None, map(_method, same))))),
        }
        for metric, rows in grouped(whole, lambda row: row.metric).items()
        for signature, same in grouped(rows, lambda row: row.signature).items()
    ]
    return grid_of("", records)


def _method(row: Row) -> str:
    if row.interval and row.interval.resamples:
        return f"{row.interval.method} ({row.interval.resamples:,})"
    return row.interval.method if row.interval else ""


def _provenance(provenance: Mapping[str, Any]) -> Iterator[str]:
    for versions in map(provenance.get, ("versions", "plugins")):
        if isinstance(versions, Mapping):
            yield from (f"{name} {version or ''}" for name, version in versions.items())
    if "seed" in provenance:
        yield f"seed {provenance['seed']}"
