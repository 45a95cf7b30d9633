"""TREC's qrels and runs, and their three-column relatives: one judgment or result a line."""

import contextlib
import functools
import re
import struct
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import orjson

import evalregistry as er
from evalregistry_ranking import ids
from evalregistry_ranking.adapter import tables
from evalregistry_ranking.adapter.by_query import ByQuery
from evalregistry_ranking.adapter.cleaning import NOT_RANKED, SWAPPED

BLOCK = 1 << 20

_FORMS = {
    "target": "A line of qrels is 'query 0 document grade'.",
    "prediction": "A line of a run is 'query Q0 document rank score tag'.",
    "history": "A line of a history is 'user item rating', and may end in a timestamp.",
}
_IF_HEADER = "If it is a header, name its columns with query=... and id=... (--query, --id)."


class LineFormat(NamedTuple):
    """Which fields of a line hold the query, the document and the value, and how many it has."""

    query: int
    document: int
    #: None if the lines only list the relevant documents, without grades.
    value: int | None
    fields: int
    #: Whether a line may have more fields than that, as a run may have words after its tag.
    is_open: bool = False


class _BadLine(Exception):
    """Its arguments are the number of a line within its block, from 0, and what is wrong."""


def tidy(block: bytes) -> bytes:
    """The block with plain line feeds and spaces, and in one Unicode form so that ids match."""
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if block.isascii():
        return block
    # Where files were concatenated, each part may still begin with a byte-order mark.
    text = block.decode().replace("\ufeff", "").replace("\xa0", " ").replace("\u3000", " ")
    return unicodedata.normalize("NFC", text).encode()


def format_of(fields: list[str], role: str, name: str) -> LineFormat:
    """The format of a file without a header, from its first line."""
    # A recommender's log, such as MovieLens, ends each line with a time. A score may be as large.
    count = len(fields)
    has_time = tables.is_time(fields[-1]) and (role != "prediction" or count == 4)
    if has_time and count == 3:
        return LineFormat(0, 1, None, count)
    if count - has_time == 3:
        return LineFormat(0, 1, 2, count)
    if role == "target" and count - has_time == 4:
        return LineFormat(0, 2, 3, count)
    if role == "prediction" and count > 4:
        return LineFormat(0, 2, 4, min(count, 6), is_open=count > 5)
    line = " ".join(fields)
    may_be_swapped = count > 3 and role != "history"
    raise er.InputError(
        f"{name} begins with {line[:80]!r}, which has {count} fields. {_FORMS[role]} "
        + (SWAPPED if may_be_swapped else f"Start a title or comment with #. {_IF_HEADER}")
    )


def read(
    blocks: Iterable[bytes], form: LineFormat, role: str, name: str, allow_missing: bool
) -> ByQuery:
    """Parse the blocks on several threads. With ``allow_missing``, a value may be NaN or NA.

    A query that spans blocks has a row for each of them.
    """
    pieces, line = [], 1
    try:
        for piece, lines in er.parallel_map(
            functools.partial(_parse, form, role, allow_missing), blocks
        ):
            pieces.append(piece)
            line += lines
    except _BadLine as error:
        place, problem = error.args
        advice = _FORMS[role] + f" {_IF_HEADER}" * (line + place == 1)
        raise er.InputError(f"{name}, line {line + place} {problem} {advice}") from None
    return ByQuery.concatenate(pieces)


class _Lines:
    """A block split into lines and fields, without its empty lines and comments.

    A field is whatever lies between two white-space bytes that are not neighbours.
    """

    def __init__(self, block: bytes) -> None:
        self.text = b"".join([b"\n", block, b"" if block.endswith(b"\n") else b"\n", ids.PADDING])
        self._data = data = np.frombuffer(self.text, np.uint8)
        blanks = np.flatnonzero(data <= 32)
        breaks = np.flatnonzero(data.take(blanks) == 10)
        self._before, self._after = blanks[:-1], blanks[1:]  # The blanks around each field.
        if b"\0" in block:
            line = block.count(b"\n", 0, block.index(b"\0"))
            raise _BadLine(
                line, "has a NUL. If it is UTF-16, say so with encoding=... (--encoding)."
            )
        if not (is_field := self._after - self._before > 1).all():
            fields = np.flatnonzero(is_field)
            self._before, self._after = self._before[fields], self._after[fields]
            breaks = np.concatenate([[0], is_field.cumsum()])[breaks]
        self.count = len(breaks) - 1
        filled = np.flatnonzero(breaks[1:] > breaks[:-1])
        self.numbers = filled[data[self._before[breaks[filled]] + 1] != ord("#")]
        self._first = breaks[self.numbers]  # The first field of each line.
        self.fields = breaks[self.numbers + 1] - self._first

    def field(self, index: int, lines: slice | er.Array = slice(None)) -> er.Array:
        """One field of these lines, as text."""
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


def _parse(form: LineFormat, role: str, allow_missing: bool, block: bytes) -> tuple[ByQuery, int]:
    lines = _Lines(block)
    wrong = lines.fields < form.fields if form.is_open else lines.fields != form.fields
    if wrong.any():
        line = int(wrong.argmax())
        raise lines.refuse(line, f"has {lines.fields[line]} fields, not {form.fields}.")
    if len(long := np.flatnonzero(lines.fields > form.fields)):
        _check_extra_words(lines, long)
    queries, documents = lines.field(form.query), lines.field(form.document)
    values = (
        np.ones(len(queries))
        if form.value is None
        else _values(lines, form.value, role, allow_missing)
    )
    return ByQuery.of(queries, documents, values), lines.count


def _values(lines: _Lines, field: int, role: str, allow_missing: bool) -> er.Array:
    values = _numbers(words := lines.field(field))
    for line in np.flatnonzero(np.isnan(values)).tolist():
        is_missing = words[line].lower() in (b"nan", b"-nan", b"na")
        if not (allow_missing and is_missing):
            advice = f" {NOT_RANKED}" * (is_missing and role == "prediction")
            comma = " Its comma may set off decimals or thousands." * (b"," in words[line])
            raise lines.refuse(line, f"has no number in field {field + 1}.{comma}{advice}")
    return values


def _numbers(words: er.Array) -> er.Array:
    """The words as floats, with NaN for a word that is no number."""
    if words.dtype != object:
        # As a JSON list, numbers are parsed several times faster than NumPy casts text.
        cells = words.astype(f"S{words.itemsize + 1}").view(np.uint8)
        cells |= (cells == 0) * np.uint8(ord(" "))
        cells[words.itemsize :: words.itemsize + 1] = ord(",")
        text = b"".join([b"[", cells[:-1].data, b"]"])
        if b"t" not in text and b"f" not in text:  # JSON's true and false would pass as numbers.
            with contextlib.suppress(orjson.JSONDecodeError, struct.error):
                packed = struct.Struct(f"{len(words)}d").pack(*orjson.loads(text))
                return np.frombuffer(packed).copy()
    text = b" ".join(words.tolist()).replace("−".encode(), b"-")
    # Commas are decimal if no word has a point, and some comma cannot be a thousands separator.
    if b"." not in text and re.search(rb"\b0,|\d{4},|,(?!\d{3}\b)", text):
        text = text.replace(b",", b".")
    return np.fromiter(map(_number, text.split()), np.float64, len(words))


def _number(word: bytes) -> float:
    try:
        return float(word)
    except ValueError:
        return np.nan


def _check_extra_words(lines: _Lines, long: er.Array) -> None:
    """Words after a run's tag are ignored, unless they show that the line's fields have shifted."""
    if (shifted := np.isnan(_numbers(lines.field(3, long)))).any():
        raise lines.refuse(long[shifted.argmax()], "has no rank in field 4. An id has no spaces.")
    tags = lines.field(5, long).tolist()
    for tag in dict.fromkeys(tags):
        if re.fullmatch(rb"\d{3}([.,]\d+)?", tag):  # The end of a number such as 1 467.5.
            raise lines.refuse(long[tags.index(tag)], "has a space inside its score. Remove it.")
    long = long[lines.fields[long] > 10]
    if (merged := lines.field(6, long) == lines.field(1, long)).any():
        raise lines.refuse(long[merged.argmax()], "is two lines in one. Put a line break between.")
