"""What a result comes to, in plain sentences. Only what is significant has a tone."""

import math
from collections.abc import Iterator

from evalregistry.reporters.sections.decisions import gate_numbers, verdict
from evalregistry.reporters.sections.diagnosis import conditions_text, nothing_found
from evalregistry.reporters.sections.grid import Cell, grouped
from evalregistry.reporters.sections.values import LEVELS, significance
from evalregistry.reporters.style import Style, counted
from evalregistry.results.records import Comparison
from evalregistry.results.result import Result, slice_text

_MOST_OF_A_KIND = 5


def sentences(result: Result, style: Style) -> list[Cell]:
    shown = []
    for kind in _gates, _leaders, _comparisons, _findings, _gaps:
        # Bad news comes first, so that it is never among what is left out.
        own = sorted(kind(result, style), key=lambda cell: (cell.tone != "bad", not cell.tone))
        shown += own[:_MOST_OF_A_KIND]
        if more := own[_MOST_OF_A_KIND:]:
            shown.append(Cell(f"The tables have {len(more):,} more.", tone="faint"))
    return shown


def _of(metric: str, system: str | None) -> str:
    return f"{metric} of {system}" if system else metric


def _gates(result: Result, style: Style) -> Iterator[Cell]:
    if result.gates and result.passed:
        yield Cell("Every requirement holds.", tone="good")
    for gate in [gate for gate in result.gates if not gate.passed]:
        (value, bound), place = gate_numbers(gate), [gate.system, slice_text(gate.slice)]
        where = f" for {', '.join(filter(None, place))}" if any(place) else ""
        yield Cell(f"{gate.requirement} fails{where}: {value} against {bound}.", tone="bad")


def _leaders(result: Result, style: Style) -> Iterator[Cell]:
    for metric, standings in grouped(result.leaderboard, lambda own: own.metric).items():
        first, *rivals = (own.system for own in standings if own.best_rank == 1 or own.rank == 1)
        if math.isnan(standings[0].value):
            yield Cell(f"No system has a value of {metric} to be ranked by.")
        elif rivals:
            yield Cell(f"{first} leads on {metric}, but not clearly ahead of {', '.join(rivals)}.")
        else:
            yield Cell(f"{first} is clearly the best on {metric}.", tone="good")


def _comparisons(result: Result, style: Style) -> Iterator[Cell]:
    overall = [test for test in result.comparisons if not (test.slice or result.leaderboard)]
    for (system, baseline, words), tests in grouped(overall, lambda t: _claim(t, result)).items():
        start = f"{system} {words} {baseline} on"
        if len(tests) > 2 and not significance(tests[0]):
            yield Cell(f"{start} {', '.join(test.metric for test in tests)}.")
            continue
        for test in tests:
            row = result.get(test.metric, system)
            ends = style.interval(test.interval, row, "+")
            figures = f"{style.number(test.difference, row, '+')} {ends}".strip()
            yield Cell(f"{start} {test.metric}: {figures}.", tone=verdict(test, row))


def _claim(test: Comparison, result: Result) -> tuple[str, str, str]:
    if math.isnan(test.p_value):
        words = "cannot be tested against"
    elif significance(test):
        tone = verdict(test, result.get(test.metric, test.system))
        words = {"good": "is better than", "bad": "is worse than", "": "differs from"}[tone]
    else:
        words = "does not clearly differ from"
    return test.system, test.baseline, words


def _findings(result: Result, style: Style) -> Iterator[Cell]:
    if nothing := nothing_found(result):
        yield Cell(nothing)
    for finding in result.findings:
        row, sign = result.get(finding.metric, finding.system), "+" * bool(finding.baseline)
        value, rest = (style.number(own, row, sign) for own in (finding.value, finding.rest))
        than = f" than that of {finding.baseline}" if finding.baseline else ""
        yield Cell(
            f"{_of(finding.metric, finding.system)} is worse{than} where {conditions_text(finding)}"
            f" ({counted(finding.n, row.unit)}): {value}, against {rest} elsewhere.",
            tone="bad",
        )


def _gaps(result: Result, style: Style) -> Iterator[Cell]:
    for gap in result.gaps:
        name, difference = _of(gap.metric, gap.system), gap.difference
        size = style.number(difference, result.get(gap.metric, gap.system))
        text = f"{name} is {size} worse on {slice_text(gap.worst)} than on {slice_text(gap.best)}"
        if not gap.difference:
            yield Cell(f"{name} is the same on every slice of {' and '.join(gap.worst)}.")
        elif gap.p_value < LEVELS["*"]:
            yield Cell(f"{text}.", tone="bad")
        else:
            yield Cell(f"{text}, which may well be chance.")
