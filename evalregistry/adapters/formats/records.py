"""Records, as JSON has them, and their fields as columns.

The field ``b`` inside the field ``a`` is the column ``a.b``. A number enters a list: ``a.0.b``.
A star takes all of its items, and so gives a list: ``a.*.b``.
"""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from types import EllipsisType
from typing import Any, TypeAlias

from evalregistry.adapters.base import Source
from evalregistry.adapters.memory.frames import batch_of, typed
from evalregistry.adapters.opening import name_of
from evalregistry.adapters.selection import paths_into, select, used
from evalregistry.concurrency import import_polars
from evalregistry.data.batch import Batch
from evalregistry.data.columns import EXACT

#: The keys and list positions that lead from a record to a value. Empty for a bare value.
Field: TypeAlias = tuple[str | int | EllipsisType, ...]

SAMPLE = 1000  # The fields of this many records are the columns.
_ALL = ...  # In a field, every item of a list.
_NUMERAL = r"^-?[\d.]+$"


def read_records(source: Source, records: Sequence[Any]) -> Batch:
    """The roles' columns in some nested dicts, for the adapter of a format.

    :param source: What the adapter was given. Its ``data`` is the file that messages name.
    :param records: A dict for each row. The field ``b`` of a dict ``a`` is the column ``a.b``, and
        the first item of a list ``a`` is ``a.0``.

    For example::

        def read(self, source):
            yield er.read_records(source, tomllib.loads(source.data.read_text())["rows"])
    """
    return Records(source, records[:SAMPLE], name_of(source.data)).batch(records, None)


class Records:
    """The fields of the first records, and how to take the chosen ones from any record."""

    def __init__(self, source: Source, sample: Sequence[Any], file: str) -> None:
        self.source, self.file = source, file
        as_given = [role for role in source.roles if source.type_of(role) in ("raw", "list[raw]")]
        self.raw = {str(source.roles[role]) for role in as_given}
        self.fields = self._fields(sample, ())
        self.header = range(1) if self.fields == [()] else list(map(_name, self.fields))
        self.chosen = select(source, self.header, file)
        self.types = {at: _type(_values(sample, self.fields[at])) for at in used(self.chosen)}
        self.texts = {
            at for role in self.chosen if source.type_of(role) == "text" for at in self.chosen[role]
        }

    def _fields(self, values: Iterable[Any], above: Field) -> list[Field]:
        """The fields of the values that stand at one place in the records.

        A list is a column as it is. Its items are columns too, where a role asks for them.
        """
        values = list(values)
        leaves = dict.fromkeys(leaf for value in values for leaf in self._leaves(value, above))
        parents = {leaf[:end] for leaf in leaves for end in range(len(leaf))}
        fields = [leaf for leaf in leaves if leaf not in parents]
        for field in list(fields):
            for key in dict.fromkeys(keys[0] for keys in paths_into(self.source, _name(field))):
                items = _values(values, field[len(above) :])
                place = _ALL if key == "*" else int(key)
                items = _all_items(items) if key == "*" else _values(items, (place,))
                fields += self._fields([it for it in items if it is not None], (*field, place))
        return fields

    def _leaves(self, value: Any, above: Field) -> Iterator[Field]:
        """An object is split into its keys, unless a role reads it raw."""
        if isinstance(value, dict) and not (above and self.raw and _name(above) in self.raw):
            for key, inner in value.items():
                yield from self._leaves(inner, (*above, key))
        else:
            yield above

    def batch(self, records: Sequence[Any], lines: Any) -> Batch:
        return self._batch({at: _values(records, self.fields[at]) for at in self.types}, lines)

    def _batch(self, columns: dict[int, Any], lines: Any) -> Batch:
        def column(role: str, at: int) -> Any:
            return as_typed(self.source, role, columns[at])

        return batch_of(self.chosen, self.header, column, self.file, lines)

    def parse_with_polars(self, block: bytes, lines: range) -> Batch | None:
        """Parse some JSON Lines, if they have the types of the first records and enter no list."""
        enters_list = any(type(key) is not str for at in self.types for key in self.fields[at])
        if enters_list or None in self.types.values() or self.fields == [()] or block[:1] != b"{":
            return None
        with contextlib.suppress(import_polars().exceptions.PolarsError):
            columns = self._columns(block)
            if columns and len(next(iter(columns.values()))) == len(lines):
                return self._batch(columns, lines)
        return None

    def _columns(self, block: bytes) -> dict[int, Any] | None:
        polars = import_polars()
        schema = _schema(polars, {self.fields[at]: type for at, type in self.types.items()})
        frame, columns = polars.read_ndjson(block, schema=schema), {}
        for at, type in self.types.items():
            name, *inner = self.fields[at]
            columns[at] = frame[name]
            for name in inner:
                columns[at] = columns[at].struct.unnest()[name]
            # Polars would turn a list or an object into text, and round a very large whole number.
            if type is str and columns[at].str.contains(r"^[\[{]").any():
                return None
            if type is float and (columns[at].abs().max() or 0) >= EXACT:
                return None
            # It gives a column one type, so the text of 42 or 7.0 would depend on its neighbours.
            if at in self.texts and (type is not str or columns[at].str.contains(_NUMERAL).any()):
                return None
        return columns


def as_typed(source: Source, role: str, values: Any) -> Any:
    if source.type_of(role) == "text" and isinstance(values, list):
        # As it was typed: true, where Python would write True.
        values = [str(value).lower() if isinstance(value, bool) else value for value in values]
    return typed(source, role, values)


def _name(field: Field) -> str:
    return ".".join("*" if key is _ALL else str(key) for key in field)


def _values(records: Sequence[Any], field: Field) -> list[Any]:
    values = list(records)
    for depth, key in enumerate(field, 1):
        if isinstance(key, str):
            values = [value.get(key) if isinstance(value, dict) else None for value in values]
        elif isinstance(key, int):
            values = [_item(value, key) for value in values]
        else:
            return [_values(own, field[depth:]) if type(own) is list else None for own in values]
    return values


def _all_items(values: list[Any]) -> list[Any]:
    return [item for value in values if isinstance(value, list) for item in value]


def _item(value: Any, place: int) -> Any:
    return value[place] if isinstance(value, list) and -len(value) <= place < len(value) else None


def _type(values: list[Any]) -> Any:
    """The type that all these values share, or None if Polars cannot read them as one."""
    types = set(map(type, values)) - {type(None)}
    if types == {list}:
        inner = _type(_all_items(values))
        return list[inner] if inner in (int, float) else None  # type: ignore[valid-type]
    if types == {int, float}:
        return float
    return types.pop() if len(types) == 1 and types != {dict} else None


def _schema(polars: Any, types: dict[Field, Any]) -> Any:
    schema = {}
    for name in dict.fromkeys(field[0] for field in types):
        inner = {field[1:]: type for field, type in types.items() if field[0] == name}
        schema[name] = inner[()] if () in inner else polars.Struct(_schema(polars, inner))
    return polars.Schema(schema)
