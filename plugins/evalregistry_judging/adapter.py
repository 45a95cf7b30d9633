"""Two kinds of table: battles between systems, and ratings of items, which may have gaps."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar

import attrs
import numpy as np

import evalregistry as er
from evalregistry_judging import examples

# With this many ratings, it is no chance if a rater has no value in common with the others.
_MANY_RATINGS = 20
# A column of ids shows within the first rows, provided that there are a few.
_FEW_ITEMS, _HEAD = 10, 40


class BattleTables(er.Adapter):
    name = kind = "battles"
    unit = "battle"

    def read(self, source: er.Source) -> Iterable[er.Batch]:
        return er.read_tables(source)

    def split(self, source: er.Source, count: int) -> Iterable[Any]:
        return er.split_tables(source, count)

    def examples(self) -> Mapping[str, Mapping[str, Any]]:
        return examples.battles()


class RatingTables(er.Adapter):
    """A gap in ``rating`` or ``target`` is no fault: nobody gave that rating.

    So the core leaves those two raw. ``rating`` arrives as lists of labels without the gaps, and
    ``target`` as it was given.
    """

    name = kind = "ratings"
    unit = "item"
    types: ClassVar[Mapping[str, er.ColumnType]] = {"rating": "raw", "query": "id"}

    def read(self, source: er.Source) -> Iterator[er.Batch]:
        levels = {options.get("level") for options in source.options} - {None, "nominal"}
        types: dict[str, er.ColumnType] = {**source.types, "rating": "label"}
        if source.type_of("target") == "raw":  # As corrected_mean declares it.
            types["target"] = "number?"  # So a table of labels may lack some ids.
        for batch in er.read_tables(attrs.evolve(source, types=types)):
            columns: dict[str, Any] = {}
            if "rating" in batch and batch.size:
                columns["rating"] = _ratings(batch, is_update=source.partial)
                for level in sorted(map(str, levels)):
                    _check_level(batch, columns["rating"], level)
            yield batch.with_columns(columns)

    def split(self, source: er.Source, count: int) -> Iterable[Any]:
        return er.split_tables(source, count)

    def examples(self) -> Mapping[str, Mapping[str, Any]]:
        return examples.ratings()


def _ratings(batch: er.Batch, *, is_update: bool) -> er.Lists:
    column: Any = batch.columns["rating"]
    shape = getattr(column, "shape", (batch.size,))
    if len(shape) == 2:
        return _from_matrix(batch, column)
    if isinstance(column, er.Coded):  # Each distinct cell is looked at once.
        lists = er.as_lists(er.objects(column.values))[column.codes.astype(np.intp)]
    else:
        lists = batch.lists("rating")
    # A small update may happen to hold only items with one rating.
    if not (is_update or "query" in batch or lists.lengths.max() > 1 or _holds_lists(column)):
        raise er.InputError(
            f"{batch.where('rating')} has one rating a row, so none can be compared with another. "
            "Give a column for each rater, or name each row's item with query=... (--query)."
        )
    problem = "but each rating must be one label or number."
    if len(shape) > 2:
        raise er.InputError(f"{batch.where('rating')} has shape {shape}, {problem}")
    try:
        labels = er.encode(lists.values).map(er.as_label)
    except TypeError:
        raise er.InputError(f"{batch.where('rating')} has nested cells, {problem}") from None
    return er.Lists.of(lists.lengths, value=labels).where(_is_given(labels))


def _holds_lists(column: Any) -> bool:
    cells = column.values if isinstance(column, er.Coded) else column
    return isinstance(column, er.Lists) or any(
        er.written_list(cell) is not None if isinstance(cell, str) else hasattr(cell, "__len__")
        for cell in cells
    )


def _from_matrix(batch: er.Batch, cells: er.Array | er.Coded) -> er.Lists:
    _check_no_ids(batch, cells[:_HEAD])
    if isinstance(cells, np.ndarray) and cells.dtype.kind == "f":
        is_given = ~np.isnan(cells)
        given = cells.ravel().compress(is_given.ravel())
        given += 0  # -0.0 becomes 0.0, which would otherwise be another label.
        labels = er.encode(given)
    else:
        labels = er.encode(cells).map(er.as_label)
        is_given = _is_given(labels)
        _check_codings(batch, labels, is_given)
        labels = labels[is_given]
    return er.Lists.of(np.einsum("ij->i", is_given, dtype=np.intp), value=labels)


def _check_no_ids(batch: er.Batch, cells: er.Array | er.Coded) -> None:
    """Refuse a column that numbers the items.

    It has a new whole number in each row, mostly outside the few values that the raters use.
    """
    labels = er.encode(cells).map(er.as_label).compact()
    if len(cells) < _FEW_ITEMS or len(labels.values) > 2 * len(cells):
        return
    columns = [{labels.values[code] for code in codes} for codes in labels.codes.T.tolist()]
    raters_of = Counter(cell for own in columns for cell in own - {None})
    for place, own in enumerate(columns):
        if len(own) < len(cells) or not all(isinstance(cell, int) for cell in own):
            continue
        others = raters_of - Counter(own)
        numbers = [cell for cell in others if not isinstance(cell, str)]
        low, high = min(numbers, default=math.inf), max(numbers, default=-math.inf)
        outside = sum(not low <= cell <= high for cell in own)
        if 1 < len(others) <= len(own) / 2 < outside:
            raise er.InputError(
                f"The rater {_rater(batch, place, len(columns))} has another number for each item, "
                "as a column of ids has, while the others use only "
                f"{er.listing(sorted(others, key=er.label_order), 5)}. Give rating only the "
                "raters' columns."
            )


def _rater(batch: er.Batch, place: int, count: int) -> str:
    names = batch.names("rating")
    return repr(names[place]) if len(names) == count else str(place + 1)


def _check_codings(batch: er.Batch, labels: er.Coded, is_given: er.Array) -> None:
    """Refuse a rater who has words of their own, such as Yes and No beside 1 and 0."""
    if not any(isinstance(value, str) for value in labels.values):
        return  # Measurements may well have no value in common.
    used = [
        {labels.values[code] for code in np.unique(codes[given]).tolist()}
        for codes, given in zip(labels.codes.T, is_given.T, strict=True)
    ]
    raters_of = Counter(value for own in used for value in own)
    counts = is_given.sum(axis=0)
    for rater in np.flatnonzero(np.minimum(counts, counts.sum() - counts) >= _MANY_RATINGS):
        own = used[rater]
        if 1 < len(own) < len(raters_of) - 1 and all(raters_of[value] == 1 for value in own):
            name = _rater(batch, int(rater), len(used))
            ours, theirs = (
                er.listing(sorted(values, key=er.label_order), 5)
                for values in (own, raters_of.keys() - own)
            )
            raise er.InputError(
                f"The rater {name} gave {ours}, and the others gave {theirs}, with none in common. "
                "Write all ratings alike, and check that each column of rating is a rater's."
            )


def _is_given(labels: er.Coded) -> er.Array:
    return np.array([value is not None for value in labels.values], bool).take(labels.codes)


def _check_level(batch: er.Batch, ratings: er.Lists, level: str) -> None:
    labels, least = ratings.values, 0 if level == "ratio" else -math.inf
    numbers = np.array([math.nan if isinstance(it, str) else it for it in labels.values], float)
    is_bad = ~np.isfinite(numbers) | (numbers < least)
    if is_bad.any() and (bad := is_bad.take(labels.codes)).any():
        entry = int(bad.argmax())
        label = er.as_label(labels.values[labels.codes[entry]])
        where = batch.where("rating", int(ratings.owners[entry]))
        raise er.InputError(
            f"{where} has {label!r:.80}, but level={level} needs "
            f"{'numbers of 0 or more' if level == 'ratio' else 'numbers'}. Write the ratings as "
            "such, or use level=nominal if they have no order."
        )
