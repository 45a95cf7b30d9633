"""The command that starts a plugin package."""

import re
import shlex
import string
from importlib.resources import files
from pathlib import Path

import click

from evalregistry.cli.streams import show, tell
from evalregistry.definition.metric import LOCAL
from evalregistry.errors import UsageError
from evalregistry.registry.loading import PROJECT
from evalregistry.registry.registry import default_registry
from evalregistry.reporters.output import writing
from evalregistry.reporters.style import printable

_NAME = re.compile(rf"(?:{PROJECT}[-_])?([a-z][a-z0-9]*(?:[-_][a-z0-9]+)*)")
# Where each template goes.
_PLACES = {
    "pyproject": "pyproject.toml",
    "readme": "README.md",
    "hooks": "$module/__init__.py",
    "metrics": "$module/metrics.py",
    "tests": "tests/test_metrics.py",
}


@click.command("new-plugin", no_args_is_help=True, short_help="Start a plugin package.")
@click.argument("folder", metavar="NAME", type=Path)
def new_plugin(folder: Path) -> None:
    """Write an installable plugin package, with a metric and its tests.

    NAME is the plugin's name, and the folder to create.
    """
    names = _names(folder.resolve().name)
    with writing(folder):
        if folder.exists() and any(folder.iterdir()):
            raise UsageError(f"{folder} is not empty. Choose another name, or an empty folder.")
        for template, place in _PLACES.items():
            text = (files("evalregistry.cli") / f"templates/{template}.txt").read_text("utf-8")
            path = folder / string.Template(place).substitute(names)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(string.Template(text).substitute(names), "utf-8")
            tell("wrote", path)
    steps = f"cd {shlex.quote(str(folder))} && pip install -e '.[test]' && pytest"
    show(lambda _: [[("Next: ", "dim"), (printable(steps), "")]])


def _names(given: str) -> dict[str, str]:
    if not (match := _NAME.fullmatch(given.lower())):
        raise UsageError(
            f"{given!r} cannot name a plugin. Start with a letter, and use a to z, digits, and "
            "single - or _ between them, as in my-metrics."
        )
    name = match[1].replace("-", "_")
    if name in {LOCAL, PROJECT, *(plugin.name.casefold() for plugin in default_registry.plugins)}:
        raise UsageError(f"There is already a plugin {name!r}. Choose another name.")
    module = f"{PROJECT}_{name}"
    return {"name": name, "module": module, "distribution": module.replace("_", "-")}
