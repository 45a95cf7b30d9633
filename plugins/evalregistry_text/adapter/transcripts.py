"""Transcripts whose lines carry an id: sclite's ``words (id)`` and Kaldi's ``id words``."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, TypeAlias

import attrs
import numpy as np

import evalregistry as er

Place: TypeAlias = Literal["first", "last"]

SIDES = ("target", "prediction")
_ALTERNATIVES = re.compile(r"\{[^{}/]*/[^{}]*\}")


def split_id(line: str, place: Place) -> tuple[str, str]:
    """Return the id and the text of a line that is not blank. A last id may be in parentheses."""
    line = line.strip()
    if place == "first":
        name = line.split(maxsplit=1)[0]
        return name, line[len(name) :].lstrip()
    if line.endswith(")") and "(" in line:
        text, _, name = line[:-1].rpartition("(")
        return name.strip(), text.rstrip()
    name = line.rsplit(maxsplit=1)[-1]
    return name, line[: -len(name)].rstrip()


def as_dicts(source: er.Source, place: Place | None) -> er.Source:
    """Replace each side whose lines have ids by a dict from id to text, which the core pairs."""
    roles = dict(source.roles)
    for role in SIDES:
        given = roles.get(role)
        are_files = isinstance(given, list | tuple) and given and isinstance(given[0], Path)
        parts: Any = given if are_files else [given]
        if all(_has_ids(source, part, place) for part in parts):
            first, *others = (_read(source, role, part, place) for part in parts)
            roles[role] = _merged([first, *others]) if others else first
    read = [role for role in SIDES if roles.get(role) is not source.roles.get(role)]
    plain = [role for role in SIDES if not isinstance(roles.get(role), Mapping)]
    if read and plain and "id" not in roles:
        raise er.InputError(
            f"The lines of {read[0]} have ids, but {plain[0]} is not known to have any. If its "
            "lines do, set ids=first or ids=last (-o ids=first). For a table, name its column of "
            "ids with id=... (--id), or pair the lines in order with id='@position'."
        )
    return attrs.evolve(source, roles=roles) if read else source


def _has_ids(source: er.Source, given: object, place: Place | None) -> bool:
    if _is_trn(given):
        return True
    if place is None or given is None or isinstance(given, Mapping):
        return False
    # With id=..., a table's column has its ids beside it rather than in its texts.
    file = er.reference(given)
    return not ("id" in source.roles and file and file.column)


def _is_trn(given: object) -> bool:
    file = er.reference(given)
    return file is not None and file.suffix == ".trn"


def _read(source: er.Source, role: str, given: object, place: Place | None) -> dict[str, str]:
    texts: dict[str, str] = {}
    is_trn = _is_trn(given)
    alone = attrs.evolve(source, roles={role: given}, needs=lambda offered: [role])
    for batch in er.read_tables(alone):
        for row, line in _lines(batch, role):
            if is_trn and line.startswith(";;"):  # sclite's comments.
                continue
            if is_trn:
                _check_trn(batch, role, row, line)
            name, text = split_id(line, "last" if is_trn else place or "last")
            if name in texts:
                raise er.InputError(
                    f"{batch.where(role, row)} repeats the id {name[:80]!r}. Give each line an id "
                    "of its own. If the lines have no ids, leave the option ids unset."
                )
            texts[name] = text
    if not texts:
        raise er.InputError(f"{role} has no line with an id. Check that it is the right input.")
    return texts


def _lines(batch: er.Batch, role: str) -> Iterator[tuple[int, str]]:
    """The rows that are not blank, with their numbers."""
    for row, line in enumerate(batch[role].tolist()):
        if er.as_id(line) is None:
            continue
        if not isinstance(line, str):
            problem = "but with the option ids it must be one text that holds an id and the words."
            raise batch.refuse(role, np.arange(batch.size) == row, problem)
        yield row, line


def _check_trn(batch: er.Batch, role: str, row: int, line: str) -> None:
    if not (line.rstrip().endswith(")") and "(" in line):
        raise er.InputError(
            f"{batch.where(role, row)} does not end in an id in parentheses, as the lines of a "
            ".trn file do. Add the id, or set verbatim=true to read the file as plain lines."
        )
    if found := _ALTERNATIVES.search(line):
        raise er.InputError(
            f"{batch.where(role, row)} has the alternatives {found[0][:80]!r}, which would be "
            "scored as words. Keep one of them, or write each in a reference file of its own."
        )


def _merged(sets: list[dict[str, str]]) -> dict[str, list[str]]:
    """Each id's references, from the files that have it."""
    references: dict[str, list[str]] = {}
    for texts in sets:
        for name, text in texts.items():
            references.setdefault(name, []).append(text)
    return references


def without_ids(batch: er.Batch, place: Place) -> er.Batch:
    """Take the ids off the texts of a table. Its rows are paired already, so the ids must agree."""
    columns = {role: batch[role].astype(object) for role in SIDES}
    ids: dict[int, str] = {}
    for role in SIDES:
        for row, line in _lines(batch, role):
            name, columns[role][row] = split_id(line, place)
            if ids.setdefault(row, name) != name:
                raise er.InputError(
                    f"{batch.where(role, row)} has the id {name[:80]!r}, but its target has "
                    f"{ids[row][:80]!r}. Give the two as files or lists, which are joined on ids."
                )
    return batch.with_columns(columns)
