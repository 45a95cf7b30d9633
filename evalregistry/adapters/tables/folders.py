"""Folders that hold one table in many files, as Spark, Dask, pandas and Polars write them."""

import re
from collections.abc import Callable, Iterator, Mapping, Set
from pathlib import Path
from urllib.parse import unquote

import attrs
import numpy as np

from evalregistry.adapters.base import Reference, Source, in_order, is_scratch
from evalregistry.adapters.formats.binary import Parquet
from evalregistry.adapters.memory.frames import typed
from evalregistry.adapters.selection import ANY_COLUMN, UNNAMED, USUAL_ROLES, folded
from evalregistry.data.batch import Batch, Origin
from evalregistry.data.columns import Coded
from evalregistry.errors import InputError

_NULL = "__HIVE_DEFAULT_PARTITION__"
_SERIAL = re.compile(r"[0-9a-f-]{16,}|\d+")  # What tells shards apart: a random id, or a number.


def files_in(source: Source, folder: Path) -> list[Path]:
    """The shards of the folder's table. Any other folder is refused: its files may be unrelated."""
    if (folder / "_delta_log").exists():
        raise InputError(
            f"{folder} is a Delta table, whose files may hold rows that were deleted. Pass "
            "polars.scan_delta(...) as the data, or export the table to Parquet."
        )
    inside = [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]
    files = [path for path in inside if not any(map(is_scratch, path.parts))]
    known = {suffix for own in source.adapters if own.kind == "table" for suffix in own.suffixes}
    known.add(".part")  # Dask's CSV files.
    tables = in_order(path for path in files if Reference(folder / path).suffix in known)
    if not tables:
        advice = "It holds no table. Name a file, or choose metrics for what it holds."
    elif _are_shards(files):
        return [folder / path for path in tables]
    else:
        first = tables[0]
        ending = "".join(first.suffixes[-2:] if first.suffix.lower() == ".gz" else [first.suffix])
        pattern = folder.joinpath(*["*"] * len(first.parent.parts), f"*{ending}")
        advice = f"Name a file, or several with a pattern: '{pattern}'."
    raise InputError(f"{folder} is a folder, but these metrics read tables or lines. {advice}")


def _are_shards(files: list[Path]) -> bool:
    """Whether files are named alike but for their numbers, and as a writer of shards names them."""
    shapes = {_SERIAL.sub("", re.sub(r"=[^/]*/", "=/", path.as_posix())) for path in files}
    folders, first = files[0].parent.parts, files[0]
    # People number their files too, as in model1.csv and model2.csv.
    is_part = "part" in re.split(r"\W", first.name)
    is_by_program = is_part or bool(folders) or first.suffix in Parquet.suffixes
    return is_by_program and len(shapes) == 1 and all("=" in name for name in folders)


def partition_of(file: Path, given: Path) -> dict[str, str | None]:
    """The column and value in each folder's name, leaving out the folders that were typed."""
    folders = [name for name in file.parent.parts if name not in given.parts]
    pairs = [name.split("=", 1) for name in folders if "=" in name]
    return {unquote(name): None if value == _NULL else unquote(value) for name, value in pairs}


def with_partition(
    source: Source, partition: Mapping[str, str | None], read: Callable[[Source], Iterator[Batch]]
) -> Iterator[Batch]:
    """Fill the roles that name a column of the partition, and ``read`` the others from the file."""
    columns = {folded(name): name for name in partition}
    asked = {**{role: role for role in USUAL_ROLES | {"query"}}, **source.roles}
    names = {role: folded(name) for role, name in asked.items() if isinstance(name, str)}
    filled = {role: columns[name] for role, name in names.items() if name in columns}
    if not filled:
        yield from read(source)
        return
    needed: list[str] = []

    def needs(offer: Set[str]) -> list[str]:
        needed[:] = source.needs({*offer, *filled})
        return [role for role in needed if role not in filled]

    others = {role: name for role, name in source.roles.items() if role not in filled}
    for batch in read(attrs.evolve(source, roles={**others, ANY_COLUMN: UNNAMED}, needs=needs)):
        values, origins = dict(batch.columns), dict(batch.origins)
        if ANY_COLUMN not in source.roles:  # It only served to count the rows.
            values.pop(ANY_COLUMN, None)
            origins.pop(ANY_COLUMN, None)
        for role in filled.keys() & needed:
            constant = Coded(np.zeros(batch.size, np.uint8), [partition[filled[role]]])
            values[role] = typed(source, role, constant)
            origins[role] = Origin((filled[role],), str(source.data))
        yield Batch(values, origins, batch.notes)
