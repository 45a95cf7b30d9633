"""Merges the flags with an ``evaluation.toml`` into the arguments of `evaluate` or `compare`.

A declaration is a dict under the names of those arguments. Every role in it is a list of strings.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from evalregistry.adapters.base import file_in_place_of_column
from evalregistry.cli import configuration
from evalregistry.cli.configuration import OUTPUT, ROLES, Declaration
from evalregistry.cli.metric_files import registered
from evalregistry.cli.systems import files_as_systems, split_systems
from evalregistry.cli.tasks import evaluate_tasks
from evalregistry.composer import compare, evaluate
from evalregistry.errors import LackingRole, UsageError, suggestion
from evalregistry.registry.request import listed
from evalregistry.results.result import Result


def declared(given: Mapping[str, Any], comparing: bool) -> Declaration:
    flags = {
        name: listed(value) if name in ROLES or isinstance(value, tuple) else value
        for name, value in given.items()
    }
    if "metrics" in flags:
        flags["metrics"] = registered(flags["metrics"])
    files = [name for name in flags.get("data", []) if name.lower().endswith(".toml")]
    if len(files) > 1:
        raise UsageError(f"Give one .toml file, not {len(files)}.")
    if data := [name for name in flags.pop("data", []) if name not in files]:
        flags["data"] = data
    for word in data:
        if re.fullmatch(r"\w[\w@()=]*", word) and not configuration.files_of(word):
            raise UsageError(
                f"There is no file {word!r}. If it is another value for a flag, repeat the flag, "
                "as in -m accuracy -m f1."
            )
    saved = configuration.load(Path(files[0]), bool(data)) if files else {}
    # Either flag replaces both keys, or --format json would write JSON into the file's report.html.
    if "output" in flags or "format" in flags:
        saved = {name: saved[name] for name in saved if name not in ("output", "format")}
    if comparing and "system" not in saved | flags:
        flags = split_systems(flags)
    named = _grouped(_pairs(flags, "roles", "--role source=COLUMN"))
    roles = {name: columns for name, columns in named.items() if ":" not in name}
    where = _grouped(_pairs(flags, "where", "--where split=test"))
    bins = {
        column: cuts.strip() if cuts.strip().isalnum() else cuts.strip("[] ").rstrip(",").split(",")
        for column, cuts in _pairs(flags, "bins", "--bins age=10 or --bins age=18,40,65")
    }
    options = _pairs(flags, "options", "-o positive=spam")
    declaration = _over(saved, flags | {"roles": roles, "bins": bins, "where": where})
    if comparing:
        declaration = files_as_systems({"systems": {}} | declaration)
    _set_own_roles(declaration, {name: named[name] for name in named if name not in roles})
    for name, value in options:
        _set_option(declaration, name, value)
    return declaration


def _pairs(flags: Declaration, name: str, example: str) -> list[tuple[str, str]]:
    pairs = []
    for text in flags.pop(name, []):
        key, equals, value = text.partition("=")
        if not (key.strip() and equals) or key.endswith(("!", "<", ">")):
            raise UsageError(f"{text!r} needs a name, a plain '=' and a value, as in {example}.")
        pairs.append((key.strip(), value))
    return pairs


def _grouped(pairs: list[tuple[str, str]]) -> dict[str, list[str]]:
    return {name: [value for own, value in pairs if own == name] for name, _ in pairs}


def _over(under: Declaration, over: Declaration) -> Declaration:
    """One declaration laid over another: dicts are merged, and any other value is replaced."""
    return under | {
        name: _over(under[name], value) if isinstance(under.get(name), dict) else value
        for name, value in over.items()
    }


def _set_own_roles(declaration: Declaration, roles: Mapping[str, list[str]]) -> None:
    """Apply each ``--role SYSTEM:ROLE=COLUMN``. If nothing else declares the systems, these do."""
    known = list(declaration.get("systems", {}))
    for name, columns in roles.items():
        system, _, role = name.rpartition(":")
        if "systems" not in declaration or not (system and role):
            raise UsageError(
                f"--role {name}: a role of one system is for 'evalregistry compare', as in "
                "--role old:lower=COLUMN --role new:lower=COLUMN."
            )
        if known and system not in known:
            raise UsageError(
                f"--role {name}: there is no system {system!r}. {suggestion(system, known)}"
            )
        declaration["systems"].setdefault(system, {}).setdefault("roles", {})[role] = columns


def _set_option(declaration: Declaration, name: str, value: str) -> None:
    system, _, option = name.rpartition(":")
    owner = declaration
    if system:
        systems = declaration.setdefault("systems", {})
        if system not in systems and "system" not in declaration:
            raise UsageError(
                f"-o {name}: there is no system {system!r}. {suggestion(system, systems)}"
            )
        owner = systems.setdefault(system, {})
    owner.setdefault("options", {})[option] = value


def inputs_of(declaration: Declaration, arguments: Sequence[str]) -> list[str]:
    """Every name that may be read as a file."""
    named = [*_columns(declaration)]
    slicings = [*declaration.get("by", []), *declaration.get("search", [])]
    named += [part.strip() for slicing in slicings for part in slicing.split(",")]
    if _data_files(declaration):
        named = [name for name in named if file_in_place_of_column(name)]
    baseline = [declaration["baseline"]] if "baseline" in declaration else []
    of_tasks = [
        name for own in declaration.get("tasks", {}).values() for name in inputs_of(own, ())
    ]
    return [*arguments, *_data_files(declaration), *named, *baseline, *of_tasks]


def _data_files(declaration: Declaration) -> list[str]:
    owners = [declaration, *declaration.get("systems", {}).values()]
    return [file for owner in owners for file in owner.get("data", [])]


def _columns(declaration: Declaration) -> Iterator[str]:
    for role in ROLES:
        yield from declaration.get(role, [])
    for columns in declaration.get("roles", {}).values():
        yield from columns
    for system in declaration.get("systems", {}).values():
        yield from _columns(system)


def _arguments(declaration: Declaration, has_data: bool) -> dict[str, Any]:
    def role(values: list[str]) -> Any:
        if len(values) == 1:
            return values[0]
        are_files = not has_data or all(map(file_in_place_of_column, values))
        return [Path(name) for name in values] if are_files else values

    arguments = {}
    for name, value in declaration.items():
        if name in ("by", "search"):
            arguments[name] = value if len(value) > 1 else value[0]
        elif name in ("id", "query") and len(value) > 1:
            arguments[name] = value
        elif name in ROLES:
            arguments[name] = role(value)
        elif name == "data" and value:
            arguments[name] = value[0] if len(value) == 1 else [Path(file) for file in value]
        elif name == "roles":
            arguments[name] = {own_role: role(columns) for own_role, columns in value.items()}
        elif name == "systems":
            arguments[name] = {system: _arguments(own, has_data) for system, own in value.items()}
        elif name not in OUTPUT:
            arguments[name] = value
    return arguments


def evaluated(declaration: Declaration, progress: Callable[[int], None] | None) -> Result:
    has_data = bool(_data_files(declaration))
    arguments = _arguments(declaration, has_data)
    arguments |= {"samples": bool(declaration.get("samples")), "progress": progress}
    if tasks := arguments.pop("tasks", None):
        own = {name: _arguments(task, has_data or "data" in task) for name, task in tasks.items()}
        return evaluate_tasks(arguments, own, _run)
    if not arguments.get("metrics"):
        raise UsageError("No metric was given. Name one with -m, from 'evalregistry list'.")
    return _run(arguments)


def _run(arguments: dict[str, Any]) -> Result:
    if "system" not in arguments and "systems" not in arguments:
        if "test" in arguments:
            raise UsageError("--test is for comparing systems. Use 'evalregistry compare'.")
        try:
            return evaluate(**arguments)
        except LackingRole as error:
            if not isinstance(arguments.get("data"), list) or len(arguments["data"]) != 2:
                raise
            hint = "If one file has the truth, give the two as --target FILE --prediction FILE."
            raise UsageError(f"{error} {hint}") from None
    if "system" not in arguments and len(arguments["systems"]) < 2:
        raise UsageError(
            "A comparison needs two or more systems. Repeat --prediction or --score, as in "
            "--score old=p1 --score new=p2, give a data file for each, or name a long table's "
            "column with --system. For any other role, write --role SYSTEM:ROLE=COLUMN."
        )
    return compare(**arguments)
