"""Cuts delimited text into whole rows, with its quotes as Polars needs them."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from evalregistry.adapters.text import LONGEST_LINE, TextFile, count
from evalregistry.columns import Array
from evalregistry.errors import InputError

QUOTE, LINE_FEED = ord('"'), ord("\n")


class Block(NamedTuple):
    """Whole rows of a table."""

    text: bytes
    lines: range
    is_last: bool


def whole_rows(
    blocks: Iterable[bytes], separator: str, line: int, file: TextFile
) -> Iterator[Block]:
    """Blocks that end where a row does. The last has all the empty rows at the end of the file."""
    held, content = b"", re.compile(rb"[^\s%s]" % re.escape(separator).encode())
    for block in blocks:
        if held and content.search(block):
            rows, held = _cut(held, separator, line, file, is_last=False)
            if rows:
                yield Block(rows, range(line, line := line + count(rows)), is_last=False)
        if len(held) > LONGEST_LINE:
            if held.count(b'"') % 2:
                raise _bad_quote(file, line)
            raise file.refuse(line, "is followed by a vast run of empty lines. Remove them.")
        held += block
    if size := len(held.rstrip(b" \n")):
        held = held[: held.index(b"\n", size) + 1]
        rows, _ = _cut(held, separator, line, file, is_last=True)
        yield Block(rows, range(line, line + count(rows)), is_last=True)


def outside_quotes(data: Array) -> Array:
    """For each byte, whether an even number of quotes leads up to it."""
    outside: Array = ~np.logical_xor.accumulate(data == QUOTE)
    return outside


def _cut(
    text: bytes, separator: str, line: int, file: TextFile, is_last: bool
) -> tuple[bytes, bytes]:
    """The rows that are complete, and the start of one whose quote is still open."""
    if b'"' not in text:
        return text, b""
    data = np.frombuffer(text, np.uint8)
    quotes = np.flatnonzero(data == QUOTE)
    # The text ends with a line feed, which so also stands before its first byte.
    neighbours = np.concatenate([data[quotes[::2] - 1], data[quotes[1::2] + 1]])
    is_regular = np.isin(neighbours, [ord(separator), LINE_FEED, QUOTE], kind="table").all()
    if not is_regular or (is_last and len(quotes) % 2):
        text = _requoted(text, separator, line, file, is_last)
        data = np.frombuffer(text, np.uint8)
        quotes = np.flatnonzero(data == QUOTE)
    if len(quotes) % 2 == 0:
        return text, b""
    ends = np.flatnonzero(data == LINE_FEED)
    end = ends[np.searchsorted(quotes, ends) % 2 == 0].max(initial=-1) + 1
    return text[:end], text[end:]


def _requoted(text: bytes, separator: str, line: int, file: TextFile, is_last: bool) -> bytes:
    """Drop the spaces around a quoted cell, and quote a cell that has a quote inside it."""
    ends = re.escape(separator) + r"\n"
    quoted = rf' *+(?P<start>"(?:[^"]++|"")*+)(?:(?P<closed>") *(?=[{ends}])|\Z)'
    pattern = rf'(?<![^{ends}])(?:{quoted}|[^{ends}"]*+"[^{ends}]*+)'
    if is_last:
        pattern = pattern.replace(r"|\Z", "")

    def requote(cell: re.Match[bytes]) -> bytes:
        if cell["start"]:
            return cell["start"] + (cell["closed"] or b"")
        # Tab-separated text is mostly written without quoting, so there a quote may start a cell.
        if separator != "\t" and cell[0].lstrip().startswith(b'"'):
            raise _bad_quote(file, line + text.count(b"\n", 0, cell.start()))
        return b'"' + cell[0].replace(b'"', b'""') + b'"'

    return re.sub(pattern.encode(), requote, text)


def _bad_quote(file: TextFile, line: int) -> InputError:
    return file.refuse(
        line,
        "has a quote that opens a cell, but does not close at the cell's end. Close it, and write "
        'a quote inside a quoted cell as "".',
    )
