"""Excel workbooks. A sheet is read by the same rules as a CSV file."""

import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from evalregistry.adapters.base import Adapter, Source
from evalregistry.adapters.delimited.reader import plain_lines, read_delimited
from evalregistry.adapters.delimited.rows import LINE_FEED, outside_quotes
from evalregistry.adapters.memory.dates import plain_dates
from evalregistry.adapters.opening import LARGEST_DOCUMENT, MB, TextFile, open_archive, opened_as
from evalregistry.adapters.selection import NoColumn
from evalregistry.concurrency import import_polars
from evalregistry.data.batch import LINE, Batch
from evalregistry.errors import InputError, LackingRole, listing

MOST_CELLS = 50_000_000
# The parser fails on newer errors, such as #SPILL! and #CALC!.
_UNKNOWN_ERROR = re.compile(rb"(?<=v>)#(?!(?:DIV/0|NULL|NUM|REF|VALUE)!)[A-Z_]+!(?=<)")


class Excel(Adapter):
    name = "xlsx"
    suffixes = (".xlsx", ".xlsm")

    def read(self, source: Source) -> list[Batch]:
        found, failures, too_large = {}, [], []
        for name, text in _sheets(source.data):
            if text is None:
                too_large.append(name)
                continue
            try:
                if batches := list(_read_sheet(source, text, f"{source.data}, sheet {name!r}")):
                    found[name] = batches
            except (NoColumn, LackingRole) as error:
                failures.append(error)
        if len(found) > 1:
            raise InputError(
                f"{source.data} has the columns on several sheets: {listing(found)}. Hide the "
                "others, or save the one that you mean as a file of its own."
            )
        if too_large and not found:
            raise _past_limits(source.data)
        if failures and not found:
            raise failures[0]
        batches = next(iter(found.values()), [])
        if too_large:
            notes = {**batches[0].notes, "sheets left out for their size": len(too_large)}
            batches[0] = Batch(batches[0].columns, batches[0].origins, notes)
        return batches


def _read_sheet(source: Source, text: bytes, name: str) -> Iterator[Batch]:
    """Read a sheet's text. Messages give its row numbers, which skip line breaks inside cells."""
    text = b"sep=\t\n" + plain_lines(text)
    data = np.frombuffer(text, np.uint8)
    rows = np.r_[0, 0, outside_quotes(data)[data == LINE_FEED].cumsum()]
    for batch in read_delimited(source, [text], TextFile(name, rows)):
        lines = {LINE + role: rows[batch[LINE + role]] for role in batch.origins}
        yield Batch({**batch.columns, **lines}, batch.origins, batch.notes)


def _sheets(path: Path) -> Iterator[tuple[str, bytes | None]]:
    """Each visible sheet that has cells, as tab-separated text, or None if it is too large."""
    polars = import_polars()
    import fastexcel

    with opened_as(path, "an Excel workbook") as file, open_archive(path, file) as archive:
        if sum(member.file_size for member in archive.infolist()) > LARGEST_DOCUMENT:
            raise _past_limits(path)
        parts = {name: archive.read(name) for name in archive.namelist()}
        book = fastexcel.read_excel(_with_known_errors(parts))
        for name, xml in _visible_sheets(parts):
            # The parser allocates every cell up to the farthest one, filled or not.
            if _extent(xml) > MOST_CELLS:
                yield name, None
                continue
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if sheet.width:
                numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float")
                columns = list(map(_exact, sheet.to_polars(), numbers.to_polars()))
                first = sheet.available_columns()[0].absolute_index
                table = polars.DataFrame(_unmerged(columns, first, xml))
                yield name, table.write_csv(include_header=False, separator="\t").encode()


def _with_known_errors(parts: dict[str, bytes]) -> bytes:
    """The workbook, with #N/A in place of each error that the parser does not know."""
    contents = io.BytesIO()
    with zipfile.ZipFile(contents, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, _UNKNOWN_ERROR.sub(b"#N/A", part) if b"v>#" in part else part)
    return contents.getvalue()


def _visible_sheets(parts: dict[str, bytes]) -> Iterator[tuple[str, bytes]]:
    """The name and the XML of each. The parser tells neither of these before it loads a sheet."""
    from xml.etree import ElementTree

    links = ElementTree.fromstring(parts["xl/_rels/workbook.xml.rels"])
    targets = {link.get("Id"): link.attrib["Target"] for link in links}
    by_name = {name.casefold(): part for name, part in parts.items()}
    for sheet in ElementTree.fromstring(parts["xl/workbook.xml"]).iterfind("{*}sheets/{*}sheet"):
        if sheet.get("state", "visible") == "visible":
            link = next(value for key, value in sheet.items() if key.endswith("}id"))
            part = "xl/" + targets[link].removeprefix("/").removeprefix("xl/")
            yield sheet.attrib["name"], by_name[part.casefold()]


def _unmerged(columns: list[Any], first: int, sheet: bytes) -> list[Any]:
    """Give a merged cell's value to each of its rows. ``first`` is where the columns start."""
    merged = re.findall(rb"""mergeCell\s+ref=["']([A-Z]{1,3})(\d+):[A-Z]+(\d+)""", sheet)
    rows: dict[int, Any] = defaultdict(lambda: np.arange(len(columns[0])))
    for letters, top, bottom in merged:
        rows[_column_number(letters) - 1 - first][int(top) : int(bottom)] = int(top) - 1
    return [cells.gather(rows[at]) if at in rows else cells for at, cells in enumerate(columns)]


def _exact(text: Any, numbers: Any) -> Any:
    """Cells as text, with all the digits of a number, and a date without its midnight."""
    is_rounded = (text.cast(float, strict=False) != numbers).fill_null(False)
    is_rounded &= numbers.is_not_nan().fill_null(False)
    # A pasted formula may leave an empty text, which the user cannot tell from an empty cell.
    return plain_dates(text.zip_with(~is_rounded, numbers.cast(str))).replace("", None)


def _past_limits(path: Path) -> InputError:
    return InputError(
        f"{path} is past the limits for a workbook: {MOST_CELLS:,} cells up to a sheet's "
        f"farthest one, and {LARGEST_DOCUMENT // MB:,} MB unpacked. Save the table as CSV."
    )


def _extent(sheet: bytes) -> int:
    """The number of cells in the rectangle from A1 to the farthest filled cell."""
    # A cell that is only formatted closes its own tag, and the parser skips it.
    cells = re.findall(rb"""[<:]c [^<>]*?\br=["']([A-Z]{1,9})(\d{1,18})[^<>]*+(?<!/)>""", sheet)
    letters = max({column for column, _ in cells}, key=lambda name: (len(name), name), default=b"")
    return _column_number(letters) * max((int(row) for _, row in cells), default=0)


def _column_number(letters: bytes) -> int:
    """1 for A, and 27 for AA."""
    return sum((letter - ord("A") + 1) * 26**at for at, letter in enumerate(letters[::-1]))
