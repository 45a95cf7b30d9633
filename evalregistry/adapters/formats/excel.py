"""Excel workbooks. A sheet is read by the same rules as a CSV file."""

import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from evalregistry.adapters.base import Adapter, Source
from evalregistry.adapters.delimited.reader import plain_lines, read_delimited
from evalregistry.adapters.delimited.rows import LINE_FEED, outside_quotes
from evalregistry.adapters.memory.dates import plain_dates
from evalregistry.adapters.opening import LARGEST_DOCUMENT, MB, TextFile, check_unpacked, opened_as
from evalregistry.adapters.selection import NoColumn, NoRole
from evalregistry.concurrency import import_polars
from evalregistry.data.batch import LINE, Batch
from evalregistry.errors import InputError, listing

MOST_CELLS = 50_000_000


class Excel(Adapter):
    name = "xlsx"
    suffixes = (".xlsx", ".xlsm")

    def read(self, source: Source) -> list[Batch]:
        found, failures = {}, []
        for name, text in _sheets(source.data):
            try:
                if batches := list(_read_sheet(source, text, f"{source.data}, sheet {name!r}")):
                    found[name] = batches
            except (NoColumn, NoRole) as error:
                failures.append(error)
        if len(found) > 1:
            raise InputError(
                f"{source.data} has the columns on several sheets: {listing(found)}. Hide the "
                "others, or save the one that you mean as a file of its own."
            )
        if failures and not found:
            raise failures[0]
        return next(iter(found.values()), [])


def _read_sheet(source: Source, text: bytes, name: str) -> Iterator[Batch]:
    """Read a sheet's text. Messages give its row numbers, which skip line breaks inside cells."""
    text = b"sep=\t\n" + plain_lines(text)
    data = np.frombuffer(text, np.uint8)
    rows = np.r_[0, 0, outside_quotes(data)[data == LINE_FEED].cumsum()]
    for batch in read_delimited(source, [text], TextFile(name, rows)):
        lines = {LINE + role: rows[batch[LINE + role]] for role in batch.origins}
        yield Batch({**batch.columns, **lines}, batch.origins, batch.notes)


def _sheets(path: Path) -> Iterator[tuple[str, bytes]]:
    """Each visible sheet that has cells, as tab-separated text."""
    polars = import_polars()
    import fastexcel

    with opened_as(path, "an Excel workbook") as file:
        contents = file.read()
        _check_size(path, contents)
        book = fastexcel.read_excel(contents)
        for name in book.sheet_names:
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if sheet.visible == "visible" and sheet.width:
                numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float")
                table = polars.DataFrame(list(map(_exact, sheet.to_polars(), numbers.to_polars())))
                yield name, table.write_csv(include_header=False, separator="\t").encode()


def _exact(text: Any, numbers: Any) -> Any:
    """Cells as text, with all the digits of a number, and a date without its midnight."""
    is_rounded = (text.cast(float, strict=False) != numbers).fill_null(False)
    is_rounded &= numbers.is_not_nan().fill_null(False)
    # A pasted formula may leave an empty text, which the user cannot tell from an empty cell.
    return plain_dates(text.zip_with(~is_rounded, numbers.cast(str))).replace("", None)


def _check_size(path: Path, contents: bytes) -> None:
    """Refuse a huge sheet. The parser allocates every cell up to the farthest one, empty or not."""
    with zipfile.ZipFile(io.BytesIO(contents)) as archive:
        size = sum(member.file_size for member in archive.infolist())
        check_unpacked(path, len(contents), size)
        too_large = size > LARGEST_DOCUMENT or any(
            _extent(archive.read(member)) > MOST_CELLS for member in archive.infolist()
        )
    if too_large:
        raise InputError(
            f"{path} is past the limits for a workbook: {MOST_CELLS:,} cells up to a sheet's "
            f"farthest one, and {LARGEST_DOCUMENT // MB:,} MB unpacked. Save the table as CSV."
        )


def _extent(sheet: bytes) -> int:
    """The number of cells in the rectangle from A1 to the farthest filled cell."""
    # A cell that is only formatted closes its own tag, and the parser skips it.
    cells = re.findall(rb"""[<:]c [^<>]*?\br=["']([A-Z]{1,9})(\d{1,18})[^<>]*+(?<!/)>""", sheet)
    letters = max({column for column, _ in cells}, key=lambda name: (len(name), name), default=b"")
    columns = sum((letter - ord("A") + 1) * 26**at for at, letter in enumerate(letters[::-1]))
    return int(columns * max((int(row) for _, row in cells), default=0))
