"""``-m my.py:cost``: a metric from a Python file, which only a flag can ask for."""

import contextlib
import functools
import importlib.util
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from evalregistry.composer import Composer
from evalregistry.definition.metric import metric_of, metrics_in
from evalregistry.errors import Error, PluginError, UsageError, suggestion
from evalregistry.registry.registry import register

IN_FILE = re.compile(r"(?P<path>[^(]+\.py):(?P<metric>(?P<name>\w+).*)", re.DOTALL)


def registered(texts: list[str]) -> list[str]:
    """Register the metrics that these name in files, and give the texts without the files."""
    in_files = {text: found for text in texts if (found := IN_FILE.fullmatch(text))}
    if not in_files:
        return texts
    installed = _installed_names([text for text in texts if text not in in_files])
    functions: dict[str, Any] = {}
    for text, found in in_files.items():
        name, function = found["name"], _function(found["path"], found["name"])
        # A registered name wins, so both would otherwise be computed by the same function.
        if name in installed or functions.setdefault(name, function) is not function:
            raise UsageError(f"{text!r} has the name of another of these metrics. Rename it.")
    for function in functions.values():
        register(function)
    return [in_files[text]["metric"] if text in in_files else text for text in texts]


def _installed_names(texts: list[str]) -> set[str]:
    """The names by which these texts, and the members of their sets, ask for installed metrics."""
    names = set()
    for text in texts:
        with contextlib.suppress(UsageError):  # It may be one that a file is about to register.
            names |= {re.split(r"[(@]", request.text)[0] for request in Composer(text).requests}
    return names


def _function(path: str, name: str) -> Any:
    module = _imported(Path(path).expanduser())
    offered = {metric_of(own).name.removesuffix("@k"): own for own in metrics_in(module)}
    if name not in offered:
        advice = "Decorate it with @er.metric(...) or @er.mean_metric(...)."
        hint = advice if hasattr(module, name) else suggestion(name, offered)
        raise UsageError(f"{path} has no metric {name!r}. {hint}")
    return offered[name]


@functools.cache
def _imported(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"metrics_in_{path}", path)
    if not (path.is_file() and spec and spec.loader):
        raise UsageError(f"There is no file {str(path)!r}. Check the path.")
    module = importlib.util.module_from_spec(spec)
    # Annotations are looked up in sys.modules. As for a script, its neighbours can be imported.
    sys.modules[spec.name] = module
    sys.path.insert(0, str(path.parent.absolute()))
    try:
        spec.loader.exec_module(module)
    except Error:
        raise
    except Exception as error:
        raise PluginError(f"{path} failed: {type(error).__name__}: {error}") from error
    return module
