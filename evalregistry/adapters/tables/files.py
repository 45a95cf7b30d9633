"""Reads files with the adapter of each one's format, and splits them into parts for workers."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from evalregistry.adapters.base import (
    STDIN,
    Adapter,
    Reference,
    Source,
    file_in_place_of_column,
    reference,
)
from evalregistry.adapters.formats.lines import PlainText
from evalregistry.adapters.memory.arrays import column_names
from evalregistry.adapters.memory.frames import from_frame
from evalregistry.adapters.opening import name_of
from evalregistry.adapters.selection import ANY_COLUMN, IfPresent, restricted
from evalregistry.adapters.tables.folders import files_in, partition_of, with_partition
from evalregistry.data.batch import ROW, Batch
from evalregistry.errors import Error, InputError, PluginError


@attrs.frozen
class FilePart:
    path: Path
    #: What the file's format reads: the path, or one of the parts that it split the file into.
    data: Any
    #: The columns that the names of its folders give, as in ``year=2024/``.
    partition: Mapping[str, str | None] = attrs.field(factory=dict, hash=False)


def existing(value: Any, what: str, hint: str = "") -> Reference:
    if found := reference(value):
        return found
    text = str(os.fspath(value))
    hint = "Evaluation reads no URL: download it first." if "://" in text[:12] else hint
    raise InputError(f"{what}: there is no file {text[:200]!r}. {hint or 'Check the path.'}")


def read_files(source: Source, files: Reference) -> Iterator[Batch]:
    """The roles' columns in each file in turn."""
    rows = 0
    for part in _whole_files(source, files):
        for batch in read_part(source, part):
            rows += batch.size
            yield batch
    if not rows:
        hint = (
            "It can be read only once: give it as the data, and name its columns."
            if files.path == STDIN
            else "Check that it is the right file."
        )
        raise InputError(f"{name_of(files.path)} has no rows. {hint}")


def table_header(source: Source, file: Path, likely: Sequence[str] = ()) -> list[str]:
    """The names of a file's columns, in order. The list is empty if they have none.

    :param source: Gives the formats and the encoding. Its data and roles are not used.
    :param file: A table in any format.
    :param likely: Names that the header may have, by which it is found below a title.
    """
    any_column = restricted(source, {ANY_COLUMN: list(map(IfPresent, likely))})
    for batch in read_files(any_column, Reference(file)):
        origin = batch.origins[ANY_COLUMN]
        return [*origin.columns, *origin.spare] if origin.columns else []
    return []


def _whole_files(source: Source, files: Reference) -> list[FilePart]:
    """The files that a name or a glob stands for, with a folder's files in its place."""
    found = [files_in(source, path) if path.is_dir() else [path] for path in files.files()]
    paths = dict.fromkeys(path for paths in found for path in paths)
    return [FilePart(path, path, partition_of(path, files.path)) for path in paths]


def read_part(source: Source, part: FilePart) -> Iterator[Batch]:
    """The rows, numbered from 1, or from the ``start`` of a format's part that has one."""
    start = getattr(part.data, "start", 0) + 1
    file = attrs.evolve(source, data=part.path)
    for batch in with_partition(file, part.partition, lambda rest: _read_file(rest, part.data)):
        numbers = range(start, start := start + batch.size)
        numbered = {**batch.columns, **{ROW + role: numbers for role in batch.origins}}
        if batch.size or batch.notes:
            yield Batch(numbered, batch.origins, batch.notes)


def _read_file(source: Source, data: Any) -> Iterator[Batch]:
    adapter, file = format_of(source), name_of(source.data)
    try:
        tables = adapter.read(attrs.evolve(source, data=data))
        for table in [tables] if column_names(tables) is not None else tables:
            if column_names(table) is None:
                raise TypeError(f"it gave a {type(table).__name__}, not a frame, dict or Batch")
            yield table if isinstance(table, Batch) else from_frame(source, table, file)
    except (Error, MemoryError):
        raise
    except Exception as error:
        raise PluginError(
            f"The adapter {adapter.name!r} failed on {file}: {type(error).__name__}: {error}"
        ) from error


def format_of(source: Source) -> Adapter:
    suffix = Reference(source.data).suffix
    formats = (each for each in source.adapters if each.kind == "table")
    return next((each for each in formats if suffix in each.suffixes), PlainText())


def split_tables(source: Source, count: int) -> list[Any]:
    """`Adapter.split` for an adapter that is built on `read_tables`, and reads each row alone."""
    given = source.data if isinstance(source.data, list | tuple) else [source.data]
    are_files = all(isinstance(file, str | os.PathLike) for file in given)
    if not (given and are_files and all(map(_names_columns, source.roles.values()))):
        return [source.data]
    references = [existing(file, "data") for file in given]
    files = [file for reference in references for file in _whole_files(source, reference)]
    are_whole = not any(reference.column for reference in references)
    if not (are_whole and all(file.path.is_file() for file in files)):
        return [source.data]  # Reading it says what is wrong.
    return [part for file in files for part in _parts(source, file, -(-count // len(files)))]


def _names_columns(given: Any) -> bool:
    """Anything else pairs with the rows by their place in the whole data, or is joined to it."""
    names = given if isinstance(given, list | tuple) else [given]
    return all(isinstance(name, str | int) and not file_in_place_of_column(name) for name in names)


def _parts(source: Source, whole: FilePart, count: int) -> Iterator[FilePart]:
    file = attrs.evolve(source, data=(path := whole.path.absolute()))
    split = getattr(format_of(file), "split", None)
    for data in split(file, count) if split and count > 1 else [path]:
        yield FilePart(path, data, whole.partition)
