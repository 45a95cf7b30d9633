"""Reads segments: lists, line files, table columns and JSON Lines fields."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar

import attrs

import evalregistry as er
from evalregistry_text import examples, mistakes


class Segments(er.Adapter):
    """Reads tables and line files, with one or more references for each segment."""

    name = "segments"
    kind = "text"
    unit = "segment"
    types: ClassVar[Mapping[str, er.ColumnType]] = {"target": "text", "prediction": "text"}

    def read(self, source: er.Source) -> Iterable[er.Batch]:
        if source.data is None:
            mistakes.check_lists(source.roles.get("target"), source.roles.get("prediction"))
        for batch in er.read_tables(_with_files(source)):
            mistakes.refuse_utterance_ids(batch)
            yield _without_blanks(batch)

    def split(self, source: er.Source, count: int) -> Iterable[object]:
        return er.split_tables(_with_files(source), count)

    def examples(self) -> Mapping[str, Mapping[str, object]]:
        return examples.segments()


def _with_files(source: er.Source) -> er.Source:
    """Beside a file of predictions, a list of file names is sets of references, not segments."""
    target, prediction = map(source.roles.get, ("target", "prediction"))
    if source.data is not None or not isinstance(target, list | tuple):
        return source
    if not (target and er.reference(prediction) and er.reference(target[0])):
        return source
    if not all(isinstance(name, str | Path) for name in target):
        return source
    return attrs.evolve(source, roles={**source.roles, "target": list(map(Path, target))})


def _without_blanks(batch: er.Batch) -> er.Batch:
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
    return er.Batch({**batch.columns, "target": target}, batch.origins, notes)


def _is_blank(cell: Any) -> bool:
    return not cell.strip() if isinstance(cell, str) else er.as_id(cell) is None
