"""Each segment's references, and the way from a value for each of them to one for the segment."""

import itertools
import numbers
import struct
from typing import Any, TypeVar

import numpy as np

import evalregistry as er

Item = TypeVar("Item")


def references_of(batch: er.Batch) -> er.Lists:
    return batch.shared(references_of, lambda: _read(batch))


def _read(batch: er.Batch) -> er.Lists:
    cells = batch["target"].tolist()
    if er.all_text(cells):
        return er.Lists.of(np.ones(batch.size), value=batch["target"])
    if set(map(type, cells)) == {list}:
        lengths, texts = lengths_of(cells), list(itertools.chain.from_iterable(cells))
        if lengths.all() and lengths.sum() == len(texts) and er.all_text(texts):
            return er.Lists.of(lengths, value=np.fromiter(texts, object, len(texts)))
    # Copy each list before it is counted: another thread may change the user's lists meanwhile.
    rows = [tuple(cell) if isinstance(cell, list | tuple) else (cell,) for cell in cells]
    if not er.all_text(itertools.chain.from_iterable(rows)):
        rows = list(map(_texts, rows))
    references = er.Lists.of(lengths_of(rows), value=er.objects(itertools.chain(*rows)))
    if not references.lengths.all():
        problem = "but it must be a text, or a list of one or more texts. Correct the cell."
        raise batch.refuse("target", references.lengths == 0, problem)
    return references


def _texts(items: tuple[object, ...]) -> tuple[str, ...]:
    """A cell's references, or none if it holds anything else. None and NaN only pad a list."""
    given = [item for item in items if isinstance(item, str) or er.as_id(item) is not None]
    is_text = all(isinstance(item, str | numbers.Real) for item in given)
    return tuple(item if isinstance(item, str) else str(item) for item in given) if is_text else ()


def lengths_of(items: list[Any]) -> er.Array:
    """struct takes in Python's integers faster than NumPy does."""
    return np.frombuffer(struct.pack(f"{len(items)}q", *map(len, items)), np.int64)


def per_segment(references: er.Lists, operation: np.ufunc, values: er.Array) -> er.Array:
    """Reduce a value for each reference to one for each segment."""
    if len(values) == len(references):
        return values
    return operation.reduceat(values, references.offsets[:-1])


def best(references: er.Lists, scores: er.Array) -> er.Array | slice:
    """An index that takes each segment's first reference with the highest score."""
    if len(scores) == len(references):
        return slice(None)
    is_best = scores == per_segment(references, np.maximum, scores)[references.owners]
    numbers = np.where(is_best, np.arange(len(scores)), len(scores))
    return per_segment(references, np.minimum, numbers)


def segments_of(references: er.Lists, items: list[Item]) -> list[tuple[Item, list[Item]]]:
    """Group an item for each text into each segment's prediction and references."""
    spans = itertools.pairwise((references.offsets + len(references)).tolist())
    return [(own, items[start:end]) for own, (start, end) in zip(items, spans, strict=False)]
