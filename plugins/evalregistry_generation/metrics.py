"""The formulas: over the attempts at each question, and over the probabilities of tokens."""

import math
from functools import partial
from typing import Annotated

import numpy as np

import evalregistry as er
from evalregistry_generation.intervals import wilson_on_questions
from evalregistry_generation.statistics.attempts import AverageAttempts, CountPasses, CountVotes
from evalregistry_generation.statistics.likelihood import SumLogProbabilities


def _question_values(evidence: er.Evidence) -> er.Array:
    return evidence.units["rows"][:, 0]


def _pass_chances(evidence: er.Evidence) -> er.Array:
    chance, lacks_attempts = evidence.units["rows"].T
    return np.where(lacks_attempts, np.nan, chance)


def _wilson_if_bounded(evidence: er.Evidence, level: float) -> er.Interval | None:
    return wilson_on_questions(evidence, level) if evidence.options["scores"] == "0-1" else None


_graded = partial(
    er.metric,
    higher_is_better=True,
    samples=_question_values,
    interval=_wilson_if_bounded,
    serves_clusters=True,
)
_passed = partial(_graded, range=(0, 1), samples=_pass_chances, interval=wilson_on_questions)


@_graded()
def mean_score(sums: Annotated[er.Sums, AverageAttempts]) -> float:
    """The mean of a score that each attempt has already, such as a harness's grade.

    Rows with the same query are attempts at one question. They are averaged first, so that
    questions count equally. Without a query, each row is a question. If all scores lie from 0 to 1,
    the interval is Wilson's.
    """
    return float(sums.mean[0])


@_graded(higher_is_better=None)
def mean(sums: Annotated[er.Sums, AverageAttempts]) -> float:
    """The mean of any measurement, such as a latency or a cost.

    It is the number that mean_score gives, but is never called better or worse.
    """
    return float(sums.mean[0])


@_passed(name="pass@k", known_as=["pass_at_k"])
def pass_any(sums: Annotated[er.Sums, partial(CountPasses, needs_all=False)]) -> float:
    """The chance that at least one of k attempts at a question passes.

    It is the unbiased estimate of Chen et al. (2021), from all of a question's attempts: the rows
    with its query, whose scores are 0 or 1. It is undefined if a question has fewer than k.
    """
    return _mean_chance(sums)


@_passed(name="pass_all@k", known_as=["pass_k", "pass_hat_k"])
def pass_all(sums: Annotated[er.Sums, partial(CountPasses, needs_all=True)]) -> float:
    """The chance that all of k attempts at a question pass: how reliable a model is.

    tau-bench writes it pass^k. Like pass@k, it is the unbiased estimate, needs scores of 0 or 1,
    and is undefined if a question has fewer than k attempts.
    """
    return _mean_chance(sums)


def _mean_chance(sums: er.Sums) -> float:
    chance, lacks_attempts = sums.mean
    if lacks_attempts:
        raise er.Undefined(
            "a question has fewer than k attempts (rows with the same query), so there is no "
            "unbiased estimate"
        )
    return float(chance)


@_graded(known_as=["maj", "self_consistency"])
def majority_vote(sums: Annotated[er.Sums, CountVotes]) -> float:
    """The score of the answer that most attempts at a question gave.

    The prediction is each attempt's final answer, and the score its grade. Tied answers share the
    question, so that the order of the rows does not count. An empty answer casts no vote.
    """
    return float(sums.mean[0])


@er.metric(higher_is_better=False, range=(1, math.inf), known_as=["ppl"])
def perplexity(sums: Annotated[er.Sums, partial(SumLogProbabilities, per_byte=False)]) -> float:
    """Among how many equally likely tokens the model seems to choose: exp of the mean loss.

    All tokens are pooled. The score is a list of natural-log probabilities for each text, or their
    sum, with the role length for its number of tokens or words. With logits=true, the score ends in
    the vocabulary's axis and the target holds token ids, of which -100 is left out. shift=true
    pairs each position with the next token, as a causal model needs.

    Lists are divided by their tokens even beside a length, unless per=length. Padding with -100 is
    left out. For zeros that may be padding, pass zeros=padding or zeros=tokens.
    """
    with np.errstate(over="ignore"):
        return float(np.exp(_mean_loss(sums)))


@er.metric(higher_is_better=False, range=(0, math.inf), known_as=["bpb"])
def bits_per_byte(sums: Annotated[er.Sums, partial(SumLogProbabilities, per_byte=True)]) -> float:
    """The bits that the model needs for a byte of text. It compares models whose tokens differ.

    The score is as for perplexity, and the role length has each text's number of bytes.
    """
    return _mean_loss(sums) / math.log(2)


def _mean_loss(sums: er.Sums) -> float:
    loss, length = sums.total
    if not length:
        raise er.Undefined("there is no token to score")
    return float(loss / length)
