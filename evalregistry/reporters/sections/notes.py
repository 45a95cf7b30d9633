"""Notes and the reasons for undefined values, each said once."""

from collections.abc import Iterable, Sequence

from evalregistry.reporters.sections.grid import grouped
from evalregistry.reporters.style import clipped
from evalregistry.results.records import Comparison, Row
from evalregistry.results.result import Result, slice_text

_MOST_NOTES = 20
_MOST_NAMED = 3


def place(row: Row | Comparison) -> str:
    """The system and the slice, if there are any."""
    return ", ".join(filter(None, [row.system, slice_text(row.slice)]))


def _said_once(said: Iterable[tuple[str, Row | Comparison]], sentence: str) -> list[str]:
    lines = []
    by_text = grouped(said, lambda pair: pair[0])
    for text, pairs in list(by_text.items())[:_MOST_NOTES]:
        metrics = ", ".join(dict.fromkeys(row.metric for _, row in pairs))
        places = list(dict.fromkeys(place(row) for _, row in pairs))
        named = [clipped(name or "all", 60) for name in places[:_MOST_NAMED]]
        if len(places) > _MOST_NAMED:
            named.append(f"{len(places) - _MOST_NAMED:,} more")
        where = f" ({'; '.join(named)})" if any(places) else ""
        lines.append(sentence.format(metrics + where, clipped(text, 1000)))
    if len(by_text) > _MOST_NOTES:
        lines.append(f"{len(by_text) - _MOST_NOTES:,} more are in the JSON output.")
    return lines


def undefined(rows: Iterable[Row]) -> list[str]:
    return _said_once(((row.undefined, row) for row in rows if row.undefined), "{} undefined: {}")


def notes(result: Result) -> list[str]:
    rows: Sequence[Row | Comparison] = [*result.results, *result.comparisons]
    overall_first = sorted(rows, key=lambda row: bool(row.slice))
    return _said_once(((note, row) for row in overall_first for note in row.notes), "{}: {}")
