"""Requirements on a result, such as ``f1>=0.8`` or ``f1.low>=baseline-0.01``."""

import math
import operator
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from evalregistry.adapters.base import reference
from evalregistry.adapters.opening import read_document
from evalregistry.definition import metric_string
from evalregistry.definition.metric_string import write_value
from evalregistry.errors import InputError, UsageError, suggestion
from evalregistry.registry.request import Request
from evalregistry.results.records import Gate, Row
from evalregistry.results.result import Result, numbers

_NUMBER = r"(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?"
_GATE = re.compile(
    rf"(?P<metric>.+?)(?:\.(?P<end>low|high))?\s*(?P<relation>[<>]=?)\s*"
    rf"(?:(?P<baseline>baseline)\s*(?P<offset>[+-]\s*{_NUMBER})?|(?P<bound>[+-]?{_NUMBER}))",
    re.IGNORECASE | re.ASCII,
)
_RELATIONS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
_LONGEST = 2000


class _Requirement(NamedTuple):
    text: str
    metric: str
    end: str | None
    relation: str
    relative: bool
    number: float


class Requirements:
    """Read and checked before the data, and applied to a result's overall values."""

    def __init__(
        self,
        texts: Sequence[str],
        requests: Sequence[Request],
        baseline: Any,
        interval: bool,
        paired: bool,
    ) -> None:
        self.requirements = [_parse(str(text), requests, interval) for text in texts]
        self.baseline = (
            load_result(baseline) if isinstance(baseline, str | os.PathLike) else baseline
        )
        relative = [each.text for each in self.requirements if each.relative]
        if relative and self.baseline is None and not paired:
            raise UsageError(
                f"{relative[0]!r} needs a saved result: pass baseline=... (--baseline)."
            )
        if self.baseline is not None and not relative:
            example = f"{requests[0].text}>=baseline-0.01"
            raise UsageError(f"No requirement uses the baseline. Add one, such as {example!r}.")

    def check(self, result: Result) -> list[Gate]:
        """In a comparison, the requirements are on every system but the first."""
        gates = []
        for each in self.requirements:
            rows = [row for row in result.results if row.metric == each.metric and not row.slice]
            if not numbers(rows):
                raise UsageError(f"{each.metric} is a table, so nothing can be required of it.")
            for row in rows[1:] or rows:
                value = getattr(row.interval, each.end, math.nan) if each.end else row.value
                bound = each.number
                if each.relative:
                    bound += (
                        rows[0].value if self.baseline is None else _earlier(self.baseline, row)
                    )
                # 0.7 + 0.1 must not miss 0.8 by a rounding error.
                level = bound if math.isclose(value, bound, rel_tol=1e-12) else value
                passed = bool(_RELATIONS[each.relation](level, bound))
                gates.append(
                    Gate(
                        requirement=each.text,
                        system=row.system,
                        value=value,
                        bound=bound,
                        passed=passed,
                    )
                )
        return gates


def load_result(path: str | os.PathLike[str]) -> Result:
    reference(path)  # If files are turned off, this refuses.
    saved = read_document(Path(path))
    try:
        return Result.from_json(saved)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _parse(text: str, requests: Sequence[Request], interval: bool) -> _Requirement:
    found = _GATE.fullmatch(text.strip()) if len(text) <= _LONGEST else None
    if not found:
        raise UsageError(
            f"Cannot read the requirement {text[:200]!r}. Write it as 'f1>=0.8', 'f1.low>=0.75' or "
            "'f1>=baseline-0.01', in quotes so that the shell leaves '>' alone."
        )
    request = _declared(found["metric"].strip(), requests, text)
    number = float("".join((found["bound"] or found["offset"] or "0").split()))
    low, high = request.metric.range
    if (abs(number) > high - low) if found["baseline"] else not low <= number <= high:
        hint = (
            f" For {abs(number):g}%, write {abs(number) / 100:g}."
            if high == 1 < abs(number)
            else ""
        )
        raise UsageError(f"{text!r}: {request.text} runs from {low:g} to {high:g}.{hint}")
    if found["end"] and not interval:
        raise UsageError(f"{text!r} needs an interval: pass interval=0.95 (--interval 0.95).")
    end = found["end"] and found["end"].lower()
    return _Requirement(text, request.text, end, found["relation"], bool(found["baseline"]), number)


def _declared(name: str, requests: Sequence[Request], text: str) -> Request:
    def squeezed(metric: str) -> str:
        return "".join(metric.split()).casefold()

    exact = [each for each in requests if squeezed(each.text) == squeezed(name)]
    by_name = [each for each in requests if squeezed(each.text).partition("(")[0] == squeezed(name)]
    if len(matches := exact[:1] or by_name) != 1:
        hint = suggestion(name, [each.text for each in matches or requests])
        raise UsageError(f"{text!r} must name one of the metrics that are evaluated. {hint}")
    return matches[0]


def _earlier(baseline: Result, row: Row) -> float:
    """The baseline's value of the same metric, under the same options and version."""
    named = [each for each in baseline.results if each.name == row.name and not each.slice]
    same = [each for each in named if each.signature == row.signature]
    if len({each.system for each in same}) > 1:
        same = [each for each in same if each.system == row.system]
        if not same:
            raise InputError("The baseline holds several systems. Save a result of one alone.")
    if same:
        return same[0].value
    if not named:
        raise InputError(f"The baseline has no {row.name}. Save one that was evaluated with it.")
    then, now = (metric_string.parse(each.signature).options for each in (named[0], row))
    changes = [
        f"{name}={write_value(then.get(name))} there, {write_value(now.get(name))} here"
        for name in {**then, **now}
        if then.get(name) != now.get(name)
    ]
    raise InputError(
        f"The baseline's {row.name} has other options ({'; '.join(changes) or 'another plugin'}), "
        "so the values cannot be compared. Evaluate both with the same options."
    )
