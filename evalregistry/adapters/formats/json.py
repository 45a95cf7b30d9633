"""JSON and JSON Lines.

Either becomes a list of records, whose fields are the columns: the field ``b`` inside the field
``a`` is the column ``a.b``. JSON Lines is read in blocks, and a JSON document whole.
"""

import contextlib
import io
import itertools
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from evalregistry.adapters.base import Adapter, Source
from evalregistry.adapters.delimited.rows import QUOTE, outside_quotes
from evalregistry.adapters.memory.arrays import EXACT
from evalregistry.adapters.memory.frames import batch_of, typed
from evalregistry.adapters.opening import first_and_all, name_of, text_blocks
from evalregistry.adapters.selection import (
    KEY,
    USUAL_ROLES,
    folded,
    is_whole,
    names_asked,
    select,
    used,
)
from evalregistry.concurrency import import_polars, parallel_map
from evalregistry.data.batch import Batch
from evalregistry.errors import InputError

#: The keys that lead from a record to a value. Empty if the record is a bare value.
Field: TypeAlias = tuple[str, ...]

DEEPEST = 200
_SAMPLE = 1000  # The fields of this many records are the columns.
_NUMERAL = r"^-?[\d.]+$"
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))


class JsonLines(Adapter):
    name = "jsonl"
    suffixes = (".jsonl", ".ndjson")

    def read(self, source: Source) -> Iterable[Batch]:
        first, blocks = first_and_all(source.data, source.encoding)
        read = read_json if re.match(rb"\s*\[\s*(\{|$)", first) else read_json_lines
        return read(source, blocks, name_of(source.data))


class Json(Adapter):
    name = "json"
    suffixes = (".json",)

    def read(self, source: Source) -> Iterable[Batch]:
        return read_json(source, text_blocks(source.data, source.encoding), name_of(source.data))


def read_json(source: Source, blocks: Iterable[bytes], file: str) -> Iterable[Batch]:
    blocks = list(blocks)
    text = b"".join(blocks)
    _check_nesting(text, file)
    # The keys of an object may be ids, and a repeated id must not silently replace the first.
    hook = _unique_keys if text[:100].lstrip().startswith(b"{") else None
    try:
        document = json.loads(text.decode(), object_pairs_hook=hook) if text.strip() else []
        table = _table_in(source, document)
    except InputError:
        raise
    except ValueError as error:
        if getattr(error, "msg", None) == "Extra data":
            return read_json_lines(source, blocks, file)
        raise _invalid(file, getattr(error, "lineno", None), error) from None
    if isinstance(table, dict):
        header, columns = list(table), list(table.values())
        chosen = select(source, header, file)
        return [batch_of(chosen, header, lambda role, at: _typed(source, role, columns[at]), file)]
    return [_Records(source, table[:_SAMPLE], file).batch(table, None)] if table else []


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(unique := dict(pairs)) < len(pairs):
        raise ValueError(
            f"the key {Counter(key for key, _ in pairs).most_common()[0][0]!r} repeats"
        )
    return unique


def _table_in(source: Source, document: Any) -> list[Any] | dict[str, list[Any]]:
    """Find the table in a document: a list of records, or a dict of columns."""
    if not isinstance(document, dict):
        return _named_rows(source, document) if isinstance(document, list) else [document]
    asked = {*USUAL_ROLES, *map(folded, names_asked(source))}
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    if {"columns", "data"} <= lists.keys() and all(type(row) is list for row in lists["data"]):
        return _as_records(lists["columns"], lists["data"])
    named = [value for key, value in document.items() if folded(key) in asked]
    wrapped = [rows for rows in lists.values() if rows and isinstance(rows[0], dict)]
    if len(wrapped) == 1 and not any(isinstance(value, list) for value in named):
        return wrapped[0]
    if any(isinstance(value, list) for value in named):
        return lists
    if all(isinstance(value, dict) for value in document.values()) and named:
        rows = dict.fromkeys(itertools.chain(*document.values()))  # As pandas writes by default.
        return {key: [cells.get(row) for row in rows] for key, cells in document.items()}
    key = source.roles.get(KEY, source.roles.get("id"))
    if key is None:
        if is_whole(source) and document and not lists:
            raise InputError(f"{source.data} holds values by id. Pair them with id='id' (--id id).")
        records = list(document.values())  # As pandas writes by index.
        is_by_row = all(type(row) is dict and asked & {*map(folded, row)} for row in records)
        return lists or (records if is_by_row and len(records) > 1 else [document])
    return [
        {str(key): name, **(value if isinstance(value, dict) else {"value": value})}
        for name, value in document.items()
    ]


def _named_rows(source: Source, rows: list[Any]) -> list[Any]:
    """Turn a list of lists into records, if columns are asked for. The first may be a header."""
    if is_whole(source) or not rows or not all(type(row) is list for row in rows):
        return rows
    names = {folded(name) for name in names_asked(source) if not str(name).isdecimal()}
    if names & {*map(folded, rows[0])}:
        return _as_records(rows[0], rows[1:])
    return _as_records(range(len(rows[0])), rows)


def _as_records(header: Sequence[Any], rows: list[list[Any]]) -> list[dict[str, Any]]:
    for number, row in enumerate(rows, 1):
        if len(row) != len(header):
            raise ValueError(f"row {number} has {len(row)} values for {len(header)} columns")
    return [dict(zip(map(str, header), row, strict=True)) for row in rows]


def read_json_lines(source: Source, blocks: Iterable[bytes], file: str) -> Iterator[Batch]:
    numbered, head, sample = _with_line_numbers(blocks, file), [], list[Any]()
    for block, lines in numbered:
        head.append((block, lines))
        sample += (record for _, record in itertools.islice(_parse(block, lines, file), _SAMPLE))
        if len(sample) >= _SAMPLE:
            break
    if sample:
        records = _Records(source, sample[:_SAMPLE], file)
        import_polars()
        yield from parallel_map(lambda item: records.parse(*item), itertools.chain(head, numbered))


def _with_line_numbers(blocks: Iterable[bytes], file: str) -> Iterator[tuple[bytes, range]]:
    """Yield each block with its line numbers, and refuse nesting that would crash the parsers."""
    line = 1
    for block in blocks:
        ends = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n"))
        if np.diff(ends, prepend=0, append=len(block)).max() > DEEPEST:
            _check_nesting(block, file)
        yield block, range(line, line := line + len(ends) + (not block.endswith(b"\n")))


def _parse(block: bytes, lines: range, file: str) -> Iterator[tuple[int, Any]]:
    for line, text in zip(lines, io.BytesIO(block), strict=True):
        try:
            if text.strip():
                yield line, json.loads(text.decode())
        except ValueError as error:
            raise _invalid(file, line, error) from None


def _invalid(file: str, line: int | None, error: ValueError) -> InputError:
    where = f"{file}, line {line}," if line else file
    if not isinstance(error, json.JSONDecodeError):
        return InputError(f"{where} is not valid JSON: {error}. Correct it.")
    around = " ".join(error.doc[max(error.pos - 20, 0) : error.pos + 20].split())
    return InputError(
        f"{where} is not valid JSON: {error.msg}, near {around!r}. Correct it. JSON allows no "
        "comments, Markdown fences, single quotes, or comma before a closing bracket."
    )


def _check_nesting(text: bytes, file: str) -> None:
    if b"\\" in text:
        text = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(text.translate(None, _NOT_STRUCTURE).replace(b'""', b""), np.uint8)
    brackets = marks[outside_quotes(marks) & (marks != QUOTE)]
    steps = np.where((brackets == ord("[")) | (brackets == ord("{")), np.int8(1), np.int8(-1))
    if steps.cumsum(dtype=np.int32).max(initial=0) > DEEPEST:
        raise InputError(
            f"{file} nests more than {DEEPEST} levels deep, which is the limit, or leaves "
            "brackets open. Check that it is the right file."
        )


class _Records:
    """The fields of the first records, and how to take the chosen ones from any record."""

    def __init__(self, source: Source, sample: Sequence[Any], file: str) -> None:
        self.source, self.file = source, file
        as_given = [role for role in source.roles if source.type_of(role) in ("raw", "list[raw]")]
        raw = {str(source.roles[role]) for role in as_given}
        fields = dict.fromkeys(field for record in sample for field in _fields(record, raw))
        parents = {field[:end] for field in fields for end in range(len(field))}
        self.fields = [field for field in fields if field not in parents]
        names = [".".join(field) for field in self.fields]
        self.header = range(1) if self.fields == [()] else names
        self.chosen = select(source, self.header, file)
        self.types = {at: _type(_values(sample, self.fields[at])) for at in used(self.chosen)}
        self.texts = {
            at for role in self.chosen if source.type_of(role) == "text" for at in self.chosen[role]
        }

    def batch(self, records: Sequence[Any], lines: Any) -> Batch:
        return self._batch({at: _values(records, self.fields[at]) for at in self.types}, lines)

    def _batch(self, columns: dict[int, Any], lines: Any) -> Batch:
        def column(role: str, at: int) -> Any:
            return _typed(self.source, role, columns[at])

        return batch_of(self.chosen, self.header, column, self.file, lines)

    def parse(self, block: bytes, lines: range) -> Batch:
        """Parse with Polars if the block has the types of the first records, else with Python."""
        if None not in self.types.values() and self.fields != [()] and block[:1] == b"{":
            with contextlib.suppress(import_polars().exceptions.PolarsError):
                columns = self._columns(block)
                if columns and len(next(iter(columns.values()))) == len(lines):
                    return self._batch(columns, lines)
        parsed = dict(_parse(block, lines, self.file))
        return self.batch(list(parsed.values()), np.array(list(parsed), np.intp))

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


def _typed(source: Source, role: str, values: Any) -> Any:
    if source.type_of(role) == "text" and isinstance(values, list):
        # As it was typed: true, where Python would write True.
        values = [str(value).lower() if isinstance(value, bool) else value for value in values]
    return typed(source, role, values)


def _fields(record: Any, raw: set[str], above: Field = ()) -> Iterator[Field]:
    """Yield a record's fields. An object is split into its keys, unless its name is in ``raw``."""
    if isinstance(record, dict) and not (above and ".".join(above) in raw):
        for key, value in record.items():
            yield from _fields(value, raw, (*above, key))
    else:
        yield above


def _values(records: Sequence[Any], field: Field) -> list[Any]:
    values = list(records)
    for key in field:
        values = [value.get(key) if isinstance(value, dict) else None for value in values]
    return values


def _type(values: list[Any]) -> Any:
    """The type that all these values share, or None if Polars cannot read them as one."""
    types = set(map(type, values)) - {type(None)}
    if types == {list}:
        inner = _type([item for items in values for item in items or ()])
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
