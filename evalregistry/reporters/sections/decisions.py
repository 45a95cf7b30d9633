"""Grids of what was concluded: comparisons and requirements."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Literal

from evalregistry.reporters.sections.grid import MOST_ROWS, Cell, Grid, grid_of, shortened
from evalregistry.reporters.sections.values import interval_name, metric_cell, overall, significance
from evalregistry.reporters.style import Style, p_value
from evalregistry.results.records import Comparison, Gate, Row
from evalregistry.results.result import Result, slice_text


def verdict(comparison: Comparison, row: Row) -> Literal["", "good", "bad"]:
    if not significance(comparison) or row.higher_is_better is None:
        return ""
    return "good" if (comparison.difference > 0) == row.higher_is_better else "bad"


def clearest(comparisons: Sequence[Comparison], most: int) -> Sequence[Comparison]:
    """At most ``most`` comparisons, preferring the overall ones and then the smallest p-values."""

    def doubt(comparison: Comparison) -> tuple[bool, bool, float]:
        return bool(comparison.slice), math.isnan(comparison.p_value), comparison.p_value

    return comparisons if len(comparisons) <= most else sorted(comparisons, key=doubt)[:most]


def comparisons(result: Result, style: Style, is_sliced: bool = False) -> Iterator[Grid]:
    rows = {row.metric: row for row in overall(result)}
    wanted = [c for c in result.comparisons if c.metric in rows and bool(c.slice) == is_sliced]
    if not (shown := clearest(wanted, MOST_ROWS)):
        return
    intervals = interval_name(shown)
    has_all_pairs = len({comparison.baseline for comparison in wanted}) > 1
    is_adjusted = any(comparison.p_adjusted > comparison.p_value for comparison in shown)

    def record(comparison: Comparison, row: Row) -> dict[str, Cell]:
        counts = f"{comparison.wins}/{comparison.ties}/{comparison.losses}"
        difference = style.number(comparison.difference, row, "+")
        return {
            "metric": metric_cell(row, style),
            "system": Cell(comparison.system),
            "against": Cell(comparison.baseline * has_all_pairs),
            "slice": Cell(slice_text(comparison.slice)),
            "difference": Cell(difference, is_number=True, tone=verdict(comparison, row)),
            intervals: Cell(style.interval(comparison.interval, row, "+"), tone="faint"),
            "p": Cell(p_value(comparison.p_value), is_number=True),
            "p (Holm)": Cell(p_value(comparison.p_adjusted) * is_adjusted, is_number=True),
            "win/tie/loss": Cell("" if comparison.wins is None else counts, is_number=True),
            "test": Cell(comparison.test, tone="faint"),
        }

    part = shortened(len(shown), len(wanted), "comparisons, the smallest p first")
    records = [record(comparison, rows[comparison.metric]) for comparison in shown]
    title = "Every pair" if has_all_pairs else f"Against {shown[0].baseline}"
    yield grid_of(title + ", by slice" * is_sliced, records, [part], keys=4)


slice_comparisons = functools.partial(comparisons, is_sliced=True)


def gate_numbers(gate: Gate) -> list[str]:
    """The value and the bound, with enough digits to tell them apart."""
    pair = [gate.value, gate.bound]
    if math.isclose(*pair, rel_tol=1e-12):
        return [Style().number(gate.bound)] * 2
    texts = ([Style(digits).number(number) for number in pair] for digits in (None, 6, 9, 13))
    return next((shown for shown in texts if shown[0] != shown[1]), list(map(repr, pair)))


def gates(result: Result, style: Style) -> Iterator[Grid]:
    def record(gate: Gate) -> dict[str, Cell]:
        value, bound = gate_numbers(gate)
        return {
            "requirement": Cell(gate.requirement),
            "system": Cell(gate.system or ""),
            "slice": Cell(slice_text(gate.slice)),
            "value": Cell(value, is_number=True),
            "bound": Cell(bound, is_number=True),
            "outcome": Cell("passed", tone="good") if gate.passed else Cell("FAILED", tone="bad"),
        }

    if result.gates:
        yield grid_of("Requirements", list(map(record, result.gates)), keys=3)
