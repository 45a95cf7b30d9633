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
    """Quote items for a message, and count those beyond the first ``most``.

    >>> er.listing(["cat", "dog", "fox"], most=2)
    "'cat', 'dog' and 1 more"
    """
    items = list(items)
    shown = ", ".join(repr(item[:60] if isinstance(item, str) else item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def suggestion(name: str, valid: Iterable[str], otherwise: str | None = None) -> str:
    """A sentence for an error message, which names the valid choices nearest to a mistyped one.

    Args:
        name: What the user wrote.
        valid: What the user could have written.
        otherwise: The sentence for when no choice is near. By default, it lists the choices.

    >>> er.suggestion("marco", ["macro", "weighted"])
    "Did you mean 'macro'?"
    """
    import difflib

    choices = {choice.casefold(): choice for choice in valid}
    name = name[:100].casefold()
    near = difflib.get_close_matches(name, choices)
    # Other tools' names often hold ours as a word, or its start: f1_score, pos_label.
    words = set(re.findall(r"[^\W_]{2,}", name)) - {name}
    held = [known for known in choices if known in words or (len(known) > 4 and known[:3] in words)]
    if found := [*dict.fromkeys(near + held)][:4]:
        return f"Did you mean {' or '.join(repr(choices[match]) for match in found)}?"
    if otherwise is not None:
        return otherwise
    return f"Choose from {listing(choices.values(), 20)}." if choices else "There are none."


def by_name(given: Any, argument: str) -> dict[str, Any]:
    """Check that an argument is a dict, and make its keys strings. None counts as an empty dict."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise UsageError(f"{argument} cannot be {given!r:.60}. Write {argument}={{'name': ...}}.")
    return {str(name): value for name, value in given.items()}
