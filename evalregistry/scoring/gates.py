"""Holds a result against its requirements, and against a saved baseline."""

import math
import operator
import os
from collections.abc import Sequence
from typing import TypeVar

import attrs

from evalregistry.data.labels import as_label
from evalregistry.errors import InputError, UsageError, listing
from evalregistry.registry.request import Request
from evalregistry.results.combining import differences, load_result
from evalregistry.results.records import Comparison, Gate, Row
from evalregistry.results.result import Result, numbers, slice_text
from evalregistry.scoring.constants import MEAN
from evalregistry.scoring.rules import Rule, parse_rule
from evalregistry.settings import Settings

Record = TypeVar("Record", Row, Comparison)

_RELATIONS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
# A threshold belongs to the model, not to the measure: a new model may well bring its own.
_MAY_DIFFER = {"threshold"}


@attrs.frozen
class Requirements:
    rules: Sequence[Rule]
    baseline: Result | None
    #: Whether the baseline must have been evaluated on as many units.
    needs_same_size: bool

    @classmethod
    def of(cls, requests: Sequence[Request], settings: Settings) -> "Requirements":
        """Read and check the requirements and the baseline, before any data is read."""
        rules = [parse_rule(str(text), requests, settings) for text in settings.require]
        baseline = settings.baseline
        if isinstance(baseline, str | os.PathLike):
            baseline = load_result(baseline)
        relative = [rule.text for rule in rules if rule.factor is not None]
        if relative and baseline is None and not settings.paired:
            raise UsageError(
                f"{relative[0]!r} needs a saved result: pass baseline=... (--baseline)."
            )
        if baseline is not None and not relative:
            example = f"{requests[0].text}>=baseline-0.01"
            raise UsageError(f"No requirement uses the baseline. Add one, such as {example!r}.")
        return cls(rules, baseline, settings.baseline_data == "same")

    def check(self, result: Result) -> list[Gate]:
        """In a comparison, the requirements are on every system but the first."""
        gates = []
        for rule in self.rules:
            systems: dict[str | None, list[Row]] = {}
            for row in numbers([row for row in result.results if row.metric == rule.request.text]):
                systems.setdefault(row.system, []).append(row)
            if not systems:
                name = rule.request.text
                cause = "is a table" if name in result else "was left out for lack of a score"
                raise UsageError(f"{name} {cause}, so nothing can be required of it.")
            first, *others = systems.values()
            gates += [self._gate(rule, rows, first, result) for rows in others or [first]]
        return gates

    def _gate(self, rule: Rule, rows: list[Row], first: list[Row], result: Result) -> Gate:
        """``rows`` are one system's, and ``first`` those of the first system."""
        system = rows[0].system
        record: Row | Comparison
        if rule.test:
            wanted = rows[0].metric, first[0].system, system
            tests = [t for t in result.comparisons if (t.metric, t.baseline, t.system) == wanted]
            record = _chosen(rule, tests, "The result")
        else:
            record = _chosen(rule, rows, "The result")
        value, bound = _figure(rule, record), rule.number
        if rule.factor is not None:
            earlier = first if self.baseline is None else self._earlier(rule, rows[0])
            bound += rule.factor * _chosen(rule._replace(end=""), earlier, "The baseline").value
        # 0.7 + 0.1 must not miss 0.8 by a rounding error.
        level = bound if math.isclose(value, bound, rel_tol=1e-12) else value
        return Gate(
            requirement=rule.text,
            system=system,
            slice=record.slice,
            value=value,
            bound=bound,
            passed=bool(_RELATIONS[rule.relation](level, bound)),
        )

    def _earlier(self, rule: Rule, overall: Row) -> list[Row]:
        """The baseline's rows of the same metric, measured in the same way on the same data."""
        assert self.baseline
        named = [row for row in self.baseline.results if row.name == overall.name and not row.slice]
        if not named:
            raise InputError(
                f"The baseline has no {overall.name}. Save one that was evaluated with it."
            )
        same = [row for row in named if not _changes(rule.request, row, overall)]
        if not same:
            changes = min((_changes(rule.request, row, overall) for row in named), key=len)
            raise InputError(
                f"The baseline's {overall.name} has other options ({'; '.join(changes)}), so the "
                "values cannot be compared. Evaluate both with the same options."
            )
        if len({row.system for row in same}) > 1:
            same = [row for row in same if row.system == overall.system]
            if not same:
                raise InputError("The baseline holds several systems. Save a result of one alone.")
        same = [row for row in same if row.task == overall.task] or same
        if len({row.task for row in same}) > 1:
            raise InputError(
                f"The baseline has {overall.name} in the tasks {listing(row.task for row in same)}"
                ", and none is this one's. Save a result with just the one to compare with."
            )
        same = [row for row in same if row.signature == overall.signature] or same
        if len({row.signature for row in same}) > 1:
            raise InputError(
                f"The baseline has {overall.name} at several thresholds, and none is this one's. "
                "Save a result with just the one to compare with."
            )
        if self.needs_same_size and same[0].n != overall.n:
            raise InputError(
                f"The baseline's {overall.name} has n={same[0].n:,}, but this one has "
                f"n={overall.n:,}, so they are not from the same data. Check that the job ran to "
                "its end. To compare them all the same, pass baseline_data='any' "
                "(--baseline-data any)."
            )
        wanted = same[0].metric, same[0].system
        return [row for row in self.baseline.results if (row.metric, row.system) == wanted]


def _figure(rule: Rule, record: Row | Comparison) -> float:
    if rule.end:
        return getattr(record.interval, rule.end, math.nan)
    if isinstance(record, Row):
        return record.value
    return record.p_adjusted if rule.test == "p" else record.difference


def _chosen(rule: Rule, records: Sequence[Record], owner: str) -> Record:
    """The one of a system's records that a rule is about. The overall one comes first."""
    if not (rule.worst or rule.slice):
        return records[0]
    sliced = [record for record in records if record.slice]
    if rule.worst:  # The mean over the data sets of a leaderboard would hide the worst of them.
        sliced = [record for record in sliced if MEAN not in record.slice.values()]
    if not sliced:
        raise UsageError(f"{owner} has no slices for {rule.text!r}. Evaluate with by=... (--by).")
    if rule.worst:
        more_is_better = rule.request.metric.higher_is_better
        if more_is_better is None or rule.test == "p":
            more_is_better = rule.relation.startswith(">")
        figures = [_figure(rule, record) * (1 if more_is_better else -1) for record in sliced]
        # A slice without a value cannot be shown to meet the rule, so it is the worst.
        figures = [-math.inf if math.isnan(figure) else figure for figure in figures]
        return sliced[figures.index(min(figures))]
    wanted = {name.casefold(): as_label(value) for name, value in rule.slice.items()}
    for record in sliced:
        shown = {name: "(missing)" if cell is None else cell for name, cell in record.slice.items()}
        if {name.casefold(): as_label(cell) for name, cell in shown.items()} == wanted:
            return record
    raise InputError(
        f"{owner} has no slice {slice_text(rule.slice)!r}, which {rule.text!r} names. It has "
        f"{listing(slice_text(record.slice) for record in sliced)}."
    )


def _changes(request: Request, earlier: Row, now: Row) -> list[str]:
    """How the two signatures differ. An option that the metric has gained since need not count."""
    unset = {name for name in request.options if name not in request.given}
    passed_over = _MAY_DIFFER | (unset - earlier.options.keys())
    return [text for name, text in differences(earlier, now).items() if name not in passed_over]
