"""Error rates, for speech recognition and OCR."""

import functools
import math
from typing import Annotated

import numpy as np

import evalregistry as er
from evalregistry_text.statistics.edits import CountCharacterEdits, CountWordEdits

_KINDS = "substitutions", "deletions", "insertions"


def edit_rate(sums: er.Sums, unit: str) -> er.Outcome:
    edits, length, *_ = sums.total.tolist()
    if not length:
        raise er.Undefined(f"the references contain no {unit}")
    return er.Outcome(edits / length, details={"edits": edits, "reference_length": length})


def _segment_rates(evidence: er.Evidence) -> er.Array:
    edits, length, *_ = evidence.units["rows"].T
    return edits / np.where(length, length, np.nan)  # type: ignore[no-any-return]


error_rate = functools.partial(
    er.metric, higher_is_better=False, ratio=True, range=(0, np.inf), samples=_segment_rates
)


def _rate_and_kinds(sums: er.Sums, unit: str) -> er.Outcome:
    rate = edit_rate(sums, unit)
    kinds = dict(zip(_KINDS, sums.total[2:].tolist(), strict=False))
    if not math.isclose(sum(kinds.values()), rate.details["edits"]):
        return er.Outcome(
            rate.value, ["a segment is too long to tell its kinds of edits"], rate.details
        )
    return er.Outcome(rate.value, details={**rate.details, **kinds})


@error_rate(known_as=["word_error_rate"])
def wer(sums: Annotated[er.Sums, CountWordEdits]) -> er.Outcome:
    """Word error rate: substitutions, deletions and insertions per reference word.

    Edits and lengths are summed over all segments, so the rate can pass 1. Words lie between spaces
    of any kind; case and punctuation count. With several references, a segment takes the one with
    the fewest edits. clean=basic drops case, punctuation and symbols first, and clean=whisper
    applies Whisper's rules for English. It equals jiwer's, as do the edits in its details.
    """
    return _rate_and_kinds(sums, "words")


@error_rate(known_as=["char_error_rate", "character_error_rate"])
def cer(sums: Annotated[er.Sums, CountCharacterEdits]) -> er.Outcome:
    """Character error rate: substitutions, deletions and insertions per reference character.

    A character is a code point after NFC, so a Hangul syllable is one. Spaces inside a text count
    unless whitespace=false; those around it do not. With several references, a segment takes the
    one with the fewest edits. The option clean and the details are those of wer. It equals jiwer's.
    """
    return _rate_and_kinds(sums, "characters")
