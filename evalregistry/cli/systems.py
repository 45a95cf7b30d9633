"""Finds the systems of a comparison among repeated flags, or among the data files."""

from collections.abc import Callable, Sequence
from pathlib import Path

from evalregistry.adapters.base import Reference, file_in_place_of_column
from evalregistry.cli.configuration import Declaration, files_of
from evalregistry.errors import UsageError

# Ways to name a system after its file, the shortest first.
_NAMINGS: list[Callable[[Reference], str]] = [
    lambda file: file.column or file.path.name,
    lambda file: file.path.name,
    lambda file: ":".join(filter(None, [file.path.name, file.column])),
    lambda file: str(Path(*file.path.parts[-2:])),
    lambda file: ":".join(filter(None, [str(file.path), file.column])),
]


def split_systems(flags: Declaration) -> Declaration:
    """Move repeated or named roles into ``systems``. A role given once, unnamed, stays shared."""
    flags, systems = dict(flags), dict[str, Declaration]()
    names: list[str] = []
    for role in [name for name in flags if name in ("prediction", "score")]:
        pairs = [_named(text) for text in _expanded(flags, role)]
        unnamed = [value for name, value in pairs if not name]
        if len(pairs) == len(unnamed) == 1:
            continue
        del flags[role]
        if names and unnamed and len(names) != len(unnamed):
            raise UsageError(
                "--prediction and --score are given unequally often, so they do not pair into "
                "systems. Put the system's name before each, as in --score old=p1."
            )
        names = names or _names(unnamed)
        spare = iter(names)
        for name, value in pairs:
            if name and name in names and unnamed:
                raise UsageError(f"Two systems would be named {name!r}. Put NAME= before each.")
            systems.setdefault(name or next(spare), {}).setdefault(role, []).append(value)
    return flags | {"systems": systems}


def files_as_systems(declaration: Declaration) -> Declaration:
    """If nothing else tells the systems apart, each of several data files is one."""
    if declaration["systems"] or "system" in declaration:
        return declaration
    if len(files := named_files(declaration.get("data", []))) < 2:
        return declaration
    shared = {name: declaration[name] for name in declaration if name != "data"}
    return shared | {"systems": {name: {"data": [file]} for name, file in files.items()}}


def named_files(texts: list[str]) -> dict[str, str]:
    """Each file under the ``NAME=`` before it, or else under the shortest name of its own."""
    pairs = list(map(_named, _matches(texts)))
    names = _names([file for _, file in pairs])
    files = {given or name: file for (given, file), name in zip(pairs, names, strict=True)}
    if len(files) < len(pairs):
        raise UsageError("Two files have the same name. Put another NAME= before each.")
    return files


def _expanded(flags: Declaration, role: str) -> list[str]:
    """A lone glob names a system for each file, unless the other role tells the systems apart."""
    other = flags.get("score" if role == "prediction" else "prediction", [])
    return flags[role] if len(other) > 1 else _matches(flags[role])


def _matches(texts: list[str]) -> list[str]:
    """The files of a lone glob, if it has several. Several globs are a system each."""
    files = matches(texts[0]) if len(texts) == 1 else []
    return files if len(files) > 1 else texts


def matches(text: str) -> list[str]:
    """The files of a glob, each with its ``:COLUMN``. Any other text stands for itself."""
    glob = file_in_place_of_column(text)
    if not glob or not (paths := glob.files()):
        return [text]
    return [":".join(filter(None, [str(path), glob.column])) for path in paths]


def _named(text: str) -> tuple[str, str]:
    """Split ``NAME=VALUE``, unless the whole text names a file, as ``lr=0.1/run.txt`` may."""
    name, equals, value = text.partition("=")
    return (name, value) if equals and not files_of(text) else ("", text)


def _names(values: Sequence[str]) -> list[str]:
    files = [file_in_place_of_column(value) or _stand_in(value) for value in values]
    candidates = ([naming(file) for file in files] for naming in _NAMINGS)
    names = next(
        (candidate for candidate in candidates if len(set(candidate)) == len(set(values))),
        list(values),
    )
    repeats = [names[:place].count(name) for place, name in enumerate(names)]
    return [f"{name} ({n + 1})" if n else name for name, n in zip(names, repeats, strict=True)]


def _stand_in(value: str) -> Reference:
    """A stand-in to name a system after: its column, or the folder of ``SR/{id}.png``."""
    path = Path(value)
    if "{id}" not in value:
        return Reference(Path(), value)
    return Reference(path if path.parent == Path() else path.parent, None)
