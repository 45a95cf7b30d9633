"""Chooses a reporter, and replaces a file only once the new one is whole."""

import contextlib
import inspect
import io
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import attrs

from evalregistry.errors import Error, PluginError, UsageError, listing
from evalregistry.registry.hookspecs import Reporter
from evalregistry.registry.registry import Registry, default_registry
from evalregistry.reporters.export import sample_writer
from evalregistry.reporters.style import Style
from evalregistry.results.result import Result


def reporter_for(path: Path | None, format: str | None, registry: Registry | None) -> Reporter:
    """The reporter named by ``format``, or else the one that claims the path's extension."""
    registry = registry or default_registry
    if format or path is None:
        return registry.reporter(format or "table")
    claims = {
        suffix: reporter
        for reporter in reversed(registry.reporters)
        for suffix in getattr(reporter, "suffixes", [f".{reporter.name}"])
    }
    if path.suffix.lower() not in claims:
        raise UsageError(
            f"The name {path} does not say which format to write. Name one with format=... "
            f"(--format), or end it in {listing(sorted(claims), 30)}."
        )
    return claims[path.suffix.lower()]


def rendered(result: Result, reporter: Reporter, style: Style) -> bytes:
    file = io.TextIOWrapper(content := io.BytesIO(), "utf-8", "backslashreplace", newline="")
    takes = inspect.signature(reporter.write).parameters
    try:
        reporter.write(result, file, **{k: v for k, v in attrs.asdict(style).items() if k in takes})
        file.flush()
    except (Error, MemoryError):
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise PluginError(f"The reporter {reporter.name!r} failed: {cause}") from error
    return content.getvalue()


def render(result: Result, format: str, style: Style, registry: Registry | None) -> str:
    content = rendered(result, reporter_for(None, format, registry), style)
    try:
        return content.decode()
    except UnicodeDecodeError:
        raise UsageError(f"{format} is not text. Write it to a file (--output FILE).") from None


def write(
    result: Result, path: Path, format: str | None, style: Style, registry: Registry | None
) -> None:
    content = rendered(result, reporter_for(path, format, registry), style)
    with replacing(path) as file:
        file.write(content)


def write_samples(result: Result, path: Path) -> None:
    writer, content = sample_writer(path.suffix), io.BytesIO()
    # Write to memory first: Polars would wrap a disk's errors in its own, and hide their cause.
    writer(result.samples(), content)
    with replacing(path) as file:
        file.write(content.getbuffer())


@contextlib.contextmanager
def writing(what: object) -> Iterator[None]:
    """Turns a full disk or a refused write into an `Error`."""
    try:
        yield
    except Error:
        raise
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise UsageError(f"Cannot write {what}: {cause}. Choose another place for it.") from None


def is_stream(path: Path) -> bool:
    """A pipe or a device, such as ``/dev/null``, is written to and never replaced."""
    return path.exists() and not path.is_file() and not path.is_dir()


def check_writable(path: Path) -> None:
    with writing(path):
        with contextlib.suppress(FileNotFoundError):
            path.stat()  # Raises for a name that is too long, say, which exists() would hide.
        if is_stream(path):
            return
        real = Path(os.path.realpath(path))
        if not real.parent.is_dir():
            raise FileNotFoundError(f"there is no folder {path.parent}")
        if real.is_dir():
            raise IsADirectoryError("it is a folder")
        if not all(os.access(place, os.W_OK) for place in (real, real.parent) if place.exists()):
            raise PermissionError("permission denied")


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A new file that takes the place, and the permissions, of the one that the path leads to."""
    check_writable(path)
    with writing(path):
        if is_stream(path):
            with path.open("wb") as file:
                yield file
            return
        real = Path(os.path.realpath(path))
        draft = real.with_name(f".evalregistry-{os.urandom(6).hex()}.tmp")
        try:
            with draft.open("xb") as file:
                if real.exists():
                    shutil.copymode(real, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(real)
        finally:
            draft.unlink(missing_ok=True)
