"""What the names of columns say of classes."""

import re
from collections.abc import Sequence
from os.path import commonprefix
from typing import Any

import evalregistry as er
from evalregistry_classification.classes import folded

_PADDING = re.compile(r"(?<![\d.])0+(?=\d)")
_MOST_SHARED = 32  # So many shared letters may belong to the classes, as in Iris-setosa.
# p_1 names the class 1, but p1 may be a system. So may score_1, whereas score_yes names a class.
_CHANCE = r"(?:p|pr|prob|proba|probs|probability)"
_SCORE = r"(?:score|logit|pred|conf|confidence)"
_USUAL = re.compile(
    rf"{_CHANCE}[_ .:(\[-](.+?)[)\]]?|(.+)[_ .-]{_CHANCE}"
    rf"|{_SCORE}[_ .:(\[-](\D+?)[)\]]?|(\D+)[_ .-]{_SCORE}",
    re.IGNORECASE,
)
_YES = {"yes", "pos", "positive"}
_NO = {"no", "not", "non", "neg", "negative"}


def _split(names: Sequence[str]) -> tuple[list[list[str]], int, int]:
    """The names' pieces, and how many of the first and of the last they all share."""
    # Letter by letter, but numbers and truth values stay whole.
    pieces = [re.findall(r"(?is)\d+|true|false|.", name) for name in names]
    forwards = [list(map(str.casefold, name)) for name in pieces]
    backwards = [name[::-1] for name in forwards]
    return pieces, len(commonprefix(forwards)), len(commonprefix(backwards))  # noqa: RUF071


def _cut(pieces: list[list[str]], start: int, end: int) -> list[Any]:
    return [er.as_label("".join(name[start : len(name) - end])) for name in pieces]


def stems(names: Sequence[str]) -> list[Any]:
    """What tells column names apart, as labels: 2 and 10 for ``p_02`` and ``p_10``."""
    return list(map(folded, _cut(*_split([_PADDING.sub("", name) for name in names]))))


def readings(names: Sequence[str]) -> list[list[Any]]:
    """The classes that names may spell: whole, or under a shared or a usual prefix or suffix."""
    found = [list(map(er.as_label, names))]
    if len(names) > 1:
        pieces, *shared = _split(names)
        starts, ends = (range(count, -1, -1)[:_MOST_SHARED] for count in shared)
        found += [_cut(pieces, start, end) for start in starts for end in ends if start or end]
        found.append(stems(names))
    return [reading for reading in (*found, list(map(_bare, names))) if None not in reading]


def _bare(name: str) -> Any:
    match = _USUAL.fullmatch(name.strip())
    return er.as_label("".join(match.groups("")) if match else name)


def leaning(name: str) -> int:
    """1 if a name says yes, -1 if it says no, and otherwise 0."""
    words = {word.casefold() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}
    return -1 if words & _NO else int(bool(words & _YES))
