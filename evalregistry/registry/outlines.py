"""What the builtin plugins offer, kept in the user's cache folder so that they need no import.

The file is only a hint. If it is absent, stale, damaged or half written, the plugins are imported.
"""

import contextlib
import importlib.util
import os
import sys
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import orjson


class Listed(NamedTuple):
    """What it takes to find a metric by name, and to list it."""

    name: str
    aliases: Sequence[str]
    summary: str
    higher_is_better: bool | None


class Outline(NamedTuple):
    """A plugin's metrics, its sets, and the kinds of input that its adapters read."""

    metrics: Sequence[Listed]
    sets: Mapping[str, Sequence[str]]
    kinds: Sequence[str]


class OutlineCache:
    """The outlines by plugin, valid for as long as no source file of these packages changes."""

    def __init__(self, packages: Iterable[str]) -> None:
        sources = [source for package in packages for source in _sources(package)]
        # Python's version and -OO change the docstrings.
        self._stamp = zlib.crc32(ascii([sys.version, sys.flags.optimize, sources]).encode())

    def read(self) -> dict[str, Outline]:
        try:
            checksum, _, saved = _path().read_bytes().partition(b"\n")
        except (OSError, RuntimeError):  # The second means that the user has no home.
            return {}
        if checksum != self._checksum(saved):
            return {}
        return {
            plugin: Outline([Listed(*metric) for metric in metrics], sets, kinds)
            for plugin, (metrics, sets, kinds) in orjson.loads(saved).items()
        }

    def write(self, outlines: Mapping[str, Outline]) -> None:
        saved = orjson.dumps(outlines, default=list)
        with contextlib.suppress(OSError, RuntimeError):
            _path().parent.mkdir(parents=True, exist_ok=True)
            _path().write_bytes(self._checksum(saved) + b"\n" + saved)

    def _checksum(self, saved: bytes) -> bytes:
        """It starts from the stamp of the sources, so a stale file fails as a damaged one does."""
        return b"%08x" % zlib.crc32(saved, self._stamp)


def _path() -> Path:
    """Each installation has a file of its own."""
    folder = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    name = f"plugins-{zlib.crc32(os.fsencode(sys.prefix + __file__)):08x}.json"
    return Path(folder or Path.home() / ".cache", "evalregistry", name)


def _sources(package: str) -> Iterator[tuple[str, int, int]]:
    """The path, time and size of each of a package's source files."""
    with contextlib.suppress(ImportError, OSError, ValueError):  # Its import will report the fault.
        spec = importlib.util.find_spec(package)
        folders = list(spec.submodule_search_locations or []) if spec else []
        while folders:
            for entry in list(os.scandir(folders.pop())):
                if entry.name.endswith(".py"):
                    yield entry.path, entry.stat().st_mtime_ns, entry.stat().st_size
                elif entry.is_dir() and entry.name != "__pycache__":
                    folders.append(entry.path)
