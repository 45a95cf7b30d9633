"""What a resample draws: units, gathered into cells so that the cost does not follow the rows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs
import numpy as np

from evalregistry.data.batch import CLUSTER, PLACES, Batch, is_carried
from evalregistry.data.columns import Array, Coded, Column, encode
from evalregistry.definition.generic import MeanOf
from evalregistry.definition.statistic import Statistic
from evalregistry.engine.alignment import numbered
from evalregistry.engine.slices import Slice
from evalregistry.scoring.proportions import effective_number
from evalregistry.scoring.scorer import Scorer

MOST_CELLS = 8192
GROUPS = 2048  # Grouping adds about 1 / sqrt(2 * GROUPS), or 1.6%, of noise to a width.

_MOST_CELLS_OF_MEANS = 256  # A multinomial of more cells takes longer to draw than the groups do.
_MOST_DISTINCT_NUMBERS = 2048
_MOST_WIDTH = 16  # Wider rows are seldom equal.


class Units(NamedTuple):
    """A metric's measured rows on one slice, and which unit each row belongs to."""

    total: int
    #: The measured rows of each statistic.
    batches: list[Batch]
    #: The unit of each of those rows. None where row i is unit i.
    numbers: list[Array | None]

    @property
    def clustered(self) -> bool:
        return CLUSTER in self.batches[0]

    @property
    def count_alike(self) -> bool:
        """Whether every unit is one row, of the same weight as the others."""
        return not self.clustered and "weight" not in self.batches[0]

    def of_rows(self, statistic: int = 0) -> Array:
        """The unit of each of a statistic's rows."""
        numbers = self.numbers[statistic]
        return np.arange(self.total) if numbers is None else numbers

    def effective_total(self) -> float:
        """How many units of equal weight and size these are worth."""
        if self.count_alike:
            return self.total
        return effective_number(np.bincount(self.of_rows(), self.batches[0].weights()))

    def class_sizes(self) -> Array:
        """The rows of each class or group, in the target or the prediction, whichever has more."""
        labels = [self.batches[0].columns.get(role) for role in ("target", "prediction")]
        sizes = [np.bincount(it.compact().codes.ravel()) for it in labels if isinstance(it, Coded)]
        return max(sizes, key=len, default=np.empty(0, np.intp))


def units_of(scorer: Scorer, key: Slice) -> Units:
    """Units are numbered by their sorted names, so paired systems number them alike."""
    batches = [scorer.system.units_by_slice(summary)[key] for summary in scorer.summaries]
    role = CLUSTER if CLUSTER in batches[0] else scorer.summaries[0].key

    def number() -> Units:
        names, numbers = numbered(batches, role)
        in_order = np.arange(len(names))
        unless_in_order = [None if np.array_equal(own, in_order) else own for own in numbers]
        return Units(len(names), batches, unless_in_order)

    return batches[0].shared(("numbers", *map(id, batches)), number)


def measured_columns(statistic: Statistic[object, object], batch: Batch) -> Batch:
    """The rows without the columns that only name, place or slice them."""
    read = {"weight", *(() if isinstance(statistic, MeanOf) else statistic.roles(batch.keys()))}
    columns = {
        role: column
        for role, column in batch.columns.items()
        if role in read
        or not (is_carried(role) or role in batch.key_roles or role.startswith(PLACES))
    }
    return Batch(columns, batch.origins, key_roles=batch.key_roles)


@attrs.frozen(eq=False)
class Cells:
    """What gets one count in a resample.

    A cell is one unit, or all the units that are equal, or a seeded group of units.
    """

    #: How many times each cell counts in the data itself.
    sizes: Array
    #: The cell of each unit. None where each unit is a cell.
    of_unit: Array | None = None
    #: Where cells hold equal units: the unit that stands for each.
    examples: Array | None = None

    @property
    def total(self) -> int:
        return len(self.sizes)

    @classmethod
    def of_distinct_units(cls, units: int, seed: int) -> "Cells":
        """Groups that are drawn whole vary as much as their units do, since they are random."""
        if units <= MOST_CELLS:
            return cls(np.ones(units, np.int64))
        return cls(np.ones(GROUPS, np.int64), shuffled_groups(units, GROUPS, seed))

    @classmethod
    def of_equal_units(cls, scorers: Sequence[Scorer], key: Slice) -> "Cells | None":
        """A cell for the units that are equal in every system, or None if few units are."""
        total = units_of(scorers[0], key).total
        most = min(total // 4, max(MOST_CELLS, total // 16))
        if total > MOST_CELLS and scorers[0].metric.per_sample:
            most = _MOST_CELLS_OF_MEANS
        kinds, count = np.zeros(total, np.intp), 1
        for codes in _codes(scorers, key, min(most, _MOST_DISTINCT_NUMBERS)):
            if codes is None:
                return None
            width = int(codes.max()) + 1
            kinds *= width
            kinds += codes
            count *= width
            if count > most:
                distinct = encode(kinds).compact()
                kinds, count = distinct.codes.astype(np.intp), len(distinct.values)
            if count > most:
                return None
        # Cells go in the order of their first units, since codes depend on how the data came.
        firsts = np.full(count, total)
        np.minimum.at(firsts, kinds, np.arange(total))
        order = firsts.argsort()
        of_unit = order.argsort().take(kinds)
        sizes = np.bincount(of_unit)
        return cls(sizes, of_unit, firsts[order[: len(sizes)]])

    def rows(self, batch: Batch, numbers: Array | None) -> tuple[Batch, Array]:
        """The rows to reweight, and the cell of each. ``numbers`` gives each row's unit."""
        if self.examples is not None:
            rows = self.examples if numbers is None else _inverse(numbers).take(self.examples)
            return batch.take(rows), np.arange(self.total)
        if self.of_unit is None:
            return batch, np.arange(batch.size) if numbers is None else numbers
        return batch, self.of_unit if numbers is None else self.of_unit.take(numbers)


def shuffled_groups(items: int, groups: int, seed: int) -> Array:
    """A group for each item, at random, with sizes that differ by at most one."""
    numbers = np.resize(np.arange(groups), items)
    np.random.Generator(np.random.SFC64([seed, 2])).shuffle(numbers)
    return numbers


def _inverse(permutation: Array) -> Array:
    places = np.empty_like(permutation)
    places[permutation] = np.arange(len(permutation))
    return places


def _codes(scorers: Sequence[Scorer], key: Slice, most: int) -> Iterator[Array | None]:
    """Each measured column as small integers in the order of the units, or None if it cannot be."""
    for scorer in scorers:
        units = units_of(scorer, key)
        for statistic, batch, numbers in zip(
            scorer.request.statistics, units.batches, units.numbers, strict=True
        ):
            if units.clustered or batch.size != units.total:
                yield None
            order = slice(None) if numbers is None else _inverse(numbers)
            for column in measured_columns(statistic, batch).columns.values():
                for codes in _column_codes(column, most):
                    yield None if codes is None else codes[order]


def _column_codes(column: Column, most: int) -> Iterator[Array | None]:
    cells = column.codes if isinstance(column, Coded) else column
    if (
        isinstance(cells, np.ndarray)
        and cells.dtype.kind in "biuf"
        and cells[0].size <= _MOST_WIDTH
    ):
        for values in cells.reshape(len(cells), -1).T:
            yield values if isinstance(column, Coded) else _number_codes(values, most)
    else:
        yield None


def _number_codes(values: Array, most: int) -> Array | None:
    """None if there are more than ``most`` distinct numbers."""
    # The first rows settle it at once for a column of measurements, which are all different.
    if len(np.unique(values[: 2 * most + 1])) > most:
        return None
    coded = encode(values).compact()
    return coded.codes if len(coded.values) <= most else None
