"""Matches entities that are given as spans. They may nest and overlap."""

import numbers
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

import evalregistry as er
from evalregistry_tagging.entities import MISSED, RIGHT, SIDES, SPURIOUS, Entities, refuse_entry

Span: TypeAlias = tuple[int, int, int, str]  # Its sentence, start, end and label.

_NESTED = (dict, tuple, list, np.ndarray, Mapping)  # The last is slow to test for.


def has_spans(batch: er.Batch) -> bool:
    """Whether either side holds spans. A first entry tells, and the readers check the others."""
    firsts = [np.asarray(batch.lists(role).values[:1]) for role in SIDES]
    return any(isinstance(entry, _NESTED) for first in firsts for entry in first)


def match(batch: er.Batch, sentence_of_row: er.Array) -> tuple[Entities, dict[str, int]]:
    """The entities of both sides, and notes."""
    true, found = (_read(batch, role, sentence_of_row) for role in SIDES)
    outcomes = dict.fromkeys(true, MISSED)
    outcomes |= {span: RIGHT if span in outcomes else SPURIOUS for span in found}
    entities = Entities(
        np.array([span[0] for span in outcomes], np.intp),
        er.encode(er.objects(span[3] for span in outcomes)),
        np.array(list(outcomes.values()), np.int8),
    )
    repeats = sum(len(spans) - len(set(spans)) for spans in (true, found))
    return entities, {"repeated spans counted once": repeats} if repeats else {}


def _read(batch: er.Batch, role: str, sentence_of_row: er.Array) -> list[Span]:
    lists, spans = batch.lists(role), list[Span]()
    sentences = sentence_of_row[lists.owners].tolist()
    for sentence, given in zip(sentences, np.asarray(lists.values).tolist(), strict=True):
        try:
            spans.append((sentence, *_parsed(given)))
        except ValueError as problem:
            raise refuse_entry(batch, role, len(spans), given, str(problem)) from None
    return spans


def _parsed(given: Any) -> tuple[int, int, str]:
    if isinstance(given, (dict, Mapping)):
        # The pipelines of Transformers call the label entity_group.
        given = given.get("start"), given.get("end"), given.get("label", given.get("entity_group"))
    if not isinstance(given, _NESTED):
        raise ValueError("among spans. Give both sides as spans, or both as tags.")
    start, end, label = given if len(given) == 3 else (None, None, None)
    name = er.as_id(label) if isinstance(label, str) or not isinstance(label, _NESTED) else None
    if not (_is_whole(start) and _is_whole(end) and name):
        raise ValueError(
            "which is not a span. Give {'start': 0, 'end': 2, 'label': 'PER'} or (0, 2, 'PER'), "
            "with whole numbers."
        )
    if not 0 <= start < end:
        raise ValueError(
            "but a span starts at 0 or later, and ends after its start. The end is excluded: if "
            "yours is the last place inside, add 1."
        )
    return int(start), int(end), name


def _is_whole(value: Any) -> bool:
    return type(value) is int or (isinstance(value, numbers.Real) and float(value).is_integer())
