"""Grids of a diagnosis: what a search found, the gaps between slices, and sample sizes."""

import math
from collections.abc import Iterator

from evalregistry.reporters.sections.grid import Cell, Grid, grid_of
from evalregistry.reporters.sections.values import LEVELS, metric_cell, value_cell
from evalregistry.reporters.style import Style, p_value
from evalregistry.results.records import Finding, SampleSize
from evalregistry.results.result import Result, slice_text


def conditions_text(finding: Finding) -> str:
    """Such as ``age >= 60, device = tablet``."""
    return ", ".join(
        f"{name} {text}" if text.startswith((">= ", "< ")) else f"{name} = {text}"
        for name, text in finding.conditions.items()
    )


def nothing_found(result: Result) -> str:
    """The outcome of a search without findings. It is empty for any other result."""
    if (columns := result.provenance.get("searched")) is None or result.findings:
        return ""
    if not columns:
        return "The search had no column to look in."
    than = " than the baseline" * bool(result.comparisons)
    names = ", ".join(map(str, columns[:8])) + " and others" * (len(columns) > 8)
    return f"The search found no slice of {names} that is clearly worse{than}."


def findings(result: Result, style: Style) -> Iterator[Grid]:
    def record(finding: Finding) -> dict[str, Cell]:
        row, sign = result.get(finding.metric, finding.system), "+" * bool(finding.baseline)
        interval = style.interval(finding.interval, row, sign)
        value = Cell(style.number(finding.value, row, sign), interval, True, "bad")
        return {
            "metric": metric_cell(row, style),
            "system": Cell(finding.system or ""),
            "where": Cell(conditions_text(finding)),
            "n": Cell(f"{finding.n:,}", is_number=True),
            "difference" if sign else "value": value,
            "elsewhere": Cell(style.number(finding.rest, row, sign), is_number=True),
            "p (adjusted)": Cell(p_value(finding.p_adjusted), is_number=True),
        }

    for baseline in dict.fromkeys(finding.baseline for finding in result.findings):
        records = [record(finding) for finding in result.findings if finding.baseline == baseline]
        yield grid_of(f"Findings against {baseline}" if baseline else "Findings", records, keys=3)


def gaps(result: Result, style: Style) -> Iterator[Grid]:
    records = []
    for gap in result.gaps:
        row, is_clear = result.get(gap.metric, gap.system), gap.p_value < LEVELS["*"]
        records.append(
            {
                "metric": metric_cell(row, style),
                "system": Cell(gap.system or ""),
                "best": Cell(slice_text(gap.best)),
                "worst": Cell(slice_text(gap.worst), tone="bad" if is_clear else ""),
                "difference": value_cell(gap.difference, row, style),
                "ratio": Cell("" if math.isnan(gap.ratio) else f"{gap.ratio:.3f}", is_number=True),
                "p": Cell(p_value(gap.p_value), is_number=True),
            }
        )
    if records:
        yield grid_of("Gaps between slices", records, keys=2)


def sample_sizes(result: Result, style: Style) -> Iterator[Grid]:
    def record(size: SampleSize) -> dict[str, Cell]:
        row = result.get(size.metric, size.system)
        needed = Cell("unknown", "the data shows no spread", tone="faint")
        if size.n is not None:
            needed = Cell(f"{size.n:,}", f"[{size.low:,}, {size.high:,}]", is_number=True)
        return {
            "metric": metric_cell(row, style),
            "system": Cell(size.system),
            "difference": value_cell(size.difference, row, style),
            "n needed": needed,
            "n now": Cell(f"{row.n:,}", is_number=True),
        }

    if sizes := result.sample_sizes:
        title = f"Data needed to see a difference with a chance of {sizes[0].power:.0%}"
        yield grid_of(title, list(map(record, sizes)), keys=2)
