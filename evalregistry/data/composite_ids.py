"""An id that is made of several columns, such as a task and the number of a question in it."""

from typing import Any

from evalregistry.data.batch import Batch
from evalregistry.data.columns import Coded, encode, objects
from evalregistry.data.labels import as_id
from evalregistry.errors import InputError


def joined_ids(batch: Batch, role: str) -> Any:
    """The role as one column, with ids such as ``gsm8k|17``. One that lacks a part is missing."""
    column: Any = batch.columns[role]
    if len(column.shape) == 1:
        return column
    if len(batch.names(role)) < 2:
        raise InputError(f"{batch.where(role)} has shape {column.shape}. Give one value a row.")
    parts: Coded = encode(column).map(as_id)
    # A bar within a part is escaped, so that different parts never give one id.
    texts = [part and part.replace("\\", "\\\\").replace("|", "\\|") for part in parts.values]
    cells = objects(text or "" for text in texts).take(parts.codes.T)
    ids = objects(map("|".join, zip(*cells.tolist(), strict=True)))
    ids[(cells == "").any(axis=0)] = None
    return ids
