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
    """``plugin.name`` always works; a bare name goes by the plugins' precedence."""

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
            "format", plugins, lambda plugin: [(each.name, each) for each in plugin.reporters]
        )
        ranked = sorted(plugins, key=lambda plugin: plugin.precedence)
        self.adapters = tuple(adapter for plugin in ranked for adapter in plugin.adapters)


class Registry:
    """The installed plugins, loaded on first use, and whatever is registered here alone.

    With ``discover=False`` it starts without any metric.
    """

    def __init__(self, *, discover: bool = True) -> None:
        self._discover = discover
        self._lock = threading.RLock()
        self._loaded: _Index | None = None

    @property
    def _index(self) -> _Index:
        with self._lock:
            if self._loaded is None:
                # What a plugin registers while it is being imported lands here.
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
        """A metric by name. ``x@k`` is the metric registered so, or else ``x``, and vice versa."""
        names = self._index.metrics
        bare = name.removesuffix("@k")
        return names[next((found for found in (name, bare, f"{bare}@k") if found in names), bare)]

    def reporter(self, name: str) -> Reporter:
        return self._index.reporters[name]

    def register(
        self,
        function: Function,
        *,
        higher_is_better: bool | None = ...,  # type: ignore[assignment]
        replace: bool = False,
        **metadata: Unpack[Metadata],
    ) -> Function:
        """Add a marked function, or with ``higher_is_better`` any function of whole columns.

        A name that is taken needs ``replace=True``, unless the same definition is run again.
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
            kept = [each for each in self.metrics if each.plugin == LOCAL and each not in rivals]
            self._loaded = _Index([*others, Plugin(LOCAL, metrics=[*kept, metric])])
        return function

    def add_plugin(self, module: object, name: str) -> None:
        """Add a module or object with hooks, as if it were installed."""
        with self._lock:
            if name.casefold() in {LOCAL, *(plugin.name.casefold() for plugin in self.plugins)}:
                raise UsageError(f"There is already a plugin {name!r}. Choose another name.")
            self._loaded = _Index([*self.plugins, loading.load(Plugin(name), module)])


def _definition(function: Any) -> object:
    name = getattr(function, "__qualname__", "<lambda>")
    return function if name.endswith("<lambda>") else (function.__module__, name)


default_registry = Registry()
register = default_registry.register
