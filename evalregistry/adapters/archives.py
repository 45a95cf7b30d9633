"""Reads the files in a zip archive, within the limits that hold for all compressed input."""

import contextlib
import io
import sys
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from evalregistry.adapters.opening import LARGEST_DOCUMENT, MB, open_archive, opened_as
from evalregistry.errors import InputError

_ZSTANDARD = 93  # Its number among the compression methods of a zip file.


@contextlib.contextmanager
def open_zip(path: Path) -> Iterator[Mapping[str, bytes]]:
    """Open a zip archive as a mapping from each file's name to its bytes, which are read on demand.

    The files may be compressed with Deflate or Zstandard. An archive that is damaged, or that
    unpacks past the limit, raises an `InputError`.

    For example::

        with er.open_zip(Path("run.zip")) as files:
            header = json.loads(files["header.json"])
    """
    with opened_as(path, "a zip archive") as file:
        try:
            archive = open_archive(path, file, [_ZSTANDARD])
        except zipfile.BadZipFile:
            raise InputError(
                f"{path} lacks the index that ends a zip archive: it is cut off, still being "
                "written, or another kind of file. Wait for the writer, or copy the file again."
            ) from None
        with archive:
            yield _Members(archive)


class _Members(Mapping[str, bytes]):
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        # A name that was written twice means its last entry.
        self._members = {member.filename: member for member in archive.infolist()}

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)

    def __contains__(self, name: object) -> bool:
        return name in self._members

    def __getitem__(self, name: str) -> bytes:
        member = self._members[name]
        if member.file_size > LARGEST_DOCUMENT:
            raise ValueError(f"{name} has over {LARGEST_DOCUMENT // MB:,} MB, which is the limit")
        # Reading no more than the stated size keeps a file with a false one within the limit.
        if member.compress_type != _ZSTANDARD:
            with self._archive.open(member) as file:
                return file.read(member.file_size)
        contents = _unpack_zstandard(self._packed(member), member.file_size)
        if zlib.crc32(contents) != member.CRC:
            raise ValueError(f"{name} does not match its checksum")
        return contents

    def _packed(self, member: zipfile.ZipInfo) -> bytes:
        """The compressed bytes. Where zipfile knows Zstandard at all, it unpacks without bounds."""
        stored = zipfile.ZipInfo(member.orig_filename)
        stored.header_offset = member.header_offset
        stored.file_size = stored.compress_size = member.compress_size
        return self._archive.read(stored)


def _unpack_zstandard(packed: bytes, size: int) -> bytes:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    with zstd.ZstdFile(io.BytesIO(packed)) as file:
        return file.read(size)
