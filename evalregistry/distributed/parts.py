"""What each worker is to read, decided on the client."""

import copy
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from evalregistry.adapters.base import STDIN, Source, file_in_place_of_column, reference
from evalregistry.adapters.memory.arrays import column_names
from evalregistry.adapters.selection import names_asked, select
from evalregistry.adapters.tables.sides import is_side
from evalregistry.data.batch import is_carried
from evalregistry.distributed.parcels import pack
from evalregistry.engine.chunks import Reading
from evalregistry.errors import UsageError


def located(reading: Reading) -> Reading:
    """The same reading with absolute paths, since a worker has its own working folder."""
    located = copy.copy(reading)
    data = list(reading.data) if isinstance(reading.data, Iterator) else reading.data
    located.data = _absolute(data, names_files=True)
    located.roles, located.is_part = dict(reading.roles), True
    for role, given in reading.roles.items():
        if not (isinstance(given, str) and given in (column_names(data) or ())):
            # For these roles a bare string names a column, even where there is no data.
            takes_column = is_carried(role) or role in reading.plan.key_roles
            located.roles[role] = _absolute(given, names_files=data is None and not takes_column)
    located.compared = [
        {role: _absolute(given, names_files=data is None) for role, given in roles.items()}
        for roles in reading.compared
    ]
    return located


def _absolute(given: Any, names_files: bool) -> Any:
    if isinstance(given, Iterator):
        given = list(given)
    if isinstance(given, list | tuple) and all(isinstance(path, os.PathLike) for path in given):
        return [_absolute(path, True) for path in given]
    if not isinstance(given, str | os.PathLike):
        return given
    file = reference(given) if names_files else file_in_place_of_column(given)
    if file and file.path == STDIN:
        raise UsageError("Workers cannot read standard input. Save it in a file that they can see.")
    if not (file or (names_files and "{id}" in str(given))):
        return given
    text = os.fspath(given)
    path = Path(text).expanduser() if text.startswith("~/") else Path(text).absolute()
    return str(path) if isinstance(given, str) else path


def parts_of(reading: Reading, count: int) -> list[tuple[Any, ...]]:
    """For each task, its data: in a parcel, or as a Dask frame's partitions and their number."""
    source = reading.source(reading.settings.keeps_units)
    # Values from beside the data may pair with rows by position, which only one reader knows.
    is_whole = any(
        is_carried(role) and is_side(given) and not isinstance(given, Mapping)
        for role, given in reading.roles.items()
    )
    if hasattr(type(source.data), "partitions"):
        if is_whole or not all(isinstance(name, str | int) for name in names_asked(source)):
            raise UsageError("With a Dask frame, every role must name its columns. Add them to it.")
        partitions = _needed_columns(source).to_delayed()
        return [(partition, number) for number, partition in enumerate(partitions)]
    split = getattr(reading.plan.adapter_for(source.data, reading.roles), "split", None)
    parts = list(split(source, count)) if split and not is_whole else []
    return [(pack(part),) for part in parts or [source.data]]


def _needed_columns(source: Source) -> Any:
    """The frame with only the columns that are read, so that Dask loads no others."""
    frame, header = source.data, list(source.data.columns)
    asked = names_asked(source)
    if not {*asked} <= {*header}:  # It may be the index, or a position, which must not shift.
        return frame
    chosen = {at for places in select(source, header, "the data").values() for at in places}
    return frame[[name for at, name in enumerate(header) if at in chosen or name in asked]]
