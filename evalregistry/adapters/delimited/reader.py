"""Reads CSV, TSV and other delimited text: finds the layout, then parses block after block."""

import codecs
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any

from evalregistry.adapters.base import Adapter, Source
from evalregistry.adapters.delimited import checks
from evalregistry.adapters.delimited.layout import Layout, find_layout
from evalregistry.adapters.delimited.numbers import Notations, from_text
from evalregistry.adapters.delimited.rows import Block, RowFilter, whole_rows
from evalregistry.adapters.memory.frames import batch_of
from evalregistry.adapters.opening import TextFile, count, first_and_all, name_of
from evalregistry.adapters.selection import POSSIBLE_KEY, select, used
from evalregistry.concurrency import import_polars, parallel_map
from evalregistry.data.batch import Batch
from evalregistry.errors import InputError

MOST_COLUMNS = 100_000
_SAMPLE_LINES, _SAMPLE_BYTES, _LONGEST_HEADER = 1000, 1 << 18, 1 << 22


class Delimited(Adapter):
    name = "csv"
    suffixes = (".csv", ".tsv", ".tab", ".psv")

    def read(self, source: Source) -> Iterator[Batch]:
        _, blocks = first_and_all(source.data, source.encoding)
        return read_delimited(source, blocks, TextFile(name_of(source.data)))


def read_delimited(
    source: Source, blocks: Iterable[bytes], file: TextFile, *, is_table: bool = True
) -> Iterator[Batch]:
    """Read a table. ``is_table`` is False for a file, such as .txt, that may be a plain list."""
    blocks = map(plain_lines, blocks)
    head = b""
    for block in blocks:
        head += block
        if count(head) >= _SAMPLE_LINES or len(head) > 32 * _SAMPLE_BYTES:
            break
    lines = list(itertools.islice(io.BytesIO(head), _SAMPLE_LINES))
    if not any(map(bytes.strip, lines)):
        if head.strip() or any(map(bytes.strip, blocks)):
            raise InputError(f"{file.name} starts with {_SAMPLE_LINES:,} empty lines. Remove them.")
        return
    sizes = itertools.accumulate(map(len, lines))
    lines = lines[: max(32, sum(size <= _SAMPLE_BYTES for size in sizes))]
    sample = [text[:_LONGEST_HEADER].decode(errors="ignore") for text in lines]
    layout = find_layout(source, sample, file, is_table)
    if len(layout.header) > MOST_COLUMNS:
        raise InputError(
            f"{file.name} has over {MOST_COLUMNS:,} columns, the limit. Save it as .npy."
        )
    checks.check_split_texts(source, layout, file)
    parser = _Parser(source, layout, file, lines[layout.skipped - 1])
    blocks = itertools.chain([head[sum(map(len, lines[: layout.skipped])) :]], blocks)
    if layout.separator == " ":
        blocks = map(_single_spaces, blocks)
    rows = whole_rows(blocks, layout, file)
    yield from checks.without_sums(parallel_map(parser.parse, rows), file)


def plain_lines(block: bytes) -> bytes:
    """End every line with a single line feed, and remove byte-order marks."""
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n")
    if b"\r" in block:  # Python's csv module on Windows can write two before each line feed.
        block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\xef" in block:  # Each of several concatenated files may have had a mark.
        block = block.replace(codecs.BOM_UTF8, b"")
    return block if block.endswith(b"\n") else block + b"\n"


def _single_spaces(block: bytes) -> bytes:
    """Trim the lines, and turn each run of spaces and tabs outside quotes into one space."""
    block = block.replace(b"\t", b" ")
    if block.startswith(b" ") or any(spaces in block for spaces in (b"  ", b" \n", b"\n ")):
        return re.sub(rb'(?m)("[^"\n]*")|^ ++| ++$|( ) ++', rb"\1\2", block)
    return block


class _Parser:
    """Turns blocks of whole rows into batches."""

    def __init__(self, source: Source, layout: Layout, file: TextFile, header_line: bytes) -> None:
        self.source, self.layout, self.file = source, layout, file
        self.polars = import_polars()
        self.chosen = select(source, layout.header, file.name)
        self.types = types = {
            at: {source.type_of(role) for role in self.chosen if at in self.chosen[role]}
            for at in used(self.chosen)
        }
        numbers = [cell for at in types if "number" in types[at] for cell in layout.column(at)]
        notations = Notations(layout.rows, layout.separator, numbers)
        self.notations = {
            at: notations.of(layout.column(at), "number" in types[at]) for at in types
        }
        self.floats = {
            at for at in types if types[at] == {"number"} and self.notations[at].is_plain
        }
        # A row that equals the header is a repeated header, unless the names are also values in
        # the data, as they may be for columns named A and B.
        only_names = layout.names_that_are_no_values()
        names = {str(layout.header[at]).casefold() for at in types if types[at] & {"label", "text"}}
        self.names = names if names <= only_names else set()
        repeated = header_line if only_names else b""
        # The last column shows short rows. Keys are read in a second pass, which need not look.
        is_second_pass = all(role.startswith(POSSIBLE_KEY) for role in self.chosen)
        self.columns = sorted({*types, 0 if is_second_pass else len(layout.header) - 1})
        self.filter = RowFilter(layout, file, types, repeated, source.missing)

    def parse(self, block: Block) -> Batch:
        is_first = block.lines.start == self.layout.skipped + 1
        checks.check_edges(block, is_first, self.layout, self.types, self.file)
        frame, lines, notes = self._rows(block)

        def column(role: str, at: int) -> Any:
            cells, notation = frame[str(at)], self.notations[at]
            is_unparsed = self.source.type_of(role) == "number" and not cells.dtype.is_float()
            if is_unparsed and (notation.currency or b"%" in block.text):
                cells = notation.without_signs(cells, self.file, lines)
            if is_unparsed and any(mark in block.text for mark in notation.doubtful.encode()):
                cells = notation.without_thousands(cells, self.file, lines)
            return from_text(self.source, role, cells, notation.decimal == ",")

        batch = batch_of(self.chosen, self.layout.header, column, self.file.name, lines)
        checks.check_second_header(batch, self.names, self.file)
        checks.check_slices(batch)
        return Batch(batch.columns, batch.origins, notes)

    def _rows(self, block: Block) -> tuple[Any, Any, dict[str, int]]:
        """Return the rows of data as a frame, their line numbers, and counts of rows left out."""
        try:
            frame = self._frame(block.text, self.floats)
        except self.polars.exceptions.ComputeError:  # A cell is no plain number, so read text.
            frame = self._frame(block.text, set())
        if self.filter.keeps_all(block, frame):
            return frame, block.lines, {}
        if (mended := self.filter.restore_tabs(block.text)) != block.text:
            return self._rows(block._replace(text=mended))
        lines, kept, notes = self.filter.data_rows(block)
        return frame.filter(kept), lines[kept], notes

    def _frame(self, text: bytes, floats: set[int]) -> Any:
        polars, width = self.polars, len(self.layout.header)
        # Polars takes the number of columns from the first line, and may mistake its bytes for a
        # compressed file. So a header of ours goes first.
        header = self.layout.separator.encode().join(b'"%d"' % at for at in range(width))
        return polars.read_csv(
            b"\n".join([header, text]),
            separator=self.layout.separator,
            schema={
                str(at): polars.Float64 if at in floats else polars.String for at in range(width)
            },
            columns=self.columns,
            truncate_ragged_lines=True,
        )
