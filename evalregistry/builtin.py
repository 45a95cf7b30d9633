"""The core's own adapters and reporters, offered through the hooks."""

from evalregistry.adapters.binary import Arrow, Npy, Parquet
from evalregistry.adapters.delimited import Delimited
from evalregistry.adapters.excel import Excel
from evalregistry.adapters.lines import PlainText
from evalregistry.adapters.records import Json, JsonLines
from evalregistry.adapters.tables import Tables
from evalregistry.hookspecs import Reporter, hookimpl
from evalregistry.reporters.formats import FORMATS
from evalregistry.source import Adapter


@hookimpl
def evalregistry_adapters() -> list[Adapter]:
    formats = Delimited, PlainText, Parquet, Arrow, Json, JsonLines, Excel, Npy
    return [Tables(), *(format() for format in formats)]


@hookimpl
def evalregistry_reporters() -> list[Reporter]:
    return list(FORMATS)
