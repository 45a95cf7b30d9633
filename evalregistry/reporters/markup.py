"""Markdown and LaTeX tables, for pull requests and papers."""

import re
from collections.abc import Callable, Iterator
from typing import TextIO

from rich.cells import cell_len

from evalregistry.reporters.sections.document import grids
from evalregistry.reporters.sections.grid import Cell, Grid
from evalregistry.reporters.sections.notes import notes
from evalregistry.reporters.style import Style
from evalregistry.results.result import Result

# An underscore inside a word, brackets that make no link and the like are left readable.
_MARKDOWN = re.compile(
    r"[\\`*|~$#&]|<(?![ =\d])|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(\[:]|\[(?=[\^!])"
    r"|^(?:>|[-+](?![\d.]))|(?<=\d)[.)](?= )|:(?=//|[\w+-]+:)|(?<=www)\.|(?<!\w)@"
)
_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {mark: f"{{{mark}}}" for mark in "[]*"}  # After \\, LaTeX would read them as its options.
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "↑": r"$\uparrow$",
        "↓": r"$\downarrow$",
        "…": r"\dots{}",
    }
)


def markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", text.strip())


def latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", text.translate(_LATEX))


def _aligned(grid: Grid, write: Callable[[Cell], str]) -> list[list[str]]:
    """The header and the rows, padded so that the source reads as a table too."""
    rows = [list(map(write, row)) for row in [grid.header, *grid.rows]]
    widths = [max(3, *map(cell_len, column)) for column in zip(*rows, strict=True)]
    to_right = [grid.alignment(place) == "right" for place in range(len(widths))]

    def padded(text: str, width: int, right: bool) -> str:
        spaces = " " * (width - cell_len(text))
        return spaces + text if right else text + spaces

    return [list(map(padded, row, widths, to_right)) for row in rows]


def _markdown_cell(cell: Cell) -> str:
    text = markdown(cell.text)
    text = f"**{text}**" if cell.tone == "best" else text
    return f"{text}{markdown(cell.mark)} {markdown(cell.aside)}".strip()


def _markdown_table(grid: Grid) -> Iterator[str]:
    if grid.title:
        yield f"### {markdown(grid.title)}"
    header, *rows = _aligned(grid, _markdown_cell)
    rule = [
        "-" * (cell_len(text) - 1) + (":" if grid.alignment(place) == "right" else "-")
        for place, text in enumerate(header)
    ]
    yield "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows])
    yield from map(markdown, grid.footnotes)


def write_markdown(result: Result, file: TextIO, style: Style) -> None:
    blocks = [block for grid in grids(result, style) for block in _markdown_table(grid)]
    if remarks := notes(result):
        blocks += ["### Notes", "\n".join(f"- {markdown(note)}" for note in remarks)]
    file.write("\n\n".join(blocks) + "\n")


def _latex_numbers(text: str) -> str:
    """As `latex`, with minus signs in place of the hyphens before numbers."""
    return re.sub(r"(?<![\w.])-(?=\d|inf\b)", "$-$", latex(text))


def _latex_cell(cell: Cell) -> str:
    is_numeric = cell.is_number or cell.tone == "faint"
    text = _latex_numbers(cell.text) if is_numeric else latex(cell.text)
    text = rf"\textbf{{{text}}}" if cell.tone == "best" else text
    text += f"$^{{{cell.mark}}}$" if cell.mark else ""
    if cell.aside and cell.is_number:
        return rf"{text} {{\scriptsize {_latex_numbers(cell.aside)}}}"
    return f"{text} {latex(cell.aside)}".strip()


def _latex_table(grid: Grid) -> Iterator[str]:
    header, *rows = (" & ".join(row) + r" \\" for row in _aligned(grid, _latex_cell))
    columns = "".join(grid.alignment(place)[0] for place in range(len(grid.header)))
    yield from (r"\begin{table}[htbp]", r"\centering")
    yield rf"\caption{{{latex(grid.title or 'Results')}}}"
    yield rf"\begin{{tabular}}{{{columns}}}"
    yield from (r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}")
    yield from (rf"\par\smallskip{{\footnotesize {latex(note)}\par}}" for note in grid.footnotes)
    yield from (r"\end{table}", "")


def write_latex(result: Result, file: TextIO, style: Style) -> None:
    lines = [r"% Needs \usepackage{booktabs}."]
    lines += [f"% Note: {latex(note)}" for note in notes(result)]
    lines += [line for grid in grids(result, style) for line in _latex_table(grid)]
    file.write("\n".join(lines))
