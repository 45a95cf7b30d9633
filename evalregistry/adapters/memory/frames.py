"""Tables whose columns have types already: frames, and dicts of columns."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from evalregistry.adapters.base import Source
from evalregistry.adapters.memory.arrays import (
    as_column,
    check_indexes,
    column_names,
    is_pandas,
    side_by_side,
)
from evalregistry.adapters.selection import (
    KEY,
    LIST_KEY,
    Chosen,
    Matched,
    folded,
    paths_into,
    select,
    used,
)
from evalregistry.concurrency import import_polars, parallel_map
from evalregistry.data.batch import LINE, Batch, Origin
from evalregistry.data.columns import Column
from evalregistry.errors import InputError

_ROWS = 1 << 19
_MANY_ROWS = 100_000  # Fewer are converted sooner than a thread would start.


def index_of(values: Any) -> Any:
    return values.index if is_pandas(values) else None


def index_of_rows(table: Any) -> Any:
    """As `index_of`, but a dict of columns has the index of its first Series."""
    if not isinstance(table, Mapping):
        return index_of(table)
    return next((column.index for column in table.values() if is_pandas(column)), None)


def named_levels(index: Any) -> dict[str, Any]:
    names = enumerate(index.names)
    return {name: index.get_level_values(at) for at, name in names if isinstance(name, str)}


def from_frame(source: Source, frame: Any, file: str | None = None) -> Batch:
    header = column_names(frame) or []
    chosen = select(source, header, file or "the data")
    given = {(role, at): frame[header[at]] for role in chosen for at in chosen[role]}
    if isinstance(frame, Mapping):
        check_indexes(file or "the data", ((header[at], given[role, at]) for role, at in given))
    # pandas, Polars and Arrow encode text without the GIL.
    each = parallel_map if getattr(frame, "shape", [0])[0] > _MANY_ROWS else map
    columns = dict(each(lambda key: (key, typed(source, key[0], given[key])), given))
    return batch_of(chosen, header, lambda *key: columns[key], file)


def from_lazy_frame(source: Source, frame: Any, file: str | None = None) -> Iterator[Batch]:
    """Stream a Polars query's chosen columns."""
    polars, frame = import_polars(), _flattened(source, frame)
    header = frame.collect_schema().names()
    chosen = select(source, header, file or "the data")

    def convert(part: Any) -> Batch:
        return batch_of(
            chosen, header, lambda role, at: typed(source, role, part[header[at]]), file
        )

    schema, read = frame.collect_schema(), 0
    needed = frame.select(_readable(polars.nth(at), schema[header[at]]) for at in used(chosen))
    for batch in parallel_map(convert, needed.collect_batches(chunk_size=_ROWS)):
        read += batch.size
        yield batch
    # Polars ends the batches without an error if it panics, so only a count can tell.
    if chosen and read < (rows := frame.select(polars.len()).collect().item()):
        raise InputError(
            f"Polars failed after {read:,} of the {rows:,} rows of {file or 'the data'}. If the "
            "file is not damaged, save it again as Parquet or as uncompressed Arrow: Polars cannot "
            "read some compressed columns of type string_view."
        )


def _flattened(source: Source, frame: Any) -> Any:
    """Make a column ``a.b`` of each field of a struct, and ``a.0`` of each list item asked for."""
    polars, entered = import_polars(), set[str]()
    while True:
        schema = frame.collect_schema()
        structs = [name for name in schema if schema[name] == polars.Struct]
        items = {}
        for at, (name, dtype) in enumerate(schema.items()):
            if dtype in (polars.List, polars.Array) and name not in entered and "*" not in name:
                entered.add(name)
                for keys in paths_into(source, name):
                    keys = keys if keys[0] == "*" else keys[:1]
                    items[".".join([name, *keys])] = _inside(polars.nth(at), dtype, keys)
        items = {name: own for name, own in items.items() if own is not None and name not in schema}
        if not (structs or items):
            return frame
        frame = frame.with_columns(**items).unnest(structs, separator=".")


def _inside(column: Any, dtype: Any, keys: Sequence[str]) -> Any:
    """The expression for what lies at these keys of a column, or None if nothing does."""
    if not keys:
        return column
    polars, (key, *rest) = import_polars(), keys
    if dtype == polars.Struct:
        field = next((field for field in dtype.fields if folded(field.name) == key), None)
        return field and _inside(column.struct.field(field.name), field.dtype, rest)
    if dtype not in (polars.List, polars.Array) or not re.fullmatch(LIST_KEY, key):
        return None
    column = column.cast(polars.List(dtype.inner))
    if key != "*":
        return _inside(column.list.get(int(key), null_on_oob=True), dtype.inner, rest)
    inner = _inside(polars.element(), dtype.inner, rest)
    return None if inner is None else column.list.eval(inner)


def _readable(column: Any, dtype: Any) -> Any:
    """Polars panics on timestamps in a zone such as +05:30, so these become text in that zone."""
    zone = getattr(dtype, "time_zone", None) or ""
    if not re.fullmatch(r"[+-]\d\d:\d\d", zone):
        return column
    polars, minutes = import_polars(), 60 * int(zone[:3]) + int(zone[0] + zone[4:])
    local = column.cast(int).cast(polars.Datetime(dtype.time_unit)).dt.offset_by(f"{minutes}m")
    return local.cast(str).str.replace(r"\.0+$", "") + zone


def typed(source: Source, role: str, values: Any) -> Any:
    """Convert values to the role's type. Ids for a join stay in Polars, which does the join."""
    if not role.startswith(KEY):
        return as_column(values, role, source.type_of(role))[0]
    is_polars = type(values).__module__.startswith("polars")
    if is_polars and (values.dtype.is_integer() or values.dtype == import_polars().String):
        return values
    return as_column(values, "id", "id")[0]


def batch_of(
    chosen: Chosen,
    header: Sequence[Any],
    column: Callable[[str, int], Column],
    file: str | None,
    lines: Column | None = None,
) -> Batch:
    """Build a batch from ``column(role, position)``. A range as header means unnamed columns."""
    columns, origins = {}, {}
    taken = set(used(chosen))
    spare = tuple(str(name) for at, name in enumerate(header) if at not in taken)
    for role, positions in chosen.items():
        columns[role] = side_by_side(role, [column(role, at) for at in positions])
        names = () if isinstance(header, range) else tuple(str(header[at]) for at in positions)
        is_listed = len(positions) > 1 and not isinstance(positions, Matched)
        origins[role] = Origin(names, file, listed=is_listed, spare=spare)
        if lines is not None:
            columns[LINE + role] = lines
    return Batch(columns, origins)
