"""One fast, pluggable framework for model evaluation."""

from evalregistry.accumulator import Accumulator
from evalregistry.adapters.archives import open_zip
from evalregistry.adapters.base import Adapter, Reference, Source, reference
from evalregistry.adapters.formats.records import read_records
from evalregistry.adapters.ids import pair_by_id
from evalregistry.adapters.memory.arrays import as_array, as_column, as_lists, column_names
from evalregistry.adapters.opening import open_bytes, text_blocks
from evalregistry.adapters.tables.adapter import read_tables
from evalregistry.adapters.tables.files import split_tables, table_header
from evalregistry.composer import Composer, compare, evaluate
from evalregistry.concurrency import import_polars, parallel_map, threads
from evalregistry.data.batch import Batch, Origin
from evalregistry.data.columns import (
    Array,
    Coded,
    ColumnType,
    CustomColumn,
    all_text,
    encode,
    objects,
)
from evalregistry.data.conversions import as_number
from evalregistry.data.labels import Label, as_id, as_label, label_order
from evalregistry.data.lists import Lists, Sparse, written_list
from evalregistry.definition.generic import SumRows, Sums
from evalregistry.definition.metric import Metric, mean_metric, metric, metrics_in
from evalregistry.definition.options import NotNone, Within
from evalregistry.definition.outcomes import Chart, Evidence, Interval, Outcome, Paired
from evalregistry.definition.statistic import KeepParts, Options, Resampler, Statistic, with_weight
from evalregistry.definition.summed import Summed
from evalregistry.errors import (
    Error,
    InputError,
    PluginError,
    Undefined,
    UsageError,
    listing,
    suggestion,
)
from evalregistry.registry.hookspecs import Reporter, hookimpl
from evalregistry.registry.registry import Registry, default_registry, register
from evalregistry.registry.request import Metrics, Request
from evalregistry.results.combining import combine
from evalregistry.results.records import (
    Comparison,
    Finding,
    Gap,
    Gate,
    Row,
    SampleSize,
    Spread,
    Standing,
    Worst,
)
from evalregistry.results.result import Result, flat_key
from evalregistry.scoring.proportions import effective_number, effective_trials, wilson
from evalregistry.scoring.shuffling import shuffle_test
from evalregistry.settings import Roles

__version__ = "0.2.0"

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
    "Finding",
    "Gap",
    "Gate",
    "InputError",
    "Interval",
    "KeepParts",
    "Label",
    "Lists",
    "Metric",
    "Metrics",
    "NotNone",
    "Options",
    "Origin",
    "Outcome",
    "Paired",
    "PluginError",
    "Reference",
    "Registry",
    "Reporter",
    "Request",
    "Resampler",
    "Result",
    "Roles",
    "Row",
    "SampleSize",
    "Source",
    "Sparse",
    "Spread",
    "Standing",
    "Statistic",
    "SumRows",
    "Summed",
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
    "as_lists",
    "as_number",
    "column_names",
    "combine",
    "compare",
    "default_registry",
    "effective_number",
    "effective_trials",
    "encode",
    "evaluate",
    "flat_key",
    "hookimpl",
    "import_polars",
    "label_order",
    "listing",
    "mean_metric",
    "metric",
    "metrics_in",
    "objects",
    "open_bytes",
    "open_zip",
    "pair_by_id",
    "parallel_map",
    "read_records",
    "read_tables",
    "reference",
    "register",
    "shuffle_test",
    "split_tables",
    "suggestion",
    "table_header",
    "text_blocks",
    "threads",
    "wilson",
    "with_weight",
    "written_list",
]
