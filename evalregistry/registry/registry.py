"""The registry: metrics, adapters and reporters by name."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar, Unpack

import attrs

from evalregistry.adapters.base import Adapter
from evalregistry.definition.metric import LOCAL, Function, Metadata, Metric, metric_of
from evalregistry.errors import UsageError, suggestion
from evalregistry.registry import loading
from evalregistry.registry.hookspecs import Reporter
from evalregistry.registry.loading import Plugin

Entry = TypeVar("Entry")


class _Names(Generic[Entry]):
    """Finds metrics or reporters by name, in any letter case.

    ``plugin.name`` always works. A bare name belongs to the plugin that comes first by precedence,
    and is refused as ambiguous if several come first.
    """

    def __init__(
        self,
        what: str,
        plugins: list[Plugin],
        named: Callable[[Plugin], Iterable[tuple[str, Entry]]],
    ) -> None:
        self.what, self.broken = what, [plugin for plugin in plugins if plugin.error]
        self.claims: dict[str, list[tuple[Plugin, Entry]]] = defaultdict(list)
        self.spellings: list[str] = []
        for plugin in sorted(plugins, key=lambda plugin: plugin.precedence):
            for name, entry in named(plugin):
                self.spellings.append(name)
                self.claims[f"{plugin.name}.{name}".casefold()].append((plugin, entry))
                rivals = self.claims[name.casefold()]
                if not rivals or rivals[0][0].precedence == plugin.precedence:
                    rivals.append((plugin, entry))

    def __contains__(self, name: str) -> bool:
        return name.casefold() in self.claims

    def __getitem__(self, name: str) -> Entry:
        claims = self.claims.get(name.casefold(), [])
        if len(claims) > 1:
            both = " or ".join(f"{plugin.name}.{name}" for plugin, _ in claims)
            raise UsageError(f"Several plugins have a {self.what} {name!r}. Write {both}.")
        if not claims:
            plugin, _, bare = name.partition(".")
            is_full = any(key.startswith(f"{plugin.casefold()}.") for key in self.claims)
            many = "`evalregistry list` shows them all." if len(self.spellings) > 20 else None
            hint = suggestion(bare if is_full else name, self.spellings, many)
            broken = "".join(
                f" The plugin {plugin.name!r} is disabled ({plugin.error})."
                for plugin in self.broken
            )
            raise UsageError(f"There is no {self.what} {name!r}. {hint}{broken}")
        return claims[0][1]


class _Index:
    """What some plugins offer. It never changes: a registry replaces it to add something."""

    def __init__(self, plugins: list[Plugin]) -> None:
        self.plugins = plugins
        self.metrics = _Names(
            "metric",
            plugins,
            lambda plugin: [
                (name, metric)
                for metric in plugin.metrics
                for name in (metric.name, *metric.aliases)
            ],
        )
        self.reporters = _Names(
            "format", plugins, lambda plugin: [(found.name, found) for found in plugin.reporters]
        )
        ranked = sorted(plugins, key=lambda plugin: plugin.precedence)
        self.adapters = tuple(adapter for plugin in ranked for adapter in plugin.adapters)


class Registry:
    """The installed plugins, loaded on first use, and whatever is registered here alone.

    Args:
        discover: Whether to load the installed plugins. Without them, it starts with no metric.

    >>> registry = er.Registry()
    >>> registry.metric("F1").full_name
    'classification.f1'
    """

    def __init__(self, *, discover: bool = True) -> None:
        self._discover = discover
        self._lock = threading.RLock()
        self._loaded: _Index | None = None

    @property
    def _index(self) -> _Index:
        with self._lock:
            if self._loaded is None:
                # Set first, since a plugin may call `register` while it is being imported.
                self._loaded = _Index([loading.core()])
                try:
                    found = list(loading.installed()) if self._discover else []
                except BaseException:
                    self._loaded = None
                    raise
                self._loaded = _Index([*self._loaded.plugins, *found])
            return self._loaded

    @property
    def revision(self) -> object:
        """A token that changes whenever something is added."""
        return self._index

    @property
    def plugins(self) -> list[Plugin]:
        return list(self._index.plugins)

    @property
    def metrics(self) -> list[Metric]:
        return [metric for plugin in self._index.plugins for metric in plugin.metrics]

    @property
    def adapters(self) -> tuple[Adapter, ...]:
        return self._index.adapters

    @property
    def reporters(self) -> list[Reporter]:
        return [reporter for plugin in self._index.plugins for reporter in plugin.reporters]

    def metric(self, name: str) -> Metric:
        """Find a metric by its name or an alias, with or without the ending ``@k``."""
        names = self._index.metrics
        bare = name.removesuffix("@k")
        return names[next((found for found in (name, bare, f"{bare}@k") if found in names), bare)]

    def reporter(self, name: str) -> Reporter:
        """Find a reporter by the name of its format."""
        return self._index.reporters[name]

    def register(
        self,
        function: Function,
        *,
        higher_is_better: bool | None = ...,  # type: ignore[assignment]
        replace: bool = False,
        **metadata: Unpack[Metadata],
    ) -> Function:
        """Make a function known by name, as a metric, and return it.

        Args:
            function: One marked with `metric` or `mean_metric`, or any function of whole columns.
            higher_is_better: True, False or None. Give it for a function that is not marked.
            replace: Whether to take a name that is in use. Running the same definition again, as
                in a notebook, does not need it.
            metadata: As for `metric`: ``name``, ``aliases``, ``range``, ``roles`` and so on.

        >>> def worst_error(target, prediction):
        ...     return abs(target - prediction).max()
        >>> _ = er.register(worst_error, higher_is_better=False)
        >>> er.evaluate("worst_error", target=[1, 2], prediction=[1, 5])["worst_error"]
        3.0
        """
        if higher_is_better is ...:  # type: ignore[comparison-overlap]
            metric = attrs.evolve(metric_of(function), **metadata)
        else:
            metric = Metric(function, higher_is_better, **metadata)
        metric.parameters  # noqa: B018 (a bad signature should fail now)
        names = {name.casefold() for name in (metric.name, *metric.aliases)}
        with self._lock:
            claims = self._index.metrics.claims
            rivals = [rival for name in names for _, rival in claims.get(name, [])]
            for rival in rivals:
                if not replace and _definition(rival.function) != _definition(function):
                    raise UsageError(
                        f"{rival.full_name} already has the name {metric.name!r}. "
                        "Pass another name=..., or replace=True."
                    )
            others = [plugin for plugin in self.plugins if plugin.name != LOCAL]
            kept = [old for old in self.metrics if old.plugin == LOCAL and old not in rivals]
            self._loaded = _Index([*others, Plugin(LOCAL, metrics=[*kept, metric])])
        return function

    def add_plugin(self, module: object, name: str) -> None:
        """Add a plugin as if it were installed, as for a test or a notebook.

        Args:
            module: A module, or any object, with hooks marked by ``@er.hookimpl``.
            name: What an entry point would call the plugin. ``name.metric`` then finds its metric.
        """
        with self._lock:
            if name.casefold() in {LOCAL, *(plugin.name.casefold() for plugin in self.plugins)}:
                raise UsageError(f"There is already a plugin {name!r}. Choose another name.")
            self._loaded = _Index([*self.plugins, loading.load(Plugin(name), module)])


def _definition(function: Any) -> object:
    """What stays the same when a function is defined again. Lambdas all share one name."""
    name = getattr(function, "__qualname__", "<lambda>")
    return function if name.endswith("<lambda>") else (function.__module__, name)


default_registry = Registry()
register = default_registry.register
