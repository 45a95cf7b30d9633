"""One fast, pluggable framework for model evaluation."""

from evalregistry.accumulator import Accumulator
from evalregistry.adapters.arrays import as_array, as_column, column_names
from evalregistry.adapters.opening import open_bytes
from evalregistry.adapters.parts import split_tables
from evalregistry.adapters.tables import read_tables
from evalregistry.adapters.text import text_blocks
from evalregistry.batch import Batch, Origin
from evalregistry.calls import compare, evaluate
from evalregistry.columns import Array, Coded, ColumnType, CustomColumn, all_text, encode, objects
from evalregistry.composer import Composer
from evalregistry.definition import Evidence, Metric, Outcome, mean_metric, metric, metrics_in
from evalregistry.errors import Error, InputError, PluginError, Undefined, UsageError, listing
from evalregistry.forks import import_polars
from evalregistry.hookspecs import Reporter, hookimpl
from evalregistry.inference.intervals import wilson
from evalregistry.labels import Label, as_id, as_label, label_order
from evalregistry.options import Within
from evalregistry.pool import parallel_map, threads
from evalregistry.registry import Registry, default_registry, register
from evalregistry.result import Result
from evalregistry.rows import Chart, Comparison, Gate, Interval, Paired, Row, Spread, Worst
from evalregistry.source import Adapter, Reference, Source, reference
from evalregistry.statistic import KeepParts, Options, Resampler, Statistic, with_weight
from evalregistry.sums import SumRows, Sums

__all__ = [
    "Accumulator",
    "Adapter",
    "Array",
    "Batch",
    "Chart",
    "Coded",
    "ColumnType",
    "Comparison",
    "Composer",
    "CustomColumn",
    "Error",
    "Evidence",
    "Gate",
    "InputError",
    "Interval",
    "KeepParts",
    "Label",
    "Metric",
    "Options",
    "Origin",
    "Outcome",
    "Paired",
    "PluginError",
    "Reference",
    "Registry",
    "Reporter",
    "Resampler",
    "Result",
    "Row",
    "Source",
    "Spread",
    "Statistic",
    "SumRows",
    "Sums",
    "Undefined",
    "UsageError",
    "Within",
    "Worst",
    "all_text",
    "as_array",
    "as_column",
    "as_id",
    "as_label",
    "column_names",
    "compare",
    "default_registry",
    "encode",
    "evaluate",
    "hookimpl",
    "import_polars",
    "label_order",
    "listing",
    "mean_metric",
    "metric",
    "metrics_in",
    "objects",
    "open_bytes",
    "parallel_map",
    "read_tables",
    "reference",
    "register",
    "split_tables",
    "text_blocks",
    "threads",
    "wilson",
    "with_weight",
]
