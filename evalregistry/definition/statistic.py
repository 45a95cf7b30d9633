"""The contract of a statistic: the costly part of an evaluation, shared between metrics."""

import abc
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from typing import Any, ClassVar, Generic, TypeAlias, TypeVar

import attrs
import numpy as np

from evalregistry.data.batch import Batch
from evalregistry.data.columns import Array, ColumnType

State = TypeVar("State")
Value = TypeVar("Value")
Part = TypeVar("Part")
Options: TypeAlias = Mapping[str, Any]
Resampler: TypeAlias = Callable[[Array], Iterable[Value]]

CHUNK_CELLS = 1 << 18


class Statistic(abc.ABC, Generic[State, Value]):
    """Turns batches into states that merge. Subclass it under ``@attrs.frozen``.

    The fields become options of every metric that asks for the statistic, and equal statistics are
    computed once. Mark a field that only `finish` reads with ``eq=False``, so that it does not
    prevent sharing. Only `roles`, `summarize` and `merge` are required:

    >>> @attrs.frozen
    ... class Hits(Statistic):
    ...     def roles(self, available):
    ...         return "target", "prediction"
    ...
    ...     def summarize(self, batch):
    ...         return int((batch["target"] == batch["prediction"]).sum())
    ...
    ...     def merge(self, a, b):
    ...         return a + b
    """

    # Every statistic writes these.

    @abc.abstractmethod
    def roles(self, available: Set[str]) -> tuple[str, ...]:
        """The roles to read, given those on offer. ``weight`` is among them if it can be used."""

    @abc.abstractmethod
    def summarize(self, batch: Batch) -> State:
        """The state of one or more measured rows. States must pickle."""

    @abc.abstractmethod
    def merge(self, a: State, b: State) -> State:
        """Associative and commutative. It may change and return ``a``, but leaves ``b`` alone."""

    # Many statistics need these.

    #: The kind of input, which selects the adapter.
    kind: ClassVar[str] = "table"
    #: The roles to read as something other than labels, such as ``"number"`` or ``"list[id]"``.
    #: A type that ends in ``?`` says that the statistic deals with gaps in that role itself.
    types: ClassVar[Mapping[str, ColumnType]] = {}

    def measure(self, batch: Batch) -> Batch:
        """Check a batch and do the costly work, giving a small row for each unit.

        Return ``batch.derive(...)``, after ``batch.take(...)`` if some rows are not units.
        `summarize` receives any selection of such rows, for slices and resamples. It must not
        fail on them, since small updates are summarized later, together.
        """
        return batch

    def resolve(self, states: Sequence[State], options: Options) -> Options:
        """Check a metric's options against all the data, and give values for the unset ones.

        There is a state for each system under comparison, this system's first. Slices and
        resamples inherit the answer, and it reaches `finish` as this statistic's fields.
        """
        return {}

    def admit(self, units: Batch, options: Options, memory: Any) -> Any:
        """Refuse an update now, if `compute` would refuse its rows whatever follows.

        ``units`` are its measured rows. Rows that have this statistic's `key` are measured only at
        the end, so they come as they were read.

        ``memory`` is what the last accepted call returned, at first None. Leave it as it is, and
        return a new one: the update may yet fail for another reason.
        """
        return memory

    def finish(self, state: State) -> Value:
        """What formulas receive. It leaves the state as it is."""
        return state  # type: ignore[return-value]

    # These describe special units, and how two systems' units compare.

    #: A role whose equal values make several rows one unit. It is read as ids. Where the data has
    #: that role, `measure` gets all rows at once; where it has not, each row is a unit.
    #: With ``"#position"``, each row is a unit and `measure` still gets all of them at once.
    key: ClassVar[str | None] = None
    #: The roles whose columns must keep their number and names from batch to batch. The columns
    #: that `measure` derives always must.
    same_columns: ClassVar[tuple[str, ...]] = ()
    #: The roles that no model gives, such as a patient's event. Compared systems that each read
    #: them from their own data must agree on them, as they must on the target. Rows with a `key`
    #: are checked only for the numeric roles that are named here, so name the target too if all
    #: systems have the same rows of a key, as forecasts of one series do.
    truths: ClassVar[tuple[str, ...]] = ()
    #: False if a measured row means nothing among another system's, as with the ids that a
    #: clustering gives. Comparisons then use the paired bootstrap in place of randomisation.
    swappable: ClassVar[bool] = True

    def on_common_scale(self, batch: Batch) -> Batch:
        """One system's measured rows, before the randomisation test swaps them with another's.

        Override it where systems may use scales of their own, as for scores that only rank.
        """
        return batch

    # These are hints for speed and memory. They never change a value.

    #: False if no state refers to the arrays that `summarize` got, so an update need not be copied.
    keeps_rows: ClassVar[bool] = True

    def chunk_size(self, batch: Batch) -> int:
        """How many rows of this batch make one task for a thread."""
        shapes = [getattr(column, "shape", ())[1:] for column in batch.columns.values()]
        return max(CHUNK_CELLS // max(*map(math.prod, shapes), 1), 1 << 10)

    def summarize_groups(self, batch: Batch, groups: Array, count: int) -> Iterable[State]:
        """The state of each slice. ``groups`` numbers them from 0, and none is empty."""
        return map(self.summarize, split(batch, groups, count))

    def resampler(self, batch: Batch) -> Resampler[Value]:
        """A function from counts (replicates by measured rows) to each replicate's value.

        Override it where reweighting is cheaper than summarizing the drawn rows again.
        """
        rows = np.arange(batch.size)
        return lambda counts: (
            self.finish(self.summarize(batch.take(rows.repeat(drawn)))) for drawn in counts
        )

    def checks_values(self, batch: Batch) -> bool:
        """Return False if any numbers within ±1e100, of this batch's types and widths, are valid.

        Small updates can then be joined before they are checked, unless they bring a new label.
        """
        return True

    def resolver(self) -> "Statistic[Any, Any] | None":
        """The statistic whose states a mean_metric gathers for `resolve`, if any.

        A mean_metric finishes each chunk at once, so only `resolve` needs this statistic's state of
        all the rows. To save that memory, return a statistic with a smaller state that resolves
        alike, or None if there is nothing to resolve.
        """
        return self


@attrs.frozen
class KeepParts(Statistic[list[Part], Value]):
    """A base for a state that is a list of parts: `summarize` gives one, and merging joins them."""

    def merge(self, a: list[Part], b: list[Part]) -> list[Part]:
        a += b
        return a


def measured(statistic: Statistic[Any, Any], batch: Batch) -> Batch:
    """A batch's units, measured once however many metrics ask for them."""
    units = batch.shared(("units", statistic), lambda: statistic.measure(batch))
    units.key_roles = batch.key_roles  # The plugin may have built its batch from scratch.
    return units


def split(batch: Batch, groups: Array, count: int) -> Iterator[Batch]:
    """The rows of each group, in their order."""
    order = groups.astype(np.min_scalar_type(count)).argsort(kind="stable")  # A radix sort.
    ends = np.bincount(groups, minlength=count).cumsum().tolist()
    return map(batch.take(order).take, map(slice, [0, *ends], ends))


def with_weight(available: Set[str], *roles: str) -> tuple[str, ...]:
    """These roles, and ``weight`` if it is on offer: what most `Statistic.roles` return."""
    return (*roles, "weight") if "weight" in available else roles
