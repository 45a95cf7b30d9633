"""The formats that programs read: JSON, CSV, and the file of per-sample values."""

import csv
import io
import itertools
import math
import re
from collections.abc import Callable, Iterable, Iterator
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TextIO

import attrs
import numpy as np

from evalregistry.concurrency import import_polars
from evalregistry.errors import UsageError, listing
from evalregistry.reporters.sections.grid import grouped
from evalregistry.reporters.style import Style
from evalregistry.results.records import Comparison, Row, Table
from evalregistry.results.result import Result, size, slice_text

if TYPE_CHECKING:
    import polars as pl

Record = dict[str, Any]
SampleWriter = Callable[["pl.DataFrame", io.BytesIO], object]

# A spreadsheet runs a cell that starts like this as a formula, unless the cell is a number.
_FORMULA = r"^(\s*[=+@-]|[\t\r])"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_FIXED = ("metric", "system", "slice", "value", "low", "high", "n", "unit", "undefined", "notes")


def write_json(result: Result, file: TextIO, style: Style) -> None:
    print(result.to_json(), file=file)


def inert(cell: Any) -> Any:
    """A cell for a spreadsheet: an apostrophe disarms a formula, and NaN becomes empty."""
    if isinstance(cell, str):
        return f"'{cell}" if re.match(_FORMULA, cell) and not re.match(_NUMBER, cell) else cell
    return None if cell != cell else cell


def write_csv(result: Result, file: TextIO, style: Style) -> None:
    """One table: a line for each value, and one for each line of a metric's table."""
    parts = list(_parts(result, style))
    own = dict.fromkeys([*_FIXED, *(name for record, _ in parts for name in record)])

    def named(column: str) -> str:
        return f"table.{column}" if column in own else column

    header = [*own, *dict.fromkeys(named(name) for _, table in parts for name in table)]
    # The writer quotes only the line ends in its terminator. So give it both, and then drop the CR.
    output = SimpleNamespace(write=lambda line: file.write(line.removesuffix("\r\n") + "\n"))
    writer = csv.writer(output, lineterminator="\r\n")
    writer.writerow(map(inert, header))
    for record, table in parts:
        line = [inert(record.get(name)) for name in header]
        columns: list[Iterable[Any]] = [[cell] * (size(table) if table else 1) for cell in line]
        for name, column in table.items():
            is_plain = column.dtype.kind in "biuf" and not np.isnan(column).any()
            cells = column.tolist()
            columns[header.index(named(name))] = cells if is_plain else map(inert, cells)
        writer.writerows(zip(*columns, strict=True))


def _parts(result: Result, style: Style) -> Iterator[tuple[Record, Table]]:
    compared = grouped(result.comparisons, _key)
    rows = {row.metric: row for row in result.results}
    for row in result.results:
        tests = compared.get(_key(row))
        test = _compared(tests.pop(0), row, style) if tests else {}
        yield _record(row, style) | test, row.table or {}
    for other in itertools.chain(*compared.values()):  # Against another system than the first.
        place: Record = {"metric": other.metric, "system": other.system}
        place |= {"slice": slice_text(other.slice), **_compared(other, rows[other.metric], style)}
        yield place | {"notes": "; ".join(other.notes)}, {}
    for part in "findings", "gaps", "sample_sizes", "leaderboard":
        for found in getattr(result, part):
            yield _flat(part, found, rows[found.metric], style), {}
    for spread in result.spreads:
        for name, value in (("mean", spread.mean), ("std", spread.std)):
            place = {"system": spread.system, "slice": f"{name} across {spread.across}"}
            value = _number(value, rows.get(spread.metric), style)
            yield {"metric": spread.metric, **place, "value": value, "n": spread.folds}, {}
    for worst in result.worst:
        yield {"metric": worst.metric, "system": worst.system, "slice": "worst"}, worst.table
    for gate in result.gates:
        record = {"metric": gate.requirement, "system": gate.system, "value": gate.value}
        record["slice"] = slice_text(gate.slice)
        yield record | {"bound": gate.bound, "passed": str(gate.passed).lower()}, {}


def _key(row: Row | Comparison) -> tuple[str, str | None, str]:
    return row.metric, row.system, repr(row.slice)


def _flat(part: str, found: Any, row: Row, style: Style) -> Record:
    """Another part of the result, in columns of its own so that none is taken for a value."""
    record: Record = {"metric": found.metric, "system": found.system, "slice": part}
    for name, value in attrs.asdict(found, recurse=False).items():
        if name == "interval":
            record[f"{part}.low"], record[f"{part}.high"] = _ends(found, row, style)
        elif name in ("value", "rest", "difference"):
            record[f"{part}.{name}"] = _number(value, row, style)
        elif name not in record:
            record[f"{part}.{name}"] = slice_text(value) if isinstance(value, dict) else value
    return record


def _number(value: float, row: Row | None, style: Style) -> Any:
    if style.digits is None or not math.isfinite(value):
        return value * style.scale(row)
    return style.number(value, row)


def _ends(estimate: Row | Comparison, row: Row, style: Style) -> list[Any]:
    ends = (getattr(estimate.interval, end, math.nan) for end in ("low", "high"))
    return [_number(end, row, style) for end in ends]


def _record(row: Row, style: Style) -> Record:
    cells = [
        *(style.label(row), row.system, slice_text(row.slice), _number(row.value, row, style)),
        *(*_ends(row, row, style), row.n, row.unit, row.undefined, "; ".join(row.notes)),
    ]
    details: Record = {f"details.{name}": value for name, value in row.details.items()}
    details |= {"task": row.task} if row.task else {}
    return {**dict(zip(_FIXED, cells, strict=True)), "signature": row.signature, **details}


def _compared(comparison: Comparison, row: Row, style: Style) -> Record:
    low, high = _ends(comparison, row, style)
    copied = ("p_value", "p_adjusted", "test", "wins", "ties", "losses")
    return {
        "notes": "; ".join([*row.notes, *comparison.notes]),
        "baseline": comparison.baseline,
        "difference": _number(comparison.difference, row, style),
        "difference_low": low,
        "difference_high": high,
        **{name: getattr(comparison, name) for name in copied},
    }


def _for_spreadsheets(samples: "pl.DataFrame") -> "pl.DataFrame":
    polars = import_polars()
    text = polars.col(polars.String)
    runs = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    guarded = polars.when(runs).then(text.str.replace("^", "'")).otherwise(text)
    return samples.with_columns(guarded).fill_nan(None).rename(inert)


_SAMPLE_WRITERS: dict[str, SampleWriter] = {
    ".csv": lambda samples, file: _for_spreadsheets(samples).write_csv(file),
    ".tsv": lambda samples, file: _for_spreadsheets(samples).write_csv(file, separator="\t"),
    ".json": lambda samples, file: samples.write_json(file),
    ".jsonl": lambda samples, file: samples.write_ndjson(file),
    ".parquet": lambda samples, file: samples.write_parquet(file),
    ".arrow": lambda samples, file: samples.write_ipc(file),
}


def sample_writer(suffix: str) -> SampleWriter:
    if suffix.lower() not in _SAMPLE_WRITERS:
        raise UsageError(
            f"Samples cannot be written as {suffix!r}. End the name in {listing(_SAMPLE_WRITERS)}."
        )
    return _SAMPLE_WRITERS[suffix.lower()]
