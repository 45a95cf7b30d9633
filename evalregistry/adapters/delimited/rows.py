"""Cuts delimited text into whole rows, and tells data from empty rows, comments and headers."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import Any, NamedTuple

import numpy as np

from evalregistry.adapters.delimited.layout import Layout
from evalregistry.adapters.opening import LONGEST_LINE, TextFile, count
from evalregistry.adapters.selection import folded
from evalregistry.data.cleaning import DROPPED, Missing
from evalregistry.data.columns import Array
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


_EMPTY_END = "empty rows at the end of the table left out"
_NUMBERED = re.compile(r"(?=\D*\d)[!-~]+")  # 17 or doc-17.wav, and surely no sentence.


class Sieve:
    """``kinds`` has the types that each column is read as, by its position."""

    def __init__(
        self,
        layout: Layout,
        file: TextFile,
        kinds: Mapping[int, Set[str]],
        header_line: bytes | None,
        missing: Missing,
    ) -> None:
        self.layout, self.file, self.header_line, self.missing = layout, file, header_line, missing
        self.width, self.separator = len(layout.header), layout.separator.encode()
        self.shorter = [width for width in layout.shorter_widths() if width > max(kinds, default=0)]
        # No label or number starts as a comment does, but a text or an id might.
        self.has_plain_start = kinds.get(0, {"text"}) <= {"label", "number"}
        self.may_be_empty = _may_be_empty(layout, kinds)

    def passes_all(self, block: Block, frame: Any) -> bool:
        """Whether each line is surely a row of data with all its cells, and no more."""
        last = frame[str(self.width - 1)]
        has_floats = any(dtype.is_float() for dtype in frame.dtypes)
        return bool(
            len(block.lines) == frame.height
            and count(block.text, self.separator) == frame.height * (self.width - 1)
            and not last.has_nulls()
            and (last.dtype.is_float() or not (last < "!").any())
            and not self._comments(block.text)
            and (has_floats or not self._repeated_header(block.text))
        )

    def with_tabs(self, text: bytes) -> bytes:
        """Mend the rows in which an editor has turned every tab into a run of spaces."""

        def mend(row: re.Match[bytes]) -> bytes:
            cells = re.split(rb"  +", row[0].strip())
            return b"\t".join(cells) if len(cells) == self.width else row[0]

        if self.separator != b"\t" or self.width == 1 or b"  " not in text:
            return text
        return re.sub(rb'(?m)^[^\t\n"#][^\t\n"]*+$', mend, text)

    def sift(self, block: Block) -> tuple[Array, Array, dict[str, int]]:
        """Each row's line, whether it is data, and notes. A row of another width is refused."""
        text, data = block.text, np.frombuffer(block.text, np.uint8)
        feeds, separators = np.flatnonzero(data == LINE_FEED), data == ord(self.separator)
        last_lines = np.arange(len(feeds))
        if QUOTE in text:
            outside = outside_quotes(data)
            last_lines, separators = last_lines[outside[feeds]], separators & outside
        ends = feeds[last_lines] + 1
        starts, lines = np.r_[0, ends[:-1]], block.lines.start + np.r_[0, last_lines[:-1] + 1]
        widths = np.diff(np.searchsorted(np.flatnonzero(separators), ends), prepend=0) + 1
        fits = np.isin(widths, [self.width, *self.shorter])
        if self.layout.named == self.width and not self.layout.has_open_end:
            fits |= (widths == self.width + 1) & separators[ends - 2]

        marks = (data > ord(" ")) & ~separators
        is_empty = ~np.logical_or.reduceat(marks & (data != QUOTE), starts)
        kept = ~is_empty & ~np.isin(starts, self._comments(text))
        if header := self._repeated_header(text):
            for row in np.flatnonzero(ends - starts == len(header)):
                kept[row] &= text[starts[row] : ends[row]] != header
        for row in np.flatnonzero(kept & ~fits):
            kept[row] = self._is_data(text[starts[row] : ends[row]], widths[row], lines[row])
        if self.width > 1 and not self.may_be_empty:
            return lines, kept, {}

        # Only a program that means an empty text quotes it. A spreadsheet leaves bare separators.
        kept |= (is_quoted := is_empty & np.logical_or.reduceat(marks, starts))
        is_bare = is_empty & ~is_quoted
        is_at_end = np.logical_and.accumulate(is_bare[::-1])[::-1] & block.is_last
        if self.width == 1:  # An empty line keeps its place, or the pairs after it would shift.
            return lines, kept | (is_bare & ~is_at_end), {}
        doubtful = is_bare & fits & ~is_at_end
        if doubtful.any() and self.missing != "drop":
            raise self.file.refuse(
                lines[doubtful.argmax()],
                "has only empty cells, so it may be an empty segment or a gap in the table. If it "
                'is a segment, add a column of ids, or in CSV write its cells as "". If not, '
                "remove it, or leave such rows out with missing='drop' (--missing drop).",
            )
        notes = {DROPPED: doubtful.sum(), _EMPTY_END: (is_at_end & fits).sum()}
        return lines, kept, {note: int(rows) for note, rows in notes.items() if rows}

    def _comments(self, text: bytes) -> list[int]:
        """Where the comments start that may have as many separators as a row."""
        if not self.has_plain_start or b"#" not in text:
            return []
        return [found.start() for found in re.finditer(rb"(?m)^# +[^\s,;|]", text)]

    def _repeated_header(self, text: bytes) -> bytes | None:
        # To look for one byte is many times as fast, and mostly one of the header's is lacking.
        header = self.header_line
        return (
            header
            if header and all(byte in text for byte in {*header}) and header in text
            else None
        )

    def _is_data(self, row: bytes, width: int, line: int) -> bool:
        """Only a comment, and empty cells at the end, may give a row another width."""
        if row.startswith(b"# " if width > 1 else (b"#", b"```")) and self.width > 1:
            return False
        named = self.layout.named - (width > self.width and self.layout.has_open_end)
        if width >= named and not b"".join(row.rsplit(self.separator, width - named)[1:]).strip():
            return True
        hint = (
            f"Quote any cell that holds {self.layout.separator!r}."
            if width > self.width
            else "Fill in the row, or remove it."
        )
        raise self.file.refuse(
            line,
            f"has {width:,} cell{'s' * (int(width) > 1)}, but the table has {self.width:,} "
            f"column{'s' * (self.width > 1)}. {hint}",
        )


def _may_be_empty(layout: Layout, kinds: Mapping[int, Set[str]]) -> bool:
    """Whether an empty row could be a sample: texts are read, and no column marks every sample."""
    texts = {at for at in kinds if "text" in kinds[at]}
    rows = [row for row in layout.rows if len(row) == len(layout.header) and any(row)]
    return bool(texts) and not any(
        all(cells) and (at in kinds or _is_no_text(layout.header[at], cells))
        for at, cells in enumerate(zip(*rows, strict=True))
        if at not in texts
    )


def _is_no_text(name: str | int, cells: Sequence[str]) -> bool:
    """Whether a column holds ids, numbers or categories, unlike a source, which may be empty."""
    is_id = folded(name).rpartition("_")[2] in ("id", "key", "name")
    return is_id or 2 * len(set(cells)) <= len(cells) or all(map(_NUMBERED.fullmatch, cells))
