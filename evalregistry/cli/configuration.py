"""Reads an ``evaluation.toml``: the arguments of `evaluate` or `compare`, and the output."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import attrs

from evalregistry.adapters.base import STDIN, file_in_place_of_column, reference
from evalregistry.cli.metric_files import IN_FILE
from evalregistry.errors import UsageError, suggestion
from evalregistry.settings import Arguments, Roles

Declaration = dict[str, Any]

VERSION = 1
ROLES = [*(name for name in Roles.__annotations__ if name != "roles"), "system"]
OUTPUT = ("output", "format", "digits", "percent", "samples", "title", "description")
KEYS = [
    *("version", "metrics", "data", "options", "systems", "system", "tasks", "threads", *OUTPUT),
    *(name for name in Arguments.__annotations__ if name not in ("progress", "scheduler")),
]
_SYSTEM_KEYS = [*Roles.__annotations__, "options"]
_TASK_KEYS = [*_SYSTEM_KEYS, "metrics", "data", "systems", "where", "missing", "bins", "worst"]
_LARGEST, _DEEPEST = 1 << 20, 200


def files_of(name: str) -> list[Path]:
    """What a file's name, a glob, ``FILE:COLUMN`` or an ``{id}`` pattern refers to."""
    found = reference(name) or reference(name.replace("{id}", "*"))
    return found.files() if found else []


def load(path: Path, has_data: bool) -> Declaration:
    """Read and check a file. ``has_data``: the command names a table, whose columns roles name."""
    import tomllib

    try:
        with path.open(encoding="utf-8-sig") as file:
            if len(text := file.read(_LARGEST + 1)) > _LARGEST:
                raise UsageError(f"It is longer than {_LARGEST:,} characters.")
        # The parser's memory grows with the square of the number of parts in a dotted key.
        if re.search(rf"(\.[^.,=\n]++){{{_DEEPEST}}}", text):
            raise UsageError(f"A key nests more than {_DEEPEST} levels deep, which is the limit.")
        saved = tomllib.loads(text)
        if (version := saved.pop("version", VERSION)) != VERSION:
            raise UsageError(f"It has version {version!r}, but this evalregistry reads {VERSION}.")
        if "scheduler" in saved:
            raise UsageError(
                "A file cannot name a scheduler, which could run code on this machine. Remove the "
                "key, and give an address that you trust with --scheduler ADDRESS."
            )
        return _Reader(path.parent, has_data or "data" in saved).table(saved, KEYS)
    except OSError as error:
        problem = f"{error.strerror}. Check the path."
    except UnicodeError:
        problem = "It is not UTF-8 text. Save it as UTF-8."
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        problem = (
            f"Not valid TOML: {error}. Put text in straight quotes, as in metrics = ['f1'], "
            "and use single ones around a backslash."
        )
    except UsageError as error:
        problem = str(error)
    raise UsageError(f"{path}: {problem}")


@attrs.frozen
class _Reader:
    folder: Path
    has_data: bool

    def table(self, saved: Declaration, keys: Collection[str]) -> Declaration:
        for key in saved:
            if key not in keys:
                raise UsageError(
                    f"There is no key {key!r}. {suggestion(key, keys)} "
                    "A metric's option goes under [options]."
                )
        return {key: self.value(key, value) for key, value in saved.items() if value != []}

    def value(self, key: str, value: Any) -> Any:
        if key == "systems":
            return {name: self.system(own) for name, own in _table(key, value).items()}
        if key == "roles":
            return {role: self.role(role, own) for role, own in _table(key, value).items()}
        if key == "options":
            return {name: self.option(own) for name, own in _table(key, value).items()}
        if key in ("bins", "where"):
            return _table(key, value)
        if key in ("by", "search"):
            slicings = value if isinstance(value, list) else [value]
            return [self.slicing(",".join(_texts(key, columns))) for columns in slicings]
        if key in ROLES:
            return self.role(key, value)
        if key in ("data", "output"):
            return [self.beside(name) for name in _texts(key, value)]
        if key == "tasks":
            return {name: self.task(name, own) for name, own in _table(key, value).items()}
        if key == "metrics" and any(map(IN_FILE.fullmatch, _texts(key, value))):
            raise UsageError(
                "A file cannot name a metric in a Python file, which would run its code. Give it "
                "on the command line, with -m."
            )
        if key in ("metrics", "require"):
            return _texts(key, value)
        if key == "percent" or (key == "samples" and isinstance(value, bool)):
            return _of_type(key, value, bool, "true or false")
        if key in ("baseline", "samples"):
            return self.beside(_of_type(key, value, str, "a file's name"))
        if key in ("title", "description"):
            return _of_type(key, value, str, "text")
        return _of_type(key, value, str, "a name") if key == "format" else value

    def system(self, own: Any) -> Declaration:
        return self.table(own if isinstance(own, dict) else {"prediction": own}, _SYSTEM_KEYS)

    def task(self, name: str, own: Any) -> Declaration:
        own = _table(f"tasks.{name}", own)
        return attrs.evolve(self, has_data=self.has_data or "data" in own).table(own, _TASK_KEYS)

    def role(self, key: str, value: Any) -> list[str]:
        return [self.column(name) for name in _texts(key, value)]

    def slicing(self, text: str) -> str:
        return ",".join(self.column(part.strip()) for part in text.split(","))

    def column(self, name: str) -> str:
        """A column's name as it is, or a file's name resolved from the TOML file's folder.

        A file that exists only in the working folder is resolved likewise. It is then reported as
        missing, so the result never depends on where the command was run.
        """
        moved = self.beside(name)
        if self.has_data:
            is_file = file_in_place_of_column(name) or ({*name} & {*".:/"} and files_of(moved))
        else:
            is_file = files_of(name) or files_of(moved)
        return moved if is_file else name

    def option(self, value: Any) -> Any:
        is_path = isinstance(value, str) and "/" in value and files_of(self.beside(value))
        return self.beside(value) if is_path else value

    def beside(self, name: str) -> str:
        """A path that is relative to the TOML file, as seen from the working folder."""
        return name if name == str(STDIN) else str(self.folder / os.path.expanduser(name))  # noqa: PTH111


def _of_type(key: str, value: Any, kind: Any, words: str) -> Any:
    if not isinstance(value, kind):
        raise UsageError(f"{key} cannot be {value!r}. It takes {words}.")
    return value


def _table(key: str, value: Any) -> Declaration:
    return dict(_of_type(key, value, dict, f"a table: start one with the line [{key}]"))


def _texts(key: str, value: Any) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [str(_of_type(key, item, str | int, "a name, or a list of names")) for item in items]
