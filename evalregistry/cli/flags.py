"""The flags that commands share. The core checks their values, as it does for Python."""

from typing import Annotated, Any

import typer

_METRICS, _INPUT, _SLICES = "Metrics", "Input", "Slices"
_INFERENCE, _GATES, _OUTPUT = "Intervals and comparisons", "Requirements", "Output"

One = str | None
Many = list[str] | None


def _flag(panel: str, names: str, help: str) -> Any:
    *flags, value = names.split()
    return typer.Option(*flags, metavar=value, help=help, rich_help_panel=panel, show_default=False)


Data = Annotated[
    Many,
    typer.Argument(
        metavar="DATA",
        help="Table files, a glob, - for standard input, or an evaluation.toml. "
        "Without a table, each role names a file, a folder or FILE:COLUMN.",
        show_default=False,
    ),
]
Metrics = Annotated[
    Many, _flag(_METRICS, "--metric -m METRIC", "f1, ndcg@10 or 'f1(average=macro)'. Repeatable.")
]
Options = Annotated[
    Many,
    _flag(
        _METRICS,
        "--option -o NAME=VALUE",
        "For every metric that has it. SYSTEM:NAME=VALUE is for one system.",
    ),
]
Target = Annotated[
    Many, _flag(_INPUT, "--target COLUMN", "The truth. Repeat for more references or outputs.")
]
Prediction = Annotated[Many, _flag(_INPUT, "--prediction COLUMN", "What the model gave.")]
Score = Annotated[
    Many, _flag(_INPUT, "--score COLUMN", "Probabilities or scores. Repeat for each class.")
]
Weight = Annotated[One, _flag(_INPUT, "--weight COLUMN", "The weight of each row.")]
Query = Annotated[One, _flag(_INPUT, "--query COLUMN", "The query of each row, in a ranking.")]
Id = Annotated[One, _flag(_INPUT, "--id COLUMN", "Names each row. Files are joined on it.")]
Roles = Annotated[Many, _flag(_INPUT, "--role ROLE=COLUMN", "A role that a plugin defines.")]
Missing = Annotated[
    One, _flag(_INPUT, "--missing HOW", "error (default), drop the row, or read NA as a label.")
]
Encoding = Annotated[One, _flag(_INPUT, "--encoding NAME", "Of text files, if not UTF-8: cp949.")]
Threads = Annotated[int | None, _flag(_INPUT, "--threads N", "Default: one for each core.")]
By = Annotated[
    Many, _flag(_SLICES, "--by COLUMN", "Evaluate each group too. Repeatable; A,B crosses two.")
]
Bins = Annotated[
    Many, _flag(_SLICES, "--bins COLUMN=CUTS", "age=10 for ten equal bins, or age=18,40,65.")
]
Across = Annotated[One, _flag(_SLICES, "--across COLUMN", "Mean and deviation over these folds.")]
Worst = Annotated[int | None, _flag(_SLICES, "--worst N", "Show the N worst units.")]
Interval = Annotated[One, _flag(_INFERENCE, "--interval LEVEL", "Add intervals, such as 0.95.")]
Unit = Annotated[One, _flag(_INFERENCE, "--unit COLUMN", "Resample whole patients or documents.")]
Resamples = Annotated[int | None, _flag(_INFERENCE, "--resamples N", "Default: 1000.")]
Seed = Annotated[int | None, _flag(_INFERENCE, "--seed N", "Default: 0.")]
System = Annotated[
    One, _flag(_INFERENCE, "--system COLUMN", "Compare the systems that a long table names.")
]
Test = Annotated[
    One, _flag(_INFERENCE, "--test NAME", "auto (default), randomisation, bootstrap or t.")
]
Require = Annotated[
    Many,
    _flag(
        _GATES, "--require RULE", "Exit 1 unless 'f1>=0.8', 'f1.low>=0.7' or 'f1>=baseline-0.01'."
    ),
]
Baseline = Annotated[One, _flag(_GATES, "--baseline FILE", "The saved result that rules refer to.")]
Output = Annotated[
    Many, _flag(_OUTPUT, "--output FILE", "Write here, in its extension's format. Repeatable.")
]
Format = Annotated[
    One,
    _flag(_OUTPUT, "--format NAME", "table, json, csv, markdown, latex, html, png, svg or pdf."),
]
Digits = Annotated[int | None, _flag(_OUTPUT, "--digits N", "Decimal places. Default: 4.")]
Percent = Annotated[
    bool | None,
    typer.Option(
        "--percent/--no-percent",
        help="Show ratios as percentages.",
        rich_help_panel=_OUTPUT,
        show_default=False,
    ),
]
Samples = Annotated[
    One, _flag(_OUTPUT, "--samples FILE", "Write each unit's values: .csv, .jsonl, .parquet.")
]
