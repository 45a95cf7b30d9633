"""The hooks through which a plugin adds metrics, sets of them, adapters and reporters."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol, TextIO

import pluggy

from evalregistry.adapters.base import Adapter
from evalregistry.results.result import Result

hookspec = pluggy.HookspecMarker("evalregistry")
hookimpl = pluggy.HookimplMarker("evalregistry")


class Reporter(Protocol):
    """Writes a result in one format.

    ``--output`` picks a reporter by the file's extension, which is the reporter's name unless it
    has an attribute ``suffixes``, such as ``(".xml",)``. If ``write`` has a parameter ``digits`` or
    ``percent``, it is given that setting.
    """

    @property
    def name(self) -> str:
        """What ``--format`` calls it."""

    def write(self, result: Result, file: TextIO) -> None:
        """Write to an open text file. A binary format writes to ``file.buffer``."""


@hookspec
def evalregistry_metrics() -> Iterable[Callable[..., Any]]:  # type: ignore[empty-body]
    """Return functions marked with ``metric`` or ``mean_metric``."""


@hookspec
def evalregistry_sets() -> Mapping[str, Sequence[str]]:  # type: ignore[empty-body]
    """Return named sets of metric strings, which a user asks for as ``@NAME``."""


@hookspec
def evalregistry_adapters() -> Iterable[Adapter]:  # type: ignore[empty-body]
    """Return adapters: readers of a file format, or of a whole kind of input."""


@hookspec
def evalregistry_reporters() -> Iterable[Reporter]:  # type: ignore[empty-body]
    """Return reporters: writers of a result in some format."""
