"""A table as people see it, whatever the format. All of its text is printable."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Literal, TypeVar

import attrs

from evalregistry.reporters.style import clipped, printable

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)

MOST_ROWS = 100
MOST_COLUMNS = 20


@attrs.frozen
class Cell:
    text: str = attrs.field(default="", converter=clipped)
    #: Shown after the text, and fainter.
    aside: str = attrs.field(default="", converter=clipped)
    is_number: bool = False
    tone: Literal["", "best", "good", "bad", "faint"] = ""
    #: Points to a footnote.
    mark: str = ""


def _printable(texts: Iterable[str]) -> list[str]:
    return [printable(text) for text in texts if text]


@attrs.frozen
class Grid:
    title: str = attrs.field(converter=clipped)
    header: Sequence[Cell]
    rows: Sequence[Sequence[Cell]]
    footnotes: Sequence[str] = attrs.field(default=(), converter=_printable)
    #: How many of the first columns say which row this is.
    keys: int = 1

    def holds_numbers(self, column: int) -> bool:
        return any(row[column].is_number for row in self.rows)

    def alignment(self, column: int) -> Literal["left", "right"]:
        """Numbers stand to the right, unless marks or intervals follow them."""
        is_followed = any(row[column].mark or row[column].aside for row in self.rows)
        return "right" if self.holds_numbers(column) and not is_followed else "left"


def grid_of(
    title: str, records: Sequence[Mapping[str, Cell]], footnotes: Iterable[str] = (), keys: int = 1
) -> Grid:
    """A grid from records with the same keys. A column that is empty throughout is left out."""
    names = list(records[0]) if records else []
    kept = [name for name in names if any(record[name].text for record in records)]
    rows = [[record[name] for name in kept] for record in records]
    keys = len({*kept} & {*names[:keys]})
    return Grid(title, [Cell(name) for name in kept], rows, list(footnotes), keys)


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def shortened(shown: int, total: int, what: str) -> str:
    """The footnote of a grid that shows only a part."""
    return f"{shown:,} of {total:,} {what}. JSON and CSV output hold all." if shown < total else ""
