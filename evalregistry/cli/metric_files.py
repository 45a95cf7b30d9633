"""``-m my.py:cost``: a metric from a Python file, which only a flag can ask for."""

import functools
import importlib.util
import re
import sys
from pathlib import Path
from types import ModuleType

from evalregistry.definition.metric import metric_of, metrics_in
from evalregistry.errors import Error, PluginError, UsageError, suggestion
from evalregistry.registry.registry import register

IN_FILE = re.compile(r"(?P<path>[^(]+\.py):(?P<metric>(?P<name>\w+).*)", re.DOTALL)


def registered(text: str) -> str:
    """If the text names a metric in a file, register that, and give the text without the file."""
    if not (found := IN_FILE.fullmatch(text)):
        return text
    module, name = _imported(Path(found["path"]).expanduser()), found["name"]
    offered = {metric_of(own).name.removesuffix("@k"): own for own in metrics_in(module)}
    if name not in offered:
        advice = "Decorate it with @er.metric(...) or @er.mean_metric(...)."
        hint = advice if hasattr(module, name) else suggestion(name, offered)
        raise UsageError(f"{found['path']} has no metric {name!r}. {hint}")
    register(offered[name])
    return found["metric"]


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
