"""Metrics for short answers. Each question scores by its best reference."""

import functools
from typing import Annotated

import evalregistry as er
from evalregistry_text.statistics.answers import (
    CompareSpellings,
    MatchNumbers,
    MatchTexts,
    MatchWords,
    OverlapWords,
)


def _wilson(evidence: er.Evidence, level: float) -> er.Interval | None:
    sums = evidence.finished
    return None if "weight" in evidence.units else er.wilson(sums.total, sums.weight, level)


_graded = functools.partial(er.mean_metric, higher_is_better=True, range=(0, 1))


@_graded(interval=_wilson, known_as=["em"])
def exact_match(scores: Annotated[er.Array, MatchTexts]) -> er.Array:
    """The share of predictions that equal one of their references.

    Spaces around a text and its Unicode form make no difference. Case does, unless lowercase is
    set. extract is a regular expression: only the first group of its last match is compared.
    """
    return scores


@_graded(interval=_wilson, known_as=["squad_em"])
def answer_match(scores: Annotated[er.Array, MatchWords]) -> er.Array:
    """The share of answers that equal a reference, once both are cleaned as in SQuAD.

    Cleaning lowercases, and drops ASCII punctuation, extra spaces and the words a, an and the.
    An empty list of references means that there is no answer, and then only an empty prediction is
    right. language=ko cleans as KorQuAD does. Equals the exact match of SQuAD 2.0's script, divided
    by 100.

    Rajpurkar et al. 2018.
    """
    return scores


@_graded(known_as=["squad", "squad_f1", "token_f1"])
def answer_f1(scores: Annotated[er.Array, OverlapWords]) -> er.Array:
    """The mean F1 of the words that an answer shares with its best reference.

    Texts are cleaned as for answer_match, and a repeated word counts each time. With language=ko,
    or a language without spaces, it counts characters. Equals the F1 of SQuAD 2.0's script, or of
    KorQuAD 1.0's, divided by 100.

    Rajpurkar et al. 2018; Lim et al. 2019.
    """
    return scores


@_graded(interval=_wilson)
def numeric_match(scores: Annotated[er.Array, MatchNumbers]) -> er.Array:
    """The share of predictions whose last number has the value of their reference's last number.

    It reads minus signs, 1,000, 29.00, 1e-3 and 1/2, also as LaTeX writes them, and evaluates
    nothing else. Values must be exactly equal. A prediction without a number is wrong, and the
    notes count those.
    """
    return scores


@_graded()
def anls(scores: Annotated[er.Array, CompareSpellings]) -> er.Array:
    """Average normalised Levenshtein similarity, which forgives a misread letter or two.

    An answer scores 1 minus its edits per character of the longer text, against its best reference,
    and 0 once that distance reaches the threshold. Case and extra spaces make no difference. Equals
    the anls package.

    Biten et al. 2019.
    """
    return scores
