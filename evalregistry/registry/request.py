"""A metric as declared: found in the registry, with its options converted."""

import functools
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, TypeAlias

import attrs

from evalregistry.definition import metric_string
from evalregistry.definition.metric import Metric, metric_of
from evalregistry.definition.statistic import Options, Statistic
from evalregistry.errors import Error, PluginError, Undefined, UsageError, suggestion
from evalregistry.registry.registry import Registry


@attrs.frozen(slots=False, eq=False)
class Request:
    """One metric of a `Composer`, with its options. Another `Composer` takes it as a metric.

    >>> (request,) = er.Composer("ndcg@10").requests
    >>> request.text, request.options["k"], request.metric.higher_is_better
    ('ndcg@10', 10, True)
    """

    #: The metric as it was declared, which is also what the result calls it.
    text: str
    metric: Metric
    #: The value of every option. None means that it is unset, so that the data decides.
    options: Options
    #: The names of the options that the user has set.
    given: frozenset[str] = frozenset()
    #: What the result should say of how the name was found.
    notes: tuple[str, ...] = ()
    #: Whether only a named set asks for it.
    from_set: bool = False
    #: What the data is summarized to, for this metric.
    statistics: list[Statistic[Any, Any]] = attrs.field(init=False)

    @statistics.default
    def _statistics(self) -> list[Statistic[Any, Any]]:
        try:
            return self.metric.statistics(self.options)
        except ValueError as error:  # From a field's validator.
            raise UsageError(f"{self.text}: {error}") from None

    def with_defaults(self, defaults: Options) -> "Request":
        """A copy in which the unset options have these values."""
        chosen = {
            name: _frozen(value)
            for name, value in defaults.items()
            if value is not None and self.options.get(name, 0) is None
        }
        return _with_options(self, **chosen) if chosen else self

    @property
    def needs_score(self) -> bool:
        """Whether a prediction alone will not do."""
        return any("score" in own.roles({"target", "prediction"}) for own in self.statistics)

    @functools.cached_property
    def signature(self) -> str:
        """A metric string that spells out the plugin, every option and the version."""
        options = {**dict(sorted(self.options.items())), "version": self.metric.version}
        return metric_string.write(self.metric.full_name, options)

    @functools.cached_property
    def blame(self) -> "_Blame":
        """Run the plugin's code within this context, so that any error names the metric."""
        return _Blame(self.text, self.metric.plugin)


Declared: TypeAlias = str | Callable[..., Any] | Metric | Request
Metrics: TypeAlias = Declared | Iterable[Declared]


# Cached, since evaluations in a loop usually resolve their options to the same values.
@functools.lru_cache(64, typed=True)
def _with_options(request: Request, /, **options: Hashable) -> Request:
    return attrs.evolve(request, options={**request.options, **options})


def _frozen(value: Any) -> Any:
    return tuple(value) if type(value) is list else value


@attrs.define
class _Blame:
    """Adds the metric's name to one of our errors, and turns any other into a `PluginError`."""

    text: str
    plugin: str

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if not isinstance(error, Exception) or isinstance(error, MemoryError | Undefined):
            return
        text, plugin = self.text, self.plugin
        if isinstance(error, Error):
            error.args = (f"{text}: {error}",)
            return
        raise PluginError(
            f"The metric {text!r} of the plugin {plugin!r} failed: {type(error).__name__}: {error}"
        ) from error


def listed(items: Any) -> list[Any]:
    """One item or several, as a list. A string counts as one item."""
    return list(items) if not isinstance(items, str) and isinstance(items, Iterable) else [items]


def _members(metrics: Metrics, registry: Registry) -> Iterator[tuple[Declared, bool]]:
    """Each metric, with the named sets expanded, and whether only a set asks for it."""
    declared = listed(metrics)
    for metric in declared:
        if isinstance(metric, str) and metric.startswith("@"):
            yield from ((own, own not in declared) for own in registry.metric_set(metric[1:]))
        else:
            yield metric, False


def requests(metrics: Metrics, options: Options, registry: Registry) -> list[Request]:
    """Look up a metric set. ``options`` fill in what a metric's own string does not set."""
    found: dict[str, Request] = {}
    functions: dict[str, object] = {}
    for declared, from_set in _members(metrics, registry):
        request = _request(declared, options, registry, from_set)
        metric = request.metric
        for key in (request.text, metric.full_name):
            if functions.setdefault(key, metric.function) is not metric.function:
                raise UsageError(f"Two different metrics are named {key!r}. Rename one.")
        found[request.text] = request
    if not found:
        raise UsageError("No metric was given. Name at least one, such as 'accuracy'.")
    for name in options:
        if not any(name in request.options for request in found.values()):
            known = {option for request in found.values() for option in request.options}
            raise UsageError(
                f"None of the metrics has an option {name!r}. {suggestion(name, sorted(known))}"
            )
    return list(found.values())


def _request(declared: Declared, shared: Options, registry: Registry, from_set: bool) -> Request:
    if isinstance(declared, str):
        text, (metric, inline, notes) = declared, _look_up(declared, registry)
    elif isinstance(declared, Request):
        text, metric, notes = declared.text, declared.metric, declared.notes
        inline = {name: declared.options[name] for name in declared.given}
    elif callable(declared) or isinstance(declared, Metric):
        metric, inline, notes = metric_of(declared), {}, ()
        text = metric.name
    else:
        raise UsageError(f"{declared!r:.60} is not a metric. Give names, as in ['f1', 'ndcg@10'].")
    for name in inline:
        if name not in metric.options:
            raise UsageError(
                f"{text}: there is no option {name!r}. {suggestion(name, metric.options)}"
            )
    options, given = {}, {**shared, **inline}
    for name, option in metric.options.items():
        if isinstance(declared, Request) and name in inline:
            options[name] = inline[name]  # Converted already.
        elif name in given:
            options[name] = option.convert(given[name], text)
        elif option.required:
            example = metric.name.removesuffix("@k")
            if name == "k" or ("k" in inline and metric.name.endswith("@k")):
                example += f"@{inline.get('k', 10)}"
            if name != "k":
                example += f"({name}=...)"
            raise UsageError(f"{text} needs the option {name} ({option.accepts}): write {example}.")
        else:
            options[name] = _frozen(option.default)
    return Request(text, metric, options, frozenset(options.keys() & given), notes, from_set)


def _look_up(text: str, registry: Registry) -> tuple[Metric, dict[str, Any], tuple[str, ...]]:
    """The metric that a string names, the options that are written in it, and any notes."""
    name, cutoff, written = metric_string.parse(text)
    name = f"{name}@k" if cutoff else name
    metric = registry.metric(name)
    inline = {key if key in metric.options else key.lower(): written[key] for key in written}
    if cutoff and cutoff.isdigit() and inline.setdefault("k", cutoff) != cutoff:
        raise UsageError(f"{text} gives two cutoffs. Keep the one after '@'.")
    if (version := inline.pop("version", str(metric.version))) != str(metric.version):
        raise UsageError(
            f"{text} asks for version {version}, but the installed metric is version "
            f"{metric.version}, whose values differ. Remove version=, or install that one."
        )
    notes = tuple(
        f"this is {metric.full_name}; for the plugin's metric of that name, write {other}"
        for other in registry.hidden_by(name)
    )
    return metric, inline, notes
