"""The commands, and their help."""

from typing import Any

import click

from evalregistry.cli import catalogue
from evalregistry.cli.declaration import declared, evaluated, inputs_of
from evalregistry.cli.delivery import Delivery
from evalregistry.cli.flags import EVALUATION, OUTPUT, Command, Commands
from evalregistry.cli.scaffold import new_plugin
from evalregistry.cli.streams import progress, show
from evalregistry.cli.systems import matches, named_files
from evalregistry.results.combining import combine, load_result

_RUN = """\
evalregistry run predictions.csv -m accuracy -m f1 --target label --prediction guess
evalregistry run p.parquet -m roc_auc --target y --score a --score b -o 'labels=[cat,dog]'
evalregistry run --target solution.csv:price --prediction mine.csv:price --id id -m rmse
evalregistry run --target qrels.txt --prediction run.txt -m ndcg@10 -m map
evalregistry run --target ref.de --prediction system.de -m bleu --interval 0.95
evalregistry run --target 'HR/{id}.png' --prediction 'SR/{id}x4.png' -m psnr -m ssim
evalregistry run evaluation.toml --by country --require 'f1>=0.8' --output report.html"""
_COMPARE = """\
evalregistry compare --target ref.de --prediction old.de --prediction new.de -m bleu
evalregistry compare scores.csv --target y --score old=p1 --score new=p2 -m roc_auc
evalregistry compare s.csv --target y --score a=p --score b=p -m f1 -o b:threshold=0.6
evalregistry compare long.csv --system model --id id --target y --prediction guess -m f1"""
_REPORT = """\
evalregistry report result.json --output report.html
evalregistry report 'checkpoints/*.json' --output trend.html
evalregistry report result.json --format latex --percent --digits 1"""


@click.group(
    cls=Commands,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Try: evalregistry run FILE -m accuracy --target Y --prediction GUESS\n\n"
    "Exit status: 0 done, 1 a requirement failed, 2 bad input.",
)
@click.version_option(package_name="evalregistry", message="%(package)s %(version)s")
def app() -> None:
    """Evaluate models of tables, rankings, images and language, and find where they fail."""


@app.command(cls=Command, params=[*EVALUATION, *OUTPUT], epilog=_RUN, no_args_is_help=True)
@click.argument("data", nargs=-1)
def run(**flags: Any) -> int:
    """Compute a set of metrics in one pass.

    DATA is table files, a glob, - for standard input, or an evaluation.toml. With a table, the
    roles name its columns. Without, each names a file, a folder or FILE:COLUMN.
    """
    return _evaluate(flags, comparing=False)


@app.command(cls=Command, params=[*EVALUATION, *OUTPUT], epilog=_COMPARE, no_args_is_help=True)
@click.argument("data", nargs=-1)
def compare(**flags: Any) -> int:
    """Test several systems against the first.

    Each --prediction or --score is a system, and NAME= before it names the system. DATA and
    the other flags are those of run.
    """
    return _evaluate(flags, comparing=True)


def _given(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that were typed, in their order, which decides a comparison's baseline."""
    return {name: value for name, value in flags.items() if value not in (None, ())}


def _evaluate(flags: dict[str, Any], comparing: bool) -> int:
    declaration = declared(_given(flags), comparing)
    delivery = Delivery(declaration)
    delivery.check(inputs_of(declaration, flags["data"]))
    with progress() as count:
        result = evaluated(declaration, count)
    delivery.send(result)
    return 0 if result.passed else 1


@app.command(cls=Command, params=list(OUTPUT), epilog=_REPORT, no_args_is_help=True)
@click.argument("results", nargs=-1, required=True)
def report(results: tuple[str, ...], **flags: Any) -> None:
    """Show a saved result in any format, or several side by side.

    RESULTS are files that were written as JSON, globs, or - for standard input. NAME= before a
    file names it.
    """
    files = named_files([file for text in results for file in matches(text)])
    delivery = Delivery(_given(flags))
    delivery.check(files.values())
    if len(files) > 1:
        delivery.send(combine({name.removesuffix(".json"): file for name, file in files.items()}))
    else:
        delivery.send(load_result(*files.values()))


@app.command("list")
@click.argument("words", nargs=-1)
def list_metrics(words: tuple[str, ...]) -> None:
    """List the metrics, or those that mention WORDS."""
    show(lambda width: catalogue.metrics(words, width))


@app.command(no_args_is_help=True)
@click.argument("metric")
def describe(metric: str) -> None:
    """Show a metric's formula, conventions and options."""
    show(lambda width: catalogue.description(metric, width))


@app.command()
def plugins() -> None:
    """List the installed plugins, and why any is disabled."""
    show(catalogue.plugins)


app.add_command(new_plugin)
