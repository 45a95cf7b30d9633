"""The core's own adapters and reporters, offered through the hooks."""

from evalregistry.adapters.tables import Tables
from evalregistry.hookspecs import Reporter, hookimpl
from evalregistry.source import Adapter


@hookimpl
def evalregistry_adapters() -> list[Adapter]:
    return [Tables()]


@hookimpl
def evalregistry_reporters() -> list[Reporter]:
    return []
