"""CSV and its kin."""

import codecs
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from evalregistry.adapters import strays
from evalregistry.adapters.cells import from_text
from evalregistry.adapters.frames import batch_of, used
from evalregistry.adapters.layout import Layout, find_layout
from evalregistry.adapters.notation import Notations
from evalregistry.adapters.quoting import LINE_FEED, QUOTE, whole_rows
from evalregistry.adapters.selection import select
from evalregistry.adapters.text import count, name_of, text_blocks
from evalregistry.batch import Batch
from evalregistry.columns import Array
from evalregistry.errors import InputError
from evalregistry.forks import import_polars
from evalregistry.pool import parallel_map
from evalregistry.source import Adapter, Source

BLOCK_SIZE = 1 << 22
MOST_COLUMNS = 100_000
_SAMPLE_LINES, _SAMPLE_BYTES, _LONGEST_HEADER = 1000, 1 << 18, 1 << 22


class Delimited(Adapter):
    name = "csv"
    suffixes = (".csv", ".tsv", ".tab", ".psv")

    def read(self, source: Source) -> Iterator[Batch]:
        blocks = text_blocks(source.data, source.encoding, BLOCK_SIZE)
        return read_delimited(source, blocks, name_of(source.data))


def read_delimited(
    source: Source, blocks: Iterable[bytes], file: str, *, is_table: bool = True, line: int = 1
) -> Iterator[Batch]:
    """``line`` is the number of the first line."""
    blocks = map(_plain_lines, blocks)
    head = b""
    for block in blocks:
        head += block
        if count(head) >= _SAMPLE_LINES or len(head) > 32 * _SAMPLE_BYTES:
            break
    lines = list(itertools.islice(io.BytesIO(head), _SAMPLE_LINES))
    if not any(map(bytes.strip, lines)):
        if head.strip() or any(map(bytes.strip, blocks)):
            raise InputError(f"{file} starts with {_SAMPLE_LINES:,} empty lines. Remove them.")
        return
    sizes = itertools.accumulate(map(len, lines))
    lines = lines[: max(32, sum(size <= _SAMPLE_BYTES for size in sizes))]
    sample = [text[:_LONGEST_HEADER].decode(errors="ignore") for text in lines]
    layout = find_layout(source, sample, file, is_table)
    if len(layout.header) > MOST_COLUMNS:
        raise InputError(f"{file} has over {MOST_COLUMNS:,} columns, the limit. Save it as .npy.")
    parser = _Parser(source, layout, file, lines, layout.skipped + line)
    blocks = itertools.chain([head[sum(map(len, lines[: layout.skipped])) :]], blocks)
    if layout.separator == " ":
        blocks = map(_single_spaces, blocks)
    rows = whole_rows(blocks, layout.separator, parser.first_line, file)
    yield from strays.without_sums(parallel_map(lambda item: parser.parse(*item), rows), file)


def _plain_lines(block: bytes) -> bytes:
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n")
    if b"\r" in block:  # Windows may have doubled it.
        block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\xef" in block:  # Files that were put end to end.
        block = block.replace(codecs.BOM_UTF8, b"")
    return block if block.endswith(b"\n") else block + b"\n"


def _single_spaces(block: bytes) -> bytes:
    if block.startswith(b" ") or any(spaces in block for spaces in (b"  ", b" \n", b"\n ")):
        return re.sub(rb'(?m)("[^"\n]*")|^ ++| ++$|( ) ++', rb"\1\2", block)
    return block


class _Parser:
    """Turns blocks of whole rows into batches."""

    def __init__(
        self, source: Source, layout: Layout, file: str, lines: list[bytes], first_line: int
    ) -> None:
        self.source, self.layout, self.file, self.first_line = source, layout, file, first_line
        self.polars, self.separator = import_polars(), layout.separator.encode()
        self.chosen = select(source, layout.header, file)
        self.width = len(layout.header)
        kinds = {
            at: {source.type_of(role) for role in self.chosen if at in self.chosen[role]}
            for at in used(self.chosen)
        }
        self.labels = {at for at in kinds if kinds[at] & {"label", "text"}}
        self.numbers = {at for at in kinds if "number" in kinds[at]}
        found = Notations(layout.rows, layout.separator)
        self.notations = {at: found.of(layout.column(at), at in self.numbers) for at in kinds}
        self.floats = {
            at for at in kinds if kinds[at] == {"number"} and self.notations[at].is_plain
        }
        self.shorter = [width for width in layout.shorter_widths() if width > max(kinds, default=0)]
        # Where the names are labels too, as A and B may be, a row that equals the header is data.
        apart = layout.names_apart() if self.width > 1 and type(layout.header) is list else set()
        self.header_line = lines[layout.skipped - 1] if apart else None
        names = {str(layout.header[at]).casefold() for at in self.labels}
        self.names = names if names <= apart else set()
        # No label or number starts as a comment does, but a text or an id might.
        self.has_plain_start = kinds.get(0, {"text"}) <= {"label", "number"}

    def parse(self, block: bytes, line: int, is_last: bool) -> Batch:
        is_first = line == self.first_line
        strays.check_edges(block, line, is_first, is_last, self.layout, self.labels, self.file)
        try:
            frame = self._frame(block, self.floats)
        except self.polars.exceptions.ComputeError:  # A cell needs a closer look.
            frame = self._frame(block, set())
        lines: Any = range(line, line + frame.height)
        if not self._is_regular(block, frame):
            if (mended := self._with_tabs(block)) != block:
                return self.parse(mended, line, is_last=False)
            lines, kept = self._rows(block, line)
            frame, lines = frame.filter(kept), lines[kept]

        def column(role: str, at: int) -> Any:
            cells, notation = frame[str(at)], self.notations[at]
            is_unread = self.source.type_of(role) == "number" and not cells.dtype.is_float()
            if is_unread and any(mark in block for mark in notation.doubtful.encode()):
                cells = notation.settled(cells, self.file, lines)
            return from_text(self.source, role, cells, notation.decimal == ",")

        batch = batch_of(self.chosen, self.layout.header, column, self.file, lines)
        strays.check_header(batch, self.names, self.file)
        strays.check_slices(batch)
        return batch

    def _frame(self, block: bytes, floats: set[int]) -> Any:
        polars = self.polars
        types = [polars.Float64 if at in floats else polars.String for at in range(self.width)]
        # From a first line of the user's, Polars would take the width, or even a compression.
        header = self.separator.join(b'"%d"' % at for at in range(self.width))
        return polars.read_csv(
            b"\n".join([header, block]),
            separator=self.layout.separator,
            schema={str(at): type for at, type in enumerate(types)},
            columns=sorted({*used(self.chosen), self.width - 1}),
            truncate_ragged_lines=True,
        )

    def _is_regular(self, block: bytes, frame: Any) -> bool:
        """Whether each line is surely a row of data with all its cells, and no more."""
        last = frame[str(self.width - 1)]
        has_floats = any(dtype.is_float() for dtype in frame.dtypes)
        return bool(
            count(block) == frame.height
            and count(block, self.separator) == frame.height * (self.width - 1)
            and not last.has_nulls()
            and (last.dtype.is_float() or last.min() >= "!")
            and not self._comments(block)
            and (has_floats or not self._repeats_header(block))
        )

    def _comments(self, block: bytes) -> list[int]:
        """Where the comments start that may have as many separators as a row."""
        if not self.has_plain_start or b"#" not in block:
            return []
        return [found.start() for found in re.finditer(rb"(?m)^# +[^\s,;|]", block)]

    def _repeats_header(self, block: bytes) -> bool:
        return self.header_line is not None and self.header_line in block

    def _with_tabs(self, block: bytes) -> bytes:
        """Mend the rows in which an editor has turned every tab into a run of spaces."""

        def mend(row: re.Match[bytes]) -> bytes:
            cells = re.split(rb"  +", row[0].strip())
            return b"\t".join(cells) if len(cells) == self.width else row[0]

        if self.separator != b"\t" or self.width == 1 or b"  " not in block:
            return block
        return re.sub(rb'(?m)^[^\t\n"#][^\t\n"]*+$', mend, block)

    def _rows(self, block: bytes, line: int) -> tuple[Array, Array]:
        """The line of each row, and whether it is data. A row of another width is refused."""
        data = np.frombuffer(block, np.uint8)
        feeds, separators = np.flatnonzero(data == LINE_FEED), data == ord(self.separator)
        last_lines = np.arange(len(feeds))
        if b'"' in block:
            outside = ~np.logical_xor.accumulate(data == QUOTE)
            last_lines, separators = last_lines[outside[feeds]], separators & outside
        ends = feeds[last_lines] + 1
        starts, lines = np.r_[0, ends[:-1]], line + np.r_[0, last_lines[:-1] + 1]
        widths = np.diff(np.searchsorted(np.flatnonzero(separators), ends), prepend=0) + 1
        kept = np.logical_or.reduceat((data > ord(" ")) & (data != QUOTE) & ~separators, starts)
        if self.header_line is not None and self._repeats_header(block):
            for row in np.flatnonzero(ends - starts == len(self.header_line)):
                kept[row] &= block[starts[row] : ends[row]] != self.header_line
        is_data = ~np.isin(starts, self._comments(block))
        fits = np.isin(widths, [self.width, *self.shorter])
        if self.layout.named == self.width and not self.layout.has_open_end:
            fits |= (widths == self.width + 1) & separators[ends - 2]
        for row in np.flatnonzero(kept & is_data & ~fits):
            kept[row] = self._is_data(block[starts[row] : ends[row]], widths[row], lines[row])
        # In a single column, an empty line is a missing value: without it, the rest would shift.
        return lines, (kept | (self.width == 1)) & is_data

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
        raise InputError(
            f"{self.file}: line {line} has {width:,} cell{'s' * (int(width) > 1)}, but the table "
            f"has {self.width:,} column{'s' * (self.width > 1)}. {hint}"
        )
