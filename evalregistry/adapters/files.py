"""Reads a file, or the files of a glob, with the adapter of each one's format."""

import os
from collections.abc import Iterator
from typing import Any

import attrs

from evalregistry.adapters.arrays import column_names
from evalregistry.adapters.frames import from_frame
from evalregistry.adapters.lines import PlainText
from evalregistry.adapters.text import name_of
from evalregistry.batch import ROW, Batch
from evalregistry.errors import Error, InputError, PluginError
from evalregistry.source import Adapter, Reference, Source, reference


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
            raise InputError(
                f"{path} is a folder, but these metrics read tables or lines. Name a file, or "
                f"several with a pattern: '{path / '*.csv'}'."
            )
        start = 1
        for batch in _read_file(attrs.evolve(source, data=path)):
            numbers = range(start, start := start + batch.size)
            numbered = {**batch.columns, **{ROW + role: numbers for role in batch.origins}}
            if batch.size or batch.notes:
                yield Batch(numbered, batch.origins, batch.notes)
        rows += start - 1
    if not rows:
        raise InputError(f"{name_of(files.path)} has no rows. Check that it is the right file.")


def _read_file(source: Source) -> Iterator[Batch]:
    adapter, file = _adapter(source), name_of(source.data)
    try:
        tables = adapter.read(source)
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


def _adapter(source: Source) -> Adapter:
    suffix = Reference(source.data).suffix
    formats = (each for each in source.adapters if each.kind == "table")
    return next((each for each in formats if suffix in each.suffixes), PlainText())
