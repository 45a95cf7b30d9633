"""The errors that evalregistry raises."""

import re
from collections.abc import Iterable, Mapping
from typing import Any


class Error(Exception):
    """The base of every error that a user can mend. Its message says what, where and how."""


class InputError(Error, ValueError):
    """The data cannot be evaluated as it is."""


class UsageError(Error, ValueError):
    """A metric, option, role or setting is declared wrongly."""


class PluginError(Error):
    """A plugin or a custom metric is at fault."""


class Undefined(Exception):
    """Raised by a formula whose value does not exist. The message becomes the row's reason."""


def listing(items: Iterable[object], most: int = 12) -> str:
    """Quote a few items for a message."""
    items = list(items)
    shown = ", ".join(repr(item[:60] if isinstance(item, str) else item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def suggestion(name: str, valid: Iterable[str], otherwise: str | None = None) -> str:
    """A sentence that names the valid choices nearest to a mistyped one."""
    import difflib

    choices = {choice.casefold(): choice for choice in valid}
    name = name[:100].casefold()
    near = difflib.get_close_matches(name, choices)
    # Other tools' names often hold ours as a word, or its start: f1_score, pos_label.
    words = set(re.findall(r"[^\W_]{2,}", name)) - {name}
    held = [each for each in choices if each in words or (len(each) > 4 and each[:3] in words)]
    if found := [*dict.fromkeys(near + held)][:4]:
        return f"Did you mean {' or '.join(repr(choices[match]) for match in found)}?"
    if otherwise is not None:
        return otherwise
    return f"Choose from {listing(choices.values(), 20)}." if choices else "There are none."


def by_name(given: Any, argument: str) -> dict[str, Any]:
    """An argument that is a dict with names for keys, or None for an empty one."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise UsageError(f"{argument} cannot be {given!r:.60}. Write {argument}={{'name': ...}}.")
    return {str(name): value for name, value in given.items()}
