"""Parquet, Arrow and NumPy files."""

import base64
import itertools
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from evalregistry.adapters.base import Adapter, Source
from evalregistry.adapters.memory.frames import batch_of, from_frame, from_lazy_frame, typed
from evalregistry.adapters.opening import MB, open_archive, opened_as
from evalregistry.adapters.selection import INDEX, is_whole, names_asked, select, whole
from evalregistry.concurrency import import_polars
from evalregistry.data.batch import Batch


class _Rows(NamedTuple):
    path: Path
    start: int = 0
    size: int | None = None


class Parquet(Adapter):
    name = "parquet"
    suffixes = (".parquet", ".pq")

    def read(self, source: Source) -> Iterator[Batch]:
        path, start, size = source.data if isinstance(source.data, _Rows) else _Rows(source.data)
        with opened_as(path, "Parquet") as file:
            frame = _scan_parquet(file, wants_index=INDEX in names_asked(source))
            rows = frame if size is None else frame.slice(start, size)
            yield from from_lazy_frame(source, rows, str(path))

    def split(self, source: Source, count: int) -> list[_Rows]:
        """Split into ranges of rows. A worker reads only the row groups that hold its range."""
        polars = import_polars()
        with opened_as(source.data, "Parquet") as file:
            rows = _scan_parquet(file).select(polars.len()).collect().item()
        ends = sorted({rows * part // count for part in range(count + 1)})
        return [_Rows(source.data, a, b - a) for a, b in itertools.pairwise(ends)]


def _scan_parquet(file: IO[bytes], wants_index: bool = False) -> Any:
    polars = import_polars()
    metadata = polars.read_parquet_metadata(file)
    _allow_offsets(base64.b64decode(metadata.get("ARROW:schema", "")))
    file.seek(0)
    frame = polars.scan_parquet(file)
    if wants_index:  # pandas saves an index that merely counts as a note, and not as a column.
        for index in json.loads(metadata.get("pandas", "{}")).get("index_columns", ()):
            if isinstance(index, dict):
                counted = index["start"] + index["step"] * polars.col(INDEX).cast(int)
                return frame.with_row_index(INDEX).select(
                    polars.exclude(INDEX), counted.alias(INDEX)
                )
    return frame


def _allow_offsets(schema: bytes) -> None:
    """Polars opens no file with a time zone such as +05:30, unless this variable is set.

    It is set only for such a file, and stays so, since Polars' threads look it up as they read.
    """
    if re.search(rb"\0[+-]\d\d:(?!00)\d\d\0", schema):
        os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")


class Arrow(Adapter):
    name = "arrow"
    suffixes = (".arrow", ".arrows", ".feather", ".ipc")

    def read(self, source: Source) -> Iterator[Batch]:
        polars = import_polars()
        with opened_as(source.data, "Arrow") as file:
            _allow_offsets(start := file.read(MB))
            is_stream = not start.startswith(b"ARROW1")
            file.seek(0)
            frame = polars.read_ipc_stream(file.read()) if is_stream else polars.scan_ipc(file)
            yield from from_lazy_frame(source, frame.lazy(), str(source.data))


class Npy(Adapter):
    name = "npy"
    suffixes = (".npy",)

    def read(self, source: Source) -> Iterator[Batch]:
        name = str(source.data)
        with opened_as(source.data, "a NumPy array without pickled objects") as file:
            array = np.lib.format.read_array(file, allow_pickle=False)
        if array.dtype.names:
            yield from_frame(source, array, name)
        elif is_whole(source) or not array.ndim:
            yield _whole_array(source, array)
        else:
            table = array[:, None] if array.ndim == 1 else array
            header = range(table.shape[1])
            chosen = select(source, header, name)
            yield batch_of(chosen, header, lambda role, at: typed(source, role, table[:, at]), name)


class Npz(Adapter):
    """Arrays that are the columns, each loaded only if it is read, or one SciPy sparse matrix."""

    name = "npz"
    suffixes = (".npz",)

    def read(self, source: Source) -> Iterator[Batch]:
        with opened_as(source.data, "NumPy arrays without pickled objects") as file:
            open_archive(source.data, file).close()  # Only to check the limits.
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
                if not (is_whole(source) and {"format", "shape", "data"} <= arrays.keys()):
                    yield from_frame(source, arrays, str(source.data))
                    return
            import scipy.sparse

            file.seek(0)
            yield _whole_array(source, scipy.sparse.load_npz(file))


def _whole_array(source: Source, array: Any) -> Batch:
    chosen = {role: [0] for role in whole(source)}
    return batch_of(chosen, range(1), lambda role, _: typed(source, role, array), str(source.data))
