"""The one place where bytes become text."""

import codecs
import contextlib
import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from evalregistry.errors import InputError
from evalregistry.source import STDIN


@contextlib.contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """A file, a gzip file's contents, or standard input. Failures to read become an `InputError`."""
    try:
        with contextlib.nullcontext(sys.stdin.buffer) if path == STDIN else path.open("rb") as file:
            yield gzip.GzipFile(fileobj=file) if path.suffix.lower() == ".gz" else file  # type: ignore[misc]
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {cause}. Check the path and the file.") from None


def text_blocks(path: Path, encoding: str = "utf-8", size: int = 1 << 23) -> Iterator[bytes]:
    """A text file as UTF-8 without a byte-order mark, in blocks of whole lines."""
    encoding = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    with open_bytes(path) as file:
        text = io.TextIOWrapper(file, encoding, newline="")
        try:
            while block := text.read(size):
                yield (block + text.readline()).encode()
        except UnicodeError:
            raise InputError(
                f"{path} is not {encoding.removesuffix('-sig')} text. Name its encoding with "
                "encoding=... (--encoding cp949), or save it as UTF-8."
            ) from None
