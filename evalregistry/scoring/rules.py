"""Reads a requirement, such as ``f1>=0.8``, ``recall[sex=F].low>=0.7`` or ``f1.p<0.05``."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from evalregistry.errors import UsageError, suggestion
from evalregistry.registry.request import Request
from evalregistry.settings import Settings

_NUMBER = r"(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?"
_RULE = re.compile(
    r"(?P<metric>[^(\[]+?(?:\(.*?\))?)\s*(?:\[(?P<slice>.+)\]|(?P<worst>\.worst))?"
    r"(?:\.(?P<test>p|difference))?(?:\.(?P<end>low|high))?\s*(?P<relation>[<>]=?)\s*"
    rf"(?:(?P<baseline>baseline)\s*(?:\*\s*(?P<factor>{_NUMBER})\s*)?"
    rf"(?P<offset>[+-]\s*{_NUMBER})?|(?P<bound>[+-]?{_NUMBER}))",
    re.IGNORECASE | re.ASCII,
)
_LONGEST = 2000


class Rule(NamedTuple):
    text: str
    request: Request
    #: Each column of the slice with its value, as they were written. Empty for the overall value.
    slice: dict[str, str]
    #: Whether the rule is about the worst of all slices.
    worst: bool
    #: ``p`` or ``difference``, for a rule about a comparison.
    test: str
    #: ``low`` or ``high``, for a rule about an end of the interval.
    end: str
    relation: str
    #: The bound is the baseline's value times this factor, if there is one, plus the number.
    factor: float | None
    number: float


def parse_rule(text: str, requests: Sequence[Request], settings: Settings) -> Rule:
    found = _RULE.fullmatch(text.strip()) if len(text) <= _LONGEST else None
    # A comma starts another column only before a name and "=": a bin is written [10, 20).
    pairs = re.split(r",(?=[^,=]+=)", found["slice"]) if found and found["slice"] else []
    if not found or not all("=" in pair for pair in pairs):
        raise UsageError(
            f"Cannot read the requirement {text[:200]!r}. Write it as 'f1>=0.8', 'f1.low>=0.75', "
            "'f1[sex=F]>=0.8', 'f1>=baseline*0.98' or 'f1.p<0.05', in quotes so that the shell "
            "leaves '>' alone."
        )
    rule = Rule(
        text,
        _declared(found["metric"].strip(), requests, text),
        {name.strip(): value.strip() for name, value in (pair.split("=", 1) for pair in pairs)},
        bool(found["worst"]),
        (found["test"] or "").lower(),
        (found["end"] or "").lower(),
        found["relation"],
        float(found["factor"] or 1) if found["baseline"] else None,
        float("".join((found["bound"] or found["offset"] or "0").split())),
    )
    _check_parts(rule, settings)
    _check_bound(rule)
    return rule


def _declared(name: str, requests: Sequence[Request], text: str) -> Request:
    def squeezed(metric: str) -> str:
        return "".join(metric.split()).casefold()

    declared = {squeezed(request.text): request for request in reversed(requests)}
    matches = [declared[key] for key in declared if key.partition("(")[0] == squeezed(name)]
    if squeezed(name) not in declared and len(matches) != 1:
        hint = suggestion(name, [request.text for request in matches or requests])
        raise UsageError(f"{text!r} must name one of the metrics that are evaluated. {hint}")
    return declared.get(squeezed(name)) or matches[0]


def _check_parts(rule: Rule, settings: Settings) -> None:
    if rule.test and not settings.paired:
        raise UsageError(f"{rule.text!r} needs two systems to test. Use compare.")
    if (rule.test and rule.factor is not None) or (rule.test == "p" and rule.end):
        raise UsageError(
            f"{rule.text!r}: hold a test against a number, as in 'f1.p<0.05' or "
            "'f1.difference.low>0'."
        )
    if rule.end and not rule.test and not settings.interval:
        raise UsageError(f"{rule.text!r} needs an interval: pass interval=0.95 (--interval 0.95).")


def _check_bound(rule: Rule) -> None:
    """Refuse a bound that no value can reach, which is mostly a percentage."""
    name, (low, high) = rule.request.text, rule.request.metric.range
    if rule.test == "p":
        name, low, high = "a p-value", 0, 1
    is_step = rule.factor is not None or rule.test == "difference"
    size = abs(rule.number)
    if (size > high - low) if is_step else not low <= rule.number <= high:
        hint = f" For {size:g}%, write {size / 100:g}." if high == 1 < size else ""
        raise UsageError(f"{rule.text!r}: {name} runs from {low:g} to {high:g}.{hint}")
