"""The flags that commands share, under Python's names. The core checks their values."""

import itertools

import click

from evalregistry.errors import UsageError, listing

_NAMES = {"metric": "metrics", "option": "options", "role": "roles"}


def _one_column(context: click.Context, flag: click.Parameter, names: tuple[str, ...]) -> object:
    """Refuse ``--weight a --weight b``, of which Click would keep only b."""
    if len(set(names)) > 1:
        raise UsageError(f"{flag.opts[0]} takes one column, not {listing(names)}. Keep one.")
    return names[0] if names else None


class Flag(click.Option):
    """A flag declared by its usage, such as ``--by COLUMN...``. The dots let it be repeated."""

    def __init__(self, section: str, usage: str, help: str) -> None:
        names = [word for word in usage.split() if word.startswith("-")]
        value = None if usage.split()[-1] in names else usage.split()[-1]
        name = names[-1].partition("/")[0].removeprefix("--").replace("-", "_")
        super().__init__(
            [*names, _NAMES.get(name, name)],
            metavar=value and value.removesuffix("..."),
            multiple=usage.endswith(("...", "COLUMN")),
            callback=_one_column if value == "COLUMN" else None,
            type=int if value == "N" else None,
            is_flag=value is None,
            default=None,
            help=help + " Repeatable." * (usage.endswith("...") and "Repeat" not in help),
        )
        self.section = section


class Command(click.Command):
    """A command whose help groups the flags in sections, and ends with lines of examples."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            name = error.option_name.lstrip("-")
            if len(name) == 1 or EVALUATION[0] not in self.params:
                raise
            raise UsageError(
                f"{error.format_message()} A metric's option is set with -o {name}=VALUE, and "
                f"another role with --role {name}=COLUMN."
            ) from None

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        flags = [param for param in self.params if isinstance(param, Flag)]
        for section, own in itertools.groupby(flags, lambda flag: flag.section):
            with formatter.section(click.style(section, bold=True)):
                records = filter(None, (flag.get_help_record(ctx) for flag in own))
                formatter.write_dl([(usage.ljust(23), help) for usage, help in records])

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section(click.style("Examples", bold=True)):
            formatter.write("".join(f"  {line}\n" for line in str(self.epilog).splitlines()))


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # As declared, the most used first.


def _flags(sections: dict[str, dict[str, str]]) -> list[Flag]:
    return [Flag(title, *flag) for title, flags in sections.items() for flag in flags.items()]


EVALUATION = _flags(
    {
        "Metrics": {
            "-m --metric METRIC...": "Such as f1, ndcg@10, 'f1(average=macro)', a set such as "
            "@binary, or my.py:cost from a file.",
            "-o --option NAME=VALUE...": "For every metric that has it. "
            "SYSTEM:NAME=VALUE is for one system.",
        },
        "Input": {
            "--target COLUMN...": "The truth. Repeat for more references or outputs.",
            "--prediction COLUMN...": "What the model gave.",
            "--score COLUMN...": "Probabilities or scores. For several classes: A,B or 'p_*'.",
            "--weight COLUMN": "The weight of each row.",
            "--query COLUMN...": "Each row's query in a ranking, or its question or rated item.",
            "--id COLUMN...": "Names each row, and joins files. Repeat it for an id of several "
            "columns. A=B joins columns of two names, @index joins on a saved index, and "
            "@position pairs rows in order.",
            "--role ROLE=COLUMN...": "Any other role, such as group=sex. new:lower=low gives it to "
            "the system new only.",
            "--where COLUMN=VALUE...": "Evaluate only the rows with this value.",
            "--missing HOW": "error (default); wrong: a missing prediction counts as wrong; "
            "drop the row; label: NA is a label.",
            "--encoding NAME": "Of text files that are not UTF-8, such as cp949.",
        },
        "Slices and samples": {
            "--by COLUMN...": "Evaluate each group too. A,B crosses two columns.",
            "--bins COLUMN=CUTS...": "age=10 for ten equal bins, age=18,40,65 or date=month.",
            "--across COLUMN": "The mean and standard deviation over these folds.",
            "--worst N": "Show the N worst rows, segments, queries or images.",
            "--samples FILE": "Write each sample's values, as .csv, .jsonl or .parquet.",
        },
        "Intervals and comparisons": {
            "--interval LEVEL": "Add intervals at this level, such as 0.95.",
            "--interval-method NAME": "auto (default), or a textbook one: bootstrap or delong.",
            "--unit COLUMN": "Each row's cluster, such as its patient, to resample whole.",
            "--resamples N": "Default: 1000.",
            "--seed N": "Default: 0.",
            "--system COLUMN": "Compare the systems that a long table names.",
            "--pairs WHICH": "baseline (default), or all to test every pair and rank the systems.",
            "--test NAME": "auto (default), randomisation, bootstrap or t.",
        },
        "Diagnosis": {
            "--search COLUMN...": "Find weak slices of these columns: A,B or all.",
            "--gaps": "With --by: the best and the worst slice, and whether they truly differ.",
            "--detect DIFFERENCE": "In a comparison: the units needed to see this difference.",
            "--power CHANCE": "The chance of seeing it. Default: 0.8.",
        },
        "Requirements": {
            "--require RULE...": "Exit with 1 unless it holds: 'f1>=0.8', 'f1.low>=0.75', "
            "'f1>=baseline-0.01', 'recall.worst>=0.8', 'recall[sex=F]>=0.8' or 'f1.p<0.05'.",
            "--baseline FILE": "The saved result that rules refer to.",
            "--baseline-data HOW": "same (default), or any to accept a baseline with another n.",
        },
        "Work": {
            "--threads N": "Default: one for each core.",
            "--scheduler ADDRESS": "Evaluate on the workers of this Dask scheduler.",
        },
    }
)
OUTPUT = _flags(
    {
        "Output": {
            "--output FILE...": "Write there, in the format of the extension.",
            "--format NAME": "table, json, csv, markdown, latex, html, png, svg or pdf.",
            "--title TEXT": "The heading of an HTML report.",
            "--description TEXT": "A paragraph under it.",
            "--digits N": "Decimal places. Default: 4, or 2 in a percentage.",
            "--percent/--no-percent": "Show ratios as percentages.",
        }
    }
)
