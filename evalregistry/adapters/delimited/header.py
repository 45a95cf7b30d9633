"""Tells a table's header from the titles above it and the data below it."""

import re
from collections import Counter
from collections.abc import Iterable, Set
from typing import NamedTuple

from evalregistry.adapters.delimited.numbers import MISSING_WORDS, bare
from evalregistry.adapters.opening import TextFile
from evalregistry.adapters.selection import folded
from evalregistry.errors import listing

_NUMBER = re.compile(
    r"[+−-]?(\d++([.,]\d{3}(?=[.,]\d))*+[.,]?\d*+|[.,]\d++)(e[+-]?\d+)?|[+-]?inf|true|false",
    re.I,
)
# The last resort, for a first row that looks just like the rows below it.
_USUAL_NAME = re.compile(
    r"(y[ _]?)?(id|index|target|label|class|category|truth|true|gold|actual|expected|pred|predicted"
    r"|prediction|score|prob|probability|ref|reference|hyp|hypothesis|text|sentence|src|source"
    r"|value|정답|예측|예측값|실제값|라벨|레이블)s?([ _](id|label|class))?|y|y_?hat"
)
_ALSO_LABELS = {"y", "gold", "source", "text", "value", "index", "reference", "sentence"}
MOST_ABOVE = 200  # The header is looked for in this many rows.


class Record(NamedTuple):
    """One of the first rows of a file, split at a candidate separator."""

    cells: list[str]
    #: The range of its lines, counted from 0.
    start: int
    end: int
    is_comment: bool
    #: Whether it is neither empty nor a comment.
    is_filled: bool

    @classmethod
    def of(cls, cells: list[str], start: int, end: int) -> "Record":
        cells = list(map(str.strip, cells))
        first = cells[0] if cells else ""
        is_comment = first.startswith(("# ", "sep=", "```")) or first in ("#", "##")
        return cls(cells, start, end, is_comment, not is_comment and any(cells))


def widths_of(records: list[Record]) -> Counter[int]:
    return Counter([len(record.cells) for record in records if record.is_filled])


def usual_width(records: list[Record]) -> int:
    widths = widths_of(records)
    return max(widths, key=lambda width: (widths[width], width), default=1)


def names_in(record: Record, names: Set[str]) -> int:
    """How well a row fits the names. One such as ``price, net`` counts more than its parts."""
    # Most rows have none of the names anywhere, and need not be looked at cell by cell.
    text = folded(" ".join(record.cells))
    likely = {name for name in names if name in text}
    found = likely.intersection(map(folded, record.cells)) if likely else ()
    return sum(1 + 2 * name.count(",") for name in found)


def named_header(records: list[Record], names: Set[str]) -> int | None:
    """The position of the row with the most of these names, unless there is none or it is data."""
    width = usual_width(records)
    fits = [
        (names_in(record, names), len(record.cells) == width) for record in records[:MOST_ABOVE]
    ]
    if not any(found for found, _ in fits):
        return None
    at = fits.index(max(fits))
    # If the row above looks like data and the name comes again below, the name is only a label.
    is_inside = at and len(records[at - 1].cells) == width and all(records[at - 1].cells)
    recurs = any(folded(cell) in names and cell in below for cell, below in _columns(records[at:]))
    return None if is_inside and recurs and not records[at - 1].is_comment else at


def unnamed_header(records: list[Record], is_needed: bool) -> int | None:
    """The position of the header where no names are known, or None if the first row is data."""
    width, top = usual_width(records), records[:MOST_ABOVE]
    filled = [at for at, record in enumerate(top) if record.is_filled]
    # A title fills one cell. A header fills more, unless it stands over row names and one column.
    is_single = not any(any(record.cells[1:]) for record in records)
    # A header may end in a separator that the rows below it lack.
    lengths = [len(record.cells) - (record.cells[width:] == [""]) for record in top]
    full = [
        at
        for at in filled
        if 0 <= width - lengths[at] <= (lengths[at] > 1) and (is_single or any(top[at].cells[1:]))
    ]
    # A line such as "Exported,today" may be as wide as the table, but an empty row follows it.
    for at in full[1:8]:
        if not any(top[at - 1].cells) and _is_header(records[at:], strictly=True):
            return at
    # Names of groups of columns, with gaps or repeats, may stand above the header.
    names = [len({*top[at].cells[1:]} - {""}) for at in full[:2]]
    if names[1:] > names[:1] and _is_header(records[full[1] :], strictly=True):
        return full[1]
    if full and (is_needed or _is_header(records[full[0] :])):
        return full[0]
    return None


def count_titles(records: list[Record]) -> int:
    """How many rows stand above data that has no header: comments, or titles and an empty row."""
    top = next((at for at, record in enumerate(records) if not record.is_comment), len(records))
    wide = next((at for at, record in enumerate(records) if any(record.cells[1:])), 0)
    is_titled = top < wide <= top + 8 and not any(records[wide - 1].cells)
    firsts = [record.cells[0] for record in records[top:wide] if any(record.cells)]
    return wide if is_titled and firsts and all(map(is_word, firsts)) else top


def check_numbered(records: list[Record], file: TextFile) -> None:
    """Refuse a first row of 0, 1, ... above fractions or words, which may be pandas' header."""
    first, *rest = [record for record in records if not record.is_comment] or [Record.of([], 0, 0)]
    if not (first.cells and first.cells == list(map(str, range(len(first.cells))))):
        return
    cells = [cell for record in rest for cell in record.cells]
    if len(rest) >= 10 and all("." in cell for cell in cells) and not any(map(is_word, cells)):
        advice = "write 0 as 0.0"
    elif 2 * sum(map(is_word, cells)) > len(cells) and "0" not in cells:
        advice = "add a header, and name the column"
    else:
        return
    raise file.refuse(
        first.start + 1,
        f"({listing(first.cells, 5)}) may be a header of column numbers, as pandas writes, or "
        f"data. If it is a header, remove it. If not, {advice}.",
    )


def heads_texts(records: list[Record], file: TextFile) -> bool:
    """Whether the first row of a table of texts is a header. It is refused if it only may be.

    Texts seldom repeat, so unlike labels they cannot show that the first row is one of them. A
    cell may be a name if it is one word, or a few words that are far shorter than the texts.
    """

    def may_be_name(cell: str, below: list[str]) -> bool:
        if cell in below or not is_word(cell) or not re.fullmatch(r"\w+([ .-]\w+){0,2}", cell):
            return False
        if is_numbered([cell, *below]):
            return False
        usual_length = sorted(map(len, below))[len(below) // 2]
        is_short = bool(re.fullmatch(r"[!-~]+", cell)) or 3 * len(cell) < usual_length
        return is_short or any(map(_USUAL_NAME.fullmatch, cell.casefold().split()))

    columns = _columns(records) if records else []
    if not (columns and all(below and may_be_name(cell, below) for cell, below in columns)):
        return False
    if all(_USUAL_NAME.fullmatch(folded(cell)) for cell in records[0].cells):
        return True
    raise file.refuse(
        records[0].start + 1,
        f"({listing(records[0].cells, 3)}) may be a header or a text. If it is a header, name the "
        "column: FILE:NAME. If not, add a header and do the same.",
    )


def is_numbered(cells: Iterable[str]) -> bool:
    """Whether every cell is one word with a digit, as ids such as 17 and doc-17.wav are."""
    return all(re.fullmatch(r"(?=\D*\d)[!-~]+", cell) for cell in cells)


def _columns(records: list[Record]) -> list[tuple[str, list[str]]]:
    """Each cell of the first row, with the values under it."""
    first, *rest = (record.cells for record in records)
    rows = [row[-len(first) :] for row in rest if 0 <= len(row) - len(first) <= 1]
    return [
        (cell, [row[at] for row in rows if row[at] not in MISSING_WORDS])
        for at, cell in enumerate(first)
    ]


def is_word(cell: str) -> bool:
    return cell not in MISSING_WORDS and not _NUMBER.fullmatch(bare(cell))


def _is_header(records: list[Record], strictly: bool = False) -> bool:
    first, columns = records[0].cells, _columns(records)
    if first[:2] == ["", "0"] and first[1:] == list(map(str, range(len(first) - 1))):
        return not strictly  # What pandas writes for unnamed columns.
    if any(is_word(cell) and cell in below for cell, below in columns):
        return False
    if not strictly and _is_over_row_numbers(first, columns[0][1]):
        return True
    over_numbers = [
        cell for cell, below in columns if cell and below and not any(map(is_word, below))
    ]
    if over_numbers and all(map(is_word, over_numbers)):
        return True
    if any(is_word(cell) and below and is_numbered([cell, *below]) for cell, below in columns):
        return False  # An id such as u1, above more of its kind.
    usual = {folded(cell) for cell in first if is_word(cell)}
    usual = set(filter(_USUAL_NAME.fullmatch, usual))
    return len(usual) > 1 or (not strictly and bool(usual - _ALSO_LABELS or _is_marked(columns)))


def _is_over_row_numbers(first: list[str], below: list[str]) -> bool:
    """Whether the first column counts the rows under an empty name, as R and pandas write it."""
    counted = [list(map(str, range(start, start + len(below)))) for start in (0, 1)]
    return len(first) > 1 and not first[0] and bool(below) and below in counted


def _is_marked(columns: list[tuple[str, list[str]]]) -> bool:
    """Whether the first row alone starts with #."""
    cell, below = columns[0]
    return len(columns) > 1 and cell.startswith("#") and all(value[0] != "#" for value in below)


def has_row_names(header: list[str], rows: list[list[str]], is_plausible: bool) -> bool:
    """Whether every row starts with a name that has no heading, as R's write.table saves it."""
    is_wider = all(len(row) == len(header) + 1 for row in rows) and any(row[-1] for row in rows)
    return is_plausible and is_wider and len({row[0] for row in rows}) == len(rows)
