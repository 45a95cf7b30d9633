"""The line that says how the input was read."""

from collections.abc import Sequence

from evalregistry.definition.metric_string import write_value
from evalregistry.reporters.sections.grid import grouped
from evalregistry.reporters.style import clipped
from evalregistry.results.records import Row
from evalregistry.results.result import Result

_LONGEST_PHRASE = 60
_MOST_PHRASES = 12


def choices_line(result: Result) -> str:
    """Such as "Read as: average=macro, multilabel, joined on id.", or "" if nothing was chosen."""
    rows = [row for row in result.results if not row.slice]
    phrases = []
    for name in dict.fromkeys(name for row in rows for name in row.choices):
        concerned = [row for row in rows if name in row.choices or name in row.options]
        for phrase, own in grouped(concerned, lambda row: _phrase(row, name)).items():  # noqa: B023
            if phrase:
                phrases.append(clipped(phrase, _LONGEST_PHRASE) + _whose(own, concerned))
    if len(phrases) > _MOST_PHRASES:
        phrases[_MOST_PHRASES:] = [f"and {len(phrases) - _MOST_PHRASES:,} more in the JSON output"]
    return f"Read as: {', '.join(phrases)}." if phrases else ""


def _phrase(row: Row, name: str) -> str:
    """An option as it would be typed, and any other choice as words. A truth is a bare word."""
    if name not in row.choices:
        return ""
    value = row.choices[name]
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool):
        return name if value else ""
    if name in row.options:
        return f"{name}={write_value(value)}"
    return f"{name} {value}"


def _whose(own: Sequence[Row], concerned: Sequence[Row]) -> str:
    """The metrics or systems for which a choice holds, unless it holds for all that it could."""
    names: list[str] = []
    for field in ("metric", "system"):
        some = dict.fromkeys(getattr(row, field) for row in own)
        if some.keys() != {getattr(row, field) for row in concerned}:
            names += some
    return f" ({clipped(', '.join(names), _LONGEST_PHRASE)})" if names else ""
