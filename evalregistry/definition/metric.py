"""A metric: a formula, what it needs, and what is known about it."""

import functools
import inspect
import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypedDict, TypeVar, Unpack

import attrs

from evalregistry.data.batch import Batch
from evalregistry.data.columns import Array
from evalregistry.definition.generic import MeanOf, check_unmixed
from evalregistry.definition.options import Option
from evalregistry.definition.outcomes import Chart, Evidence, Interval, Paired
from evalregistry.definition.parameters import Parameters, read_parameters
from evalregistry.definition.statistic import Options, Resampler, Statistic
from evalregistry.errors import PluginError, Undefined

Function = TypeVar("Function", bound=Callable[..., Any])

LOCAL = "local"  # The plugin of metrics that were defined in this process.
_NAME = re.compile(r"[^\W\d]\w*(@k)?")
_MARK = "__evalregistry_metric__"


class Metadata(TypedDict, total=False):
    """What `metric`, `mean_metric` and `register` take besides ``higher_is_better``."""

    name: str
    aliases: Sequence[str]
    #: What other tools call it. Unlike an alias, such a name is refused, with a hint to this one.
    known_as: Sequence[str]
    range: tuple[float, float]
    #: Whether it reads as a percentage, though its range goes past -1 or 1.
    ratio: bool
    #: Raise it whenever the metric's values change.
    version: int
    #: The kind of input that a function of plain columns reads.
    kind: str
    #: Maps a parameter to its role, where the names differ.
    roles: Mapping[str, str]
    #: How to draw the table that the metric returns.
    chart: Chart
    #: A value for each unit, where the default (the formula on one unit's sums) is not wanted.
    samples: Callable[[Evidence], Array | None]
    #: A better interval than the bootstrap at the given level, or None where it does not apply.
    #: It raises `Undefined` to decline, and the row then has that reason in place of an interval.
    #: Or it returns details to add to the row in place of an interval, such as a p-value.
    interval: Callable[[Evidence, float], Interval | Mapping[str, float] | None]
    #: A better test of (baseline, system, level) than the general one. It may do the same.
    test: Callable[[Evidence, Evidence, float], Paired | None]
    #: Whether ``interval`` and ``test`` allow for `Evidence.clusters`, and so are used with them.
    serves_clusters: bool
    #: A few measured rows that a small sample may lack by chance, such as a missed positive.
    #: Resamples then include them with a little weight, and have fractional counts.
    prior: Callable[[Evidence], Batch | None]
    #: A speed hint: a function from counts (replicates by measured rows) to the metric's values.
    resampler: Callable[[Evidence], Resampler[float] | None]


@attrs.frozen(slots=False, eq=False)
class Metric:
    """A function and its metadata. Positional parameters are its inputs, keywords its options."""

    function: Callable[..., Any]
    higher_is_better: bool | None = attrs.field()
    name: str = attrs.field()
    per_sample: bool = False
    plugin: str = LOCAL
    aliases: Sequence[str] = ()
    range: tuple[float, float] = (-math.inf, math.inf)
    ratio: bool = False
    version: int = 1
    kind: str = "table"
    roles: Mapping[str, str] = attrs.field(factory=dict)
    chart: Chart | None = None
    samples: Callable[[Evidence], Array | None] | None = None
    interval: Callable[[Evidence, float], Interval | Mapping[str, float] | None] | None = None
    test: Callable[[Evidence, Evidence, float], Paired | None] | None = None
    known_as: Sequence[str] = ()
    serves_clusters: bool = False
    prior: Callable[[Evidence], Batch | None] | None = None
    resampler: Callable[[Evidence], Resampler[float] | None] | None = None

    @higher_is_better.validator
    def _check_direction(self, _: object, direction: object) -> None:
        if direction not in (True, False, None):
            raise PluginError(f"higher_is_better is True, False or None, not {direction!r}.")

    @name.default
    def _function_name(self) -> str:
        return getattr(self.function, "__name__", "")

    @name.validator
    def _check_name(self, _: object, name: str) -> None:
        if not _NAME.fullmatch(name):
            raise PluginError(f"{name!r} cannot name a metric. Pass name='letters_and_digits'.")

    @property
    def full_name(self) -> str:
        return f"{self.plugin}.{self.name}"

    @property
    def description(self) -> str:
        return inspect.getdoc(self.function) or ""

    @functools.cached_property
    def summary(self) -> str:
        return self.description.partition("\n")[0]

    @property
    def options(self) -> Mapping[str, Option]:
        return self.parameters.options

    def statistics(self, options: Options) -> list[Statistic[Any, Any]]:
        """What the data must be summarized to, under these options."""
        built = [
            build(**{name: options[name] for name in names})
            for build, names in self.parameters.builders
        ]
        if not self.per_sample:
            return built
        keywords = tuple((name, options[name]) for name in self.parameters.keywords)
        mean = MeanOf(self.full_name, built[0], keywords, self.call)
        resolver = built[0].resolver()
        return [mean, resolver] if resolver else [mean]

    def call(self, finished: Sequence[Any], options: Options) -> Any:
        keywords = {name: options[name] for name in self.parameters.keywords}
        if not (roles := self.parameters.roles):
            return self.function(*finished, **keywords)
        (columns,) = finished
        try:
            return self.function(**{roles[role]: columns[role] for role in columns}, **keywords)
        except (TypeError, ValueError):
            check_unmixed(columns)
            raise

    def formula(self, finished: Sequence[Any], options: Options) -> Any:
        """The metric's outcome, from its finished statistics."""
        if not self.per_sample:
            return self.call(finished, options)
        if math.isnan(mean := finished[0].mean):
            raise Undefined("it is undefined for some of the samples")
        return mean

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the function and the fields that differ from its mark, which may hold lambdas."""
        fields, marked = _fields(self), _marked(self.function)
        known = _fields(marked) if marked else {}
        changes = {
            name: fields[name] for name in fields if fields[name] is not known.get(name, ...)
        }
        return _restored, (self.function, changes)

    @functools.cached_property
    def parameters(self) -> Parameters:
        found = read_parameters(self.function, self.name, self.roles, self.kind)
        if self.per_sample and len(found.builders) > 1:
            raise PluginError(f"{self.name}: a mean_metric takes one statistic, not several.")
        if self.per_sample and "weight" in found.roles:
            raise PluginError(
                f"{self.name}: the core weights a mean_metric's values, so weights would count "
                f"twice. Remove the parameter {found.roles['weight']!r}."
            )
        return found


@attrs.define(slots=False)
class _Mark:
    """What a decorator leaves on a function.

    Cloudpickle may send the function with its attributes. The metric then pickles field by field,
    since its own way of pickling refers back to this mark.
    """

    metric: Metric

    def __getstate__(self) -> dict[str, Any]:
        return _fields(self.metric)

    def __setstate__(self, fields: dict[str, Any]) -> None:
        self.metric = Metric(**fields)


def _fields(metric: Metric) -> dict[str, Any]:
    return attrs.asdict(metric, recurse=False)


def _marked(function: object) -> Metric | None:
    mark = getattr(function, _MARK, None)
    return mark.metric if isinstance(mark, _Mark) else None


def _restored(function: object, changes: dict[str, Any]) -> Metric:
    marked = _marked(function)
    return attrs.evolve(marked, **changes) if marked else Metric(**changes)


def metric_of(function: object) -> Metric:
    """The metric that a decorator attached to a function."""
    found = function if isinstance(function, Metric) else _marked(function)
    if found is None:
        raise PluginError(
            f"{function!r} is not a metric. Decorate it with @er.metric(higher_is_better=...) "
            "or @er.mean_metric(higher_is_better=...)."
        )
    return found


def declaring(found: Metric) -> Callable[..., Any]:
    """A stand-in for the metric's function that is marked as this metric.

    The function itself is not marked, since it may be a library's, or registered under two names.
    """
    stand_in = functools.update_wrapper(functools.partial(found.function), found.function)
    setattr(stand_in, _MARK, _Mark(found))
    return stand_in


def metrics_in(*modules: object) -> list[Callable[..., Any]]:
    """The marked functions of these modules, as written: an answer for ``evalregistry_metrics``."""
    found = [value for module in modules for value in vars(module).values()]
    return list(dict.fromkeys(filter(_marked, found)))


def _marker(**fields: Any) -> Callable[[Function], Function]:
    def mark(function: Function) -> Function:
        setattr(function, _MARK, _Mark(Metric(function, **fields)))
        return function

    return mark


def metric(
    *, higher_is_better: bool | None, **metadata: Unpack[Metadata]
) -> Callable[[Function], Function]:
    """Mark a function of whole columns, or of finished statistics, as a metric.

    The function's positional parameters are roles or statistics, and its keyword-only ones are
    options. It returns a number, a dict of columns or an `Outcome`, or raises `Undefined`.

    :param higher_is_better: The metric's direction, or None if neither end is better.
    :param metadata: Its name, range and other :class:`~evalregistry.definition.Metadata`.

    >>> @er.metric(higher_is_better=False)
    ... def largest_error(target, prediction):
    ...     return abs(target - prediction).max()
    >>> er.evaluate(largest_error, target=[1, 2], prediction=[2, 5])["largest_error"]
    3.0
    """
    return _marker(higher_is_better=higher_is_better, **metadata)


def mean_metric(
    *, higher_is_better: bool | None, **metadata: Unpack[Metadata]
) -> Callable[[Function], Function]:
    """Mark a function that gives a value for each unit. The metric is their weighted mean.

    It is called on one batch at a time, with plain columns or with one finished statistic. The
    parameters are those of `metric`.

    >>> @er.mean_metric(higher_is_better=True)
    ... def close(target, prediction, *, within: float = 1):
    ...     return abs(target - prediction) <= within
    >>> er.evaluate(close, target=[1, 2], prediction=[2, 5])["close"]
    0.5
    """
    return _marker(higher_is_better=higher_is_better, per_sample=True, **metadata)
