"""Cuts delimited text into whole rows, with its quotes as Polars needs them."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from evalregistry.adapters.text import LONGEST_LINE, count
from evalregistry.errors import InputError

QUOTE, LINE_FEED = ord('"'), ord("\n")


def whole_rows(
    blocks: Iterable[bytes], separator: str, line: int, file: str
) -> Iterator[tuple[bytes, int, bool]]:
    """Blocks that end where a row does, each with its first line and whether it is the last.

    Empty lines at the end of the file are left out.
    """
    held, content = b"", re.compile(rb"[^\s%s]" % re.escape(separator).encode())
    for block in blocks:
        if held and content.search(block):
            rows, held = _cut(held, separator, line, file, is_last=False)
            if rows:
                yield rows, line, False
                line += count(rows)
        if len(held) > LONGEST_LINE:
            if held.count(b'"') % 2:
                raise _bad_quote(file, line)
            raise InputError(f"{file} has a vast run of empty lines after line {line}. Remove it.")
        held += block
    if size := len(held.rstrip()):
        held = held[: held.index(b"\n", size) + 1]
        yield _cut(held, separator, line, file, is_last=True)[0], line, True


def _cut(text: bytes, separator: str, line: int, file: str, is_last: bool) -> tuple[bytes, bytes]:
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


def _requoted(text: bytes, separator: str, line: int, file: str, is_last: bool) -> bytes:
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


def _bad_quote(file: str, line: int) -> InputError:
    return InputError(
        f"{file}: a quote that opens a cell on line {line} does not close at the cell's end. "
        'Close it, and write a quote inside a quoted cell as "".'
    )
