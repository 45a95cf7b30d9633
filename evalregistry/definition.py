"""A metric: a formula, what it needs, and what is known about it."""

import functools
import inspect
import math
import re
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypedDict, TypeVar, Unpack

import attrs

from evalregistry.batch import Batch
from evalregistry.columns import Array
from evalregistry.errors import PluginError, Undefined
from evalregistry.functions import KeepColumns, MeanOf
from evalregistry.options import REQUIRED, Option
from evalregistry.rows import Chart, Interval, Paired
from evalregistry.statistic import Options, Statistic

Function = TypeVar("Function", bound=Callable[..., Any])

LOCAL = "local"  # The plugin of metrics that were defined in this process.
_NAME = re.compile(r"[^\W\d]\w*(@k)?")
_MARK = "__evalregistry_metric__"
# So that a function written for scikit-learn needs no wrapper.
_ROLES = {
    "y_true": "target",
    "labels_true": "target",
    "y_pred": "prediction",
    "labels_pred": "prediction",
    "y_score": "score",
    "y_proba": "score",
    "sample_weight": "weight",
}


@attrs.frozen
class Outcome:
    """What a formula returns when a bare number, or a bare dict of columns, is not enough."""

    value: float | Mapping[str, Any]
    notes: Sequence[str] = ()
    #: Numbers that go with the value, such as the threshold at which it is reached.
    details: Mapping[str, float] = attrs.field(factory=dict)


@attrs.frozen
class Evidence:
    """One system's units in one slice, for a metric's own samples, interval or test."""

    #: The metric's first statistic, with its options resolved.
    statistic: Any
    #: That statistic's measured rows, and what it finished them to.
    units: Batch
    finished: Any
    options: Options
    value: float


class Metadata(TypedDict, total=False):
    """What `metric`, `mean_metric` and `register` take besides ``higher_is_better``."""

    name: str
    aliases: Sequence[str]
    range: tuple[float, float]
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
    interval: Callable[[Evidence, float], Interval | None]
    #: A better test of (baseline, system, level) than randomisation, or None likewise.
    test: Callable[[Evidence, Evidence, float], Paired | None]


class _Parameters(NamedTuple):
    builders: list[tuple[Callable[..., Statistic[Any, Any]], list[str]]]  # With their options.
    roles: dict[str, str]  # Parameter by role.
    keywords: list[str]
    options: dict[str, Option]


@attrs.frozen(slots=False, eq=False)
class Metric:
    """A function whose positional parameters are its needs, and keyword-only ones its options."""

    function: Callable[..., Any]
    higher_is_better: bool | None
    name: str = attrs.field()
    per_sample: bool = False
    plugin: str = LOCAL
    aliases: Sequence[str] = ()
    range: tuple[float, float] = (-math.inf, math.inf)
    version: int = 1
    kind: str = "table"
    roles: Mapping[str, str] = attrs.field(factory=dict)
    chart: Chart | None = None
    samples: Callable[[Evidence], Array | None] | None = None
    interval: Callable[[Evidence, float], Interval | None] | None = None
    test: Callable[[Evidence, Evidence, float], Paired | None] | None = None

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

    @property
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
        return [MeanOf(self.full_name, built[0], keywords, self.call)]

    def call(self, finished: Sequence[Any], options: Options) -> Any:
        keywords = {name: options[name] for name in self.parameters.keywords}
        if not (roles := self.parameters.roles):
            return self.function(*finished, **keywords)
        return self.function(**{roles[role]: finished[0][role] for role in finished[0]}, **keywords)

    def formula(self, finished: Sequence[Any], options: Options) -> Any:
        """The metric's outcome, from its finished statistics."""
        if not self.per_sample:
            return self.call(finished, options)
        if math.isnan(mean := finished[0].mean):
            raise Undefined("it is undefined for some of the samples")
        return mean

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle by naming the function: its metadata, which may hold lambdas, comes with it."""
        fields, marked = _fields(self), _marked(self.function)
        known = _fields(marked) if marked else {}
        changes = {
            name: fields[name] for name in fields if fields[name] is not known.get(name, ...)
        }
        return _restored, (self.function, changes)

    @functools.cached_property
    def parameters(self) -> _Parameters:
        found = _Parameters([], {}, [], {})
        required, optional = list[str](), list[str]()
        hints = _hints(self.function)
        for name, parameter in inspect.signature(self.function).parameters.items():
            hint = hints.get(name, Any)
            default = REQUIRED if parameter.default is parameter.empty else parameter.default
            role = self.roles.get(name) or _ROLES.get(name)
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                continue
            if parameter.kind is parameter.KEYWORD_ONLY and not role:
                found.keywords.append(name)
                found.options[name] = Option(name, hint, default)
            elif asked := next(filter(_builds_statistic, getattr(hint, "__metadata__", ())), None):
                options = _options_of(asked)
                found.builders.append((asked, list(options)))
                found.options.update(options | found.options)
            elif default in (REQUIRED, None):
                found.roles[role or name] = name
                (required if default is REQUIRED else optional).append(role or name)
            else:
                raise PluginError(
                    f"{self.name}: the parameter {name!r} would be a column. To make it an option, "
                    f"put '*' before it: def {self.name}(target, prediction, *, {name}=...)."
                )
        if bool(found.roles) == bool(found.builders) or (self.per_sample and found.builders[1:]):
            raise PluginError(
                f"{self.name}: the positional parameters must all be roles, as in "
                "(target, prediction), or all be annotated with statistics (one, in a mean_metric)."
            )
        if found.roles:
            keep = functools.partial(KeepColumns, tuple(required), tuple(optional), self.kind)
            found.builders.append((keep, []))
        return found


@attrs.define(slots=False)
class _Mark:
    """What a decorator leaves on a function. It travels whole with one that is pickled by value."""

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


def _hints(owner: Any) -> dict[str, Any]:
    try:
        return typing.get_type_hints(getattr(owner, "func", owner), include_extras=True)
    except NameError as error:
        raise PluginError(
            f"Cannot read the annotations of {owner!r}: {error}. Import it at the module's top."
        ) from None


def _builds_statistic(marker: Any) -> bool:
    """A statistic's class, or a ``functools.partial`` of it that fixes some fields."""
    built = getattr(marker, "func", marker)
    return isinstance(built, type) and issubclass(built, Statistic)


def _options_of(builder: Any) -> dict[str, Option]:
    built, fixed = getattr(builder, "func", builder), getattr(builder, "keywords", {})
    frozen = attrs.has(built) and built.__setattr__ is not object.__setattr__ and built.__hash__
    if not (frozen and "__attrs_attrs__" in vars(built)):
        raise PluginError(
            f"The statistic {built.__name__} must itself be decorated with @attrs.frozen, "
            "or its fields would not count when statistics are compared."
        )
    hints = _hints(built)
    return {
        field.name: Option(field.name, hints.get(field.name, Any), _default(field.default))
        for field in attrs.fields(built)
        if field.init and field.name not in fixed
    }


def _default(default: Any) -> Any:
    if default is attrs.NOTHING:
        return REQUIRED
    return default.factory() if hasattr(default, "takes_self") else default


def metric_of(function: object) -> Metric:
    """The metric that a decorator attached to a function."""
    found = function if isinstance(function, Metric) else _marked(function)
    if found is None:
        raise PluginError(
            f"{function!r} is not a metric. Decorate it with @er.metric(higher_is_better=...) "
            "or @er.mean_metric(higher_is_better=...)."
        )
    return found


def metrics_in(*modules: object) -> list[Callable[..., Any]]:
    """The marked functions of these modules, as written: an answer for ``evalregistry_metrics``."""
    found = [each for module in modules for each in vars(module).values()]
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

    It returns a number, a dict of columns or an `Outcome`, or raises `Undefined`.
    """
    return _marker(higher_is_better=higher_is_better, **metadata)


def mean_metric(
    *, higher_is_better: bool | None, **metadata: Unpack[Metadata]
) -> Callable[[Function], Function]:
    """Mark a function that gives a value for each unit. The metric is their weighted mean.

    It is called on one batch at a time, with plain columns or with one finished statistic.
    """
    return _marker(higher_is_better=higher_is_better, per_sample=True, **metadata)
