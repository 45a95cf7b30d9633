"""The adapter of tables: values, frames, and files in any registered format."""

from collections.abc import Iterable, Iterator
from typing import Any

from evalregistry.adapters.arrays import as_column, column_names
from evalregistry.adapters.selection import select
from evalregistry.batch import Batch, Origin
from evalregistry.errors import UsageError
from evalregistry.source import Adapter, Source


class Tables(Adapter):
    name = "tables"

    def read(self, source: Source) -> Iterable[Batch]:
        return read_tables(source)


def read_tables(source: Source) -> Iterable[Batch]:
    """Read the roles as columns, from whatever `evaluate` takes. Other adapters may build on it."""
    if source.data is not None:
        return _read_data(source, source.data)
    return [_from_values(source)]


def _from_values(source: Source) -> Batch:
    columns, origins = {}, {}
    for role in source.needs(source.roles.keys()):
        columns[role], names = as_column(source.roles[role], role, source.type_of(role))
        if names:
            origins[role] = Origin(names)
    return Batch(columns, origins)


def _read_data(source: Source, data: Any) -> Iterator[Batch]:
    if column_names(data) is not None:
        yield from_frame(source, data)
    elif isinstance(data, Iterable) and not hasattr(data, "shape"):
        for part in data:
            yield from _read_data(source, part)
    else:
        raise UsageError(
            f"The data is a {type(data).__name__}, not a path, a frame or a dict of columns. "
            "Pass values by role: evaluate(metrics, target=..., prediction=...)."
        )


def from_frame(source: Source, frame: Any, file: str | None = None) -> Batch:
    header = column_names(frame) or []
    columns, origins = {}, {}
    for role, positions in select(source, header, file or "the data").items():
        chosen = {header[position]: frame[header[position]] for position in positions}
        columns[role], names = as_column(chosen, role, source.type_of(role))
        origins[role] = Origin(names, file)
    return Batch(columns, origins)
