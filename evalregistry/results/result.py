"""The result of an evaluation: one schema for every family of metrics."""

import functools
import os
import re
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from evalregistry.concurrency import import_polars
from evalregistry.data.columns import objects
from evalregistry.data.labels import as_label
from evalregistry.definition.metric import metric_of
from evalregistry.errors import PluginError, UsageError, by_name, listing, suggestion
from evalregistry.results import serialization
from evalregistry.results.records import (
    Comparison,
    Gate,
    Row,
    SliceValues,
    Spread,
    Table,
    Worst,
    same_table,
)

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes


@attrs.frozen(repr=False)
class Result:
    """Rows of values, the overall ones first, and what was concluded from them."""

    results: list[Row]
    comparisons: list[Comparison] = attrs.field(factory=list)
    spreads: list[Spread] = attrs.field(factory=list)
    worst: list[Worst] = attrs.field(factory=list)
    gates: list[Gate] = attrs.field(factory=list)
    _samples: Table | None = attrs.field(default=None, eq=same_table)
    provenance: dict[str, Any] = attrs.field(factory=dict)

    def __getitem__(self, metric: Any) -> Any:
        """A metric's overall value, or a Polars frame if it gives a table."""
        row = self.get(metric)
        return row.value if row.table is None else frame(row.table)

    def __contains__(self, metric: object) -> bool:
        return declared_name(metric) in self._index

    def get(
        self, metric: Any, system: str | None = None, slice: Mapping[str, Any] | None = None
    ) -> Row:
        """A whole row, by the metric's string as declared."""
        metric = declared_name(metric)
        if not (systems := self._index.get(metric)):
            raise UsageError(f"This result has no {metric!r}. {suggestion(metric, self._index)}")
        if system is None and len(systems) == 1:
            (rows,) = systems.values()
        elif not (rows := systems.get(str(system), {})):
            raise UsageError(f"Pick a system with get({metric!r}, system=...): {listing(systems)}.")
        if row := rows.get(_key(by_name(slice, "slice"))):
            return row
        slices = listing(row.slice for row in rows.values() if row.slice) or "none: pass by=..."
        raise UsageError(f"This result has no slice {slice!r}. It has {slices}.")

    @functools.cached_property
    def _index(self) -> dict[str, dict[str | None, dict[Hashable, Row]]]:
        """The rows by metric, system and slice."""
        index: dict[str, dict[str | None, dict[Hashable, Row]]] = {}
        for row in self.results:
            rows = index.setdefault(row.metric, {}).setdefault(row.system, {})
            rows.setdefault(_key(row.slice), row)
        return index

    @property
    def passed(self) -> bool:
        """Whether every requirement holds."""
        return all(gate.passed for gate in self.gates)

    def samples(self) -> "pl.DataFrame":
        """A row for each unit, with a column for each metric that scores units."""
        if self._samples is None:
            raise UsageError("This result has no per-sample values. Evaluate with samples=True.")
        return frame(self._samples)

    def to_json(self) -> str:
        return serialization.dump(self)

    @classmethod
    def from_json(cls, text: str | bytes) -> "Result":
        return serialization.load(text, cls)

    def to_frame(self) -> "pl.DataFrame":
        """The rows that hold a number, as a long Polars frame."""
        rows = numbers(self.results)
        return frame(
            {
                "metric": objects(row.metric for row in rows),
                "system": objects(row.system for row in rows),
                "slice": objects(slice_text(row.slice) or None for row in rows),
                "value": np.array([row.value for row in rows]),
                "low": np.array([getattr(row.interval, "low", np.nan) for row in rows]),
                "high": np.array([getattr(row.interval, "high", np.nan) for row in rows]),
                "n": np.array([row.n for row in rows]),
                "undefined": objects(row.undefined for row in rows),
            }
        )

    def to_dict(self, prefix: str = "") -> dict[str, float]:
        """The numbers, under keys that any tracker takes: ``ndcg_at_10``, ``f1/country_KR``."""
        flat: dict[str, float] = {}
        repeats: Counter[str] = Counter()
        for row in numbers(self.results):
            own = {"": row.value}
            if row.interval:
                own |= {"_low": row.interval.low, "_high": row.interval.high}
            parts = filter(None, [row.system, row.metric, slice_text(row.slice)])
            key = stem = prefix + "/".join(map(flat_key, parts))
            while any(key + end in flat for end in own):  # "a b" must not overwrite "a/b".
                repeats[stem] += 1
                key = f"{stem}_{repeats[stem] + 1}"
            flat |= {key + end: value for end, value in own.items()}
        return flat

    # The reporters import this module, so the methods that show a result import them late.

    def plot(
        self,
        metric: str,
        ax: "Axes | None" = None,
        *,
        system: str | None = None,
        slice: Mapping[str, Any] | None = None,
    ) -> "Axes":
        """Draw a curve or a matrix, a metric's slices, or the differences between systems.

        ``system`` and ``slice`` pick one curve or matrix; ``system`` also one system's slices.
        """
        from evalregistry.reporters.plots.planning import plot

        return plot(self, metric, ax, system, slice)

    def render(
        self,
        format: str = "table",
        *,
        digits: int | None = None,
        percent: bool = False,
        registry: Any = None,
    ) -> str:
        """The result in a text format: ``table``, ``csv``, ``markdown``, ``latex``, ``html``..."""
        from evalregistry.reporters.output import render

        return render(self, format, digits, percent, registry)

    def write(
        self,
        path: str | os.PathLike[str],
        format: str | None = None,
        *,
        digits: int | None = None,
        percent: bool = False,
        registry: Any = None,
    ) -> None:
        """Write a file in its extension's format. An old one stays until the new one is whole."""
        from evalregistry.reporters.output import write

        write(self, Path(path), format, digits, percent, registry)

    def write_samples(self, path: str | os.PathLike[str]) -> None:
        """Write `samples` as CSV, TSV, JSON, JSON Lines, Parquet or Arrow, by the extension."""
        from evalregistry.reporters.output import write_samples

        write_samples(self, Path(path))

    def __repr__(self) -> str:
        from evalregistry.reporters.terminal import text

        return text(self)

    def _repr_html_(self) -> str:
        from evalregistry.reporters.html import fragment

        return fragment(self)


def declared_name(metric: object) -> str:
    """What a result calls a metric that was declared as a string or as a function."""
    if isinstance(metric, str):
        return metric
    try:
        return metric_of(metric).name
    except PluginError:
        return str(getattr(metric, "__name__", metric))


def numbers(rows: Sequence[Row]) -> list[Row]:
    """The rows of metrics that give a number. Where a table is undefined, it is still no number."""
    tabled = {row.metric for row in rows if row.table is not None or row.chart}
    return [row for row in rows if row.metric not in tabled]


def _key(values: Mapping[str, Any]) -> Hashable:
    return frozenset((name, as_label(value)) for name, value in values.items())


def slice_text(values: SliceValues) -> str:
    return ", ".join(
        f"{name}={'(missing)' if value is None else value}" for name, value in values.items()
    )


def flat_key(text: str) -> str:
    """A metric string in letters, digits, dots and underscores."""
    return re.sub(r"[^\w.-]+", "_", text.replace("@", "_at_")).strip("_") or "_"


def size(table: Table) -> int:
    return len(next(iter(table.values()), ()))


def frame(table: Table) -> "pl.DataFrame":
    polars = import_polars()
    cells = {
        name: column.tolist() if column.dtype == object else column
        for name, column in table.items()
    }
    return polars.DataFrame(cells, strict=False)  # type: ignore[no-any-return]
