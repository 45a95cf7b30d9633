"""Puts results side by side, such as those of checkpoints or releases."""

import os
from collections.abc import Mapping
from pathlib import Path

import attrs

from evalregistry.adapters.base import reference
from evalregistry.adapters.opening import read_document
from evalregistry.definition.metric_string import parse, write_value
from evalregistry.errors import InputError, UsageError, by_name
from evalregistry.results.records import Row
from evalregistry.results.result import Result

NOT_COMPARABLE = "not comparable with"


def load_result(path: str | os.PathLike[str]) -> Result:
    reference(path)  # If files are turned off, this refuses.
    saved = read_document(Path(path))
    try:
        return Result.from_json(saved)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def combine(results: Mapping[str, Result | str | os.PathLike[str]]) -> Result:
    """One result in which each of these is a system. It shows as a table and as trend plots.

    A value with another signature or ``n`` than the first of its metric gets a note, and is marked
    as not comparable. Nothing is tested, since a saved result no longer has its units.

    :param results: Each name with a result, or the path of one that was saved as JSON, in order.

    >>> errors = {"spring": [3], "autumn": [1]}
    >>> runs = {name: er.evaluate("mae", target=[0], prediction=errors[name]) for name in errors}
    >>> combine(runs).get("mae", "autumn").value
    1.0
    """
    given = by_name(results, "results")
    if not given or not all(isinstance(own, Result | str | os.PathLike) for own in given.values()):
        raise UsageError("combine takes a dict from names to results, or to the paths of those.")
    rows, firsts, summaries = [], dict[str, Row](), dict[str, str]()
    for name, own in given.items():
        result = own if isinstance(own, Result) else load_result(own)
        summaries = result.provenance.get("metrics", {}) | summaries
        doubts = {}
        for row in result.results:
            row = attrs.evolve(row, system="/".join(filter(None, [name, row.system])))
            if not row.slice:
                doubts[row.metric, row.system] = _doubt(firsts.setdefault(row.metric, row), row)
            rows.append(
                attrs.evolve(row, notes=doubts.get((row.metric, row.system), []) + row.notes)
            )
    rows.sort(key=lambda row: bool(row.slice))
    return Result(rows, provenance={"combined": list(given), "metrics": summaries})


def is_comparable(row: Row) -> bool:
    return not any(note.startswith(NOT_COMPARABLE) for note in row.notes)


def differences(earlier: Row, now: Row) -> dict[str, str]:
    """Each option that differs between two signatures, with its values in words."""
    then, current = parse(earlier.signature), parse(now.signature)
    before, after = ({"metric": own.name, **own.options} for own in (then, current))
    return {
        name: f"{name}={write_value(before.get(name))} there, {write_value(after.get(name))} here"
        for name in sorted({*before, *after})
        if before.get(name) != after.get(name)
    }


def _doubt(first: Row, row: Row) -> list[str]:
    # An option that only one of them has is one that the metric gained, and counts only if set.
    unset = {name for own in (first, row) for name in own.options if not own.options[name]}
    gained = (first.options.keys() ^ row.options.keys()) & {*unset, *first.choices, *row.choices}
    causes = [text for name, text in differences(first, row).items() if name not in gained]
    causes += [f"n={first.n:,} there, {row.n:,} here"] * (first.n != row.n)
    return [f"{NOT_COMPARABLE} {first.system}: {'; '.join(causes)}"] if causes else []
