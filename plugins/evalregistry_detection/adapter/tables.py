"""Tables whose cells hold each image's dict."""

from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

import evalregistry as er
from evalregistry_detection.annotations import ROLES

_KEYS = ("boxes", "labels", "scores", "masks", "keypoints", "iscrowd", "difficult", "area")
_JSON = (".json", ".jsonl", ".ndjson")


def tables_of_dicts(source: er.Source) -> Iterator[er.Batch]:
    """The table's batches. A file's structs, which the core takes apart, are put together again."""
    file = er.reference(source.data)
    if file is None or not file.path.is_file():
        yield from er.read_tables(source)
        return
    header = er.table_header(source, file.path)
    names = {role: source.roles.get(role, role) for role in ROLES}
    if not all(isinstance(name, str) and f"{name}.labels" in header for name in names.values()):
        yield from er.read_tables(source)
    elif file.suffix in _JSON:
        # JSON gives an object whole if it is named. Its first rows may not show all of the keys.
        yield from er.read_tables(attrs.evolve(source, roles={**source.roles, **names}))
    else:
        fields = {f"#{role}.{key}": f"{names[role]}.{key}" for role in ROLES for key in _KEYS}
        yield from _from_fields(
            source, {role: own for role, own in fields.items() if own in header}
        )


def _from_fields(source: er.Source, fields: dict[str, str]) -> Iterator[er.Batch]:
    others = {role: own for role, own in source.roles.items() if role not in ROLES}
    apart = attrs.evolve(source, roles=others | fields, needs=lambda _: [*others, *fields])
    for table in er.read_tables(apart):
        columns: dict[str, Any] = {
            role: table.columns[role] for role in table if role not in fields
        }
        for role in ROLES if table.size else ():
            keys = [key for key in _KEYS if f"#{role}.{key}" in fields]
            cells = (np.asarray(table.columns[f"#{role}.{key}"]).tolist() for key in keys)
            rows = zip(*cells, strict=True)
            columns[role] = er.objects(dict(zip(keys, row, strict=True)) for row in rows)
        yield er.Batch(columns, table.origins, table.notes, table.choices)
