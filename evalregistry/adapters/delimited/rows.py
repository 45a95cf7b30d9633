"""Finds the rows of data in delimited text.

`whole_rows` cuts the text into blocks that never end inside a quoted cell. `RowFilter` then tells
a block's rows of data from its empty rows, comments and repeated headers.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import Any, NamedTuple

import numpy as np

from evalregistry.adapters.delimited.header import is_numbered
from evalregistry.adapters.delimited.layout import Layout
from evalregistry.adapters.opening import LONGEST_LINE, TextFile, count
from evalregistry.data.cleaning import DROPPED, Missing
from evalregistry.data.columns import Array
from evalregistry.errors import InputError

QUOTE, LINE_FEED = ord('"'), ord("\n")
_EMPTY_END = "empty rows at the end of the table left out"


class Block(NamedTuple):
    """Whole rows of a table, and the numbers of their lines in the file."""

    text: bytes
    lines: range
    is_last: bool


def whole_rows(blocks: Iterable[bytes], layout: Layout, file: TextFile) -> Iterator[Block]:
    """Yield blocks of whole rows. Any empty rows that end the file are all in the last block."""
    content = re.compile(rb"[^\s%s]" % re.escape(layout.separator).encode())
    held, line = b"", layout.skipped + 1
    for block in blocks:
        if held and content.search(block):
            rows, held = _cut(held, layout, line, file, is_last=False)
            if rows:
                yield Block(rows, range(line, line := line + count(rows)), is_last=False)
        if len(held) > LONGEST_LINE:
            if held.count(b'"') % 2:
                raise _bad_quote(file, line)
            raise file.refuse(line, "is followed by a very long run of empty lines. Remove them.")
        held += block
    if size := len(held.rstrip(b" \n")):
        held = held[: held.index(b"\n", size) + 1]
        rows, _ = _cut(held, layout, line, file, is_last=True)
        yield Block(rows, range(line, line + count(rows)), is_last=True)


def outside_quotes(data: Array) -> Array:
    """Mark each byte that is outside quotes, since an even number of them precede it."""
    outside: Array = ~np.logical_xor.accumulate(data == QUOTE)
    return outside


def _cut(
    text: bytes, layout: Layout, line: int, file: TextFile, is_last: bool
) -> tuple[bytes, bytes]:
    """Split the text into its complete rows, and a last row whose quote is still open."""
    if b'"' not in text:
        return text, b""
    data = np.frombuffer(text, np.uint8)
    quotes = np.flatnonzero(data == QUOTE)
    # Regular quotes open and close at a cell's edges. For a quote at the very start, index -1 finds
    # the line feed that ends the text, which serves just as well.
    neighbours = np.concatenate([data[quotes[::2] - 1], data[quotes[1::2] + 1]])
    is_regular = np.isin(neighbours, [ord(layout.separator), LINE_FEED, QUOTE], kind="table").all()
    if layout.separator == "\t":  # Quotes around a tab may be text: see `_encloses_cells`.
        is_regular &= not (np.searchsorted(quotes, np.flatnonzero(data == ord("\t"))) % 2).any()
    if not is_regular or (is_last and len(quotes) % 2):
        text = _requoted(text, layout, line, file, is_last)
        data = np.frombuffer(text, np.uint8)
        quotes = np.flatnonzero(data == QUOTE)
    if len(quotes) % 2 == 0:
        return text, b""
    ends = np.flatnonzero(data == LINE_FEED)
    end = ends[np.searchsorted(quotes, ends) % 2 == 0].max(initial=-1) + 1
    return text[:end], text[end:]


def _requoted(text: bytes, layout: Layout, line: int, file: TextFile, is_last: bool) -> bytes:
    """Make quotes regular: drop spaces around a quoted cell, and quote a cell such as 5" wide."""
    ends = re.escape(layout.separator) + r"\n"
    or_open = "" if is_last else r"|\Z"
    quoted = rf' *+(?P<start>"(?:[^"]++|"")*+)(?:(?P<closed>") *(?=[{ends}]){or_open})'
    with_quote = re.compile(rf'(?<![^{ends}])(?:{quoted}|[^{ends}"]*+"[^{ends}]*+)'.encode())
    parts, done = [], 0
    while found := with_quote.search(text, done):
        cell = found[0]
        parts.append(text[done : found.start()])
        if found["closed"] and layout.separator == "\t" and _encloses_cells(found, layout):
            if b"\n\t" in cell:  # As in indented code, which is quoted on purpose.
                raise file.refuse(
                    line + text.count(b"\n", 0, found.start()),
                    "has a quote that may enclose one cell of several lines, or be text in a row "
                    "of its own. Save the table as CSV or JSON Lines.",
                )
            cell = re.split(rb"[\t\n]", cell, maxsplit=1)[0]
        elif found["start"]:
            parts.append(found["start"] + (found["closed"] or b""))
            done = found.end()
            continue
        # Most tab-separated text is written without quoting, so a cell's text may start with one.
        if layout.separator != "\t" and cell.lstrip().startswith(b'"'):
            raise _bad_quote(file, line + text.count(b"\n", 0, found.start()))
        parts.append(b'"' + cell.replace(b'"', b'""') + b'"')
        done = found.start() + len(cell)
    return b"".join([*parts, text[done:]])


def _encloses_cells(quoted: re.Match[bytes], layout: Layout) -> bool:
    """Whether quotes are text, as in speech over several rows: each line they span is a row."""
    if b"\t" not in quoted[0]:
        return False
    text = quoted.string
    lines = text[text.rfind(b"\n", 0, quoted.start()) + 1 : text.index(b"\n", quoted.end())]
    return all(row.count(b"\t") + 1 == len(layout.header) for row in lines.split(b"\n") if row)


def _bad_quote(file: TextFile, line: int) -> InputError:
    return file.refuse(
        line,
        "has a quote that opens a cell, but does not close at the cell's end. Close it, and write "
        'a quote inside a quoted cell as "".',
    )


class RowFilter:
    """Decides which rows of a block are data.

    ``types`` maps the position of each column that is read to the types that it is read as.
    ``header_line`` is skipped wherever it comes again.
    """

    def __init__(
        self,
        layout: Layout,
        file: TextFile,
        types: Mapping[int, Set[str]],
        header_line: bytes,
        missing: Missing,
    ) -> None:
        self.layout, self.file, self.header_line, self.missing = layout, file, header_line, missing
        self.width, self.separator = len(layout.header), layout.separator.encode()
        self.shorter_widths = [
            width for width in layout.shorter_widths() if width > max(types, default=0)
        ]
        # A text or an id may start with "# ". Only where neither comes first is that a comment.
        self.may_have_comments = types.get(0, {"text"}) <= {"label", "number"}
        self.allows_empty_rows = _allows_empty_rows(layout, types)

    def keeps_all(self, block: Block, frame: Any) -> bool:
        """A quick test that every line is a complete row of data, so `data_rows` is not needed."""
        last = frame[frame.columns[-1]]
        has_floats = any(dtype.is_float() for dtype in frame.dtypes)
        return bool(
            len(block.lines) == frame.height
            and count(block.text, self.separator) == frame.height * (self.width - 1)
            and not last.has_nulls()
            and (last.dtype.is_float() or not (last < "!").any())
            and not self._comments(block.text)
            and (has_floats or not self._repeated_header(block.text))
        )

    def restore_tabs(self, text: bytes) -> bytes:
        """Mend the rows in which an editor has turned every tab into a run of spaces."""

        def mend(row: re.Match[bytes]) -> bytes:
            cells = re.split(rb"  +", row[0].strip())
            return b"\t".join(cells) if len(cells) == self.width else row[0]

        if self.separator != b"\t" or self.width == 1 or b"  " not in text:
            return text
        return re.sub(rb'(?m)^[^\t\n"#][^\t\n"]*+$', mend, text)

    def data_rows(self, block: Block) -> tuple[Array, Array, dict[str, int]]:
        """Return each row's line number, a mask of the rows of data, and counts for the notes."""
        text, data = block.text, np.frombuffer(block.text, np.uint8)
        feeds, separators = np.flatnonzero(data == LINE_FEED), data == ord(self.separator)
        last_lines = np.arange(len(feeds))
        if QUOTE in text:
            outside = outside_quotes(data)
            last_lines, separators = last_lines[outside[feeds]], separators & outside
        ends = feeds[last_lines] + 1
        starts, lines = np.r_[0, ends[:-1]], block.lines.start + np.r_[0, last_lines[:-1] + 1]
        widths = np.diff(np.searchsorted(np.flatnonzero(separators), ends), prepend=0) + 1
        fits = np.isin(widths, [self.width, *self.shorter_widths])
        # A separator at the end of a row is harmless, unless it could mean that cells have shifted.
        if self.layout.named_width == self.width and not self.layout.has_gaps_in_last_column:
            fits |= (widths == self.width + 1) & separators[ends - 2]

        is_content = (data > ord(" ")) & ~separators
        is_empty = ~np.logical_or.reduceat(is_content & (data != QUOTE), starts)
        kept = ~is_empty & ~np.isin(starts, self._comments(text))
        if header := self._repeated_header(text):
            for row in np.flatnonzero(ends - starts == len(header)):
                kept[row] &= text[starts[row] : ends[row]] != header
        for row in np.flatnonzero(kept & ~fits):
            kept[row] = self._is_data(text[starts[row] : ends[row]], widths[row], lines[row])
        if self.width > 1 and not self.allows_empty_rows:
            return lines, kept, {}

        # A program writes "" to mean an empty text. A spreadsheet's empty row has bare separators.
        is_quoted = is_empty & np.logical_or.reduceat(is_content, starts)
        kept |= is_quoted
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
        """The offsets of comment lines. Their width cannot tell, since it may be that of a row."""
        if not self.may_have_comments or b"#" not in text:
            return []
        return [found.start() for found in re.finditer(rb"(?m)^# +[^\s,;|]", text)]

    def _repeated_header(self, text: bytes) -> bytes:
        """The header's line, if the text has it."""
        header = self.header_line
        # Searching for single bytes is many times as fast, and usually one of them is absent.
        return header if all(byte in text for byte in {*header}) and header in text else b""

    def _is_data(self, row: bytes, width: int, line: int) -> bool:
        """Judge a row of the wrong width: a comment, data with empty cells at its end, or bad."""
        if row.startswith(b"# " if width > 1 else (b"#", b"```")) and self.width > 1:
            return False
        named = self.layout.named_width - (
            width > self.width and self.layout.has_gaps_in_last_column
        )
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


def _allows_empty_rows(layout: Layout, types: Mapping[int, Set[str]]) -> bool:
    """Whether an empty row may be a sample: texts are read, and no column is always filled."""
    texts = {at for at in types if "text" in types[at]}
    rows = [row for row in layout.rows if len(row) == len(layout.header) and any(row)]
    return bool(texts) and not any(
        all(cells) and (at in types or _is_no_text(cells))
        for at, cells in enumerate(zip(*rows, strict=True))
        if at not in texts
    )


def _is_no_text(cells: Sequence[str]) -> bool:
    """Whether a column holds ids, numbers or categories, unlike a source, which may be empty."""
    are_codes = len(cells) > 1 and len(set(map(len, cells))) == 1 and " " not in "".join(cells)
    return 2 * len(set(cells)) <= len(cells) or are_codes or is_numbered(cells)
