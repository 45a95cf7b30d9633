"""Finds the entities that tags such as B-PER and I-PER mark, for all tokens at once."""

import re
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

import evalregistry as er
from evalregistry_tagging.entities import MISSED, RIGHT, SIDES, SPURIOUS, Entities, refuse_entry

Scheme: TypeAlias = Literal["iob2", "iobes", "bilou"]

TAG = re.compile(r"O|(?P<prefix>[BIESLUM])(?:[-_](?P<label>.+))?")
PADDING = -100
#: A column that the adapter adds under missing="wrong", where a prediction may be empty.
MAY_BE_EMPTY = "#may_be_empty"
_UNTYPED = "entity"  # The label of bare B and I tags.

# What a prefix says of its token, as bits.
_INSIDE, _OPENS, _CLOSES, _IGNORED = 1, 2, 4, 8
_BITS = {
    **dict.fromkeys("IM", _INSIDE),
    **dict.fromkeys("B", _INSIDE | _OPENS),
    **dict.fromkeys("EL", _INSIDE | _CLOSES),
    **dict.fromkeys("SU", _INSIDE | _OPENS | _CLOSES),
}
_PREFIXES = {None: "".join(_BITS), "iob2": "BI", "iobes": "BIMES", "bilou": "BILU"}


class _Tokens(NamedTuple):
    """One side's tags, taken apart."""

    bits: er.Array
    labels: er.Array


class _Runs(NamedTuple):
    """One side's entities: the first and last token of each, and its label's number."""

    firsts: er.Array
    lasts: er.Array
    labels: er.Array


class TagReader:
    """Reads both sides of one batch. It numbers their labels alike, and collects notes."""

    def __init__(self, batch: er.Batch, scheme: Scheme | None, names: Sequence[str] | None) -> None:
        self.batch, self.scheme, self.names = batch, scheme, names
        self.labels: dict[str, int] = {}
        self.notes: dict[str, int] = {}

    def entities(self, sentence_of_row: er.Array) -> Entities:
        """Match the two sides. The rows of one sentence must follow each other."""
        target, prediction = self._paired_tokens()
        sentences = sentence_of_row.repeat(self.batch.lists("target").lengths)
        if (is_ignored := target.bits == _IGNORED).any():
            kept = np.flatnonzero(~is_ignored)
            sentences = sentences[kept]
            target, prediction = (_Tokens(*(a[kept] for a in own)) for own in (target, prediction))
        true = self._runs("target", target, sentences)
        found = self._runs("prediction", prediction, sentences)
        _, in_true, in_found = np.intersect1d(true.firsts, found.firsts, True, True)
        is_same = (true.lasts[in_true] == found.lasts[in_found]) & (
            true.labels[in_true] == found.labels[in_found]
        )
        outcomes = np.full(len(true.firsts), MISSED, np.int8)
        outcomes[in_true[is_same]] = RIGHT
        spurious = np.delete(np.arange(len(found.firsts)), in_found[is_same])
        return Entities(
            sentences[np.append(true.firsts, found.firsts[spurious])],
            er.Coded(np.append(true.labels, found.labels[spurious]), list(self.labels)),
            np.append(outcomes, np.full(len(spurious), SPURIOUS, np.int8)),
        )

    def _paired_tokens(self) -> tuple[_Tokens, _Tokens]:
        batch = self.batch
        target, prediction = map(self._tokens, SIDES)
        expected, given = (batch.lists(role).lengths for role in SIDES)
        differs = given != expected
        if (refused := differs & (given > 0) if MAY_BE_EMPTY in batch else differs).any():
            row = int(refused.argmax())
            raise er.InputError(
                f"{batch.where('prediction', row)} has {given[row]:,} tags, but "
                f"{batch.where('target', row)} has {expected[row]:,}. Give a tag for each token, "
                "and end the sentences at the same places."
            )
        if differs.any():  # A missing prediction marks no entity.
            is_given = ~differs.repeat(expected)
            blank = _Tokens(np.zeros_like(target.bits), np.zeros_like(target.labels))
            blank.bits[is_given], blank.labels[is_given] = prediction
            prediction = blank
        if (stray := (prediction.bits == _IGNORED) & (target.bits != _IGNORED)).any():
            row = int(batch.lists("target").owners[stray.argmax()])
            raise er.InputError(
                f"{batch.where('prediction', row)} has {PADDING} where its target has a tag. Only "
                "the target can leave a token out. Check that the two are not swapped."
            )
        return target, prediction

    def _tokens(self, role: str) -> _Tokens:
        tags = _parse_all(self.batch, role, self._parsed)
        bits, labels = np.array(tags.values, np.int32).reshape(-1, 2).T
        return _Tokens(bits.astype(np.uint8).take(tags.codes), labels.take(tags.codes))

    def _parsed(self, tag: object) -> tuple[int, int]:
        """A tag's bits and its label's number. A ValueError says what is wrong with it."""
        if tag == PADDING:
            return _IGNORED, 0
        parts = _split(self._named(tag) if isinstance(tag, int) else tag)
        if not (prefix := parts["prefix"]):
            return 0, 0
        if prefix not in _PREFIXES[self.scheme]:
            raise ValueError(
                f"but scheme={self.scheme} has no prefix {prefix}. Name the scheme of these tags, "
                "or leave the option unset."
            )
        return _BITS[prefix], self.labels.setdefault(parts["label"] or _UNTYPED, len(self.labels))

    def _named(self, number: int) -> str:
        if self.names is None:
            raise ValueError(
                "which is a number. Say which tag each id stands for, in the order of the ids: "
                "tags=[O, B-PER, I-PER]. The tag for no entity is the letter O."
            )
        if not 0 <= number < len(self.names):
            raise ValueError(
                f"but the option tags names only the ids 0 to {len(self.names) - 1}. List every "
                f"tag, and pad with {PADDING}."
            )
        return self.names[number]

    def _runs(self, role: str, tokens: _Tokens, sentences: er.Array) -> _Runs:
        # Most tokens are outside any entity, so look only at the others.
        places = np.flatnonzero(tokens.bits != 0)
        bits, labels, sentences = tokens.bits[places], tokens.labels[places], sentences[places]
        opens, closes = bits & _OPENS > 0, bits & _CLOSES > 0
        is_cut = np.ones(len(places) + 1, bool)  # Before each token, and after the last.
        is_cut[1:-1] = (
            opens[1:]
            | closes[:-1]
            | (np.diff(places) > 1)
            | (labels[1:] != labels[:-1])
            | (sentences[1:] != sentences[:-1])
        )
        firsts, lasts = np.flatnonzero(is_cut[:-1]), np.flatnonzero(is_cut[1:])
        is_sound = opens[firsts] & (closes[lasts] | (self.scheme in (None, "iob2")))
        if count := int(np.count_nonzero(~is_sound)):
            if self.scheme:
                self.notes[f"ill-formed entities discarded from the {role}"] = count
                firsts, lasts = firsts[is_sound], lasts[is_sound]
            else:
                self.notes[f"entities of the {role} that open with a stray I- tag"] = count
        return _Runs(places[firsts], places[lasts], labels[firsts])


def check_spelling(batch: er.Batch) -> None:
    """Refuse what is no tag and no id under any options."""
    for role in SIDES:
        _parse_all(batch, role, lambda tag: isinstance(tag, int) or _split(tag))


def _parse_all(batch: er.Batch, role: str, parse: Callable[[object], object]) -> er.Coded:
    """Parse each distinct tag once, and turn a ValueError into an error that says where."""
    values = batch.lists(role).values
    try:
        tags = er.encode(values).compact()
    except TypeError:  # A span after some tags. As text, it is refused below.
        tags = er.encode(er.objects(map(str, values)))
    parsed = []
    for code, tag in enumerate(tags.values):
        try:
            parsed.append(parse(er.as_label(tag)))
        except ValueError as problem:
            entry = int((tags.codes == code).argmax())
            raise refuse_entry(batch, role, entry, tag, str(problem)) from None
    return er.Coded(tags.codes, parsed)


def _split(tag: object) -> re.Match[str]:
    """A tag's ``prefix`` and ``label``. The ValueError for a bad tag continues a sentence."""
    if isinstance(tag, str) and (parts := TAG.fullmatch(tag)):
        return parts
    if tag is None:
        raise ValueError("but every token needs a tag. Write O for a token outside any entity.")
    raise ValueError(
        "which is not a tag. A tag is O, or a label after a prefix (B-, I-, E-, S-, L- or U-), as "
        "in B-PER. For a plain label on each token, use accuracy or f1."
    )
