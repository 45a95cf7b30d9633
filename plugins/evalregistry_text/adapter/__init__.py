"""Reads segments: lists, line files, table columns and JSON Lines fields."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import ClassVar

import attrs
import numpy as np

import evalregistry as er
from evalregistry_text import examples
from evalregistry_text.adapter import checks, squad, transcripts
from evalregistry_text.adapter.references import with_lists, without_blanks
from evalregistry_text.adapter.undeclared_ids import refuse_undeclared_ids
from evalregistry_text.statistics.extraction import IS_MISSING


class Segments(er.Adapter):
    """Reads tables and line files, with one or more references for each segment."""

    name = "segments"
    kind = "text"
    unit = "segment"
    types: ClassVar[Mapping[str, er.ColumnType]] = {"target": "text", "prediction": "text"}

    def read(self, source: er.Source) -> Iterable[er.Batch]:
        place, verbatim = _place_of_ids(source), _is_verbatim(source)
        source = squad.with_questions(source)
        if source.data is None:
            checks.check_lists(source.roles.get("target"), source.roles.get("prediction"))
            source = _with_files(source)
            if place or not verbatim:
                source = transcripts.as_dicts(source, place)
        is_first = True
        for batch in er.read_tables(source):
            # A custom metric may read one side alone.
            if batch.size and all(role in batch for role in transcripts.SIDES):
                if place and source.data is not None:
                    batch = transcripts.without_ids(batch, place)
                batch = batch if verbatim else with_lists(batch)
                if is_first:  # A later batch may be too short to tell a pattern from chance.
                    _refuse_mistakes(source, batch, place, verbatim)
                is_first = False
                if source.missing == "wrong":
                    batch = _with_gaps_marked(batch)
            yield without_blanks(batch)

    def split(self, source: er.Source, count: int) -> Iterable[object]:
        if source.data is not None and squad.with_questions(source) is not source:
            return [source.data]
        return er.split_tables(_with_files(source), count)

    def examples(self) -> Mapping[str, Mapping[str, object]]:
        return examples.segments()


def _place_of_ids(source: er.Source) -> transcripts.Place | None:
    """The texts are read once for all the metrics, so one metric's option holds for them all."""
    places = {options.get("ids") for options in source.options} & {"first", "last"}
    if len(places) > 1:
        raise er.UsageError("The metrics give ids=first and ids=last for the same texts. Give one.")
    return next(iter(places), None)


def _is_verbatim(source: er.Source) -> bool:
    return any(options.get("verbatim") for options in source.options)


def _refuse_mistakes(
    source: er.Source, batch: er.Batch, place: transcripts.Place | None, verbatim: bool
) -> None:
    checks.refuse_texts_as_classes(source, batch)
    if verbatim:
        return
    # Whoever names this tokenizer says that the text is split already, as it should be scored.
    if not all(options.get("tokenize") == "none" for options in source.options):
        checks.refuse_subwords(batch, source.partial)
    # Dicts and transcripts have shown their ids, so what is left of the texts is words.
    if place or isinstance(source.roles.get("target"), Mapping):
        return
    # Solutions that end in the right answers look just like lines that end in ids.
    is_numeric = any("numeric_match" in metric for metric in source.metrics)
    if not (is_numeric or any(options.get("extract") for options in source.options)):
        refuse_undeclared_ids(batch)


def _with_gaps_marked(batch: er.Batch) -> er.Batch:
    """The core turns a missing prediction into an empty text, which can be a right answer."""
    cells = batch["prediction"].tolist()
    gaps = [not isinstance(cell, str) and er.as_id(cell) is None for cell in cells]
    return batch.with_columns({IS_MISSING: np.array(gaps)})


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
