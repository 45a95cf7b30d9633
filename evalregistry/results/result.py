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
    Finding,
    Gap,
    Gate,
    Row,
    SampleSize,
    SliceValues,
    Spread,
    Standing,
    Table,
    Worst,
    same_table,
)

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes

# MLflow takes 250 characters, and a file store 255 bytes. This leaves room for "_high".
_MOST_BYTES = 240
_PLAIN = re.compile(r"[\w.-]+(?<!_)")
_BIN = re.compile(r"(\(-inf|\[[-+.\de]+), (inf|[-+.\de]+)\)")


@attrs.frozen(repr=False)
class Result:
    """What an evaluation gives: a `Row` for each metric, system and slice, the overall ones first.

    >>> result = er.evaluate("mae", target=[1, 2], prediction=[2, 5], by={"city": ["Oslo", "Lima"]})
    >>> result["mae"]
    2.0
    >>> result.get("mae", slice={"city": "Lima"}).value
    3.0
    """

    results: list[Row]
    comparisons: list[Comparison] = attrs.field(factory=list)
    spreads: list[Spread] = attrs.field(factory=list)
    worst: list[Worst] = attrs.field(factory=list)
    gates: list[Gate] = attrs.field(factory=list)
    _samples: Table | None = attrs.field(default=None, eq=same_table)
    provenance: dict[str, Any] = attrs.field(factory=dict)
    findings: list[Finding] = attrs.field(factory=list)
    gaps: list[Gap] = attrs.field(factory=list)
    sample_sizes: list[SampleSize] = attrs.field(factory=list)
    leaderboard: list[Standing] = attrs.field(factory=list)

    def __getitem__(self, metric: Any) -> Any:
        """A metric's overall value, or a Polars frame if it gives a table."""
        row = self.get(metric)
        return row.value if row.table is None else frame(row.table)

    def __contains__(self, metric: object) -> bool:
        return declared_name(metric) in self._index

    def get(
        self, metric: Any, system: str | None = None, slice: Mapping[str, Any] | None = None
    ) -> Row:
        """Find one row, with its interval, options and notes.

        :param metric: The string or function by which the metric was declared.
        :param system: The system's name, if the result compares several.
        :param slice: The slice's value in each of its columns, as in ``{"city": "Lima"}``. Without
            it, the row is the overall one.
        """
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

    def titled(self, title: str | None, description: str | None = None) -> "Result":
        """A copy with a heading and a paragraph for its HTML report. Both are saved with it."""
        given = {"title": title, "description": description}
        heading = {name: str(text) for name, text in given.items() if text is not None}
        return attrs.evolve(self, provenance=self.provenance | heading)

    def to_json(self) -> str:
        """The whole result as strict JSON, which `from_json` opens in every later version."""
        return serialization.dump(self)

    @classmethod
    def from_json(cls, text: str | bytes) -> "Result":
        """Open a saved result, from the text that `to_json` gave."""
        return serialization.load(text, cls)

    def to_frame(self) -> "pl.DataFrame":
        """The rows that hold a number, as a long Polars frame.

        Each column that was sliced by has a column here too: ``slice.NAME`` if its name is taken.
        """
        rows = numbers(self.results)
        table = {
            "metric": objects(row.metric for row in rows),
            "system": objects(row.system for row in rows),
            "slice": objects(slice_text(row.slice) or None for row in rows),
            "value": np.array([row.value for row in rows]),
            "low": np.array([getattr(row.interval, "low", np.nan) for row in rows]),
            "high": np.array([getattr(row.interval, "high", np.nan) for row in rows]),
            "n": np.array([row.n for row in rows]),
            "undefined": objects(row.undefined for row in rows),
        }
        for name in dict.fromkeys(name for row in rows for name in row.slice):
            own = f"slice.{name}" if name in table else name
            table[own] = objects(row.slice.get(name) for row in rows)
        return frame(table)

    def to_dict(self, prefix: str = "") -> dict[str, float]:
        """The numbers, under keys that any tracker takes: ``ndcg_at_10``, ``f1/country_KR``.

        An interval adds the keys ``KEY_low`` and ``KEY_high``. Tables are left out. A slice's
        key never depends on the other slices: it ends in a checksum if it cannot spell the value.

        :param prefix: Put before every key, as it is.

        >>> er.evaluate("mae", target=[1, 2], prediction=[2, 5]).to_dict("val_")
        {'val_mae': 2.0}
        """
        flat: dict[str, float] = {}
        repeats: Counter[str] = Counter()
        has_intervals = any(row.interval for row in self.results)
        for row in numbers(self.results):
            own = {"": row.value}
            if row.interval:
                own |= {"_low": row.interval.low, "_high": row.interval.high}
            key = stem = _flat_key_of(row, prefix, has_intervals)
            # The user's own names can still clash, as the systems "a b" and "a/b" do.
            while any(key + end in flat for end in own):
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

        :param metric: The metric as it was declared, as in ``result.plot("roc_curve")``.
        :param ax: The Matplotlib axes to draw on. By default, those of a new figure.
        :param system: Draw only this system's curve, matrix or slices.
        :param slice: Draw only this slice's curve or matrix.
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
        """Return the result as text, as in ``result.render("markdown", digits=2)``.

        :param format: A reporter's name, such as ``table``, ``csv``, ``latex`` or ``html``.
        :param digits: How many decimals to show.
        :param percent: Whether to show ratios as percentages.
        :param registry: Where to find the reporter, if not in the default registry.
        """
        from evalregistry.reporters.output import render
        from evalregistry.reporters.style import Style

        return render(self, format, Style(digits, percent), registry)

    def write(
        self,
        path: str | os.PathLike[str],
        format: str | None = None,
        *,
        digits: int | None = None,
        percent: bool = False,
        registry: Any = None,
    ) -> None:
        """Write the result to a file, as in ``result.write("report.html")``.

        :param path: The file. One that exists is replaced only once the new one is complete.
        :param format: A reporter's name. By default, the file's extension picks it.
        :param digits: As for `render`.
        :param percent: As for `render`.
        :param registry: As for `render`.
        """
        from evalregistry.reporters.output import write
        from evalregistry.reporters.style import Style

        write(self, Path(path), format, Style(digits, percent), registry)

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
    """The rows of metrics that give a number. A table's undefined rows are left out too."""
    tabled = {row.metric for row in rows if row.table is not None or row.chart}
    return [row for row in rows if row.metric not in tabled]


def _key(values: Mapping[str, Any]) -> Hashable:
    return frozenset((name, as_label(value)) for name, value in values.items())


def slice_text(values: SliceValues) -> str:
    return ", ".join(
        f"{name}={'(missing)' if value is None else value}" for name, value in values.items()
    )


def flat_key(text: str) -> str:
    """Spell a metric string as a key that any host takes, in letters, digits and ``._-``.

    >>> er.flat_key("ndcg@10"), er.flat_key("f1(average=macro)")
    ('ndcg_at_10', 'f1_average_macro')
    """
    return re.sub(r"[^\w.-]+", "_", text.replace("@", "_at_")).strip("_") or "_"


def _flat_key_of(row: Row, prefix: str, has_intervals: bool) -> str:
    """The key of a row's value, such as ``new/f1/country_KR``.

    `flat_key` spells "<=50K" and ">50K" alike, so a slice whose value it changes gets a checksum.
    """
    key = "/".join(map(flat_key, filter(None, [row.system, row.metric, slice_text(row.slice)])))
    if not all(_is_spelled(value, has_intervals) for value in row.slice.values()):
        key += _checksum(slice_text(row.slice))
    room = _MOST_BYTES - len(prefix.encode())
    if len(key.encode()) > room:
        ending = _checksum(key)
        key = key.encode()[: max(room - len(ending), 0)].decode(errors="ignore") + ending
    return prefix + key


def _is_spelled(value: object, has_intervals: bool) -> bool:
    """Whether no other value of a column has the same plain key as this one."""
    if value is None:
        return True
    text = str(value)
    if text == "missing" or (has_intervals and text.endswith(("_low", "_high"))):
        return False  # These are how None and the ends of another value's interval are spelled.
    return bool(_PLAIN.fullmatch(text) or _BIN.fullmatch(text))


def _checksum(text: str) -> str:
    import hashlib  # It loads OpenSSL, and few names need a checksum.

    return "_" + hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:8]


def size(table: Table) -> int:
    return len(next(iter(table.values()), ()))


def frame(table: Table) -> "pl.DataFrame":
    polars = import_polars()
    cells = {
        name: column.tolist() if column.dtype == object else column
        for name, column in table.items()
    }
    return polars.DataFrame(cells, strict=False)  # type: ignore[no-any-return]
