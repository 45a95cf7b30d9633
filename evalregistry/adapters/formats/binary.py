"""Parquet, Arrow and NumPy files."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from evalregistry.adapters.base import Adapter, Source
from evalregistry.adapters.memory.frames import batch_of, from_frame, from_lazy_frame, typed
from evalregistry.adapters.opening import opened_as
from evalregistry.adapters.selection import is_whole, select, whole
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
            frame = import_polars().scan_parquet(file)
            rows = frame if size is None else frame.slice(start, size)
            yield from from_lazy_frame(source, rows, str(path))

    def split(self, source: Source, count: int) -> list[_Rows]:
        """Split into ranges of rows. A worker reads only the row groups that hold its range."""
        polars = import_polars()
        with opened_as(source.data, "Parquet") as file:
            rows = polars.scan_parquet(file).select(polars.len()).collect().item()
        ends = sorted({rows * part // count for part in range(count + 1)})
        return [_Rows(source.data, a, b - a) for a, b in itertools.pairwise(ends)]


class Arrow(Adapter):
    name = "arrow"
    suffixes = (".arrow", ".arrows", ".feather", ".ipc")

    def read(self, source: Source) -> Iterator[Batch]:
        polars = import_polars()
        with opened_as(source.data, "Arrow") as file:
            is_stream = file.read(6) != b"ARROW1"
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
            chosen = {role: [0] for role in whole(source)}
            yield batch_of(chosen, range(1), lambda role, _: typed(source, role, array), name)
        else:
            table = array[:, None] if array.ndim == 1 else array
            header = range(table.shape[1])
            chosen = select(source, header, name)
            yield batch_of(chosen, header, lambda role, at: typed(source, role, table[:, at]), name)
