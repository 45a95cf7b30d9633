"""What the names of columns say of classes."""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Collection, Sequence
from os.path import commonprefix
from typing import Any

import evalregistry as er
from evalregistry_classification.labels import folded

# Names are cut between letters, but not inside a number or a truth value, forwards or backwards.
_PIECE = re.compile(r"\d+|true|false|eurt|eslaf|.", re.IGNORECASE | re.DOTALL)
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


def _shared(names: Sequence[str]) -> list[int]:
    """The lengths of the beginnings that all names share, longest first. Numbers stay whole."""
    first, length = names[0], len(commonprefix([name.lower() for name in names]))  # noqa: RUF071
    ends = [0, *(piece.end() for piece in _PIECE.finditer(first) if piece.end() <= length)]
    if first[ends[-1] - 1 : ends[-1]].isdigit() and any(
        name[ends[-1] :][:1].isdigit() for name in names
    ):
        ends.pop()
    return ends[::-1][:_MOST_SHARED]


def _affixes(names: Sequence[str]) -> tuple[list[int], list[int]]:
    """The lengths of the prefixes and of the suffixes that all names share, longest first."""
    return _shared(names), _shared([name[::-1] for name in names])


def _cut(names: Sequence[str], start: int, end: int) -> list[Any]:
    return [er.as_label(name[start : len(name) - end]) for name in names]


@functools.lru_cache(16)
def stems(names: tuple[str, ...]) -> list[Any]:
    """What tells column names apart, as labels: 2 and 10 for ``p_02`` and ``p_10``."""
    if not names:
        return []
    unpadded = [_PADDING.sub("", name) for name in names]
    starts, ends = _affixes(unpadded)
    return list(map(folded, _cut(unpadded, starts[0], ends[0])))


class ColumnNames:
    """Finds the column that is named after a class: wholly, or under a prefix and a suffix."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self._names = names
        self._starts, self._ends = _affixes(names) if len(names) > 1 else ([], [])
        whole, bare = list(map(er.as_label, names)), list(map(_bare, names))
        cut = [_cut(names, self._starts[0], self._ends[0]), stems(names)] if self._starts else []
        #: Ways to read all names as classes, the likeliest first.
        self._readings = [reading for reading in (whole, *cut, bare) if None not in reading]
        self._places = _places(self._readings)
        self._by_name = _places([names])
        self._found: dict[object, tuple[int | None, tuple[int, int] | None]] = {}

    def place(self, label: object) -> int | None:
        return self._find(label)[0]

    def classes(self, seen: Collection[Any]) -> list[Any]:
        """The class that each name spells, read in the way that fits most of those seen."""
        cuts = Counter(filter(None, (self._find(label)[1] for label in seen))).most_common(1)
        readings = [*self._readings, *(_cut(self._names, *cut) for cut, _ in cuts)]
        found = set(map(folded, seen))
        return max(readings, key=lambda reading: len(found.intersection(map(folded, reading))))

    def _find(self, label: object) -> tuple[int | None, tuple[int, int] | None]:
        """A class's column and, if it takes in some shared letters, what is cut off its name."""
        if label not in self._found:
            place = self._places.get(label, self._places.get(folded(label)))
            self._found[label] = self._with_shared(str(label)) if place is None else (place, None)
        return self._found[label]

    def _with_shared(self, text: str) -> tuple[int | None, tuple[int, int] | None]:
        """Classes may themselves begin or end alike, as cat and cow do under p_cat and p_cow."""
        if not self._starts:
            return None, None
        first, letters, size = self._names[0], text.lower(), len(self._names[0])
        starts = [at for at in self._starts if _begin_alike(first[at : self._starts[0]], letters)]
        suffix = first[size - self._ends[0] :][::-1]
        ends = [at for at in self._ends if _begin_alike(suffix[at:], letters[::-1])]
        for start, end in itertools.product(starts, ends):
            name = first[:start] + text + first[size - end :]
            if (place := self._by_name.get(name, self._by_name.get(folded(name)))) is not None:
                return place, (start, end)
        return None, None


def _begin_alike(shared: str, letters: str) -> bool:
    return letters.startswith(shared.lower()[: len(letters)])


def _places(readings: Sequence[Sequence[Any]]) -> dict[object, int]:
    """The place of each label as it is and folded. Exact labels and earlier readings win."""
    exact = {label: at for reading in readings[::-1] for at, label in enumerate(reading)}
    return {folded(label): place for label, place in exact.items()} | exact


def _bare(name: str) -> Any:
    match = _USUAL.fullmatch(name.strip())
    return er.as_label("".join(match.groups("")) if match else name)


def leaning(name: str) -> int:
    """1 if a name says yes, -1 if it says no, and otherwise 0."""
    words = {word.casefold() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}
    return -1 if words & _NO else int(bool(words & _YES))
