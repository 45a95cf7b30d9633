"""What a release made public stays, unless the changelog gives the step to upgrade."""

import inspect
import json
import pkgutil
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
#: Each public path of the release, with its parameters if it has any.
RELEASED = json.loads((ROOT / "tests/saved/public-names-0.1.0.json").read_text())
REMOVED = {
    f"evalregistry:{name}"
    for name in ("Statistic.check", "Statistic.empty", "KeepParts.empty", "SumRows.empty")
}


def parameters(value):
    """Each parameter as it is written, but without its annotation."""
    written = []
    for parameter in inspect.signature(value).parameters.values():
        if not isinstance(parameter.default, str | int | float | tuple | None | type):
            parameter = parameter.replace(default=...)
        star = "*, " if parameter.kind is parameter.KEYWORD_ONLY else ""
        written.append(star + str(parameter.replace(annotation=parameter.empty)))
    return written


def find(path):
    try:
        return pkgutil.resolve_name(path)
    except ImportError as error:
        if error.name.startswith("evalregistry"):
            raise
        pytest.skip(f"could not import {error.name!r}")


@pytest.mark.parametrize("path", sorted(RELEASED.keys() - REMOVED))
def test_a_released_call_still_binds(path):
    value, released = find(path), RELEASED[path]
    if released is None:  # It is no call, and `find` has shown that it exists.
        return
    now = parameters(value)
    assert [each for each in now if each in released] == released
    by_position = [each for each in released if not each.startswith("*")]
    assert now[: len(by_position)] == by_position
    assert all("=" in each or re.match(r"\*+\w", each) for each in set(now) - set(released))


@pytest.mark.parametrize("path", sorted(path for path in RELEASED if "." not in path.split(":")[1]))
def test_a_released_name_is_still_exported(path):
    module, name = path.split(":")
    find(path)
    assert name in getattr(pkgutil.resolve_name(module), "__all__", [name])


def test_the_changelog_names_what_was_removed():
    changelog = (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
    assert RELEASED.keys() >= REMOVED
    assert [path for path in REMOVED if path.split(":")[1] not in changelog] == []
