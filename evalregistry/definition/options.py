"""A metric's options: converted from text, and checked, by their annotations."""

import enum
import math
import numbers
import os
import types
import typing
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import attrs

from evalregistry.data.labels import as_group, plain_text
from evalregistry.definition import metric_string
from evalregistry.errors import UsageError, suggestion


class _Required(enum.Enum):
    REQUIRED = "required"


REQUIRED = _Required.REQUIRED


@attrs.frozen
class Within:
    """Bounds a numeric option, as in ``Annotated[float, Within(0, 1)]``."""

    low: float = -math.inf
    high: float = math.inf
    open: bool = False

    def __call__(self, value: float) -> float:
        if not self.low <= value <= self.high or (self.open and value in (self.low, self.high)):
            raise ValueError(value)
        return value

    def __str__(self) -> str:
        if self.high == math.inf:
            return f"above {self.low:g}" if self.open else f"from {self.low:g}"
        words = ("between", "and") if self.open else ("from", "to")
        return f"{words[0]} {self.low:g} {words[1]} {self.high:g}"


@attrs.frozen
class NotNone:
    """For an option whose None means something else in other tools: refuses it, with advice.

    As in ``Annotated[str | None, NotNone("Use ...")]``. Only ``null`` then says that it is unset.
    """

    advice: str


@attrs.frozen
class Option:
    name: str
    annotation: Any
    default: Any = REQUIRED

    @property
    def required(self) -> bool:
        return self.default is REQUIRED

    @property
    def accepts(self) -> str:
        """The values that it takes, in words."""
        return _describe(self.annotation)

    def convert(self, value: object, owner: str) -> Any:
        for mark in getattr(self.annotation, "__metadata__", ()):
            if isinstance(mark, NotNone) and str(value).lower() == "none":
                raise UsageError(f"{owner}: {self.name} cannot be none. {mark.advice}")
        try:
            return _convert(value, self.annotation)
        except (ValueError, TypeError, OverflowError):
            words = _choices(self.annotation)
            hint = "" if str(value) in words else suggestion(str(value), words, otherwise="")
            problem = f"{owner}: {self.name} cannot be {value!r}. It takes {self.accepts}."
            raise UsageError(f"{problem} {hint}".rstrip()) from None


def _choices(annotation: Any) -> list[str]:
    """The fixed words that an option takes, anywhere in its annotation."""
    if annotation is bool:
        return ["true", "false"]
    if isinstance(annotation, enum.EnumType):
        return [str(member.value) for member in annotation.__members__.values()]  # type: ignore[var-annotated]
    if typing.get_origin(annotation) is Literal:
        return list(map(metric_string.write_value, typing.get_args(annotation)))
    return [word for inner in typing.get_args(annotation) for word in _choices(inner)]


def _members(annotation: Any) -> tuple[Any, ...]:
    union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    return typing.get_args(annotation) if union else ()


def _convert(value: Any, annotation: Any) -> Any:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        value = _convert(value, arguments[0])
        for check in filter(callable, arguments[1:]):
            value = check(value)
        return value
    if members := _members(annotation):
        return _first_fit(value, members)
    if origin is Literal:
        return _choice(value, {metric_string.write_value(choice): choice for choice in arguments})
    if (container := origin or annotation) is not str and _is_list(container):
        return tuple(_convert(item, arguments[0] if arguments else Any) for item in _items(value))
    if isinstance(annotation, type) and issubclass(annotation, enum.Enum):
        return _choice(value, {str(choice.value): choice for choice in annotation})
    scalar = value.item() if getattr(value, "ndim", None) == 0 else value
    return _SCALARS.get(annotation, _untyped)(scalar)


def _is_list(container: Any) -> bool:
    return isinstance(container, type) and issubclass(container, Iterable)


def _items(value: Any) -> Iterable[Any]:
    if isinstance(value, str):
        value = metric_string.parse_value(value if value.lstrip().startswith("[") else f"[{value}]")
    return value  # type: ignore[no-any-return]


def _first_fit(value: Any, members: tuple[Any, ...]) -> Any:
    word = value.lower() if type(value) is str else None
    if type(None) in members and (value is None or word == "null"):
        return None
    # Where text is allowed, only a plain number or truth value is read as anything else.
    if str in members and isinstance(value, str):
        read = _untyped(value)
        if type(read) in members:
            return read
        members = tuple(member for member in members if member not in (int, float, bool))
    for member in members:
        if member is not type(None) and not (
            word == "none" and _is_list(typing.get_origin(member))
        ):
            try:
                return _convert(value, member)
            except (ValueError, TypeError):
                continue
    if type(None) in members and word == "none":
        return None
    raise ValueError(value)


def _choice(value: Any, choices: Mapping[str, Any]) -> Any:
    written = metric_string.write_value(getattr(value, "value", value)).casefold()
    for name, choice in choices.items():
        if name.casefold() == written:
            return choice
    raise ValueError(value)


def _integer(value: Any) -> int:
    if not isinstance(value, str) and int(value) != value:
        raise ValueError(value)
    return int(value)


def _real(value: Any) -> float:
    if math.isnan(number := float(value)):
        raise ValueError(value)
    return number


def _string(value: Any) -> str:
    if not isinstance(value, str | numbers.Real | os.PathLike):
        raise TypeError(value)
    return plain_text(value)


def _untyped(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return tuple(map(_untyped, value))
    if type(value) is not str:
        return plain_text(value) if isinstance(value, str) else value
    return None if value == "null" else as_group(value)


_TRUTHS = {"true": True, "false": False, "1": True, "0": False, "yes": True, "no": False}
_SCALARS: dict[Any, Callable[[Any], Any]] = {
    bool: lambda value: _choice(value, _TRUTHS),
    int: _integer,
    float: _real,
    str: _string,
    Path: Path,
}
_WORDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def _describe(annotation: Any) -> str:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        bounds = [str(bound) for bound in arguments[1:] if isinstance(bound, Within)]
        return " ".join([_describe(arguments[0]), *bounds])
    if members := _members(annotation):
        if members == (int, float, str):
            return "a label"
        return " or ".join(_describe(member) for member in members if member is not type(None))
    if origin is Literal:
        *others, last = map(metric_string.write_value, arguments)
        return f"{', '.join(others)} or {last}" if others else last
    if annotation is not str and _is_list(origin or annotation):
        return f"a [list], each {_describe(arguments[0] if arguments else Any)}"
    return "a path" if annotation is Path else _WORDS.get(annotation, "any value")
