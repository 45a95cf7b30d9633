"""Error rates, and exact matches."""

import functools
from collections.abc import Iterable
from typing import Annotated

import attrs
import numpy as np

import evalregistry as er
from evalregistry_text.characters import Trait
from evalregistry_text.references import best, per_segment, references_of
from evalregistry_text.statistics import Notes, TextStatistic, WordRows
from evalregistry_text.texts import compose, strings_of
from evalregistry_text.tokenizers import Rules, Tokenizer, split
from evalregistry_text.tokens import Tokens

_LONGEST_EDITED = 500_000


@attrs.frozen
class CountShiftsAndEdits(WordRows[er.Sums]):
    default_tokenizer = "none"
    chunk_characters = 40_000
    limit = 50_000

    lowercase: bool = True

    def columns(self, batch: er.Batch, tokens: Tokens, notes: Notes) -> Iterable[er.Array]:
        fewest = tokens.per_segment(np.minimum, tokens.edits_with_shifts())
        return fewest, tokens.per_segment(np.add, tokens.expected) / tokens.references.lengths


@attrs.frozen
class CountWordEdits(WordRows[er.Sums]):
    default_tokenizer = "none"
    limit = _LONGEST_EDITED

    def columns(self, batch: er.Batch, tokens: Tokens, notes: Notes) -> Iterable[er.Array]:
        return _edits_to_nearest(tokens)


@attrs.frozen
class CountCharacterEdits(TextStatistic[er.Sums, er.Sums], er.SumRows[er.Sums]):
    limit = _LONGEST_EDITED

    lowercase: bool = False
    whitespace: bool = True

    def measure(self, batch: er.Batch) -> er.Batch:
        rules = Rules(Trait.NONE if self.whitespace else Trait.SPACE, Trait.ANY, stripped=True)
        tokens = split(batch, Tokenizer(rules), self.normalize, self.lowercase)
        columns = _edits_to_nearest(self.within_limit(batch, tokens))
        return batch.derive({"rows": np.column_stack(columns)})


def _edits_to_nearest(tokens: Tokens) -> tuple[er.Array, er.Array]:
    """Each segment's fewest edits, and that reference's length. In a tie the longer counts."""
    edits = tokens.edit_distances()
    nearest = best(tokens.references, tokens.expected - edits * (_LONGEST_EDITED + 1))
    return edits[nearest], tokens.expected[nearest]


def _rate(sums: er.Sums, unit: str) -> er.Outcome:
    edits, length, *_ = sums.total.tolist()
    if not length:
        raise er.Undefined(f"the references contain no {unit}")
    return er.Outcome(edits / length, details={"edits": edits, "reference_length": length})


def _segment_rates(evidence: er.Evidence) -> er.Array:
    edits, length, *_ = evidence.units["rows"].T
    return edits / np.where(length, length, np.nan)  # type: ignore[no-any-return]


_error_rate = functools.partial(
    er.metric, higher_is_better=False, ratio=True, range=(0, np.inf), samples=_segment_rates
)


@_error_rate(known_as=["translation_edit_rate"])
def ter(sums: Annotated[er.Sums, CountShiftsAndEdits]) -> er.Outcome:
    """Translation edit rate: word edits and moves of whole phrases, per reference word.

    Each segment counts its fewest edits to any reference, and the mean length of its references.
    Words lie between spaces, and case is ignored unless lowercase=false. Shifts are found greedily,
    as in tercom. It equals sacreBLEU's corpus score divided by 100, except that it is undefined
    when the references have no words.

    Snover et al. 2006.
    """
    return _rate(sums, "words")


@_error_rate(known_as=["word_error_rate"])
def wer(sums: Annotated[er.Sums, CountWordEdits]) -> er.Outcome:
    """Word error rate: substitutions, deletions and insertions per reference word.

    Edits and lengths are summed over all segments, so the rate can pass 1. Words lie between spaces
    of any kind; case and punctuation count. With several references, a segment takes the one with
    the fewest edits. It equals jiwer's.
    """
    return _rate(sums, "words")


@_error_rate(known_as=["char_error_rate", "character_error_rate"])
def cer(sums: Annotated[er.Sums, CountCharacterEdits]) -> er.Outcome:
    """Character error rate: substitutions, deletions and insertions per reference character.

    A character is a code point after NFC, so a Hangul syllable is one. Spaces inside a text count
    unless whitespace=false; those around it do not. With several references, a segment takes the
    one with the fewest edits. It equals jiwer's.
    """
    return _rate(sums, "characters")


@attrs.frozen
class CountEqual(TextStatistic[er.Sums, er.Sums], er.SumRows[er.Sums]):
    chunk_characters = 10_000_000  # Its work holds the GIL, so more threads would not help.

    lowercase: bool = False

    def measure(self, batch: er.Batch) -> er.Batch:
        strings, references = strings_of(batch), references_of(batch)
        plain: Iterable[str] = map(compose, strings) if self.normalize == "nfc" else strings
        texts = er.objects(map(str.strip, map(str.lower, plain) if self.lowercase else plain))
        equal = texts[references.owners] == texts[batch.size :]
        return batch.derive({"rows": per_segment(references, np.maximum, equal.astype(float))})


def _wilson(evidence: er.Evidence, level: float) -> er.Interval | None:
    sums = evidence.finished
    return None if "weight" in evidence.units else er.wilson(sums.total, sums.weight, level)


@er.metric(
    higher_is_better=True,
    range=(0, 1),
    samples=lambda evidence: evidence.units["rows"],
    interval=_wilson,
    known_as=["em"],
)
def exact_match(sums: Annotated[er.Sums, CountEqual]) -> float:
    """The share of predictions that equal one of their references.

    Spaces around a text and its Unicode form make no difference. Case does, unless
    lowercase is set.
    """
    return float(sums.mean)
