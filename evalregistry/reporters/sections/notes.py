"""Notes and the reasons for undefined values, each said once."""

import re
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from evalregistry.reporters.sections.grid import grouped
from evalregistry.reporters.style import clipped
from evalregistry.results.records import Comparison, Row
from evalregistry.results.result import Result, slice_text

_MOST_NOTES = 20
_MOST_NAMED = 3

#: A text, and the row that has it.
_Said: TypeAlias = tuple[str, Row | Comparison]


def place(row: Row | Comparison) -> str:
    """The system and the slice, if there are any."""
    return ", ".join(filter(None, [row.system, slice_text(row.slice)]))


def _said_once(said: Iterable[_Said], sentence: str) -> list[str]:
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
    said = [(note, row) for row in overall_first for note in row.notes]
    return _said_once(_without_variants(said), "{}: {}")


def _without_variants(said: list[_Said]) -> list[_Said]:
    """Where many slices have one note but for its numbers, keep the first, and count the others."""
    kept: list[_Said] = []
    for variants in grouped(said, lambda pair: re.sub(r"\d[\d.,]*", "0", pair[0])).values():
        shown = {text for text, row in variants if not row.slice} or {variants[0][0]}
        others = {slice_text(row.slice) for text, row in variants if text not in shown}
        if len(others) <= _MOST_NAMED:
            kept += variants
            continue
        more = f" (with other numbers in {len(others):,} slices: see the JSON output)"
        kept += [(text + more, row) for text, row in variants if text in shown]
    return kept
