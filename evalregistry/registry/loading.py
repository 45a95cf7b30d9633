"""Finds and loads plugins, so that a broken one disables only itself."""

import functools
import importlib.metadata
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import attrs
import pluggy

from evalregistry.adapters.base import Adapter
from evalregistry.definition.metric import LOCAL, Metric, metric_of
from evalregistry.errors import PluginError, suggestion
from evalregistry.registry import hookspecs
from evalregistry.registry.hookspecs import Reporter

PROJECT = "evalregistry"
CORE = "core"
HOOKS = [name for name in vars(hookspecs) if name.startswith(f"{PROJECT}_")]


@attrs.frozen
class Plugin:
    name: str
    distribution: str | None = None
    version: str | None = None
    metrics: Sequence[Metric] = ()
    adapters: Sequence[Adapter] = ()
    reporters: Sequence[Reporter] = ()
    #: Why the plugin is disabled.
    error: str | None = None

    @property
    def precedence(self) -> int:
        """The lowest gets a bare name: the user's own, then this distribution's, then others'."""
        return 0 if self.name == LOCAL else 1 if self.distribution == PROJECT else 2


@functools.cache
def own_version() -> str:
    return importlib.metadata.version(PROJECT)


def core() -> Plugin:
    """The table adapters and the reporters, which come through the hooks like any others."""
    from evalregistry import builtin  # Imported late, since the reporters import the registry.

    return load(Plugin(CORE, PROJECT, own_version()), builtin)


def installed() -> Iterator[Plugin]:
    release = functools.cache(_release)  # One distribution may have many plugins.
    points = [
        (Plugin(point.name, *release(point.dist)), point.load)
        for point in importlib.metadata.entry_points(group=PROJECT)
    ]
    points.sort(key=lambda pair: (pair[0].precedence, pair[0].name, pair[0].distribution or ""))
    owners: dict[str, str | None] = {CORE: PROJECT, LOCAL: PROJECT}
    for plugin, module in points:
        if (name := plugin.name.casefold()) in owners:
            clash = f"{owners[name]} already has a plugin of that name; rename the entry point"
            yield attrs.evolve(plugin, error=clash)
        else:
            owners[name] = plugin.distribution
            yield _contained(plugin, module)


def _release(distribution: importlib.metadata.Distribution | None) -> tuple[str | None, str | None]:
    """Its name and version, from one reading of its metadata."""
    metadata: Any = distribution.metadata if distribution else {}
    return metadata.get("Name"), metadata.get("Version")


def _contained(plugin: Plugin, module: Callable[[], object]) -> Plugin:
    try:
        return load(plugin, module())
    except (Exception, SystemExit) as error:
        return attrs.evolve(plugin, error=f"{type(error).__name__}: {error}")


def load(plugin: Plugin, module: object) -> Plugin:
    """Ask a module, or any object, for what its hooks give."""
    manager = pluggy.PluginManager(PROJECT)  # One each: a manager calls all its plugins or none.
    manager.add_hookspecs(hookspecs)
    manager.register(module)
    for name in dir(module):
        marked = manager.parse_hookimpl_opts(module, name)
        if marked is not None and (marked.get("specname") or name) not in HOOKS:
            raise PluginError(f"{name} is not a hook. {suggestion(name, HOOKS)}")
        if marked is None and name in HOOKS:
            raise PluginError(f"{name} lacks the decorator @evalregistry.hookimpl.")

    def ask(hook: str) -> list[Any]:
        return [item for answer in getattr(manager.hook, f"{PROJECT}_{hook}")() for item in answer]

    metrics = [attrs.evolve(metric_of(found), plugin=plugin.name) for found in ask("metrics")]
    names = [name.casefold() for metric in metrics for name in (metric.name, *metric.aliases)]
    if repeated := {name for name in names if names.count(name) > 1}:
        raise PluginError(f"It has two metrics named {min(repeated)!r}.")
    adapters = [_having(found, "name", "kind", "suffixes", "read") for found in ask("adapters")]
    reporters = [_having(found, "name", "write") for found in ask("reporters")]
    return attrs.evolve(plugin, metrics=metrics, adapters=adapters, reporters=reporters)


def _having(found: Any, *attributes: str) -> Any:
    found = found() if isinstance(found, type) else found
    if lacking := [name for name in attributes if not hasattr(found, name)]:
        raise PluginError(f"{type(found).__name__} lacks {' and '.join(lacking)}.")
    return found
