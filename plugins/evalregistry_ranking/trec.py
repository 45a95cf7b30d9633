"""TREC's qrels and runs, and their three-column relatives: one judgment or result a line."""

import functools
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

import evalregistry as er
from evalregistry_ranking import decimals, ids
from evalregistry_ranking.values import SWAPPED, ByQuery

BLOCK = 1 << 20

_RECORD = re.compile(rb"(?m)^[\x00-\x09\x0b-\x20]*([^\x00-\x20#].*)")
_FORMS = {
    "target": "A line of qrels is 'query 0 document grade'.",
    "prediction": "A line of a run is 'query Q0 document rank score tag'.",
}


class Layout(NamedTuple):
    """Where a line's query, document and value are, and how many fields it has."""

    query: int
    document: int
    #: None where the lines are the relevant documents, without grades.
    value: int | None
    fields: int
    #: Whether anything may follow, as after a run's tag.
    is_open: bool = False


class _BadLine(Exception):
    """A line of a block, from 0, and what is wrong with it."""


def tidy(block: bytes) -> bytes:
    """Line feeds only, and ids in one Unicode form."""
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if block.isascii():
        return block
    # Files that were concatenated have a byte-order mark at each seam.
    text = block.decode().replace("\ufeff", "").replace("\xa0", " ").replace("\u3000", " ")
    return unicodedata.normalize("NFC", text).encode()


def first_record(block: bytes) -> re.Match[bytes] | None:
    """The first line that is neither empty nor a comment."""
    return _RECORD.search(block)


def layout_of(fields: list[str], role: str, name: str) -> Layout:
    """The layout of a file without a header, from its first line."""
    if len(fields) == 3:
        return Layout(0, 1, 2, 3)
    if role == "target" and len(fields) == 4:
        return Layout(0, 2, 3, 4)
    if role == "prediction" and len(fields) > 4:
        return Layout(0, 2, 4, min(len(fields), 6), len(fields) > 5)
    line = " ".join(fields)
    raise er.InputError(
        f"{name} begins with {line[:80]!r}, which has {len(fields)} fields. {_FORMS[role]} "
        + (SWAPPED if len(fields) > 3 else "Start a title or comment with #.")
    )


def read(blocks: Iterable[bytes], layout: Layout, role: str, name: str, gaps: bool) -> ByQuery:
    """A row for each query of each block. With ``gaps``, a value may be NaN or NA."""
    pieces, line = [], 1
    try:
        for piece, lines in er.parallel_map(functools.partial(_parse, layout, gaps), blocks):
            pieces.append(piece)
            line += lines
    except _BadLine as error:
        place, problem = error.args
        raise er.InputError(f"{name}, line {line + place} {problem} {_FORMS[role]}") from None
    return ByQuery.concatenate(pieces)


class _Lines:
    """The fields of a block's lines, without the empty lines and the comments."""

    def __init__(self, block: bytes) -> None:
        self.text = b"".join([b"\n", block, b"" if block.endswith(b"\n") else b"\n", ids.PADDING])
        self._data = data = np.frombuffer(self.text, np.uint8)
        blanks = np.flatnonzero(data <= 32)
        breaks = np.flatnonzero(data.take(blanks) == 10)
        self._before, self._after = blanks[:-1], blanks[1:]
        if b"\0" in block:
            line = block.count(b"\n", 0, block.index(b"\0"))
            raise _BadLine(
                line, "has a NUL. If it is UTF-16, say so with encoding=... (--encoding)."
            )
        if not (is_field := self._after - self._before > 1).all():
            fields = np.flatnonzero(is_field)
            self._before, self._after = self._before[fields], self._after[fields]
            breaks = np.concatenate([[0], is_field.cumsum()])[breaks]
        self.total = len(breaks) - 1
        filled = np.flatnonzero(breaks[1:] > breaks[:-1])
        self.numbers = filled[data[self._before[breaks[filled]] + 1] != ord("#")]
        self._first = breaks[self.numbers]
        self.fields = breaks[self.numbers + 1] - self._first

    def field(self, index: int, lines: slice | er.Array = slice(None)) -> er.Array:
        places = self._first[lines] + index
        starts, stops = self._before.take(places) + 1, self._after.take(places)
        if b'"' in self.text:  # R and spreadsheets quote text.
            quoted = (
                (self._data[starts] == 34) & (self._data[stops - 1] == 34) & (stops > starts + 2)
            )
            starts, stops = starts + quoted, stops - quoted
        return ids.cut(self.text, starts, stops)

    def refuse(self, line: int, problem: str) -> _BadLine:
        start = self._before[self._first[line]] + 1
        text = self.text[start : self.text.index(b"\n", start)].decode().strip()
        return _BadLine(int(self.numbers[line]), f"({text[:80]!r}) {problem}")


def _parse(layout: Layout, gaps: bool, block: bytes) -> tuple[ByQuery, int]:
    lines = _Lines(block)
    wrong = lines.fields < layout.fields if layout.is_open else lines.fields != layout.fields
    if wrong.any():
        line = int(wrong.argmax())
        raise lines.refuse(line, f"has {lines.fields[line]} fields, not {layout.fields}.")
    if len(long := np.flatnonzero(lines.fields > layout.fields)):
        _check_long(lines, long)
    queries, documents = lines.field(layout.query), lines.field(layout.document)
    values = np.ones(len(queries)) if layout.value is None else _values(lines, layout.value, gaps)
    return ByQuery.of(queries, documents, values), lines.total


def _values(lines: _Lines, field: int, gaps: bool) -> er.Array:
    values = decimals.numbers(words := lines.field(field))
    for line in np.flatnonzero(np.isnan(values)).tolist():
        if not (gaps and words[line].lower() in (b"nan", b"-nan", b"na")):
            comma = " Its comma may set off decimals or thousands." * (b"," in words[line])
            raise lines.refuse(line, f"has no number in field {field + 1}.{comma}")
    return values


def _check_long(lines: _Lines, long: er.Array) -> None:
    """Words after a run's tag are ignored, unless they show that something else went wrong."""
    if (shifted := np.isnan(decimals.numbers(lines.field(3, long)))).any():
        raise lines.refuse(long[shifted.argmax()], "has no rank in field 4. An id has no spaces.")
    tags = lines.field(5, long).tolist()
    if rest := next(filter(re.compile(rb"\d{3}([.,]\d+)?").fullmatch, dict.fromkeys(tags)), None):
        raise lines.refuse(long[tags.index(rest)], "has a space inside its score. Remove it.")
    long = long[lines.fields[long] > 10]
    if (merged := lines.field(6, long) == lines.field(1, long)).any():
        raise lines.refuse(long[merged.argmax()], "is two lines in one. Put a line break between.")
