"""Several references in a table: as a list that is written in one cell, or in several columns."""

import numbers
from typing import Any

import numpy as np

import evalregistry as er

_OPENS_LIST = np.isin(np.arange(128), list(b"[({ "))


def with_lists(batch: er.Batch) -> er.Batch:
    """Read each target such as ``['Paris', 'paris']`` as the list that it spells.

    Only a list with a quoted text in it counts, so ``[laughs]`` and ``[1]`` stay text.
    """
    lists = _written_lists(batch["target"])
    if not lists:
        return batch
    quoted = {row: items for row, items in lists.items() if str in map(type, items)}
    predicted = _written_lists(batch["prediction"]).keys()
    if quoted and len(predicted & quoted.keys()) > len(quoted) / 2:
        raise batch.refuse(
            "prediction",
            np.isin(np.arange(batch.size), list(predicted & quoted.keys())),
            "which is a list, as its target is. Give one text for each prediction, or set "
            "verbatim=true (-o verbatim=true) to compare both as they are written.",
        )
    if len(lists) == batch.size:  # Among lists, [] is a question without an answer.
        quoted |= {row: items for row, items in lists.items() if not items and row not in predicted}
    # In a column of nothing but lists, [1945] may be a citation or the one right answer.
    unclear = [row for row in lists if row not in quoted and row not in predicted]
    if len(lists) == batch.size > 1 and unclear and len(predicted) <= batch.size / 2:
        raise batch.refuse(
            "target",
            np.isin(np.arange(batch.size), unclear),
            "which may be text or a list of references. Give one or more references in quotes, as "
            "in ['1945'], or set verbatim=true (-o verbatim=true) to score every cell as text.",
        )
    target = batch["target"].astype(object)
    for row, items in quoted.items():
        target[row] = items
    return batch.with_columns({"target": target})


def _written_lists(cells: er.Array) -> dict[int, list[Any]]:
    """The rows whose text spells a flat list, with its items."""
    if cells.ndim > 1 or cells.dtype.kind not in "OUT":
        return {}
    try:
        initials = cells.astype("U1")
    except ValueError:  # Some cells are lists already.
        initials = np.array([cell[:1] if isinstance(cell, str) else "" for cell in cells], "U1")
    lists = {}
    for row in np.flatnonzero(_OPENS_LIST.take(initials.view(np.uint32), mode="clip")).tolist():
        items = er.written_list(cells[row]) if isinstance(cells[row], str) else None
        if items is not None and all(isinstance(item, str | numbers.Real | None) for item in items):
            lists[row] = items
    return lists


def without_blanks(batch: er.Batch) -> er.Batch:
    """In a table with several columns of references, a segment may leave some of them blank."""
    if len(batch.names("target")) < 2:
        return batch
    rows = batch["target"].tolist()
    filled = [[cell for cell in row if not _is_blank(cell)] for row in rows]
    if filled == rows:
        return batch
    # A row that is all blank stays what it was: an empty segment, or a missing one.
    target = er.objects(cells or row[0] for cells, row in zip(filled, rows, strict=True))
    blanks = sum(len(row) - max(len(cells), 1) for cells, row in zip(filled, rows, strict=True))
    notes = {**batch.notes, "blank cells of references left out": blanks}
    return er.Batch({**batch.columns, "target": target}, batch.origins, notes, batch.choices)


def _is_blank(cell: Any) -> bool:
    return not cell.strip() if isinstance(cell, str) else er.as_id(cell) is None
