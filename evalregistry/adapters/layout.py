"""Finds the separator and the header from the first lines of a table."""

import contextlib
import csv
import re
from collections import Counter
from collections.abc import Sequence, Set
from typing import NamedTuple

import attrs

from evalregistry.adapters.cells import MISSING_WORDS
from evalregistry.adapters.notation import marks_decimals
from evalregistry.adapters.selection import IfPresent, folded, is_whole, names_asked, whole
from evalregistry.errors import InputError, UsageError, listing
from evalregistry.source import Source

_NUMBER = re.compile(r"[+−-]?(\d+[.,]?\d*+|[.,]\d++)([eE][+-]?\d+)?|[+-]?inf|true|false", re.I)
_USUAL_NAME = re.compile(
    r"(y[ _]?)?(id|index|target|label|class|category|truth|true|gold|actual|expected|pred|predicted"
    r"|prediction|score|prob|probability|ref|reference|hyp|hypothesis|text|sentence|src|source"
    r"|value|정답|예측|예측값|실제값|라벨|레이블)s?([ _](id|label|class))?|y|y_?hat"
)
_ALSO_LABELS = {"y", "gold", "source", "text", "value", "index", "reference", "sentence"}
_RULE = re.compile(r"[ |+:]*--[ |+:-]*\n")  # Under the header, in Markdown and from databases.
_MOST_ABOVE = 200  # Rows above the header.


class Record(NamedTuple):
    cells: list[str]
    #: The lines before it, and those up to its end.
    start: int
    end: int

    @property
    def is_comment(self) -> bool:
        first = self.cells[0] if self.cells else ""
        return first.startswith(("# ", "sep=", "```")) or first in ("#", "##")


@attrs.frozen
class Layout:
    separator: str
    #: A range if the columns have no names.
    header: Sequence[str] | range
    #: The number of lines above the data.
    skipped: int
    #: The first rows of data.
    rows: list[list[str]]

    def column(self, at: int) -> list[str]:
        return [row[at] for row in self.rows if at < len(row)]

    def names_apart(self) -> set[str]:
        """The names, in lower case, that no row of data has as a value."""
        names = {str(name).casefold() for name in self.header}
        rows = ({cell.casefold() for cell in row} for row in self.rows)
        return names.difference(*(row for row in rows if row != names))

    def shorter_widths(self) -> list[int]:
        """Those of several rows, from a writer that leaves out the empty cells at a row's end."""
        widths = Counter(len(row) for row in self.rows if row and not row[0].startswith("#"))
        if self.separator == " " or len(self.header) not in widths:
            return []  # The cells that are lacking may be any.
        return [width for width in widths if 1 < width < len(self.header) and widths[width] > 1]


def find_layout(source: Source, lines: list[str], file: str, is_table: bool) -> Layout:
    """``is_table`` is false for a file that may well hold one value a line."""
    names, needs_header = _names(source)
    prefers_lines = is_whole(source) and not is_table
    if declared := re.fullmatch(r'"?sep=([ -!#-~\t])"?[,;\t]*\s*', lines[0]):
        separators = declared[1]
    else:
        separators = "".join(mark for mark in "\t;|," if any(mark in line for line in lines))
    readings = {mark: _records(lines, mark) for mark in separators or "\t"}
    fits = {mark: _fit(records, names) for mark, records in readings.items()}
    if not declared and max(fits.values()) < (0, 0.5):
        readings[" "] = _records([line.strip(" \n") + "\n" for line in lines], " ")
        fit = _fit(readings[" "], names)
        may_be_spaced = not is_whole(source) or _has_spaced_columns(readings[" "])
        if may_be_spaced and fit >= ((1, 0) if is_table else (0, 1)):
            fits[" "] = fit
    separator = max(fits, key=fits.__getitem__)
    matched, agreement = fits[separator]
    is_ragged = agreement < (1 if prefers_lines else 0.5)
    is_one_column = is_ragged or (
        is_whole(source) and (_is_word_over_numbers(lines) or _are_decimals(source, lines))
    )
    if is_one_column and not matched and not declared:
        separator = _separator_of_one_column(lines, is_table)
    records = readings.get(separator) or _records(lines, separator)
    if not matched or (at := _named_header(records, names)) is None:
        at = _unnamed_header(records, needs_header, file)
    if at is None:
        _check_numbered(records, is_table, file)
        top = next((at for at, each in enumerate(records) if not each.is_comment), len(records))
        rows = [each.cells for each in records[top:]]
        skipped = records[top - 1].end if top else 0
        return Layout(separator, range(_width(records)), skipped, rows)
    header = records[at].cells
    at += len(header) > 1 and any(map(_RULE.fullmatch, lines[records[at].end :][:1]))
    rows, end = [each.cells for each in records[at + 1 :] if any(each.cells)], records[at].end
    if rows and _has_row_names(header, rows, separator != "," or lines[end][0] == '"'):
        header = ["", *header]
    elif header[0] == "#" and rows and len(rows[0]) < len(header):  # As NumPy writes it.
        header = header[1:]
    elif len(header) == 1 and not declared:
        separator = _separator_of_one_column(lines[end:], is_table)
        rows = [each.cells for each in _records(lines[end:], separator)]
    return Layout(separator, header, end, rows)


def _names(source: Source) -> tuple[set[str], bool]:
    """The names to look for, and whether the roles can do only with a header."""
    asked = [name for name in names_asked(source) if not str(name).isdecimal()]
    try:
        source.needs(source.roles.keys())
    except UsageError:
        asked += {"target", "prediction", "score"} - source.roles.keys()
    return set(map(folded, asked)) - {""}, not all(isinstance(name, IfPresent) for name in asked)


def _records(lines: list[str], separator: str) -> list[Record]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    records: list[Record] = []
    with contextlib.suppress(csv.Error):  # A very long cell ends the sample.
        for cells in reader:
            start = records[-1].end if records else 0
            records.append(Record([cell.strip() for cell in cells], start, reader.line_num))
    return records


def _widths(records: list[Record]) -> Counter[int]:
    rows = (each for each in reversed(records) if any(each.cells) and not each.is_comment)
    return Counter(len(each.cells) for each in rows)


def _width(records: list[Record]) -> int:
    widths = _widths(records)
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _fit(records: list[Record], names: Set[str]) -> tuple[int, float]:
    """How many of the names one row has, and the share of rows that have the usual width."""
    matched = max((_matched(each, names) for each in records[:_MOST_ABOVE]), default=0)
    width, widths = _width(records), _widths(records)
    return matched, widths[width] / widths.total() if width > 1 else 0


def _matched(record: Record, names: Set[str]) -> int:
    return len(names & set(map(folded, record.cells))) if names else 0


def _separator_of_one_column(lines: list[str], is_table: bool) -> str:
    """One that no row should hold. Outside CSV, and in a number, a comma is a part of the value."""
    with_commas = [line.strip() for line in lines if "," in line]
    return "," if is_table and not marks_decimals(",", with_commas) else "\t"


def _is_word_over_numbers(lines: list[str]) -> bool:
    first, *rest = (line.strip() for line in lines)
    return "," not in first and _is_word(first) and not any(map(_is_word, rest))


def _are_decimals(source: Source, lines: list[str]) -> bool:
    """Whether lines such as 3,5 cannot be two columns, for one such as 3,05 or a 0 before each."""
    found = [re.fullmatch(r"\s*(-?\d+),(\d+)\s*", line) for line in lines if line.strip()]
    parts = [each.groups() for each in found if each]
    if len(parts) < len(found) or any(source.type_of(role) != "number" for role in whole(source)):
        return False
    has_zero = any(len(fraction) > 1 and fraction[0] == "0" for _, fraction in parts)
    return has_zero or (len(parts) > 2 and all(units == "0" for units, _ in parts))


def _has_spaced_columns(records: list[Record]) -> bool:
    """Whether lines are an id and a number, or several numbers, and not such as ``grade 2``."""
    rows = [each.cells for each in records if any(each.cells) and not each.is_comment]
    if not rows or any(_is_word(cell) for row in rows for cell in row[1:]):
        return False
    firsts = [row[0] for row in rows]
    if any(map(_is_word, firsts)):
        return len(set(firsts)) == len(firsts) > 1
    return not all(re.fullmatch(r"\d{3}([.,]\d+)?", cell) for row in rows for cell in row[1:])


def _check_numbered(records: list[Record], is_table: bool, file: str) -> None:
    """pandas heads an unnamed column with 0, which only fractions below it can give away."""
    first, *rest = [each.cells for each in records] or [[]]
    is_numbered = is_table and first == list(map(str, range(len(first)))) and len(rest) >= 10
    if first and is_numbered and all("." in cell for row in rest for cell in row):
        raise InputError(
            f"{file}: line 1 ({listing(first, 5)}) may be a header of column numbers, as pandas "
            "writes, or data. If it is a header, remove it. If not, write 0 as 0.0."
        )


def _named_header(records: list[Record], names: Set[str]) -> int | None:
    width = _width(records)
    fits = [(_matched(each, names), len(each.cells) == width) for each in records[:_MOST_ABOVE]]
    at = fits.index(max(fits))
    # A name that recurs among rows like the one above it is a label, and no column's name.
    is_inside = at and len(records[at - 1].cells) == width and all(records[at - 1].cells)
    recurs = any(folded(cell) in names and cell in below for cell, below in _columns(records[at:]))
    return None if is_inside and recurs and not records[at - 1].is_comment else at


def _unnamed_header(records: list[Record], is_needed: bool, file: str) -> int | None:
    """The header by its looks alone, or None if the first row is data."""
    width, top = _width(records), records[:_MOST_ABOVE]
    filled = [at for at, each in enumerate(top) if any(each.cells) and not each.is_comment]
    # A title fills one cell. A header fills more, unless it stands over row names and one column.
    full = [
        at
        for at in filled
        if 0 <= width - len(top[at].cells) <= (len(top[at].cells) > 1)
        and (width == 1 or any(top[at].cells[1:]))
    ]
    # Details of an export may be as wide as the table, but an empty row follows them.
    for at in full[1:8]:
        if not any(top[at - 1].cells) and _is_header(records[at:], strictly=True):
            return at
    # Names of groups of columns, with gaps or repeats, may stand above the header.
    names = [len({*top[at].cells[1:]} - {""}) for at in full[:2]]
    if names[1:] > names[:1] and _is_header(records[full[1] :], strictly=True):
        return full[1]
    if full and (is_needed or _is_header(records[full[0] :])):
        return full[0]
    if full and _stands_out(records[full[0] :]):
        raise InputError(
            f"{file}: line {top[full[0]].start + 1} ({listing(top[full[0]].cells, 5)}) may be a "
            "header, or the only row with its label. If it is a header, name the column: "
            "FILE:NAME. If not, add a header and do the same."
        )
    return None


def _columns(records: list[Record]) -> list[tuple[str, list[str]]]:
    """Each cell of the first row, with the values under it."""
    first, *rest = (each.cells for each in records)
    rows = [row[-len(first) :] for row in rest if 0 <= len(row) - len(first) <= 1]
    return [
        (cell, [row[at] for row in rows if row[at] not in MISSING_WORDS])
        for at, cell in enumerate(first)
    ]


def _is_word(cell: str) -> bool:
    return cell not in MISSING_WORDS and not _NUMBER.fullmatch(cell)


def _is_header(records: list[Record], strictly: bool = False) -> bool:
    first, columns = records[0].cells, _columns(records)
    if first[:2] == ["", "0"] and first[1:] == list(map(str, range(len(first) - 1))):
        return not strictly  # What pandas writes for unnamed columns.
    if any(_is_word(cell) and cell in below for cell, below in columns):
        return False
    if not strictly and _is_over_row_numbers(first, columns[0][1]):
        return True
    over_numbers = [
        cell for cell, below in columns if cell and below and not any(map(_is_word, below))
    ]
    if over_numbers and all(map(_is_word, over_numbers)):
        return True
    usual = {folded(cell) for cell in first if _is_word(cell)}
    usual = set(filter(_USUAL_NAME.fullmatch, usual))
    return len(usual) > 1 or (not strictly and bool(usual - _ALSO_LABELS or _is_marked(columns)))


def _is_over_row_numbers(first: list[str], below: list[str]) -> bool:
    """R and pandas leave the name of that column empty."""
    counted = [list(map(str, range(start, start + len(below)))) for start in (0, 1)]
    return len(first) > 1 and not first[0] and bool(below) and below in counted


def _is_marked(columns: list[tuple[str, list[str]]]) -> bool:
    """Whether the first row alone starts with #."""
    cell, below = columns[0]
    return len(columns) > 1 and cell.startswith("#") and all(each[0] != "#" for each in below)


def _stands_out(records: list[Record]) -> bool:
    """Whether the first row has only words that never return, in columns where all others do."""
    columns = _columns(records)
    return all(_is_word(cell) and cell not in below for cell, below in columns) and any(
        len(below) >= 10 and min(Counter(below).values()) > 1 for _, below in columns
    )


def _has_row_names(header: list[str], rows: list[list[str]], is_plausible: bool) -> bool:
    """R's write.table gives its row names no heading."""
    is_wider = all(len(row) == len(header) + 1 for row in rows) and any(row[-1] for row in rows)
    return is_plausible and is_wider and len({row[0] for row in rows}) == len(rows)
