"""Reads what a metric needs, and its options, from its function's signature."""

import functools
import inspect
import typing
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import attrs

from evalregistry.definition.generic import KeepColumns
from evalregistry.definition.options import REQUIRED, Option
from evalregistry.definition.statistic import Statistic
from evalregistry.errors import PluginError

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


class Parameters(NamedTuple):
    #: What builds each statistic, and the options that it takes.
    builders: list[tuple[Callable[..., Statistic[Any, Any]], list[str]]]
    #: For a function of plain columns, the parameter of each role.
    roles: dict[str, str]
    #: The options that the function takes itself.
    keywords: list[str]
    options: dict[str, Option]


def read_parameters(
    function: Callable[..., Any], metric: str, roles: Mapping[str, str], kind: str
) -> Parameters:
    """Sort a function's parameters into statistics, columns and options.

    ``roles`` maps a parameter to its role, where the names differ.
    """
    found = Parameters([], {}, [], {})
    required, optional = list[str](), list[str]()
    hints = _hints(function)
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        hint = hints.get(name, Any)
        default = REQUIRED if parameter.default is parameter.empty else parameter.default
        role = roles.get(name) or _ROLES.get(name)
        may_be_column = default is REQUIRED or default is None
        if parameter.kind is parameter.KEYWORD_ONLY and not (role and may_be_column):
            found.keywords.append(name)
            found.options[name] = Option(name, hint, default)
        elif asked := next(filter(_builds_statistic, getattr(hint, "__metadata__", ())), None):
            options = _options_of(asked)
            found.builders.append((asked, list(options)))
            found.options.update(options | found.options)
        elif may_be_column:
            found.roles[role or name] = name
            (required if default is REQUIRED else optional).append(role or name)
        else:
            raise PluginError(
                f"{metric}: the parameter {name!r} would be a column. To make it an option, "
                f"put '*' before it: def {metric}(target, prediction, *, {name}=...)."
            )
    if bool(found.roles) == bool(found.builders):
        raise PluginError(
            f"{metric}: the positional parameters must all be roles, as in (target, prediction), "
            "or all be annotated with statistics."
        )
    if found.roles:
        keep = functools.partial(KeepColumns, tuple(required), tuple(optional), kind)
        found.builders.append((keep, []))
    return found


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
