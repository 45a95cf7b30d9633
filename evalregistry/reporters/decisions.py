"""Grids of what was concluded: comparisons and requirements."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal

from evalregistry.reporters.grid import MOST_ROWS, Cell, Grid, grid_of, shortened
from evalregistry.reporters.style import Style, p_value
from evalregistry.reporters.values import interval_name, metric_cell, overall, significance
from evalregistry.result import Result, slice_text
from evalregistry.rows import Comparison, Gate, Row


def verdict(comparison: Comparison, row: Row) -> Literal["", "good", "bad"]:
    if not significance(comparison) or row.higher_is_better is None:
        return ""
    return "good" if (comparison.difference > 0) == row.higher_is_better else "bad"


def clearest(comparisons: Sequence[Comparison], most: int) -> Sequence[Comparison]:
    """All of them or, of too many, the overall ones and then those with the smallest p."""
    if len(comparisons) <= most:
        return comparisons
    return sorted(comparisons, key=lambda c: (bool(c.slice), math.isnan(c.p_value), c.p_value))[
        :most
    ]


def comparisons(result: Result, style: Style) -> Iterator[Grid]:
    rows = {row.metric: row for row in overall(result)}
    shown = [each for each in clearest(result.comparisons, MOST_ROWS) if each.metric in rows]
    if not shown:
        return
    intervals = interval_name(each.interval for each in shown)
    is_sliced = any(each.slice for each in shown)
    is_adjusted = any(each.p_adjusted > each.p_value for each in shown)

    def record(each: Comparison, row: Row) -> dict[str, Cell]:
        counts = "" if each.wins is None else f"{each.wins}/{each.ties}/{each.losses}"
        difference = style.number(each.difference, row, "+")
        return {
            "metric": metric_cell(row, style),
            "system": Cell(each.system),
            "slice": Cell(slice_text(each.slice) or "all" * is_sliced),
            "difference": Cell(difference, is_number=True, tone=verdict(each, row)),
            intervals: Cell(style.interval(each.interval, row, "+"), tone="faint"),
            "p": Cell(p_value(each.p_value), is_number=True),
            "p (Holm)": Cell(p_value(each.p_adjusted) * is_adjusted, is_number=True),
            "win/tie/loss": Cell(counts, is_number=True),
            "test": Cell(each.test, tone="faint"),
        }

    part = shortened(len(shown), len(result.comparisons), "comparisons, the smallest p first")
    records = [record(each, rows[each.metric]) for each in shown]
    yield grid_of(f"Against {shown[0].baseline}", records, [part], keys=3)


def gate_numbers(gate: Gate) -> list[str]:
    """The value and the bound, with enough digits to tell them apart."""
    pair = [gate.value, gate.bound]
    if math.isclose(*pair, rel_tol=1e-12):
        return [Style().number(gate.bound)] * 2
    texts = ([Style(digits).number(each) for each in pair] for digits in (None, 6, 9, 13))
    return next((each for each in texts if each[0] != each[1]), list(map(repr, pair)))


def gates(result: Result, style: Style) -> Iterator[Grid]:
    records = []
    for gate in result.gates:
        value, bound = gate_numbers(gate)
        records.append(
            {
                "requirement": Cell(gate.requirement),
                "system": Cell(gate.system or ""),
                "value": Cell(value, is_number=True),
                "bound": Cell(bound, is_number=True),
                "outcome": Cell("passed", tone="good")
                if gate.passed
                else Cell("FAILED", tone="bad"),
            }
        )
    if records:
        yield grid_of("Requirements", records, keys=2)
