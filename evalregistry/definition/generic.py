"""Statistics that serve any family: sums of rows, means of a function, and whole columns."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from typing import Any, NamedTuple

import attrs
import numpy as np

from evalregistry.data.batch import Batch
from evalregistry.data.columns import Array, ColumnType
from evalregistry.definition.statistic import (
    KeepParts,
    Options,
    Resampler,
    Statistic,
    Value,
    measured,
    with_weight,
)
from evalregistry.definition.summed import Summed
from evalregistry.errors import InputError, listing


class Sums(NamedTuple):
    """The weighted sum of the units' rows, and the sum of the weights."""

    total: Any
    weight: float

    @classmethod
    def of(cls, rows: Array, weight: Array | None = None) -> "Sums":
        # einsum adds up narrow rows several times as fast as sum, and starts no BLAS threads.
        if weight is None:
            return cls(np.einsum("i...->...", rows.astype(np.float64, copy=False)), len(rows))
        return cls(np.einsum("i,i...->...", weight, rows), float(weight.sum()))

    @property
    def mean(self) -> Any:
        return self.total / self.weight


@attrs.frozen
class SumRows(Statistic[Sums, Value]):
    """A base whose ``measure`` derives the column ``rows``: a number, or a few, for each unit."""

    def summarize(self, batch: Batch) -> Sums:
        return Sums.of(batch["rows"], batch.get("weight"))

    def merge(self, a: Sums, b: Sums) -> Sums:
        return Sums(a.total + b.total, a.weight + b.weight)

    def summarize_groups(self, batch: Batch, groups: Array, count: int) -> Iterable[Sums]:
        rows, weight = _weighted(batch)
        totals = [np.bincount(groups, column, count) for column in rows.reshape(len(rows), -1).T]
        by_group = np.stack(totals, axis=1).reshape(count, *rows.shape[1:])
        return map(Sums, by_group, np.bincount(groups, weight, count).tolist())

    def resampler(self, batch: Batch) -> Resampler[Value]:
        rows, weight = _weighted(batch)
        if not np.isfinite(rows).all():  # A count of 0 times infinity would give NaN.
            return Statistic.resampler(self, batch)

        def finish(sums: Array) -> Iterator[Value]:
            totals = sums[:, :-1].reshape(len(sums), *rows.shape[1:])
            return map(self.finish, map(Sums, totals, sums[:, -1].tolist()))

        return Summed(np.vstack([rows.reshape(len(rows), -1).T, weight]).T, finish)


def _weighted(batch: Batch) -> tuple[Array, Array]:
    weight = batch.weights()
    return (batch["rows"].T * weight).T, weight


@attrs.frozen
class KeepColumns(KeepParts[Batch, dict[str, Array]]):
    """Keeps whole columns."""

    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    kind: str = "table"  # type: ignore[misc]

    def roles(self, available: Set[str]) -> tuple[str, ...]:
        return (*self.required, *(role for role in self.optional if role in available))

    def measure(self, batch: Batch) -> Batch:
        return batch.derive({role: _widened(batch[role]) for role in self.roles(batch.keys())})

    def summarize(self, batch: Batch) -> list[Batch]:
        return [Batch({role: batch[role] for role in self.roles(batch.keys())})]

    def finish(self, state: list[Batch]) -> dict[str, Array]:
        return dict(Batch.concatenate(state))

    def resolver(self) -> None:
        return None


def _widened(values: Array) -> Array:
    """A user's formula should not wrap around in uint8 or lose digits in float32."""
    if values.dtype.kind == "f":
        return values.astype(np.float64, copy=False)
    if values.dtype.kind in "iu" and (values.dtype != np.uint64 or values.max() < 2**63):
        return values.astype(np.int64, copy=False)
    return values


def check_unmixed(columns: Mapping[str, Array]) -> None:
    """After a function has failed, report a word among numbers, which is the likely cause."""
    for role, cells in columns.items():
        kinds = set(map(type, cells.flat)) if cells.dtype == object else set()
        if str in kinds and kinds & {int, float}:
            words = dict.fromkeys(cell for cell in cells.flat if type(cell) is str)
            raise InputError(f"{role} has {listing(words, 5)} among numbers. Correct the cells.")


@attrs.frozen
class MeanOf(SumRows[Sums]):
    """Sums the value that a function gives each unit of another statistic."""

    name: str
    base: Statistic[Any, Any]
    options: tuple[tuple[str, Any], ...]
    # Not compared, so that accumulators from other processes merge.
    call: Callable[[list[Any], Options], Any] = attrs.field(eq=False)

    @property
    def kind(self) -> str:  # type: ignore[override]
        return self.base.kind

    @property
    def types(self) -> Mapping[str, ColumnType]:  # type: ignore[override]
        return self.base.types

    @property
    def key(self) -> str | None:  # type: ignore[override]
        return self.base.key

    def roles(self, available: Set[str]) -> tuple[str, ...]:
        return with_weight(available, *self.base.roles(available))

    def chunk_size(self, batch: Batch) -> int:
        return self.base.chunk_size(batch)

    def measure(self, batch: Batch) -> Batch:
        base = self.base
        units = measured(base, batch)
        values = np.empty(0)
        if units.size:
            state = units.shared(("state", base), lambda: base.summarize(units))
            finished = units.shared(identity(base), lambda: base.finish(state))
            values = np.asarray(self.call([finished], dict(self.options)), np.float64)
        if values.shape[:1] != (units.size,):
            raise ValueError(
                f"it gave shape {values.shape} for {units.size} samples. A mean_metric returns a "
                "value for each sample; for one value over all of them, use er.metric"
            )
        rows = values.reshape(units.size, -1).mean(axis=1) if values.ndim > 1 else values
        return units.derive({"rows": rows}, units.notes, units.choices)


def identity(statistic: Statistic[Any, Any]) -> tuple[Any, ...]:
    """A key that also tells apart the fields that only ``finish`` reads."""
    fields = attrs.fields(type(statistic))  # type: ignore[arg-type]
    return statistic, *[getattr(statistic, field.name) for field in fields if not field.eq]
