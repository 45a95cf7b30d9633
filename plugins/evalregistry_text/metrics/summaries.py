"""ROUGE and BERTScore: a precision, a recall and their F-score for each segment."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

import numpy as np

import evalregistry as er
from evalregistry_text.statistics.bertscore import MatchEmbeddings
from evalregistry_text.statistics.rouge import (
    ShareNgrams,
    ShareSentenceSubsequences,
    ShareSubsequence,
)

Function = TypeVar("Function", bound=Callable[..., Any])
Measure: TypeAlias = Literal["f1", "precision", "recall"]
_MEASURES = ("precision", "recall", "f1")


def _outcome(means: er.Array, measure: Measure) -> er.Outcome:
    details = dict(zip(_MEASURES, means.tolist(), strict=False))
    return er.Outcome(details[measure], details=details)


def _rouge(order: int = 1) -> Callable[[Function], Function]:
    def samples(evidence: er.Evidence) -> er.Array:
        column = 3 * (order - 1) + _MEASURES.index(evidence.options["measure"])
        return evidence.units["rows"][:, column]

    return er.metric(higher_is_better=True, range=(0, 1), samples=samples)


@_rouge()
def rouge1(sums: Annotated[er.Sums, ShareNgrams], *, measure: Measure = "f1") -> er.Outcome:
    """ROUGE-1: the F-score of the words that a prediction shares with its reference.

    The plain mean over segments, each against its best reference. Words are runs of letters and
    digits in any script, in lower case. measure picks precision or recall instead, and stem applies
    Porter's English stemmer to words of four letters or more. It equals rouge-score on ASCII text,
    and on any text with ascii_only, which drops every other letter as rouge-score does.

    Lin 2004.
    """
    return _outcome(sums.mean, measure)


@_rouge(order=2)
def rouge2(sums: Annotated[er.Sums, ShareNgrams], *, measure: Measure = "f1") -> er.Outcome:
    """ROUGE-2: the F-score of the word pairs that a prediction shares with its reference.

    The plain mean over segments, with the words and options of rouge1. Lin 2004.
    """
    return _outcome(sums.mean[3:], measure)


@_rouge()
def rougeL(sums: Annotated[er.Sums, ShareSubsequence], *, measure: Measure = "f1") -> er.Outcome:
    """ROUGE-L: the F-score of the longest common subsequence of words.

    The plain mean over segments, with the words and options of rouge1. Lin 2004.
    """
    return _outcome(sums.mean, measure)


@_rouge()
def rougeLsum(
    sums: Annotated[er.Sums, ShareSentenceSubsequences], *, measure: Measure = "f1"
) -> er.Outcome:
    """Summary-level ROUGE-L, which does not depend on the order of the sentences.

    A reference word counts if it is in its sentence's longest common subsequence with any predicted
    sentence. Line feeds end sentences, so without them it equals rougeL, and a note says so. The
    plain mean over segments, with the words and options of rouge1. Lin 2004.
    """
    return _outcome(sums.mean, measure)


def _segment_bertscore(evidence: er.Evidence) -> er.Array:
    scores: er.Array = evidence.statistic.scorer(evidence.units)(evidence.units.weights())
    return scores[:, _MEASURES.index(evidence.options["measure"])]


@er.metric(higher_is_better=True, range=(-1, 1), samples=_segment_bertscore)
def bertscore(
    means: Annotated[er.Array, MatchEmbeddings], *, measure: Measure = "f1"
) -> er.Outcome:
    """BERTScore: how close each token's embedding is to the closest one in the other text.

    Precision averages the predicted tokens' greatest cosines, and recall the reference's. The value
    is the mean F over segments, or what measure picks; each is the best of a segment's references,
    and 0 for an empty text. idf weighs tokens by how few references have them, and the value is
    undefined if that leaves a text without any weight. Scores are not rescaled, and equal
    bert-score's. Like it, this cuts a text off at the model's longest input.

    model is a Hugging Face name or a folder, and never runs code of its own. Unset, it is
    multilingual BERT, or for language=en RoBERTa-large and for language=zh Chinese BERT. layer
    defaults to the one that the authors tuned for the model. It needs the extra bertscore.

    Zhang et al. 2020.
    """
    if np.isnan(means[_MEASURES.index(measure)]):
        raise er.Undefined("every token of a text is in all the references, so its idf is 0")
    return _outcome(means, measure)
