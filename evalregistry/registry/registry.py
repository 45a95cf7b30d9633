"""The registry: metrics, adapters and reporters by name."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence, Set
from typing import Any, Generic, TypeVar, Unpack, cast

import attrs

from evalregistry.adapters.base import Adapter
from evalregistry.concurrency import finish_before_fork
from evalregistry.definition.metric import LOCAL, Function, Metadata, Metric, declaring, metric_of
from evalregistry.errors import UsageError, did_you_mean, suggestion, words_of
from evalregistry.registry import loading
from evalregistry.registry.hookspecs import Reporter
from evalregistry.registry.loading import PROJECT, Plugin
from evalregistry.registry.outlines import Outline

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
        self._revision = 0

    @property
    def _index(self) -> _Index:
        """What is imported so far. Builtin plugins may still be waiting."""
        with _lock:
            if self._loaded is None:
                # Set first, since a plugin may call `register` while it is being imported.
                self._loaded = _Index([loading.core()])
                try:
                    found = loading.installed() if self._discover else []
                except BaseException:
                    self._loaded = None
                    raise
                self._replace([*self._loaded.plugins, *found])
            return self._loaded

    def _replace(self, plugins: list[Plugin]) -> None:
        self._loaded = _Index(plugins)
        self._revision += 1

    def _index_with(self, is_needed: Callable[[Outline], bool] = lambda _: True) -> _Index:
        """Import the waiting plugins that are needed: by default, all of them."""
        with _lock:
            plugins = self._index.plugins
            needed = [plugin.waiting and is_needed(plugin.waiting) for plugin in plugins]
            if any(needed):
                pairs = zip(plugins, needed, strict=True)
                self._loaded = _Index([loading.imported(it) if now else it for it, now in pairs])
            return self._index

    @property
    def revision(self) -> int:
        """A number that rises whenever something is added."""
        self._index  # noqa: B018 (finding the installed plugins adds them)
        return self._revision

    @property
    def plugins(self) -> list[Plugin]:
        return list(self._index_with().plugins)

    @property
    def outlined(self) -> list[Plugin]:
        """The plugins without importing any more, for their names, versions and outlines."""
        return list(self._index.plugins)

    @property
    def metrics(self) -> list[Metric]:
        return [metric for plugin in self.plugins for metric in plugin.metrics]

    @property
    def adapters(self) -> tuple[Adapter, ...]:
        return self._index_with().adapters

    def adapters_for(self, kinds: Set[str]) -> tuple[Adapter, ...]:
        """The adapters of these kinds of input and of all formats, and perhaps others."""
        if any(plugin.adapters and plugin.distribution != PROJECT for plugin in self.outlined):
            return self.adapters  # Another's adapter may build on any of `Source.adapters`.
        return self._index_with(lambda outline: not kinds.isdisjoint(outline.kinds)).adapters

    @property
    def reporters(self) -> list[Reporter]:
        return [reporter for plugin in self.outlined for reporter in plugin.reporters]

    def metric(self, name: str) -> Metric:
        """Find a metric by its name or an alias, with or without the ending ``@k``."""
        names, spelling = self._metric_names(name)
        return names[spelling]

    def hidden_by(self, name: str) -> list[str]:
        """The full names of other plugins' metrics that have this name too, if a builtin has it."""
        names, spelling = self._metric_names(name)
        return names.hidden.get(spelling.casefold(), [])

    def _metric_names(self, name: str) -> tuple[_Names[Metric], str]:
        """Where to look a metric up, and how it is spelled there."""
        stem, bare = _stem(name), name.removesuffix("@k")
        names = self._index_with(lambda outline: stem in _stems(outline)).metrics
        for spelling in (name, bare, f"{bare}@k"):
            if spelling in names:
                return names, spelling
        return self._index_with().metrics, bare  # The error's hint draws on all plugins.

    def metric_set(self, name: str) -> Sequence[str]:
        """The metric strings of a named set, such as ``binary``."""
        sets = self._index_with(lambda outline: _stem(name) in map(_stem, outline.sets)).sets
        return (sets if name in sets else self._index_with().sets)[name]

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
            others = [plugin for plugin in self.outlined if plugin.name != LOCAL]
            local = [plugin for plugin in self.outlined if plugin.name == LOCAL]
            kept = [old for plugin in local for old in plugin.metrics if old not in rivals]
            self._replace([*others, Plugin(LOCAL, metrics=[*kept, metric])])
        return function if is_marked and not metadata else cast(Function, declaring(metric))

    def add_plugin(self, module: object, name: str) -> None:
        """Add a plugin as if it were installed, as for a test or a notebook.

        :param module: A module, or any object, with hooks marked by ``@er.hookimpl``.
        :param name: What an entry point would call the plugin. ``name.metric`` then finds its
            metric.
        """
        with _lock:
            if name.casefold() in {LOCAL, *(plugin.name.casefold() for plugin in self.outlined)}:
                raise UsageError(f"There is already a plugin {name!r}. Choose another name.")
            self._replace([*self.outlined, loading.load(Plugin(name), module)])


def _stem(name: str) -> str:
    """What all spellings of a name share: it has no plugin, no ``@k`` and no capitals."""
    return name.casefold().rpartition(".")[2].removesuffix("@k")


def _stems(outline: Outline) -> list[str]:
    return [_stem(name) for metric in outline.metrics for name in (metric.name, *metric.aliases)]


def _definition(function: Any) -> object:
    """What stays the same when a function is defined again. Lambdas all share one name."""
    name = getattr(function, "__qualname__", "<lambda>")
    return function if name.endswith("<lambda>") else (function.__module__, name)


default_registry = Registry()
register = default_registry.register
