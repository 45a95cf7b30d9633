"""The core's own adapters and reporters, offered through the hooks."""

import functools
from collections.abc import Callable
from typing import TextIO

import attrs

from evalregistry.adapters.base import Adapter
from evalregistry.adapters.delimited.reader import Delimited
from evalregistry.adapters.formats.binary import Arrow, Npy, Npz, Parquet
from evalregistry.adapters.formats.excel import Excel
from evalregistry.adapters.formats.json import Json, JsonLines
from evalregistry.adapters.formats.lines import PlainText
from evalregistry.adapters.tables.adapter import Tables
from evalregistry.registry.hookspecs import Reporter, hookimpl
from evalregistry.reporters.style import Style
from evalregistry.results.result import Result


@hookimpl
def evalregistry_adapters() -> list[Adapter]:
    formats = Delimited, PlainText, Parquet, Arrow, Json, JsonLines, Excel, Npy, Npz
    return [Tables(), *(format() for format in formats)]


@hookimpl
def evalregistry_reporters() -> list[Reporter]:
    return [
        Format("table", (".txt",)),
        Format("json", (".json",)),
        Format("csv", (".csv",)),
        Format("markdown", (".md", ".markdown")),
        Format("latex", (".tex",)),
        Format("html", (".html", ".htm")),
        *(Format(name, (f".{name}",)) for name in ("png", "svg", "pdf")),
    ]


@attrs.frozen
class Format:
    name: str
    suffixes: tuple[str, ...]

    def write(
        self, result: Result, file: TextIO, *, digits: int | None = None, percent: bool = False
    ) -> None:
        self._writer()(result, file, Style(digits, percent))

    def _writer(self) -> Callable[[Result, TextIO, Style], None]:
        """Import only this format's libraries: Rich, Jinja and Matplotlib are slow to load."""
        match self.name:
            case "table":
                from evalregistry.reporters.terminal import write_table

                return write_table
            case "json" | "csv":
                from evalregistry.reporters.export import write_csv, write_json

                return write_json if self.name == "json" else write_csv
            case "markdown" | "latex":
                from evalregistry.reporters.markup import write_latex, write_markdown

                return write_latex if self.name == "latex" else write_markdown
            case "html":
                from evalregistry.reporters.html import write_html

                return write_html
            case _:
                from evalregistry.reporters.plots.figures import write_figure

                return functools.partial(write_figure, self.name)
