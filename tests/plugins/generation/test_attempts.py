"""Metrics over attempts. The oracles are written from the definitions, in exact fractions."""

import math
from collections import Counter
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from scipy import stats

import evalregistry as er
from evalregistry.testing import parametrize_laws
from evalregistry_generation.intervals import wilson_on_questions

METRICS = ["mean_score", "pass@2", "pass_all@2", "majority_vote"]


def attempts(questions=40, seed=0):
    """Scattered rows, with 3 to 7 attempts at each question."""
    random = np.random.default_rng(seed)
    query = random.permutation(np.arange(questions).repeat(random.integers(3, 8, questions)))
    is_right = random.random(len(query)) < random.beta(1, 1, questions)[query]
    answer = np.where(is_right, 0, random.integers(1, 3, len(query)))
    return {"query": query, "score": is_right * 1, "prediction": answer}


def by_question(data, role):
    return [data[role][data["query"] == query].tolist() for query in np.unique(data["query"])]


def value(metric, **roles):
    return er.evaluate(metric, **roles).results[0].value


@pytest.mark.parametrize("k", [1, 2, 3])
def test_the_estimates_are_the_mean_over_every_choice_of_k_attempts(k):
    data = attempts(seed=k)
    result = er.evaluate([f"pass@{k}", f"pass_all@{k}", "mean"], data)
    scores = by_question(data, "score")
    for name, rule in [(f"pass@{k}", any), (f"pass_all@{k}", all)]:
        chances = [np.mean([*map(rule, combinations(own, k))]) for own in scores]
        assert result[name] == pytest.approx(np.mean(chances), rel=1e-12)
    assert result["mean"] == pytest.approx(np.mean([*map(np.mean, scores)]), rel=1e-12)


def test_thousands_of_attempts_neither_overflow_nor_lose_digits():
    found = value("pass@1000", query=[1] * 5000, score=[1] * 3 + [0] * 4997)
    exact = 1 - Fraction(math.comb(4997, 1000), math.comb(5000, 1000))
    assert found == pytest.approx(float(exact), rel=1e-12)


def test_too_few_attempts_leave_only_their_own_slices_undefined():
    result = er.evaluate("pass@2", query=[*"aab"], score=[1, 0, 1], by={"a": "x", "b": "y"})
    whole, enough, lacking = result.results
    assert "fewer than k attempts" in whole.undefined and lacking.undefined
    assert enough.value == 1


def test_a_majority_vote_shares_ties():
    data, expected = attempts(), []
    for answers in by_question(data, "prediction"):
        counts = Counter(answers)
        top = [answer for answer in counts if counts[answer] == max(counts.values())]
        expected.append(top.count(0) / len(top))
    assert 0.5 in expected
    assert value("majority_vote", **data) == pytest.approx(np.mean(expected), rel=1e-12)


def test_votes_count_by_value_and_an_empty_answer_casts_none():
    answers = ["7", "7.0", "9", "", "", ""]
    assert value("majority_vote", query=[1] * 6, prediction=answers, score=[1, 1, 0, 0, 0, 0]) == 1
    assert value("majority_vote", query=[1, 1], prediction=["", ""], score=[0, 0]) == 0


def test_a_vote_among_whole_responses_is_noted():
    result = er.evaluate(
        "majority_vote", query=[1, 1], prediction=["So 7", "It is 7"], score=[1, 1]
    )
    assert result.results[0].notes == ["questions on which no two attempts gave the same answer: 1"]


def test_partial_credit_is_refused_at_the_update_that_brings_it():
    accumulator = er.Composer("pass@1").accumulator()
    accumulator.update(query=["a", "b"], score=[True, False])
    with pytest.raises(er.InputError, match=r"row 2.* is 0\.5, but an attempt passes"):
        accumulator.update(query=["a", "b"], score=[1, 0.5])
    assert accumulator.compute()["pass@1"] == 0.5


def test_a_matrix_of_attempts_is_refused():
    with pytest.raises(er.InputError, match="Give each attempt a row"):
        value("pass@1", score=[[1, 0], [0, 0]])


def test_an_unscored_attempt_is_an_error_or_a_failure_or_dropped():
    roles = {"query": [1, 1, 2], "score": [1, None, 1]}
    with pytest.raises(er.InputError, match="is missing"):
        value("pass@1", **roles)
    assert [value("pass@1", **roles, missing=how) for how in ("wrong", "drop")] == [0.75, 1]


@pytest.mark.parametrize(("passes", "questions"), [(0, 8), (8, 8), (78, 120)])
def test_the_interval_is_wilsons_on_the_questions(passes, questions):
    query = np.arange(questions).repeat(5)
    expected = stats.binomtest(passes, questions).proportion_ci(method="wilson")
    result = er.evaluate(METRICS[:3], query=query, score=query < passes, interval=0.95)
    for row in result.results:
        assert (row.interval.low, row.interval.high) == pytest.approx(expected, abs=1e-12)


def test_a_lone_failure_gets_the_exact_bound_on_its_side():
    (row,) = er.evaluate("pass@1", score=[1] * 13 + [0], interval=0.95).results
    assert row.interval.high == pytest.approx(0.96 ** (1 / 14))


def test_one_attempt_a_question_is_covered_92_times_in_100_at_every_rate():
    def bounds(passes, questions):
        score = np.arange(questions)[:, None] < passes
        evidence = er.Evidence(None, er.Batch({"rows": score}), None, {}, passes / questions)
        interval = wilson_on_questions(evidence, 0.95)
        return interval.low, interval.high

    for questions in range(8, 101):
        counts = np.arange(questions + 1)
        low, high = np.transpose([bounds(passes, questions) for passes in counts])
        # Coverage is least just outside a bound.
        rates = np.concatenate([low[1:] - 1e-10, high[:-1] + 1e-10])[:, None]
        chances = stats.binom.pmf(counts, questions, rates) * ((low <= rates) & (rates <= high))
        assert chances.sum(axis=1).min() >= 0.92, questions


def test_clusters_of_like_questions_count_for_few():
    def interval(score, **roles):
        return er.evaluate("pass@1", score=score, interval=0.95, **roles).results[0].interval

    # Four clusters with the rates 1, 1, 1 and 0: their mean has the variance 1/16.
    size = (3 / 16) / (1 / 16) * (stats.norm.ppf(0.975) / stats.t.ppf(0.975, 3)) ** 2
    unit, passes, failures = np.arange(40) // 10, 0.75 * size, 0.25 * size
    exact = stats.beta.ppf([0.04, 0.96], [passes, passes + 1], [failures + 1, failures])
    found = interval([1] * 30 + [0] * 10, unit=unit)
    assert (found.low, found.high) == pytest.approx(exact)
    assert interval([1] * 40, unit=unit).low == pytest.approx(er.wilson(4, 4, 0.95).low)
    assert interval([1] * 40, unit=[0] * 40) is None


def test_a_slice_of_grades_that_are_all_1_is_not_taken_for_a_share():
    grades = [1] * 12 + [2, 3, 4, 5] * 3
    result = er.evaluate("mean", score=grades, by=[0] * 12 + [1] * 12, interval=0.95)
    assert not any(row.interval and row.interval.method == "wilson" for row in result.results)
    assert result.results[0].interval.low < 2.25 < result.results[0].interval.high
    with pytest.raises(er.InputError, match="above 1"):
        value("mean(scores='0-1')", score=grades)


def test_systems_with_unequal_attempts_pair_by_question():
    old = {"query": [*"aabbcc"], "score": [0, 0, 1, 0, 1, 1]}
    new = {"query": [*"cbaabcc"], "score": [1, 1, 1, 0, 1, 1, 1]}
    result = er.compare("pass@1", systems={"old": old, "new": new}, samples=True)
    (compared,) = result.comparisons
    assert (compared.wins, compared.ties, compared.losses) == (2, 1, 0)
    assert compared.difference == pytest.approx(1 / 3)
    assert result.samples()["pass@1"].to_list() == [0, 0.5, 1, 0.5, 1, 1]


def test_weights_and_slices_are_those_of_questions():
    roles = {"query": [*"aab"], "score": [1, 0, 1], "weight": {"a": 3, "b": 1}}
    result = er.evaluate("mean", **roles, by={"a": "x", "b": "y"})
    assert [(row.value, row.n) for row in result.results] == [(0.625, 2), (0.5, 1), (1, 1)]


@parametrize_laws(METRICS, attempts(), tolerance=1e-12)
def test_laws(check):
    check()
