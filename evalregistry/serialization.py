"""Results as strict JSON: NaN is null, and infinity is a string."""

import json
import math
import operator
from typing import Any, TypeVar

import attrs
import numpy as np
import orjson

from evalregistry.columns import Array, objects
from evalregistry.errors import InputError
from evalregistry.rows import Table

Record = TypeVar("Record")

SCHEMA_VERSION = 1
_SPECIAL = {None: math.nan, "Infinity": math.inf, "-Infinity": -math.inf}
_encode = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, default=lambda cells: plain(cells.tolist())
).encode


def plain(value: Any) -> Any:
    """Records and numbers as what strict JSON can hold. Float columns are left to `dump`."""
    if isinstance(value, np.ndarray):
        if value.dtype.kind == "f":
            return value
        return value.tolist() if value.dtype.kind in "biuU" else plain(value.tolist())
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    if value is None or isinstance(value, str | int | float):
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
    """One line for each entry of a list, so that a saved result reads and diffs well."""
    parts = []
    for key, value in ({"schema_version": SCHEMA_VERSION} | plain(record)).items():
        spread = isinstance(value, list) and value
        text = "[\n  " + ",\n  ".join(map(_line, value)) + "\n ]" if spread else _line(value)
        parts.append(f" {_encode(key)}: {text}")
    return "{\n" + ",\n".join(parts) + "\n}"


def _line(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return _floats(value)
    if _holds_floats(value):
        return "{" + ", ".join(f"{_encode(key)}: {_line(value[key])}" for key in value) + "}"
    return _encode(value)


def _holds_floats(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_holds_floats, value.values()))
    return isinstance(value, np.ndarray)


def _floats(column: Array) -> str:
    """A curve has millions, which orjson writes many times faster. It has no word for infinity."""
    written = orjson.dumps(np.ascontiguousarray(column, float), option=orjson.OPT_SERIALIZE_NUMPY)
    first, *others = written.decode().replace(",", ", ").split("null")
    words = map(_encode, plain(column[~np.isfinite(column)].tolist()))
    return first + "".join(map(operator.add, words, others))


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
