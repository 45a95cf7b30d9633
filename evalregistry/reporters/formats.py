"""The builtin reporters. Each imports its libraries only when it writes."""

import importlib
from typing import TextIO

import attrs

from evalregistry.reporters.style import Style
from evalregistry.result import Result


@attrs.frozen
class Format:
    name: str
    suffixes: tuple[str, ...]
    #: The module of this package that has a function ``write_<name>``.
    module: str

    def write(
        self, result: Result, file: TextIO, *, digits: int | None = None, percent: bool = False
    ) -> None:
        module = importlib.import_module(f"evalregistry.reporters.{self.module}")
        getattr(module, f"write_{self.name}")(result, file, Style(digits, percent))


FORMATS = [
    Format("table", (".txt",), "terminal"),
    Format("json", (".json",), "records"),
    Format("csv", (".csv",), "records"),
    Format("markdown", (".md", ".markdown"), "paper"),
    Format("latex", (".tex",), "paper"),
    Format("html", (".html", ".htm"), "html"),
    Format("png", (".png",), "figures"),
    Format("svg", (".svg",), "figures"),
    Format("pdf", (".pdf",), "figures"),
]
