"""JSON and JSON Lines.

Either becomes a list of records, whose fields are the columns. JSON Lines is read in blocks, and a
JSON document whole.
"""

import functools
import io
import itertools
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import attrs
import numpy as np

from evalregistry.adapters.base import Adapter, Source
from evalregistry.adapters.delimited.rows import QUOTE, outside_quotes
from evalregistry.adapters.formats.claimed import read_if_claimed
from evalregistry.adapters.formats.records import SAMPLE, Records, as_typed
from evalregistry.adapters.memory.frames import batch_of
from evalregistry.adapters.opening import first_and_all, name_of
from evalregistry.adapters.selection import (
    INDEX,
    KEY,
    USUAL_ROLES,
    folded,
    is_whole,
    names_asked,
    select,
)
from evalregistry.concurrency import import_polars, parallel_map
from evalregistry.data.batch import Batch
from evalregistry.errors import InputError, suggestion

DEEPEST = 200
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))


class JsonLines(Adapter):
    name = "jsonl"
    suffixes = (".jsonl", ".ndjson")

    def read(self, source: Source) -> Iterable[Batch]:
        first, blocks = first_and_all(source.data, source.encoding)
        read = read_json if re.match(rb"\s*\[\s*(\{|$)", first) else read_json_lines
        return read_if_claimed(source, first, blocks) or read(source, blocks, name_of(source.data))


class Json(Adapter):
    name = "json"
    suffixes = (".json",)

    def read(self, source: Source) -> Iterable[Batch]:
        first, blocks = first_and_all(source.data, source.encoding)
        file = name_of(source.data)
        return read_if_claimed(source, first, blocks) or read_json(source, blocks, file)


def read_json(source: Source, blocks: Iterable[bytes], file: str) -> Iterable[Batch]:
    blocks = list(blocks)
    text = b"".join(blocks)
    _check_nesting(text, file)
    # The keys of an object may be ids, and a repeated id must not silently replace the first.
    hook = _unique_keys if text[:100].lstrip().startswith(b"{") else None
    try:
        document = json.loads(text.decode(), object_pairs_hook=hook) if text.strip() else []
        source, document = _at_path(source, document, file)
        table = _table_in(source, document)
    except InputError:
        raise
    except ValueError as error:
        if getattr(error, "msg", None) == "Extra data" and source.records is None:
            return read_json_lines(source, blocks, file)
        raise _invalid(file, getattr(error, "lineno", None), error) from None
    if isinstance(table, dict):
        header, columns = list(table), list(table.values())
        chosen = select(source, header, file)
        return [
            batch_of(chosen, header, lambda role, at: as_typed(source, role, columns[at]), file)
        ]
    return [Records(source, table[:SAMPLE], file).batch(table, None)] if table else []


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(unique := dict(pairs)) < len(pairs):
        raise ValueError(
            f"the key {Counter(key for key, _ in pairs).most_common()[0][0]!r} repeats"
        )
    return unique


def _at_path(source: Source, document: Any, file: str) -> tuple[Source, Any]:
    """Go down to the records, if the data (``FILE:PATH``) or a column's name has a path to them."""
    if source.records is not None:
        for key in source.records.split("."):
            document = _entered(document, key, f"{file} has nothing at {source.records!r}")
        return source, document
    paths = (_path_in(document, name) for name in names_asked(source) if isinstance(name, str))
    path, records = next(filter(None, paths), ("", document))

    def shortened(names: Any) -> Any:
        if isinstance(names, list | tuple):
            return type(names)(map(shortened, names))
        return type(names)(names.removeprefix(path)) if isinstance(names, str) else names

    roles = {role: shortened(names) for role, names in source.roles.items()}
    return attrs.evolve(source, roles=roles), records


def _entered(value: Any, key: str, problem: str) -> Any:
    if isinstance(value, dict):
        if key not in value:
            raise InputError(f"{problem}: there is no key {key!r}. {suggestion(key, value)}")
        return value[key]
    if not isinstance(value, list):
        raise InputError(f"{problem}: the path ends before {key!r}. Shorten it.")
    if not (key.isdecimal() and int(key) < len(value)):
        raise InputError(
            f"{problem}: {key!r} is no position in a list of {len(value):,}. End the path at the "
            "list of records, and name its fields as columns."
        )
    return value[int(key)]


def _path_in(document: Any, name: str) -> tuple[str, list[Any]] | None:
    """The start of a column's name that leads to a list of records, if the rest is their field."""
    keys = name.split(".")
    for depth, (key, following) in enumerate(itertools.pairwise(keys), 1):
        document = document.get(key) if isinstance(document, dict) else None
        rows = document[:SAMPLE] if isinstance(document, list) else []
        if any(isinstance(row, dict) and following in row for row in rows):
            return ".".join([*keys[:depth], ""]), document
    return None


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
        columns = {key: [cells.get(row) for row in rows] for key, cells in document.items()}
        return {**columns, INDEX: list(rows)}
    key = source.roles.get(KEY, source.roles.get("id"))
    if key is None:
        if is_whole(source) and document and not lists:
            raise InputError(f"{source.data} holds values by id. Pair them with id='id' (--id id).")
        records = list(document.values())  # As pandas writes by index.
        is_by_row = all(type(row) is dict and asked & {*map(folded, row)} for row in records)
        if is_by_row and len(records) > 1:
            return [{**row, INDEX: name} for name, row in document.items()]
        return lists or [document]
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
        sample += (record for _, record in itertools.islice(_parse(block, lines, file), SAMPLE))
        if len(sample) >= SAMPLE:
            break
    if sample:
        records = Records(source, sample[:SAMPLE], file)
        import_polars()
        parse = functools.partial(_batch_of_lines, records)
        yield from parallel_map(parse, itertools.chain(head, numbered))


def _batch_of_lines(records: Records, numbered: tuple[bytes, range]) -> Batch:
    if (batch := records.parse_with_polars(*numbered)) is not None:
        return batch
    parsed = dict(_parse(*numbered, records.file))
    return records.batch(list(parsed.values()), np.array(list(parsed), np.intp))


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
    if not error.doc[error.pos :].strip() or error.msg.startswith("Unterminated"):
        return InputError(
            f"{where} is not valid JSON: it is cut off inside a value. If the file is still being "
            "written, wait for that. Otherwise, copy or write it again."
        )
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
