"""The commands, and their help."""

from pathlib import Path
from typing import Annotated

import typer

from evalregistry.cli import catalogue, flags
from evalregistry.cli.declaration import declared, evaluated, inputs_of
from evalregistry.cli.delivery import Delivery
from evalregistry.cli.streams import progress, show
from evalregistry.gates import load_result
from evalregistry.plugin import own_version

_RUN = r"""[bold]Examples[/]

evalregistry run predictions.csv -m accuracy -m f1 --target label --prediction guess
evalregistry run p.parquet -m roc_auc --target y --score a --score b -o 'labels=\[cat,dog]'
evalregistry run --target solution.csv:price --prediction mine.csv:price --id id -m rmse
evalregistry run --target qrels.txt --prediction run.txt -m ndcg@10 -m map
evalregistry run --target ref.de --prediction system.de -m bleu --interval 0.95
evalregistry run --target 'HR/{id}.png' --prediction 'SR/{id}x4.png' -m psnr -m ssim
evalregistry run evaluation.toml --by country --require 'f1>=0.8' --output report.html"""
_COMPARE = """[bold]Examples[/]

evalregistry compare --target ref.de --prediction old.de --prediction new.de -m bleu
evalregistry compare scores.csv --target y --score old=p1 --score new=p2 -m roc_auc
evalregistry compare s.csv --target y --score a=p --score b=p -m f1 -o b:threshold=0.6
evalregistry compare long.csv --system model --id id --target y --prediction guess -m f1"""
_REPORT = """[bold]Examples[/]

evalregistry report result.json --output report.html
evalregistry report result.json --format latex --percent --digits 1"""

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="rich",
    context_settings={"help_option_names": ["-h", "--help"]},
    help="Evaluate models: classification, regression, clustering, ranking, images and text.",
    epilog="Start with: evalregistry run FILE -m accuracy --target COLUMN --prediction COLUMN\n\n"
    "Exit status: 0 done, 1 a requirement failed, 2 bad input.",
)


def _version(wanted: bool) -> None:
    if wanted:
        show(lambda _: [[(f"evalregistry {own_version()}", "")]])
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command(
    "compare",
    help="Evaluate several systems on the same units, and test each against the first.\n\n"
    "Each --prediction or --score is a system, and NAME= before it names the system.",
    epilog=_COMPARE,
    no_args_is_help=True,
)
@app.command("run", help="Compute a set of metrics in one pass.", epilog=_RUN, no_args_is_help=True)
def _evaluate(
    context: typer.Context,
    data: flags.Data = None,
    metrics: flags.Metrics = None,
    options: flags.Options = None,
    target: flags.Target = None,
    prediction: flags.Prediction = None,
    score: flags.Score = None,
    weight: flags.Weight = None,
    query: flags.Query = None,
    id: flags.Id = None,
    roles: flags.Roles = None,
    missing: flags.Missing = None,
    encoding: flags.Encoding = None,
    by: flags.By = None,
    bins: flags.Bins = None,
    across: flags.Across = None,
    worst: flags.Worst = None,
    interval: flags.Interval = None,
    unit: flags.Unit = None,
    resamples: flags.Resamples = None,
    seed: flags.Seed = None,
    system: flags.System = None,
    test: flags.Test = None,
    require: flags.Require = None,
    baseline: flags.Baseline = None,
    output: flags.Output = None,
    format: flags.Format = None,
    digits: flags.Digits = None,
    percent: flags.Percent = None,
    samples: flags.Samples = None,
    threads: flags.Threads = None,
) -> None:
    # The context has the flags in the order given, which decides the baseline of a comparison.
    given = {name: value for name, value in context.params.items() if value not in (None, (), [])}
    declaration = declared(given, comparing=context.info_name == "compare")
    delivery = Delivery.of(declaration)
    delivery.check(inputs_of(declaration, data or []))
    with progress() as count:
        result = evaluated(declaration, count)
    delivery.send(result)
    raise typer.Exit(0 if result.passed else 1)


@app.command(epilog=_REPORT, no_args_is_help=True)
def report(
    result: Annotated[str, typer.Argument(help="A result saved as JSON, or - for standard input.")],
    output: flags.Output = None,
    format: flags.Format = None,
    digits: flags.Digits = None,
    percent: flags.Percent = None,
) -> None:
    """Show a saved result, in any format."""
    delivery = Delivery([Path(each) for each in output or []], format, digits, bool(percent))
    delivery.check([result])
    delivery.send(load_result(result))


@app.command("list")
def _list(
    words: Annotated[
        list[str] | None, typer.Argument(help="Keep the metrics that mention these words.")
    ] = None,
) -> None:
    """List the metrics, by plugin."""
    show(lambda width: catalogue.metrics(words or [], width))


@app.command(no_args_is_help=True)
def describe(metric: Annotated[str, typer.Argument(help="A name, such as f1 or ndcg@10.")]) -> None:
    """Show a metric's formula, conventions and options."""
    show(lambda width: catalogue.description(metric, width))


@app.command()
def plugins() -> None:
    """List the installed plugins, and why any is disabled."""
    show(catalogue.plugins)
