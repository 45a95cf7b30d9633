"""The registry: metrics, adapters and reporters by name."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, TypeVar, Unpack, cast

import attrs

from evalregistry.adapters.base import Adapter
from evalregistry.concurrency import finish_before_fork
from evalregistry.definition.metric import LOCAL, Function, Metadata, Metric, declaring, metric_of
from evalregistry.errors import UsageError, did_you_mean, suggestion, words_of
from evalregistry.registry import loading
from evalregistry.registry.hookspecs import Reporter
from evalregistry.registry.loading import Plugin

Entry = TypeVar("Entry")

# One for all registries, which are seldom changed. A registry then holds no lock, and pickles.
_lock = finish_before_fork(threading.RLock())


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
        #: For a bare name that a builtin has, the full names of what it hides in other plugins.
        self.hidden: dict[str, list[str]] = defaultdict(list)
        #: For a name of ours or of another tool, without its punctuation, what we call the entry.
        self.ours: dict[str, list[str]] = defaultdict(list)
        self.spellings: list[str] = []
        for plugin in sorted(plugins, key=lambda plugin: plugin.precedence):
            for name, entry in named(plugin):
                self.spellings.append(name)
                self.claims[f"{plugin.name}.{name}".casefold()].append((plugin, entry))
                rivals = self.claims[name.casefold()]
                if not rivals or rivals[0][0].precedence == plugin.precedence:
                    rivals.append((plugin, entry))
                elif rivals[0][0].name != LOCAL:
                    self.hidden[name.casefold()].append(f"{plugin.name}.{name}")

    def __contains__(self, name: str) -> bool:
        return name.casefold() in self.claims

    def __getitem__(self, name: str) -> Entry:
        claims = self.claims.get(name.casefold(), [])
        if len(claims) > 1:
            both = " or ".join(f"{plugin.name}.{name}" for plugin, _ in claims)
            raise UsageError(f"Several plugins have a {self.what} {name!r}. Write {both}.")
        if not claims:
            broken = "".join(
                f" The plugin {plugin.name!r} is disabled ({plugin.error})."
                for plugin in self.broken
            )
            raise UsageError(f"There is no {self.what} {name!r}. {self._hint(name)}{broken}")
        return claims[0][1]

    def _hint(self, name: str) -> str:
        plugin, _, bare = name.partition(".")
        if any(key.startswith(f"{plugin.casefold()}.") for key in self.claims):
            name = bare
        # Other tools put words around a name, as in MulticlassAUROC and jaccard_score. The longest
        # run of words that we know says the most.
        words = words_of(name[:100])
        for length in range(len(words), 0, -1):
            for start in range(len(words) - length + 1):
                if found := self.ours.get("".join(words[start : start + length])):
                    return did_you_mean(dict.fromkeys(found))
        many = "`evalregistry list` shows them all." if len(self.spellings) > 20 else None
        return suggestion(name, self.spellings, many)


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
        for metric in [metric for plugin in plugins for metric in plugin.metrics]:
            for other in (metric.name.removesuffix("@k"), *metric.known_as):
                self.metrics.ours["".join(words_of(other))].append(metric.name)
        self.sets = _Names("metric set", plugins, lambda plugin: plugin.sets.items())
        self.reporters = _Names(
            "format", plugins, lambda plugin: [(found.name, found) for found in plugin.reporters]
        )
        ranked = sorted(plugins, key=lambda plugin: plugin.precedence)
        self.adapters = tuple(adapter for plugin in ranked for adapter in plugin.adapters)


class Registry:
    """The installed plugins, loaded on first use, and whatever is registered here alone.

    :param discover: Whether to load the installed plugins. Without them, it starts with no metric.

    >>> registry = er.Registry()
    >>> registry.metric("F1").full_name
    'classification.f1'
    """

    def __init__(self, *, discover: bool = True) -> None:
        self._discover = discover
        self._loaded: _Index | None = None

    @property
    def _index(self) -> _Index:
        with _lock:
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
        return self._index.metrics[self._registered(name)]

    def hidden_by(self, name: str) -> list[str]:
        """The full names of other plugins' metrics that have this name too, if a builtin has it."""
        return self._index.metrics.hidden.get(self._registered(name).casefold(), [])

    def _registered(self, name: str) -> str:
        bare = name.removesuffix("@k")
        spellings = (name, bare, f"{bare}@k")
        return next((found for found in spellings if found in self._index.metrics), bare)

    def metric_set(self, name: str) -> Sequence[str]:
        """The metric strings of a named set, such as ``binary``."""
        return self._index.sets[name]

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
        """Make a function known by name, as a metric. That name wins over any plugin's.

        :param function: One marked with `metric` or `mean_metric`, or any function of whole
            columns.
        :param higher_is_better: True, False or None. Give it for a function that is not marked.
        :param replace: Whether to take a name that was registered before. Running the same
            definition again, as in a notebook, does not need it.
        :param metadata: As for `metric`: ``name``, ``aliases``, ``range``, ``roles`` and so on.
        :returns: A function that works like the given one, and that `evaluate` takes as a metric.

        >>> def worst_error(target, prediction):
        ...     return abs(target - prediction).max()
        >>> _ = er.register(worst_error, higher_is_better=False)
        >>> er.evaluate("worst_error", target=[1, 2], prediction=[1, 5])["worst_error"]
        3.0
        """
        is_marked = higher_is_better is ...  # type: ignore[comparison-overlap]
        if is_marked:
            metric = attrs.evolve(metric_of(function), **metadata)
        else:
            metric = Metric(function, higher_is_better, **metadata)
        metric.parameters  # noqa: B018 (a bad signature should fail now)
        names = {name.casefold() for name in (metric.name, *metric.aliases)}
        with _lock:
            claims = self._index.metrics.claims
            holders = [claim for name in names for claim in claims.get(name, [])]
            rivals = [rival for plugin, rival in holders if plugin.name == LOCAL]
            for rival in rivals:
                if not replace and _definition(rival.function) != _definition(function):
                    raise UsageError(
                        f"{rival.full_name} already has the name {metric.name!r}. "
                        "Pass another name=..., or replace=True."
                    )
            others = [plugin for plugin in self.plugins if plugin.name != LOCAL]
            kept = [old for old in self.metrics if old.plugin == LOCAL and old not in rivals]
            self._loaded = _Index([*others, Plugin(LOCAL, metrics=[*kept, metric])])
        return function if is_marked and not metadata else cast(Function, declaring(metric))

    def add_plugin(self, module: object, name: str) -> None:
        """Add a plugin as if it were installed, as for a test or a notebook.

        :param module: A module, or any object, with hooks marked by ``@er.hookimpl``.
        :param name: What an entry point would call the plugin. ``name.metric`` then finds its
            metric.
        """
        with _lock:
            if name.casefold() in {LOCAL, *(plugin.name.casefold() for plugin in self.plugins)}:
                raise UsageError(f"There is already a plugin {name!r}. Choose another name.")
            self._loaded = _Index([*self.plugins, loading.load(Plugin(name), module)])


def _definition(function: Any) -> object:
    """What stays the same when a function is defined again. Lambdas all share one name."""
    name = getattr(function, "__qualname__", "<lambda>")
    return function if name.endswith("<lambda>") else (function.__module__, name)


default_registry = Registry()
register = default_registry.register
