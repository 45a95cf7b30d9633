"""Opens files, gzip files and standard input as bytes."""

import contextlib
import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import IO, Any

from evalregistry.errors import Error, InputError
from evalregistry.source import STDIN

MB = 1 << 20
LARGEST_DOCUMENT = 2048 * MB  # Of a file that is parsed whole.
FREELY_UNPACKED = 256 * MB
HIGHEST_COMPRESSION = 200

_pipes: ContextVar[dict[Path, bytes] | None] = ContextVar("pipes", default=None)


def name_of(path: Path) -> str:
    return "standard input" if path == STDIN else str(path)


@contextlib.contextmanager
def rereading() -> Iterator[None]:
    """Within this context, what a pipe gave is kept, so that it can be read again."""
    kept = _pipes.get()
    token = _pipes.set({} if kept is None else kept)
    try:
        yield
    finally:
        _pipes.reset(token)


@contextlib.contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """A file, a gzip file's contents, or standard input. A failure to read is an `InputError`."""
    try:
        with _open(path) as file:
            is_packed = path.suffix.lower() == ".gz"
            yield io.BufferedReader(_Unpacked(path, file)) if is_packed else file
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"Cannot read {name_of(path)}: {cause}. Check the path and the file."
        ) from None


def read_document(path: Path) -> bytes:
    """All the bytes of a file that is parsed whole."""
    with open_bytes(path) as file:
        size, contents = path.stat().st_size if path.is_file() else 0, io.BytesIO()
        while max(size, contents.tell()) <= LARGEST_DOCUMENT:
            if not contents.write(file.read(MB)):
                return contents.getvalue()
    raise InputError(
        f"{name_of(path)} has over {LARGEST_DOCUMENT // MB:,} MB, which is the limit. Check that "
        "it is the right file."
    )


@contextlib.contextmanager
def opened_as(path: Path, format: str) -> Iterator[IO[bytes]]:
    """A file that can seek. Whatever its parser raises is put down to the file."""
    with open_bytes(path) as file:
        try:
            yield file if file.seekable() else io.BytesIO(file.read())
        except (Error, KeyboardInterrupt, SystemExit, GeneratorExit):
            raise
        except BaseException as error:  # A panic in Rust is not an Exception.
            cause = str(error).partition("\n")[0][:200] or type(error).__name__
            raise InputError(
                f"Cannot read {path} as {format}: {cause.rstrip('.')}. Check that the file is "
                "whole, and that its extension is right."
            ) from None


def _open(path: Path) -> contextlib.AbstractContextManager[IO[bytes]]:
    if path == STDIN and not hasattr(sys.stdin, "buffer"):
        raise OSError("it is closed")
    if (kept := _pipes.get()) is None or (path != STDIN and path.is_file()):
        return contextlib.nullcontext(sys.stdin.buffer) if path == STDIN else path.open("rb")
    if path not in kept:
        kept[path] = sys.stdin.buffer.read() if path == STDIN else path.read_bytes()
    return io.BytesIO(kept[path])


class _Unpacked(io.RawIOBase):
    def __init__(self, path: Path, file: IO[bytes]) -> None:
        self.path, self.packed_size = path, path.stat().st_size
        self.contents = gzip.GzipFile(fileobj=file)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        check_unpacked(self.path, self.packed_size, self.contents.tell())
        return self.contents.readinto(buffer)


def check_unpacked(path: Path, packed_size: int, size: int) -> None:
    if size > max(FREELY_UNPACKED, HIGHEST_COMPRESSION * packed_size):
        raise InputError(
            f"{path} unpacks to over {FREELY_UNPACKED // MB} MB and {HIGHEST_COMPRESSION} times "
            "its size, which is the limit. If it is sound, save it uncompressed, as CSV."
        )
