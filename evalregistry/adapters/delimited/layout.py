"""Finds the separator and the header from the first lines of a table."""

import contextlib
import csv
import functools
import re
from collections import Counter
from collections.abc import Sequence, Set

import attrs

from evalregistry.adapters.base import Source
from evalregistry.adapters.delimited.header import (
    MOST_ABOVE,
    Record,
    check_numbered,
    count_titles,
    has_row_names,
    heads_texts,
    is_word,
    named_header,
    names_in,
    unnamed_header,
    usual_width,
    widths_of,
)
from evalregistry.adapters.delimited.numbers import marks_decimals
from evalregistry.adapters.opening import TextFile
from evalregistry.adapters.selection import (
    USUAL_ROLES,
    IfPresent,
    folded,
    is_whole,
    names_asked,
    whole,
)
from evalregistry.errors import UsageError

_RULE = re.compile(r"[ |+:]*--[ |+:-]*\n")  # Under the header, in Markdown and from databases.


@attrs.frozen
class Layout:
    """How a delimited file is laid out, as its first lines show."""

    separator: str
    #: A range if the columns have no names.
    header: Sequence[str] | range
    #: The number of lines above the data.
    skipped: int
    #: The first rows of data.
    rows: list[list[str]]

    def column(self, at: int) -> list[str]:
        return [row[at] for row in self.rows if at < len(row)]

    def names_that_are_no_values(self) -> set[str]:
        """The columns' names, in lower case, that no row of data has as a value."""
        if isinstance(self.header, range) or len(self.header) == 1:
            return set()
        names = {str(name).casefold() for name in self.header}
        rows = ({cell.casefold() for cell in row} for row in self.rows)
        return names.difference(*(row for row in rows if row != names))

    @functools.cached_property
    def named_width(self) -> int:
        """The number of columns, without those at the end that have no name."""
        return max((at + 1 for at, name in enumerate(self.header) if name != ""), default=1)

    @functools.cached_property
    def has_gaps_in_last_column(self) -> bool:
        """If so, a row whose cells a stray separator has shifted may still end with a gap."""
        return any(
            len(row) == len(self.header) and not row[self.named_width - 1] for row in self.rows
        )

    def shorter_widths(self) -> list[int]:
        """The widths that several short rows share. Some writers omit a row's last empty cells."""
        widths = Counter(len(row) for row in self.rows if row and not row[0].startswith("#"))
        if self.separator == " " or len(self.header) not in widths:
            return []  # Nothing shows which of the cells are missing.
        return [width for width in widths if 1 < width < len(self.header) and widths[width] > 1]


def find_layout(source: Source, lines: list[str], file: TextFile, is_table: bool) -> Layout:
    """``is_table`` is False for a file, such as .txt, that may be a plain list."""
    names, needs_header = _names(source)
    declared = re.fullmatch(r'"?sep=([ -!#-~\t])"?[,;\t]*\s*', lines[0])
    if declared:
        separator, records = declared[1], _records(lines, declared[1])
    else:
        separator, records = _separated(source, lines, names, is_table)
    if (at := named_header(records, names)) is None:
        at = unnamed_header(records, needs_header)
    top, width = count_titles(records), usual_width(records)
    reads_text = any(source.type_of(role) == "text" for role in source.roles)
    if at is None and reads_text and (is_table or (width > 1 and separator != " ")):
        at = top if heads_texts(records[top:], file) else None
    if at is None:
        if is_table and not needs_header:
            check_numbered(records, file)
        rows = [record.cells for record in records[top:]]
        if whole(source) and width > 1 and not any(any(row[width - 1 :]) for row in rows):
            width -= 1  # Each line ends with a separator.
        return Layout(separator, range(width), records[top - 1].end if top else 0, rows)
    header = records[at].cells
    at += len(header) > 1 and any(map(_RULE.fullmatch, lines[records[at].end :][:1]))
    rows, end = [row.cells for row in records[at + 1 :] if any(row.cells)], records[at].end
    if rows and has_row_names(header, rows, separator != "," or lines[end][0] == '"'):
        header = ["", *header]
    elif separator == " " and header[0] == "#" and usual_width(records) < len(header):
        header = header[1:]  # NumPy writes the header as a comment.
    elif len(header) == 1 and not declared:
        separator = _separator_of_one_column(lines[end:], is_table)
        rows = [record.cells for record in _records(lines[end:], separator)]
    return Layout(separator, header, end, rows)


def _separated(
    source: Source, lines: list[str], names: Set[str], is_table: bool
) -> tuple[str, list[Record]]:
    """Choose the separator that gives a header with the roles' names, or else the evenest rows."""
    separators = "".join(mark for mark in "\t;|," if any(mark in line for line in lines))
    readings = {mark: _records(lines, mark) for mark in separators or "\t"}
    fits = {mark: _fit(records, names) for mark, records in readings.items()}
    mixes_tabs = "\t" in separators and fits["\t"][1] < 1
    if max(fits.values()) < (0, 0.5) or mixes_tabs:
        spaced = _records([line.replace("\t", " ").strip(" \n") + "\n" for line in lines], " ")
        fit = _fit(spaced, names)
        if mixes_tabs:
            is_spaced = fit[1] == 1 and _has_spaces_for_tabs(readings["\t"], usual_width(spaced))
        else:
            is_spaced = fit >= ((1, 0) if is_table else (0, 1))
        if is_spaced and (not is_whole(source) or _has_spaced_columns(spaced)):
            readings[" "], fits[" "] = spaced, fit
    separator = max(fits, key=fits.__getitem__)
    matched, agreement = fits[separator]
    is_ragged = agreement < (1 if is_whole(source) and not is_table else 0.5)
    are_numbers = is_whole(source) and (
        _is_word_over_numbers(lines) or _are_decimals(source, lines)
    )
    if (is_ragged or are_numbers) and not matched:
        separator = _separator_of_one_column(lines, is_table)
    return separator, readings.get(separator) or _records(lines, separator)


def _names(source: Source) -> tuple[set[str], bool]:
    """The column names to look for, and whether the roles need the file to have a header."""
    asked = [name for name in names_asked(source) if not str(name).isdecimal()]
    try:
        source.needs(source.roles.keys())
    except UsageError:
        asked += USUAL_ROLES - source.roles.keys()
    return set(map(folded, asked)) - {""}, not all(isinstance(name, IfPresent) for name in asked)


def _records(lines: list[str], separator: str) -> list[Record]:
    if (
        separator == "\t"
        and len({line.count("\t") for line in lines} - {0}) == 1
        and all("\t" in line for line in lines if '"' in line)
    ):
        # Every line with a quote is a full row, so a quote that does not end its cell is text.
        lines = [re.sub(r'(?<![^\t]) *"(?![^\t]*" *[\t\n])', "'", line) for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    records: list[Record] = []
    with contextlib.suppress(csv.Error):  # A very long cell ends the sample.
        for cells in reader:
            start = records[-1].end if records else 0
            records.append(Record.of(cells, start, reader.line_num))
    return records


def _fit(records: list[Record], names: Set[str]) -> tuple[int, float]:
    """How many of the names one row has, and the share of rows that have the usual width."""
    matched = max((names_in(record, names) for record in records[:MOST_ABOVE]), default=0)
    width, widths = usual_width(records), widths_of(records)
    return matched, widths[width] / widths.total() if width > 1 else 0


def _separator_of_one_column(lines: list[str], is_table: bool) -> str:
    """A separator that no row should hold. Outside CSV, and in a number, a comma is just text."""
    with_commas = [line.strip() for line in lines if "," in line]
    return "," if is_table and not marks_decimals(",", with_commas) else "\t"


def _is_word_over_numbers(lines: list[str]) -> bool:
    first, *rest = (line.strip() for line in lines)
    return "," not in first and is_word(first) and not any(map(is_word, rest))


def _are_decimals(source: Source, lines: list[str]) -> bool:
    """Whether lines such as 3,5 are single numbers: one is like 3,05, or all start with 0."""
    found = [re.fullmatch(r"\s*(-?\d+),(\d+)\s*", line) for line in lines if line.strip()]
    parts = [match.groups() for match in found if match]
    if len(parts) < len(found) or any(source.type_of(role) != "number" for role in whole(source)):
        return False
    has_zero = any(len(fraction) > 1 and fraction[0] == "0" for _, fraction in parts)
    return has_zero or (len(parts) > 2 and all(units == "0" for units, _ in parts))


def _has_spaces_for_tabs(tabbed: list[Record], width: int) -> bool:
    """Whether the rows with tabs have this many cells, and no empty one that spaces would hide."""
    rows = [record.cells for record in tabbed if len(record.cells) > 1]
    return all(len(row) == width and all(row) for row in rows)


def _has_spaced_columns(records: list[Record]) -> bool:
    """Whether each line is an id and numbers, or only numbers, and no label like ``grade 2``."""
    rows = [record.cells for record in records if record.is_filled]
    if not rows or any(is_word(cell) for row in rows for cell in row[1:]):
        return False
    firsts = [row[0] for row in rows]
    if any(map(is_word, firsts)):
        return len(set(firsts)) == len(firsts) > 1
    return not all(re.fullmatch(r"\d{3}([.,]\d+)?", cell) for row in rows for cell in row[1:])
