"""Opens files, compressed files and standard input. It is the one place where bytes become text."""

import codecs
import contextlib
import gzip
import io
import itertools
import sys
import zipfile
import zlib
from collections.abc import Container, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from evalregistry.adapters.base import STDIN, Reference, members
from evalregistry.data.columns import Array
from evalregistry.errors import Error, InputError, listing

MB = 1 << 20
BLOCK_SIZE = 4 * MB  # How much of a table is parsed at once.
LARGEST_DOCUMENT = 2048 * MB  # The limit for a file that is parsed whole.
LONGEST_LINE = 64 * MB
LONGEST_BLANK = 4 * MB
# A compressed file may unpack to this size, or to this many times its own size if that is more.
FREELY_UNPACKED = 256 * MB
HIGHEST_COMPRESSION = 200

_pipes: ContextVar[dict[Path, bytes] | None] = ContextVar("pipes", default=None)


class TextFile(NamedTuple):
    """Builds the errors that point at a line of a file."""

    name: str
    #: The number to show for each line. A sheet sets this, since one row may span several lines.
    numbers: Array | None = None

    def refuse(self, line: int, problem: str) -> InputError:
        number = line if self.numbers is None else self.numbers[line]
        return InputError(f"{self.name}: line {number} {problem}")


def name_of(path: Path) -> str:
    return "standard input" if path == STDIN else str(path)


@contextlib.contextmanager
def rereading(read: dict[Path, bytes] | None = None) -> Iterator[None]:
    """Within this context, keep the bytes read from a pipe, so that it can be read again.

    ``read`` gives the bytes of pipes that have been read before.
    """
    kept = read or _pipes.get()
    token = _pipes.set({} if kept is None else kept)
    try:
        yield
    finally:
        _pipes.reset(token)


@contextlib.contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Open a file for reading bytes. A failure to read it raises an `InputError`.

    :param path: The file, which is unpacked if it ends in ``.gz`` or ``.zip``.
        ``-`` stands for standard input.

    For example::

        with er.open_bytes(Path("scores.bin.gz")) as file:
            magic = file.read(4)
    """
    try:
        with _open(path) as file:
            is_packed = path.suffix.lower() in (".gz", ".zip")
            yield io.BufferedReader(_Unpacked(path, _unpack(path, file))) if is_packed else file
    except EOFError:
        raise InputError(
            f"Cannot read {name_of(path)}: it is cut off, or still being written. Wait for the "
            "writer, or copy the file again."
        ) from None
    except (OSError, zlib.error, zipfile.BadZipFile) as error:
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
    """Open a seekable file for a parser, and report whatever that raises as a damaged file."""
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
    kept = _pipes.get()
    if kept is None or (path != STDIN and path.is_file()):
        return contextlib.nullcontext(sys.stdin.buffer) if path == STDIN else path.open("rb")
    if path not in kept:
        kept[path] = sys.stdin.buffer.read() if path == STDIN else path.read_bytes()
    return io.BytesIO(kept[path])


def open_archive(path: Path, file: IO[bytes], methods: Container[int] = ()) -> zipfile.ZipFile:
    """Open a zip file, .npz file or workbook, if its members can be unpacked within the limits.

    ``methods`` are the further ways of compression that the caller unpacks itself.
    """
    archive = zipfile.ZipFile(file)
    _check_unpacked(path, path.stat().st_size, sum(item.file_size for item in archive.infolist()))
    for member in archive.infolist():
        # Python unpacks the other methods without any bound on memory.
        is_plain = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        if not (is_plain or member.compress_type in methods) or member.flag_bits & 1:
            raise InputError(
                f"{path} has a password, or a compression other than Deflate. Unpack it first."
            )
    file.seek(0)
    return archive


def _unpack(path: Path, file: IO[bytes]) -> Any:
    if path.suffix.lower() == ".gz":
        return gzip.GzipFile(fileobj=file)
    archive = open_archive(path, file)
    if len(names := members(archive)) != 1:
        raise InputError(
            f"{path} holds {len(names):,} files ({listing(names, 5)}), and only an archive of one "
            "file is read. Unpack it, and name the file that you mean."
        )
    return archive.open(names[0])


class _Unpacked(io.RawIOBase):
    """The contents of a compressed file, which are refused once they grow past the limit."""

    def __init__(self, path: Path, contents: io.BufferedIOBase) -> None:
        self.path, self.packed_size, self.contents = path, path.stat().st_size, contents

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        _check_unpacked(self.path, self.packed_size, self.contents.tell())
        return self.contents.readinto(buffer)


def _check_unpacked(path: Path, packed_size: int, size: int) -> None:
    if size > max(FREELY_UNPACKED, HIGHEST_COMPRESSION * packed_size):
        raise InputError(
            f"{path} unpacks to over {FREELY_UNPACKED // MB} MB and {HIGHEST_COMPRESSION} times "
            "its size, which is the limit. If it is the right file, save it uncompressed, as CSV."
        )


def count(block: bytes, character: bytes = b"\n") -> int:
    """Count a byte, like ``bytes.count``, but several times as fast, and without the GIL."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(character)))


def text_blocks(path: Path, encoding: str = "utf-8", size: int = 1 << 23) -> Iterator[bytes]:
    """Read a text file in blocks of whole lines, as UTF-8 without a byte-order mark.

    Lines end at line feeds. In a file that has none, carriage returns become line feeds.

    :param path: The file, as `open_bytes` takes it.
    :param encoding: The file's encoding. An adapter passes ``source.encoding``.
    :param size: About how many bytes a block holds.

    For example::

        for block in er.text_blocks(Path("hypotheses.txt")):
            lines = block.decode().split("\\n")
    """
    longest = LARGEST_DOCUMENT if Reference(path).suffix == ".json" else LONGEST_LINE
    line: list[bytes | memoryview] = []  # The pieces of the line that has not ended yet.
    length = blank = 0
    for chunk in _with_line_feeds(_as_utf8(path, encoding, size)):
        end = chunk.rfind(b"\n") + 1
        if length + (chunk.find(b"\n") if end else len(chunk)) > longest:
            raise InputError(
                f"{name_of(path)} has a line of over {longest // MB:,} MB, which is the limit. "
                "Check that it is the right file, with one row a line."
            )
        blank = blank + len(chunk) if chunk.isspace() else 0
        if blank >= LONGEST_BLANK:
            raise InputError(
                f"{name_of(path)} has a run of empty lines past the limit of "
                f"{LONGEST_BLANK // MB} MB. Remove them."
            )
        if end:
            yield b"".join([*line, memoryview(chunk)[:end]])
            line, length = [], 0
        line.append(chunk[end:])
        length += len(chunk) - end
    if last := b"".join(line):
        yield last


def first_and_all(path: Path, encoding: str) -> tuple[bytes, Iterator[bytes]]:
    """Return the first block, which shows the format, and an iterator over all the blocks."""
    rest = text_blocks(path, encoding, BLOCK_SIZE)
    first = next(rest, b"")
    return first, itertools.chain([first] if first else [], rest)


def _with_line_feeds(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Turn carriage returns into line feeds, if the file has no line feed of its own."""
    head, size = [], 0
    for chunk in chunks:
        head.append(chunk)
        size += len(chunk)
        if b"\n" in chunk or size > LONGEST_LINE:
            break
    ends_with_returns = any(b"\r" in chunk for chunk in head) and b"\n" not in head[-1]
    while chunk := (head.pop(0) if head else next(chunks, b"")):
        yield chunk.replace(b"\r", b"\n") if ends_with_returns else chunk


def _as_utf8(path: Path, encoding: str, size: int) -> Iterator[bytes]:
    is_utf8 = codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")
    decoder, line = codecs.getincrementaldecoder("utf-8" if is_utf8 else encoding)(), 1
    with open_bytes(path) as file:
        try:
            for place, chunk in enumerate(iter(lambda: file.read(max(size, 8)), b"")):
                if not is_utf8:
                    chunk = decoder.decode(chunk).encode()
                elif not chunk.isascii() or decoder.getstate()[0]:
                    decoder.decode(chunk)  # Only to check it: the bytes stay as they are.
                if not place and b"\0" in chunk[:2]:
                    raise UnicodeError  # UTF-16 without a mark is valid UTF-8, but not text.
                if chunk := chunk if place else chunk.removeprefix(codecs.BOM_UTF8):
                    yield chunk
                line += count(chunk)
            decoder.decode(b"", final=True)
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object.count(b"\n", 0, error.start)
            advice = (
                "Save it as UTF-8 or, if all the files share another encoding, name that with "
                "encoding=... (--encoding cp949, cp1252 or utf-16)."
                if is_utf8
                else "All the files must share the one given as encoding=... (--encoding). If "
                "they differ, save them all as UTF-8, and leave that option out."
            )
            raise InputError(
                f"{name_of(path)} is not {encoding} text (line {line}). {advice}"
            ) from None
