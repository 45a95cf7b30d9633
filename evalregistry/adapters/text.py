"""The one place where bytes become text."""

import codecs
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from evalregistry.adapters.opening import LARGEST_DOCUMENT, MB, name_of, open_bytes
from evalregistry.columns import Array
from evalregistry.errors import InputError
from evalregistry.source import Reference

BLOCK_SIZE = 4 * MB  # Of a table.
LONGEST_LINE = 64 * MB
LONGEST_BLANK = 4 * MB


class TextFile(NamedTuple):
    """A file, as messages speak of it."""

    name: str
    #: The user's number for each line, where that is not its own: a sheet counts rows.
    numbers: Array | None = None

    def refuse(self, line: int, problem: str) -> InputError:
        number = line if self.numbers is None else self.numbers[line]
        return InputError(f"{self.name}: line {number} {problem}")


def count(block: bytes, character: bytes = b"\n") -> int:
    """As ``bytes.count`` for one byte, but several times as fast, and without the GIL."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(character)))


def text_blocks(path: Path, encoding: str = "utf-8", size: int = 1 << 23) -> Iterator[bytes]:
    """A text file as UTF-8 without a byte-order mark, in blocks of whole lines.

    Lines end at line feeds. In a file that has none, carriage returns become line feeds.
    """
    longest = LARGEST_DOCUMENT if Reference(path).suffix == ".json" else LONGEST_LINE
    line: list[bytes | memoryview] = []  # The pieces of one that has not ended yet.
    length = blank = 0
    for chunk in _with_line_feeds(_as_utf8(path, encoding, size)):
        end = chunk.rfind(b"\n") + 1
        if length + (chunk.find(b"\n") if end else len(chunk)) > longest:
            raise InputError(
                f"{name_of(path)} has a line of over {longest // MB:,} MB, which is the limit. "
                "Check that it is the right file, with one row a line."
            )
        if (blank := blank + len(chunk) if chunk.isspace() else 0) >= LONGEST_BLANK:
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
    """The first block of a table, to look at, and all of them."""
    rest = text_blocks(path, encoding, BLOCK_SIZE)
    first = next(rest, b"")
    return first, itertools.chain([first] if first else [], rest)


def _with_line_feeds(chunks: Iterator[bytes]) -> Iterator[bytes]:
    head, size = [], 0
    for chunk in chunks:
        head.append(chunk)
        if b"\n" in chunk or (size := size + len(chunk)) > LONGEST_LINE:
            break
    ends_with_returns = bool(head) and b"\n" not in head[-1] and any(b"\r" in c for c in head)
    while chunk := (head.pop(0) if head else next(chunks, b"")):
        yield chunk.replace(b"\r", b"\n") if ends_with_returns else chunk


def _as_utf8(path: Path, encoding: str, size: int) -> Iterator[bytes]:
    is_utf8 = codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")
    decoder = codecs.getincrementaldecoder("utf-8" if is_utf8 else encoding)()
    line, is_first = 1, True
    with open_bytes(path) as file:
        try:
            while chunk := file.read(max(size, 8) if is_first else size):
                if not is_utf8:
                    chunk = decoder.decode(chunk).encode()
                elif not chunk.isascii() or decoder.getstate()[0]:
                    decoder.decode(chunk)
                if is_first and b"\0" in chunk[:2]:
                    raise UnicodeError  # UTF-16 without a mark is valid UTF-8, but not text.
                chunk, is_first = chunk.removeprefix(codecs.BOM_UTF8 if is_first else b""), False
                if chunk:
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
