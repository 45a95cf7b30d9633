"""Error rates, and exact matches."""

import functools
import math
from collections.abc import Iterable
from typing import Annotated

import attrs
import numpy as np

import evalregistry as er
from evalregistry_text.characters import Trait
from evalregistry_text.cleaning import Cleaning, cleaned
from evalregistry_text.extraction import Extracting
from evalregistry_text.references import best, per_segment, references_of
from evalregistry_text.statistics import Notes, TextStatistic, WordRows
from evalregistry_text.texts import compose, strings_of
from evalregistry_text.tokenizers import Rules, Tokenizer, split
from evalregistry_text.tokens import Tokens

LONGEST_EDITED = 500_000
_KINDS = "substitutions", "deletions", "insertions"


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
    limit = LONGEST_EDITED

    clean: Cleaning | None = None

    def measure(self, batch: er.Batch) -> er.Batch:
        return super().measure(cleaned(batch, self.clean, self.normalize))

    def columns(self, batch: er.Batch, tokens: Tokens, notes: Notes) -> Iterable[er.Array]:
        return _edits_to_nearest(tokens)


@attrs.frozen
class CountCharacterEdits(TextStatistic[er.Sums, er.Sums], er.SumRows[er.Sums]):
    limit = LONGEST_EDITED

    lowercase: bool = False
    whitespace: bool = True
    clean: Cleaning | None = None

    def measure(self, batch: er.Batch) -> er.Batch:
        batch = cleaned(batch, self.clean, self.normalize)
        rules = Rules(Trait.NONE if self.whitespace else Trait.SPACE, Trait.ANY, stripped=True)
        tokens = split(batch, Tokenizer(rules), self.normalize, self.lowercase)
        columns = _edits_to_nearest(self.within_limit(batch, tokens))
        return batch.derive({"rows": np.column_stack(columns)})


def _edits_to_nearest(tokens: Tokens) -> tuple[er.Array, ...]:
    """Each segment's fewest edits, that reference's length, and the edits of each kind.

    In a tie the longer reference counts. A segment that is too long to align has none of any kind.
    """
    edits, deletions = tokens.edits_and_deletions()
    nearest = best(tokens.references, tokens.expected - edits * (LONGEST_EDITED + 1))
    edits, deletions, length = edits[nearest], deletions[nearest], tokens.expected[nearest]
    insertions = deletions + tokens.predicted - length
    kinds = edits - deletions - insertions, deletions, insertions
    return edits, length, *(counts * (deletions >= 0) for counts in kinds)


def _rate(sums: er.Sums, unit: str) -> er.Outcome:
    edits, length, *_ = sums.total.tolist()
    if not length:
        raise er.Undefined(f"the references contain no {unit}")
    return er.Outcome(edits / length, details={"edits": edits, "reference_length": length})


def _rate_and_kinds(sums: er.Sums, unit: str) -> er.Outcome:
    rate = _rate(sums, unit)
    kinds = dict(zip(_KINDS, sums.total[2:].tolist(), strict=False))
    if not math.isclose(sum(kinds.values()), rate.details["edits"]):
        return er.Outcome(
            rate.value, ["a segment is too long to tell its kinds of edits"], rate.details
        )
    return er.Outcome(rate.value, details={**rate.details, **kinds})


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
    the fewest edits. clean=basic drops case, punctuation and symbols first, and clean=whisper
    applies Whisper's rules for English. It equals jiwer's, as do the edits in its details.
    """
    return _rate_and_kinds(sums, "words")


@_error_rate(known_as=["char_error_rate", "character_error_rate"])
def cer(sums: Annotated[er.Sums, CountCharacterEdits]) -> er.Outcome:
    """Character error rate: substitutions, deletions and insertions per reference character.

    A character is a code point after NFC, so a Hangul syllable is one. Spaces inside a text count
    unless whitespace=false; those around it do not. With several references, a segment takes the
    one with the fewest edits. The option clean and the details are those of wer. It equals jiwer's.
    """
    return _rate_and_kinds(sums, "characters")


@attrs.frozen
class CountEqual(Extracting[er.Sums, er.Sums], er.SumRows[er.Sums]):
    chunk_characters = 10_000_000  # Its work holds the GIL, so more threads would not help.

    lowercase: bool = False

    def measure(self, batch: er.Batch) -> er.Batch:
        answers, has_answer, notes = self.extracted(batch)
        strings, references = strings_of(answers), references_of(answers)
        plain: Iterable[str] = map(compose, strings) if self.normalize == "nfc" else strings
        texts = er.objects(map(str.strip, map(str.lower, plain) if self.lowercase else plain))
        equal = texts[references.owners] == texts[batch.size :]
        best = per_segment(references, np.maximum, equal.astype(float))
        return batch.derive({"rows": best * has_answer}, notes)


def wilson_interval(evidence: er.Evidence, level: float) -> er.Interval | None:
    sums = evidence.finished
    return None if "weight" in evidence.units else er.wilson(sums.total, sums.weight, level)


@er.metric(
    higher_is_better=True,
    range=(0, 1),
    samples=lambda evidence: evidence.units["rows"],
    interval=wilson_interval,
    known_as=["em"],
)
def exact_match(sums: Annotated[er.Sums, CountEqual]) -> float:
    """The share of predictions that equal one of their references.

    Spaces around a text and its Unicode form make no difference. Case does, unless lowercase is
    set. extract is a regular expression: only the first group of its last match is compared.
    """
    return float(sums.mean)
