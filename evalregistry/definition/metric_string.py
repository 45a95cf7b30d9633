"""Reads and writes metric strings, such as ``ndcg@10(gain=exponential)``."""

import functools
import json
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeAlias

from evalregistry.errors import UsageError

_HEAD = re.compile(r"\s*([^\W\d][\w.-]*)\s*(?:@\s*(\d{1,18}|[kK])\s*)?")
_KEY = re.compile(r"\s*(\w+)\s*=")
_TEXT = re.compile(r"""\s*(?:("(?:[^"\\]|\\.)*")|'([^']*)'|([^,()\[\]"'=][^,()\[\]=]*))\s*""", re.S)
_PLAIN = re.compile(r"[\w.+/-]+")


class Quoted(str):
    """Text that was in quotes, so it never means an unset option."""


Written: TypeAlias = str | tuple[str, ...]


class Spec(NamedTuple):
    name: str
    cutoff: str | None
    options: Mapping[str, Written]


class _Reader:
    def __init__(self, text: str) -> None:
        self.text, self.at = text, 0

    def fail(self, expected: str) -> UsageError:
        return UsageError(
            f"Cannot read {self.text[:200]!r}: expected {expected} at character {self.at + 1}. "
            "Write a metric as name, name@10 or name(option=value, other=[a,b]), "
            "with quotes around a value that holds a comma, a bracket or '='. "
            "Give each metric a string of its own (its own -m)."
        )

    def match(self, pattern: re.Pattern[str], expected: str) -> re.Match[str]:
        if not (found := pattern.match(self.text, self.at)):
            raise self.fail(expected)
        self.at = found.end()
        return found

    def skip(self, mark: str) -> bool:
        while self.text[self.at : self.at + 1].isspace():
            self.at += 1
        found = self.text.startswith(mark, self.at)
        self.at += found * len(mark)
        return found

    def entries(self, closer: str) -> Iterator[None]:
        """Pause before each entry of a list, for the caller to read it, and pass the commas."""
        while not self.skip(closer):
            yield
            if not (self.skip(",") or self.text.startswith(closer, self.at)):
                raise self.fail(f"',' or {closer!r}")

    def scalar(self) -> str:
        self.skip("")
        double, single, bare = self.match(_TEXT, "a value").groups()
        if bare is not None and bare.strip():
            return bare.strip()
        try:
            return Quoted(single if single is not None else json.loads(double or "", strict=False))
        except ValueError:
            raise self.fail("a value, with any backslash doubled,") from None

    def value(self) -> Written:
        if not self.skip("["):
            return self.scalar()
        return tuple(self.scalar() for _ in self.entries("]"))

    def end(self) -> None:
        if self.text[self.at :].strip():
            raise self.fail("nothing more")


@functools.lru_cache(1024)
def parse(text: str) -> Spec:
    reader = _Reader(text)
    name, cutoff = reader.match(_HEAD, "a metric's name").groups()
    options: dict[str, Written] = {}
    if reader.skip("("):
        for _ in reader.entries(")"):
            key = reader.match(_KEY, "option=value")[1]
            if key in options:
                raise UsageError(f"{text!r} sets {key} twice. Keep one.")
            options[key] = reader.value()
    reader.end()
    return Spec(name, cutoff, options)


def parse_value(text: str) -> Written:
    reader = _Reader(text)
    value = reader.value()
    reader.end()
    return value


def write(name: str, options: Mapping[str, object]) -> str:
    return f"{name}({','.join([f'{key}={write_value(value)}' for key, value in options.items()])})"


def write_value(value: object) -> str:
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, tuple | list):
        return f"[{','.join(map(write_value, value))}]"
    text = str(value)
    plain = _PLAIN.fullmatch(text) and text.lower() != "null"
    return text if plain else json.dumps(text, ensure_ascii=False)
