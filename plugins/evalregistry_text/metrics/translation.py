"""Metrics for translations."""

import math
from typing import Annotated

import attrs

import evalregistry as er
from evalregistry_text.intervals import student
from evalregistry_text.metrics.speech import edit_rate, error_rate
from evalregistry_text.statistics.bleu import CountNgrams, Ngrams
from evalregistry_text.statistics.chrf import CountCharacterNgrams
from evalregistry_text.statistics.edits import CountShiftsAndEdits
from evalregistry_text.statistics.meteor import AlignWords
from evalregistry_text.statistics.nist import Information, WeighNgrams


def _segment_bleu(evidence: er.Evidence) -> er.Array:
    by_segment: CountNgrams = attrs.evolve(evidence.statistic, effective_order=True)
    return by_segment.parts(evidence.units["rows"])[0]


@er.metric(higher_is_better=True, range=(0, 1), samples=_segment_bleu, known_as=["sacre_bleu"])
def bleu(counts: Ngrams) -> er.Outcome:
    """Corpus BLEU: the share of predicted n-grams that a reference has, less for short output.

    The geometric mean of the clipped precisions of orders 1 to max_order, pooled over all segments,
    times exp(1 - r / c) if the predictions' length c is below r, the sum of the closest reference
    lengths. It equals sacreBLEU's corpus score divided by 100. The details give the precisions,
    the brevity penalty and both lengths.

    smooth says what an order without a match counts as: exp (1/2, then 1/4 ... of a match), floor
    (smooth_value, 0.1) or none; add-k adds smooth_value (1) to the counts above order 1.
    effective_order leaves out the orders that the predictions are too short for, as the scores of
    single segments always do.

    Papineni et al. 2002; Post 2018; smoothing by Chen and Cherry 2014.
    """
    notes = []
    if not counts.score and counts.matches[0] and not all(counts.matches):
        order = counts.matches.index(0)
        notes = [f"0 because no {order + 1}-gram matches; for short texts try max_order={order}"]
    details = {f"precision_{n}": share for n, share in enumerate(counts.precisions, 1)}
    details["brevity_penalty"] = counts.brevity_penalty
    details["length"], details["reference_length"] = counts.length, counts.reference_length
    return er.Outcome(counts.score, notes, details)


@er.metric(
    higher_is_better=True,
    range=(0, 1),
    samples=lambda evidence: evidence.statistic.score(evidence.units["rows"]),
)
def chrf(score: Annotated[float, CountCharacterNgrams]) -> float:
    """Corpus chrF: the F-score of character n-grams. It needs no tokenizer in any script.

    Precision and recall are pooled over all segments and averaged over the orders 1 to char_order
    (6), and recall weighs beta (2) times as much. Each segment counts with its best reference, the
    first of equals. Spaces are left out unless whitespace is set. word_order=2 adds word unigrams
    and bigrams, which is chrF++. It equals sacreBLEU's corpus score divided by 100.

    Popović 2015 and 2017.
    """
    return score


@error_rate(known_as=["translation_edit_rate"])
def ter(sums: Annotated[er.Sums, CountShiftsAndEdits]) -> er.Outcome:
    """Translation edit rate: word edits and moves of whole phrases, per reference word.

    Each segment counts its fewest edits to any reference, and the mean length of its references.
    Words lie between spaces, and case is ignored unless lowercase=false. Shifts are found greedily,
    as in tercom. It equals sacreBLEU's corpus score divided by 100, except that it is undefined
    when the references have no words.

    Snover et al. 2006.
    """
    return edit_rate(sums, "words")


@er.metric(
    higher_is_better=True,
    samples=lambda evidence: evidence.finished.segment_scores(),
    **student(Information.pseudovalues, math.inf),
)
def nist(information: Annotated[Information, WeighNgrams]) -> float:
    """NIST: like BLEU, but a matched n-gram counts for more the rarer it is.

    An n-gram carries log2(count of its first n - 1 words / its own count) bits, counted over all
    the references. The score adds up the bits per predicted n-gram of orders 1 to max_order (5),
    with a penalty for output shorter than the mean reference. It grows with the test set, so
    compare it only on the same references. As in mteval-v13a, a match may come from any reference.
    Case is kept unless lowercase is set.

    Doddington 2002.
    """
    return information.score()


@er.metric(
    higher_is_better=True, range=(0, 1), samples=lambda evidence: evidence.units["rows"][:, 0]
)
def meteor(sums: Annotated[er.Sums, AlignWords]) -> float:
    """METEOR: matched words, stems and synonyms, less for matches that are out of order.

    A segment scores P R / (alpha P + (1 - alpha) R) times 1 - gamma (chunks / matches) ^ beta
    against its best reference, and the value is the mean over segments. Lower-cased 13a tokens
    match exactly, then by Porter stem, then by a shared WordNet 3.0 meaning; of the alignments that
    do so, the one with the fewest chunks counts. align=nltk gives NLTK's score, which aligns
    greedily and looks up the synonyms of stems. Stems and synonyms are English.

    wordnet names WordNet's folder, and synonyms=false leaves that stage out.

    Banerjee and Lavie 2005; Lavie and Agarwal 2007.
    """
    return float(sums.mean[0])
