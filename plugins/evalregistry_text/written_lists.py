"""Lists of references that were saved as text, as pandas writes them into a CSV cell."""

import numbers
from typing import Any

import numpy as np

import evalregistry as er


def with_lists(batch: er.Batch) -> er.Batch:
    """Read each target such as ``['Paris', 'paris']`` as the list that it spells.

    Only a list with a quoted text in it counts, so ``[laughs]`` and ``[1]`` stay text.
    """
    lists = _written_lists(batch["target"].tolist())
    if not lists:
        return batch
    quoted = {row: items for row, items in lists.items() if str in map(type, items)}
    predicted = _written_lists(batch["prediction"].tolist()).keys()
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


def _written_lists(cells: list[Any]) -> dict[int, list[Any]]:
    """The rows whose text spells a flat list, with its items."""
    texts = cells
    if not er.all_text(cells):
        if set(map(type, cells)) == {list}:
            return {}
        texts = [cell if isinstance(cell, str) else "" for cell in cells]
    lists = {}
    for row in [row for row, text in enumerate(texts) if text and text[0] in "[({ "]:
        items = er.written_list(texts[row])
        if items is not None and all(isinstance(item, str | numbers.Real | None) for item in items):
            lists[row] = items
    return lists
