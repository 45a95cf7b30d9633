"""Finds and loads plugins, so that a broken one disables only itself."""

import functools
import importlib.metadata
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs
import pluggy

from evalregistry.adapters.base import Adapter
from evalregistry.definition.metric import LOCAL, Metric, metric_of
from evalregistry.errors import PluginError, suggestion
from evalregistry.registry import hookspecs
from evalregistry.registry.hookspecs import Reporter
from evalregistry.registry.outlines import Listed, Outline, OutlineCache

PROJECT = "evalregistry"
CORE = "core"
HOOKS = [name for name in vars(hookspecs) if name.startswith(f"{PROJECT}_")]


@attrs.frozen
class Plugin:
    """What one plugin offers, and where it comes from."""

    name: str
    distribution: str | None = None
    version: str | None = None
    metrics: Sequence[Metric] = ()
    adapters: Sequence[Adapter] = ()
    reporters: Sequence[Reporter] = ()
    sets: Mapping[str, Sequence[str]] = attrs.field(factory=dict)
    #: Why the plugin is disabled.
    error: str | None = None
    #: What its entry point names.
    target: str = ""
    #: For as long as it is not imported and so offers nothing, what it is going to offer.
    waiting: Outline | None = None

    @property
    def outline(self) -> Outline:
        return self.waiting or Outline(
            [Listed(it.name, it.aliases, it.summary, it.higher_is_better) for it in self.metrics],
            self.sets,
            [adapter.kind for adapter in self.adapters],
        )

    @property
    def precedence(self) -> int:
        """Who gets a name that several use: the user (0), a builtin plugin (1) or another (2)."""
        return 0 if self.name == LOCAL else 1 if self.distribution == PROJECT else 2


@functools.cache
def own_version() -> str:
    return importlib.metadata.version(PROJECT)


def core() -> Plugin:
    """The core's own adapters and reporters, loaded through the hooks as a plugin's are."""
    from evalregistry import builtin  # Imported late, since the reporters import the registry.

    return load(Plugin(CORE, PROJECT, own_version()), builtin)


def installed() -> list[Plugin]:
    """The plugin of each entry point. One that fails comes with its ``error``.

    A builtin plugin whose outline is in the cache is not imported yet. Any other is, since it may
    be broken today, or do more on import than its hooks tell.
    """
    plugins = list(_entry_points())
    builtin = [plugin.target for plugin in plugins if plugin.distribution == PROJECT]
    cache = OutlineCache([PROJECT, *builtin])
    saved = cache.read()
    # A module that was imported earlier may be older than its files.
    is_fresh = sys.modules.keys().isdisjoint(builtin)
    plugins = [
        attrs.evolve(plugin, waiting=saved[plugin.name])
        if plugin.distribution == PROJECT and plugin.name in saved
        else imported(plugin)
        for plugin in plugins
    ]
    if is_fresh and not saved:
        cache.write({plugin.name: plugin.outline for plugin in plugins if _can_wait(plugin)})
    return plugins


def _can_wait(plugin: Plugin) -> bool:
    """Whether it is needed only when asked for by name. Formats are found by their extensions."""
    has_formats = plugin.reporters or any(adapter.suffixes for adapter in plugin.adapters)
    return plugin.distribution == PROJECT and not plugin.error and not has_formats


def _entry_points() -> Iterator[Plugin]:
    """The plugins in order, with nothing imported. Of two with one name, the second is disabled."""
    release = functools.cache(_release)  # One distribution may have many plugins.
    plugins = [
        Plugin(point.name, *release(point.dist), target=point.value)
        for point in importlib.metadata.entry_points(group=PROJECT)
    ]
    plugins.sort(key=lambda plugin: (plugin.precedence, plugin.name, plugin.distribution or ""))
    owners: dict[str, str | None] = {CORE: PROJECT, LOCAL: PROJECT}
    for plugin in plugins:
        if (name := plugin.name.casefold()) in owners:
            clash = f"{owners[name]} already has a plugin of that name; rename the entry point"
            yield attrs.evolve(plugin, error=clash)
        else:
            owners[name] = plugin.distribution
            yield plugin


def _release(distribution: importlib.metadata.Distribution | None) -> tuple[str | None, str | None]:
    """A distribution's name and version. Its own properties would each parse the file again."""
    metadata: Any = distribution.metadata if distribution else {}
    return metadata.get("Name"), metadata.get("Version")


def imported(plugin: Plugin) -> Plugin:
    """The plugin of an entry point with what it offers, or with the error that disables it."""
    if plugin.error:
        return plugin
    plugin = attrs.evolve(plugin, waiting=None)
    point = importlib.metadata.EntryPoint(plugin.name, plugin.target, PROJECT)
    try:
        return load(plugin, point.load())
    except (Exception, SystemExit) as error:
        return attrs.evolve(plugin, error=f"{type(error).__name__}: {error}")


def load(plugin: Plugin, module: object) -> Plugin:
    """Call the hooks of a module, or of any object, and return the plugin with what they gave."""
    # A shared manager would call all plugins at once, and one failure would lose all the answers.
    manager = pluggy.PluginManager(PROJECT)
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
    adapters = [_checked(found, "name", "kind", "suffixes", "read") for found in ask("adapters")]
    reporters = [_checked(found, "name", "write") for found in ask("reporters")]
    answers = manager.hook.evalregistry_sets()
    sets = {name: tuple(members) for answer in answers for name, members in answer.items()}
    return attrs.evolve(plugin, metrics=metrics, adapters=adapters, reporters=reporters, sets=sets)


def _checked(found: Any, *attributes: str) -> Any:
    """An instance of what a hook returned, which must have these attributes."""
    found = found() if isinstance(found, type) else found
    if lacking := [name for name in attributes if not hasattr(found, name)]:
        raise PluginError(f"{type(found).__name__} lacks {' and '.join(lacking)}.")
    return found
