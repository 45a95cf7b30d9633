"""Refuses utterance ids and line numbers that nobody declared, which would be scored as words.

Ids show as a first or last token that has no repeats and is the same on both sides. A few ordinary
sentences can be like that too, so the more the tokens look like words, the more lines it takes.
"""

import enum
import math
import re

import evalregistry as er
from evalregistry_text.adapter.checks import first_texts
from evalregistry_text.adapter.transcripts import SIDES, Place, split_id


class Shape(enum.IntEnum):
    WORD = enum.auto()
    #: As in ``7`` or ``7.``
    NUMBER = enum.auto()
    #: As in ``spk1-007`` or ``utt_a``. Any token counts if a tab or parentheses set it apart.
    CODE = enum.auto()


_NUMBER = re.compile(r"[\[(]?[0-9]+[\]).:]?")
_CODE = re.compile(r"(?![0-9.,:]+$)(?=.*[0-9])[\w.:/+#\[\]-]+|.*_.*", re.ASCII)
_SAMPLE = 50
#: The lines that it takes, in line files and elsewhere. Lists and tables can keep their ids apart,
#: so a number in their texts is taken for part of the text.
_FEWEST_IN_FILES = {Shape.CODE: 2, Shape.NUMBER: 3, Shape.WORD: _SAMPLE}
_FEWEST_ELSEWHERE = {Shape.CODE: 3}
#: So many codes in a line file are ids even if the other side has different ones, or none.
_FEWEST_ON_ONE_SIDE = 10


def refuse_undeclared_ids(batch: er.Batch) -> None:
    places: tuple[Place, ...] = "first", "last"
    samples = [_lines(batch, role, slice(_SAMPLE)) for role in SIDES]
    for place in places:
        # A sample clears ordinary text, which spares reading the rest.
        if not any(len(_ids(lines, place)) > 1 and _shape(lines, place) for lines in samples):
            continue
        if role := _side_with_ids(batch, place):
            ids = _ids(_lines(batch, role, slice(_SAMPLE)), place)
            raise er.InputError(
                f"The texts of {batch.where(role)} {'start' if place == 'first' else 'end'} with "
                f"ids ({er.listing(ids[:3])}), which would be scored as words. Set ids={place} "
                f"(-o ids={place}) to pair the texts by them, or verbatim=true if they are words."
            )


def _side_with_ids(batch: er.Batch, place: Place) -> str | None:
    sides = [_lines(batch, role, slice(None)) for role in SIDES]
    if sides[0] == sides[1]:  # The score is perfect with ids or without.
        return None
    ids = [_ids(lines, place) for lines in sides]
    for role, lines, names in zip(SIDES, sides, ids, strict=True):
        shape = _shape(lines[:_SAMPLE], place) if names else None
        if shape is None:
            continue
        is_file = role in batch.origins and batch.origins[role].file and not batch.names(role)
        fewest = (_FEWEST_IN_FILES if is_file else _FEWEST_ELSEWHERE).get(shape, math.inf)
        if len(names) >= fewest and set(ids[0]) == set(ids[1]):
            return role
        if is_file and shape == Shape.CODE and len(names) >= _FEWEST_ON_ONE_SIDE:
            return role
    return None


def _lines(batch: er.Batch, role: str, rows: slice) -> list[str]:
    return [text for text in first_texts(batch, role, rows) if text and not text.isspace()]


def _ids(lines: list[str], place: Place) -> list[str]:
    """Each line's token at that place, or none at all if one of them repeats."""
    ids: dict[str, None] = {}
    for line in lines:
        name = split_id(line, place)[0]
        if name in ids:
            return []
        ids[name] = None
    return list(ids)


def _shape(lines: list[str], place: Place) -> Shape | None:
    """What all the tokens at that place look like, or None if they cannot be ids."""
    lines = lines[1:] if len(lines) > 3 else lines  # The first may be a header.
    names, texts = zip(*(split_id(line, place) for line in lines), strict=True)
    if sum(map(bool, texts)) <= len(lines) / 2:  # The tokens are all there is.
        return None
    if all(map(_is_set_apart, lines, names, [place] * len(lines))):
        return Shape.CODE
    if Shape.WORD not in (_shape_of(name, place) for name in names):
        shape = min(_shape_of(name, place) for name in names)
        # Where the neighbours look the same, as in a list of part numbers, the shape says nothing.
        alike = sum(_shape_of(split_id(text, place)[0], place) >= shape for text in texts if text)
        if alike <= len(lines) / 2:
            return shape
    # Sentences start with few different words, but they end with many.
    return Shape.WORD if place == "first" else None


def _is_set_apart(line: str, name: str, place: Place) -> bool:
    if place == "first":
        return line.lstrip(" ").startswith(f"{name}\t")
    return " " not in name and line.rstrip().endswith((f"\t{name}", f" ({name})", f"\t({name})"))


def _shape_of(token: str, place: Place) -> Shape:
    if len(token) > 200 or (place == "last" and token.endswith(".")):
        return Shape.WORD
    if _NUMBER.fullmatch(token):
        return Shape.NUMBER
    return Shape.CODE if _CODE.fullmatch(token) else Shape.WORD
