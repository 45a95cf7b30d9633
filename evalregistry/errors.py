"""The errors that evalregistry raises."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any


class Error(Exception):
    """The base of every error that a user can mend. Its message says what, where and how."""


class InputError(Error, ValueError):
    """The data cannot be evaluated as it is."""


class UsageError(Error, ValueError):
    """A metric, option, role or setting is declared wrongly."""


class LackingRole(UsageError):
    """A role that the metrics need was not given, and no column has its name."""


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

    :param name: What the user wrote.
    :param valid: What the user could have written.
    :param otherwise: The sentence for when no choice is near. By default, it lists the choices.

    >>> er.suggestion("marco", ["macro", "weighted"])
    "Did you mean 'macro'?"
    """
    choices = {choice.casefold(): choice for choice in valid}
    if found := _nearest(name[:100], choices)[:4]:
        return did_you_mean(choices[match] for match in found)
    if otherwise is not None:
        return otherwise
    return f"Choose from {listing(choices.values(), 20)}." if choices else "There are none."


def did_you_mean(names: Iterable[str]) -> str:
    return f"Did you mean {' or '.join(map(repr, names))}?"


def words_of(name: str) -> list[str]:
    """The words of a name in snake_case, CamelCase or the like, in lower case."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z\d])(?=[A-Z][A-Za-z\d])", " ", name).casefold())


def _nearest(name: str, choices: Collection[str]) -> list[str]:
    """The choices that a name may be a slip for, and then those that share a word with it."""
    import difflib

    words = [word for word in words_of(name) if len(word) > 1]
    name = name.casefold()
    similar = difflib.get_close_matches(name, choices, 3, cutoff=0.8)
    slips = [choice for choice in choices if _is_slip(name, choice)]
    # Other tools' names often hold ours as a word, or its start: f1_score, pos_label.
    starts = tuple(word[: max(len(word) - 1, 4)] for word in words if len(word) > 2)
    related = [
        choice
        for choice in choices
        if choice in words
        or name in words_of(choice)
        or (choice.isalnum() and choice.startswith(starts))
    ]
    return list(dict.fromkeys(similar + slips + related))


def _is_slip(name: str, choice: str) -> bool:
    """Whether two letters are swapped or one is wrong, which difflib misses in a short name."""
    if len(name) != len(choice):
        return False
    wrong = [(typed, meant) for typed, meant in zip(name, choice, strict=True) if typed != meant]
    is_swap = len(wrong) == 2 and wrong[0] == wrong[1][::-1]
    return is_swap or (len(wrong) == 1 and len(name) > 3)


def by_name(given: Any, argument: str) -> dict[str, Any]:
    """Check that an argument is a dict, and make its keys strings. None counts as an empty dict."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise UsageError(f"{argument} cannot be {given!r:.60}. Write {argument}={{'name': ...}}.")
    return {str(name): value for name, value in given.items()}
