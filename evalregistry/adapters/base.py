"""What an adapter is asked to read, and the contract of an adapter."""

import abc
import contextlib
import fnmatch
import glob
import os
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextvars import ContextVar
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, cast

import attrs

from evalregistry.data.batch import Batch, is_carried
from evalregistry.data.cleaning import Missing, type_of
from evalregistry.data.columns import ColumnType
from evalregistry.data.conditions import Conditions
from evalregistry.errors import InputError

STDIN = Path("-")

_may_read_files = ContextVar("files", default=True)


@attrs.define
class Source:
    """The data of one evaluation or update, as the user gave it."""

    #: A path, a frame, a dict of columns or an iterable of these. None if the roles hold the data.
    data: Any
    #: For each role: the name of a column, a file, or the values.
    roles: Mapping[str, Any]
    #: Gives the roles that the metrics read, from those on offer, or raises if some are lacking.
    needs: Callable[[Set[str]], Sequence[str]]
    types: Mapping[str, ColumnType] = attrs.field(factory=dict)
    #: Every registered adapter, for reading a file by its extension.
    adapters: Sequence["Adapter"] = ()
    encoding: str = "utf-8"
    missing: Missing = "error"
    #: Whether batches must carry ``id`` even if a join has already used it and found no repeat.
    identify: bool = False
    #: Whether this is one update of an accumulator, so that more rows may follow.
    partial: bool = False
    #: Each metric's options, for those that say how to read the input.
    options: Sequence[Mapping[str, Any]] = ()
    #: Whether a metric of tables reads the batches too, so that plain columns must stay as given.
    as_table: bool = False
    #: The roles that are some statistic's ``key``.
    key_roles: tuple[str, ...] = ()
    #: Each metric as it was declared, in the order of ``options``.
    metrics: Sequence[str] = ()
    #: In a comparison, each system's roles that are names or paths. A long table counts as one.
    compared: Sequence[Mapping[str, Any]] = ()
    #: The values that rows must have. The core applies it, so only a join needs to look.
    where: Conditions = attrs.field(factory=dict)
    #: The path to the records inside a JSON file, if the data was given as ``FILE:PATH``.
    records: str | None = None

    def is_carried(self, role: str) -> bool:
        """Whether a role says which unit a row is, or how it counts, rather than what it holds."""
        return is_carried(role) or role in self.key_roles

    def type_of(self, role: str) -> ColumnType:
        kind = cast("ColumnType", type_of(role, self.types).removesuffix("?"))
        return "number" if kind in ("float", "number|list") else kind  # Only cleaning differs.


class Adapter(abc.ABC):
    """Reads a source as batches.

    With ``suffixes``, it reads the files of one format; a table format gets one file as
    ``source.data``, and may yield plain frames or dicts of columns. Without, it reads everything
    else of its kind, and its ``unit`` and ``types`` hold for the whole kind.
    """

    name: ClassVar[str]
    kind: ClassVar[str] = "table"
    suffixes: ClassVar[tuple[str, ...]] = ()
    unit: ClassVar[str] = "row"
    types: ClassVar[Mapping[str, ColumnType]] = {}

    @abc.abstractmethod
    def read(self, source: Source) -> Iterable[Any]:
        """Yield batches. The core cuts them into chunks, converts columns and finds gaps."""

    def claims(self, start: bytes) -> bool:
        """Whether a text file is in this table format, whatever its extension.

        It is for formats that are written as JSON, and so have no extension of their own.
        ``start`` is the file's first lines, in UTF-8. If it is claimed, `read` gets the file.
        """
        return False

    def split(self, source: Source, count: int) -> Iterable[Any]:
        """Parts of the input for separate workers, about ``count`` if there is a choice.

        Each pickles, and comes back to `read` as ``source.data``. In order, they give all the rows.
        """
        return [source.data]

    def admit(self, rows: Batch, memory: dict[Any, Any]) -> Batch:
        """Of an update's rows, those to hold for a statistic with a key, without repeats.

        Refuse rows that clash with earlier ones. Rows that are bad by themselves are refused in
        `Statistic.admit`. ``memory`` is a dict that the accumulator keeps for this adapter. What
        goes into it must pickle, and a refusal must leave it as it was.
        """
        return rows

    def examples(self) -> Mapping[str, Mapping[str, Any]]:
        """Small data sets of this kind, by name, on which the conformance kit tries a metric.

        Each maps roles to values, one for each row, with predictions that beat guessing.
        """
        return {}


class Reference(NamedTuple):
    """``FILE``, or ``FILE:COLUMN``. The file may be a folder, a glob or ``-``."""

    path: Path
    column: str | None = None

    @property
    def suffix(self) -> str:
        """The extension in lower case: that under any ``.gz``, or of the file in a ``.zip``."""
        name = self.path.name.lower().removesuffix(".gz")
        if name.endswith(".zip"):
            name = ""  # If the archive is of no use, opening it says why.
            errors = OSError, ValueError, zipfile.BadZipFile
            with contextlib.suppress(*errors), zipfile.ZipFile(self.path) as archive:
                (name,) = members(archive)
        return Path(name.lower()).suffix

    def files(self) -> list[Path]:
        """The literal name if it exists, or else what it matches as a glob.

        Matches come in the order of their names, with part-2 before part-10. A writer's markers
        and scratch folders are left out, unless the glob spells them.
        """
        if self.path == STDIN or os.path.exists(self.path):  # noqa: PTH110 (it never raises)
            return [self.path]
        pattern = str(self.path.expanduser() if str(self.path).startswith("~/") else self.path)
        # Brackets are common in names, so only a range such as [0-9] is a pattern.
        pattern = re.sub(r"\[(?!\w-\w\])", "[[]", pattern)
        spelled = [part for part in Path(pattern).parts if part[0] == "_" or is_scratch(part)]
        return in_order(
            path
            for path in map(Path, glob.glob(pattern, recursive=True))  # noqa: PTH207
            if all(
                any(fnmatch.fnmatch(part, own) for own in spelled)
                for part in filter(is_scratch, path.parts)
            )
        )


def is_scratch(name: str) -> bool:
    """Whether a file or folder is a program's own, as .crc files, _SUCCESS and _temporary are."""
    return bool(re.fullmatch(r"(\.|~\$).*|_[^.=]*|.*\.crc", name))


def in_order(paths: Iterable[Path]) -> list[Path]:
    """Each path once, sorted by name, with the numbers in a name compared by their size."""

    def key(path: Path) -> list[str]:
        return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), part) for part in path.parts]

    return sorted(sorted(set(paths)), key=key)


def members(archive: zipfile.ZipFile) -> list[str]:
    """The names of an archive's files, without those that macOS adds."""
    files = (member.filename for member in archive.infolist() if not member.is_dir())
    return [name for name in files if not Path(name).name.startswith(".")]


@contextlib.contextmanager
def without_files() -> Iterator[None]:
    """Within this context, no string or path is taken for a file."""
    token = _may_read_files.set(False)
    try:
        yield
    finally:
        _may_read_files.reset(token)


def reference(value: object) -> Reference | None:
    """The existing file that a string or path names, if it does name one.

    With ``files=False``, any string or path is refused before the file system is asked.
    """
    if not isinstance(value, str | os.PathLike):
        return None
    if not _may_read_files.get():
        raise InputError(
            f"{str(value)[:80]!r} would be the name of a file, but files are turned off "
            "(files=False). Give the values themselves. A single text or label goes in a list."
        )
    text = str(os.fspath(value))
    if not 0 < len(text) < 4096 or "\0" in text:
        return None
    colons = [at for at in range(len(text) - 1, 0, -1) if text[at] == ":"]
    splits = [Reference(Path(text[:at]), text[at + 1 :]) for at in colons[:8]]
    return next((found for found in [Reference(Path(text)), *splits] if found.files()), None)


def file_in_place_of_column(value: object) -> Reference | None:
    """Where a column's name is expected, only a path, ``a.txt`` or ``FILE:COLUMN`` is a file."""
    if isinstance(value, str) and not (_may_read_files.get() and any(map(value.count, ".:/"))):
        return None
    return reference(value)
