"""Splits files of tables into parts that separate processes can read."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs

from evalregistry.adapters.files import FilePart, existing, format_of
from evalregistry.source import Source, file_in_place_of_column


def split_tables(source: Source, count: int) -> list[Any]:
    """`Adapter.split` for an adapter that is built on `read_tables`, and reads each row alone."""
    given = source.data if isinstance(source.data, list | tuple) else [source.data]
    are_files = all(isinstance(each, str | os.PathLike) for each in given)
    if not (given and are_files and all(map(_names_columns, source.roles.values()))):
        return [source.data]
    references = [existing(each, "data") for each in given]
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
