"""Reads files with the adapter of each one's format, and splits them into parts for workers."""

import os
from collections.abc import Iterator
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
from evalregistry.data.batch import ROW, Batch
from evalregistry.errors import Error, InputError, PluginError


@attrs.frozen
class FilePart:
    path: Path
    #: What the file's format reads: the path, or one of the parts that it split the file into.
    data: Any


def existing(value: Any, what: str, hint: str = "") -> Reference:
    if found := reference(value):
        return found
    text = str(os.fspath(value))
    hint = "Evaluation reads no URL: download it first." if "://" in text[:12] else hint
    raise InputError(f"{what}: there is no file {text[:200]!r}. {hint or 'Check the path.'}")


def read_files(source: Source, files: Reference) -> Iterator[Batch]:
    """The roles' columns in each file in turn."""
    rows = 0
    for path in files.files():
        if path.is_dir():
            raise _folder(source, path)
        for batch in read_part(source, FilePart(path, path)):
            rows += batch.size
            yield batch
    if not rows:
        hint = (
            "It can be read only once: give it as the data, and name its columns."
            if files.path == STDIN
            else "Check that it is the right file."
        )
        raise InputError(f"{name_of(files.path)} has no rows. {hint}")


def _folder(source: Source, path: Path) -> InputError:
    formats = [each for each in source.adapters if each.kind == "table"]
    known = {suffix for each in formats for suffix in each.suffixes}
    tables = (file for file in path.glob("*") if Reference(file).suffix in known)
    if table := min(tables, default=None):
        ending = "".join(table.suffixes[-2:] if table.suffix.lower() == ".gz" else [table.suffix])
        advice = f"Name a file, or several with a pattern: '{path / f'*{ending}'}'."
    else:
        advice = "It holds no table. Name a file, or choose metrics for what it holds."
    return InputError(f"{path} is a folder, but these metrics read tables or lines. {advice}")


def read_part(source: Source, part: FilePart) -> Iterator[Batch]:
    """The rows, numbered from 1, or from the ``start`` of a format's part that has one."""
    start = getattr(part.data, "start", 0) + 1
    for batch in _read_file(attrs.evolve(source, data=part.path), part.data):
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
    paths = [path for reference in references for path in reference.files()]
    if any(reference.column for reference in references) or not all(map(Path.is_file, paths)):
        return [source.data]  # Reading it says what is wrong.
    return [part for path in paths for part in _parts(source, path, -(-count // len(paths)))]


def _names_columns(given: Any) -> bool:
    """Anything else pairs with the rows by their place in the whole data, or is joined to it."""
    names = given if isinstance(given, list | tuple) else [given]
    return all(isinstance(name, str | int) and not file_in_place_of_column(name) for name in names)


def _parts(source: Source, path: Path, count: int) -> Iterator[FilePart]:
    file = attrs.evolve(source, data=(path := path.absolute()))
    split = getattr(format_of(file), "split", None)
    for data in split(file, count) if split and count > 1 else [path]:
        yield FilePart(path, data)
