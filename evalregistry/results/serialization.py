"""Results as strict JSON: NaN is null, and infinity is a string."""

import json
import math
from collections.abc import Iterator
from typing import Any, TypeVar

import attrs
import numpy as np
import orjson

from evalregistry.data.columns import Array, objects
from evalregistry.errors import InputError
from evalregistry.results.records import Table

Record = TypeVar("Record")

SCHEMA_VERSION = 1
_PLAIN = frozenset({str, int, bool, type(None)})
_SPECIAL = {None: math.nan, "Infinity": math.inf, "-Infinity": -math.inf}
_encode = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, default=lambda cells: plain(cells.tolist())
).encode


def plain(value: Any) -> Any:
    """Convert a value to what strict JSON can hold. Arrays of floats stay, for `dump` to write."""
    if type(value) in _PLAIN:
        return value
    if isinstance(value, np.ndarray):
        if value.dtype.kind == "f":
            return value
        return value.tolist() if value.dtype.kind in "biuU" else plain(value.tolist())
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    if isinstance(value, (str, int, float)):
        return value
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if attrs.has(type(value)):
        return {
            field.alias: plain(getattr(value, field.name)) for field in attrs.fields(type(value))
        }
    return str(getattr(value, "value", value))


def dump(record: object) -> str:
    """Write JSON with one line for each entry of a list, so that it reads and diffs well."""
    pieces = [f'{{\n "schema_version": {SCHEMA_VERSION}']  # Joined once, since a curve is long.
    for key, value in plain(record).items():
        pieces.append(f",\n {_encode(key)}: ")
        if isinstance(value, list) and value:
            for place, entry in enumerate(value):
                pieces += [",\n  " if place else "[\n  ", *_line(entry)]
            pieces.append("\n ]")
        else:
            pieces += _line(value)
    return "".join([*pieces, "\n}"])


def _line(value: Any) -> Iterator[str]:
    if isinstance(value, np.ndarray):
        yield from _floats(value)
    elif _holds_floats(value):
        for place, key in enumerate(value):
            yield f"{', ' if place else '{'}{_encode(key)}: "
            yield from _line(value[key])
        yield "}"
    else:
        yield _encode(value)


def _holds_floats(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_holds_floats, value.values()))
    return isinstance(value, np.ndarray)


def _floats(column: Array) -> Iterator[str]:
    """Write an array of floats with orjson, which is many times faster on a long curve.

    orjson writes both NaN and infinity as null, so each null is then replaced by our spelling.
    """
    written = orjson.dumps(np.ascontiguousarray(column, float), option=orjson.OPT_SERIALIZE_NUMPY)
    special = plain(column[~np.isfinite(column)].tolist())
    *parts, last = written.decode().split("null", len(special))
    for part, word in zip(parts, special, strict=True):
        yield from (part, _encode(word))
    yield last


def load(text: str | bytes, record: type[Record]) -> Record:
    import cattrs

    converter = cattrs.Converter(use_alias=True)
    converter.register_structure_hook(float, _number)
    converter.register_structure_hook_func(lambda type_: type_ == Table, _table)
    advice = "Give a file that evalregistry wrote as JSON."
    try:
        saved = json.loads(text.removeprefix("\ufeff") if isinstance(text, str) else text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"Not a saved result: {error}. {advice}") from None
    version = saved.get("schema_version") if isinstance(saved, dict) else None
    if isinstance(version, int) and version > SCHEMA_VERSION:
        raise InputError(f"This result has schema version {version}. Upgrade evalregistry.")
    if version != SCHEMA_VERSION:
        raise InputError(f"Not a saved result: it has no schema_version. {advice}")
    try:
        return converter.structure(saved, record)
    except cattrs.BaseValidationError as error:
        raise InputError(
            f"A damaged result: {cattrs.transform_error(error)[0]}. {advice}"
        ) from None


def _number(saved: Any, _: object) -> float:
    return _SPECIAL[saved] if saved in _SPECIAL else float(saved)


def _table(saved: dict[str, list[Any]], _: object) -> Table:
    if len({len(cells) for cells in saved.values()}) > 1:
        raise ValueError("columns of unequal lengths")
    return {name: _column(cells) for name, cells in saved.items()}


def _column(cells: list[Any]) -> Array:
    kinds = set(map(type, cells))
    if kinds <= {int} or kinds == {bool}:
        return np.array(cells)
    if all(type(cell) is float or cell in _SPECIAL for cell in cells):
        return np.array([_SPECIAL.get(cell, cell) for cell in cells], np.float64)
    return objects(cells)
