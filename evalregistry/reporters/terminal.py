"""Aligned text. A grid that is too wide continues below, so that no number is ever cut."""

import itertools
import shutil
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

from rich.cells import cell_len

from evalregistry.reporters.sections.document import grids
from evalregistry.reporters.sections.grid import Cell, Grid
from evalregistry.reporters.sections.notes import notes
from evalregistry.reporters.style import Style
from evalregistry.results.result import Result

Line = list[tuple[str, str]]  # Pieces of text, each with its Rich style.

_GAP = 2
_FILE_WIDTH = 160  # Fixed, so that a file does not depend on the window it was made in.
_NARROWEST_TEXT = 24
_STYLES = {"": "", "best": "bold", "good": "green", "bad": "bold red", "faint": "dim"}


def write_table(result: Result, file: TextIO, style: Style) -> None:
    show(laid_out(grids(result, style), width_of(file)), file)


def text(result: Result) -> str:
    """The tables and then the notes."""
    lines = [plain(line) for line in laid_out(grids(result, Style()), _FILE_WIDTH)]
    remarks = [f"note: {note}" for note in notes(result)]
    return "\n".join([*lines, "", *remarks] if remarks else lines)


def width_of(file: TextIO) -> int:
    return shutil.get_terminal_size().columns if file.isatty() else _FILE_WIDTH


def plain(line: Line) -> str:
    return "".join(piece for piece, _ in line).rstrip()


def show(lines: Iterable[Line], file: TextIO) -> None:
    if not file.isatty():
        file.write("".join(f"{plain(line)}\n" for line in lines))
        return
    from rich.console import Console
    from rich.text import Text

    page = Text("\n").join(Text.assemble(*line) for line in lines)  # Text is never read as markup.
    Console(file=file).print(page, soft_wrap=True)


def laid_out(shown: Iterable[Grid], width: int) -> list[Line]:
    """The grids as lines of at most that width, with their titles and footnotes."""
    lines: list[Line] = []
    for grid in shown:
        blocks = [line for block in _blocks(grid, width) for line in ([], *block)]
        lines += [[], [(grid.title, "bold cyan")], *blocks[1:]] if grid.title else blocks
        lines += [[(part, "dim")] for note in grid.footnotes for part in textwrap.wrap(note, width)]
    return lines[1:]


def _length(line: Line) -> int:
    return sum(cell_len(piece) for piece, _ in line)


def _column(grid: Grid, place: int, room: int) -> list[list[Line]]:
    """The lines of the header and of each cell, all of one width. Only long text wraps."""
    head, cells = grid.header[place], [row[place] for row in grid.rows]
    is_numeric, side = grid.holds_numbers(place), grid.alignment(place)
    digits = max((cell_len(cell.text) for cell in cells), default=0)
    marks = max((len(cell.mark) for cell in cells), default=0)
    asides = max((cell_len(cell.aside) for cell in cells), default=0)

    def lines_of(cell: Cell, style: str, aligned: bool) -> list[Line]:
        aside = f" {cell.aside}" if cell.aside else ""
        if aligned:
            number = " " * (digits - cell_len(cell.text)) + cell.text
            aside += " " * (asides + bool(asides) - cell_len(aside))
            return [[(number, style), (cell.mark.ljust(marks), "yellow"), (aside, "dim")]]
        letters = room * len(cell.text) // max(cell_len(cell.text), 1)
        wraps = place >= grid.keys and cell_len(cell.text) > room
        *parts, last = (textwrap.wrap(cell.text, letters) if wraps else None) or [cell.text]
        return [*([(part, style)] for part in parts), [(last, style), (aside, "dim")]]

    column = [lines_of(head, "bold", False)]
    column += [lines_of(cell, _STYLES[cell.tone], is_numeric) for cell in cells]
    width = max(_length(line) for lines in column for line in lines)
    for line in itertools.chain(*column):
        at = 0 if side == "right" else len(line)
        line.insert(at, (" " * (width - _length(line)), ""))
    return column


def _blocks(grid: Grid, width: int) -> Iterator[list[Line]]:
    """Wrap long text until the grid fits. If it still does not, cut it and repeat its keys."""
    places = range(len(grid.header))
    room = width
    while True:
        columns = [_column(grid, place, room) for place in places]
        widths = [_length(column[0][0]) + _GAP for column in columns]
        excess, widest = sum(widths) - _GAP - width, max(widths[grid.keys :], default=0) - _GAP
        narrower = max(min(room, widest) - max(excess // 3, 1), _NARROWEST_TEXT)
        if excess <= 0 or narrower >= min(room, widest):
            break
        room = narrower
    keys, block = list(places[: grid.keys]), list[int]()
    for place in places[grid.keys :]:
        if block and sum(widths[at] for at in [*keys, *block, place]) - _GAP > width:
            yield _block([columns[at] for at in keys + block])
            block = []
        block.append(place)
    yield _block([columns[at] for at in keys + block])


def _block(columns: Sequence[list[list[Line]]]) -> list[Line]:
    widths = [_length(column[0][0]) for column in columns]
    lines: list[Line] = []
    for number, cells in enumerate(zip(*columns, strict=True)):
        for parts in itertools.zip_longest(*cells):
            filled = (part or [(" " * n, "")] for part, n in zip(parts, widths, strict=True))
            lines.append([piece for part in filled for piece in [(" " * _GAP, ""), *part]][1:])
        if not number:
            lines.append([((" " * _GAP).join("─" * width for width in widths), "dim")])
    return lines
