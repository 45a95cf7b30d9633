"""The columns of a search, cut into a few bins each, and the conditions that can be put on them."""

import contextlib
import datetime
import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import attrs
import numpy as np

from evalregistry.data.columns import Array, Coded, encode
from evalregistry.data.labels import as_group, label_order
from evalregistry.engine.periods import NO_DATE, days_of

MOST_CATEGORIES = 50  # The most frequent of a column. A slice of any other is seldom large enough.

_DECILES = np.arange(1, 10) / 10
_MISSING = "(missing)"


@attrs.frozen(eq=False)
class Feature:
    """One column. Each unit is in one of its bins, and a condition takes some of the bins."""

    name: str
    #: The bin of each unit.
    bins: Array
    #: For each condition, which bins it takes.
    members: Array
    #: Each condition in words.
    texts: list[str]


class Condition(NamedTuple):
    feature: Feature
    number: int

    def holds(self, rows: Array | slice) -> Array:
        return np.asarray(self.feature.members[self.number].take(self.feature.bins[rows]))

    @property
    def text(self) -> str:
        return self.feature.texts[self.number]


def feature_of(name: str, column: Any, *, may_be_ids: bool) -> Feature | None:
    """Numbers and dates are cut at their deciles, and anything else is a category.

    None stands for a column that cannot be searched: lists or, unless ``may_be_ids``, texts
    or whole numbers that never repeat.
    """
    if len(getattr(column, "shape", (0,))) != 1:
        return None
    if not (isinstance(column, np.ndarray) and column.dtype.kind in "iuf"):
        try:
            is_bool = isinstance(column, np.ndarray) and column.dtype == bool
            coded = Coded(column.view(np.uint8), [False, True]) if is_bool else encode(column)
        except TypeError:
            return None
        coded = coded.compact()
        if (numbers := _numbers(coded)) is not None:
            column = numbers.take(coded.codes)
        elif (days := _days(coded)) is not None:
            return _ranges(name, days, lambda day: str(datetime.date.fromordinal(int(day))))
        else:
            feature = _categories(name, coded.map(as_group))
            return feature if may_be_ids or feature.texts else None
    # Narrow floats stay as they are: widened, a float32 of 0.7 would lie below a cut at 0.7.
    column = column if column.dtype.kind == "f" else column.astype(np.float64)
    if not may_be_ids and (column.round() == column).all():
        ordered = np.sort(column)
        if (ordered[1:] > ordered[:-1]).all():
            return None
    return _ranges(name, column, lambda number: str(as_group(number)))


def _numbers(coded: Coded) -> Array | None:
    """The distinct values as numbers, if that is what they are. Codes such as 007 are not."""
    sample = set(map(type, map(as_group, coded.values[:100]))) - {type(None)}
    if sample and sample <= {int, float}:
        with contextlib.suppress(ValueError, TypeError):
            return np.array(coded.values, np.float64)
    return None


def _days(coded: Coded) -> Array | None:
    """Each unit's number of days, if all are dates. A missing one is NaN."""
    if NO_DATE in days_of(coded[:100]).values:  # This spares reading a long column of words.
        return None
    days = days_of(coded)
    if NO_DATE in days.values:
        return None
    return np.array([day.toordinal() if day else np.nan for day in days.values], float)[days.codes]


def _categories(name: str, coded: Coded) -> Feature:
    sizes = np.bincount(coded.codes, minlength=len(coded.values))
    # The order of equally frequent values must not depend on the order of the rows.
    least = max(np.sort(sizes)[-MOST_CATEGORIES:][0], 2)
    frequent = np.flatnonzero(sizes >= least).tolist()
    frequent.sort(key=lambda code: (-sizes[code], label_order(coded.values[code])))
    frequent = frequent[:MOST_CATEGORIES]
    bins = np.full(len(sizes), len(frequent), np.uint8)
    bins[frequent] = np.arange(len(frequent))
    values = [coded.values[code] for code in frequent]
    texts = [_MISSING if value is None else str(value) for value in values]
    members = np.eye(len(frequent), len(frequent) + 1, dtype=bool)
    return Feature(name, bins.take(coded.codes), members, texts)


def _ranges(name: str, numbers: Array, spelled: Callable[[Any], str]) -> Feature:
    is_missing = np.isnan(numbers)
    known = np.sort(numbers)[: len(numbers) - np.count_nonzero(is_missing)]
    distinct = known[np.append(True, known[1:] != known[:-1])[: len(known)]]
    has_few = len(distinct) <= len(_DECILES) + 1
    cuts = distinct[1:] if has_few else _rounded(_deciles(known, distinct))
    bins = np.zeros(len(numbers), np.uint8)
    for cut in cuts:
        bins += numbers >= cut
    bins[is_missing] = len(cuts) + 1
    members, texts = [np.arange(len(cuts) + 2) > len(cuts)], [_MISSING]
    for start, stop in _stretches(len(cuts) + 1):
        members.append(np.isin(np.arange(len(cuts) + 2), range(start, stop)))
        ends = [f">= {spelled(cuts[start - 1])}"] if start else []
        ends += [f"< {spelled(cuts[stop - 1])}"] if stop <= len(cuts) else []
        is_one_value = has_few and stop - start == 1
        texts.append(spelled(distinct[start]) if is_one_value else " and ".join(ends))
    return Feature(name, bins, np.array(members), texts)


def _deciles(known: Array, distinct: Array) -> Array:
    """A value that fills several deciles, as 0 often does, is also cut off from the next one."""
    cuts = known[(_DECILES * len(known)).astype(int)]
    following = distinct.searchsorted(cuts[1:][cuts[1:] == cuts[:-1]], "right")
    return np.append(cuts, distinct[following[following < len(distinct)]])


def _stretches(bins: int) -> Iterator[tuple[int, int]]:
    """Every run of neighbouring bins, short of all of them."""
    return (ends for ends in itertools.combinations(range(bins + 1), 2) if ends != (0, bins))


def _rounded(cuts: Array) -> Array:
    """The cuts with as few digits as keep them apart, and near where they were."""
    cuts = np.unique(cuts[np.isfinite(cuts)])
    slack = np.diff(cuts.astype(np.float64)).min(initial=np.inf) / 10
    for digits in range(2, 12):
        rounded = np.array([float(f"{cut:.{digits}g}") for cut in cuts])
        if len(cuts) > 1 and (np.abs(rounded - cuts) <= slack).all():
            return rounded.astype(cuts.dtype)
    return cuts
