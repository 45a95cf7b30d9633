import jiwer
import pytest

import evalregistry as er
from tests.plugins.text.samples import corpus, noise, row, score, segment_scores


@pytest.mark.parametrize("most", [14, 70, 400])
def test_error_rates_equal_jiwers(most):
    predictions, lists = corpus(most, references=1, most=most)
    references = [each[0] for each in lists]
    assert score("wer", predictions, references) == jiwer.wer(references, predictions)
    assert score("cer", predictions, references) == jiwer.cer(references, predictions)


def test_error_rates_on_random_unicode():
    predictions, lists = corpus(0, noise, references=1, size=300)
    references = [each[0] for each in lists]
    assert score("cer", predictions, lists, normalize="none") == jiwer.cer(references, predictions)
    # jiwer splits at plain spaces only.
    spaced = [[" ".join(text.split()) for text in side] for side in (references, predictions)]
    assert score("wer", predictions, lists, normalize="none", tokenize="none") == jiwer.wer(*spaced)


def test_the_nearest_reference_counts_whatever_the_order():
    for references in ["a b", "a b c d", "x y z"], ["x y z", "a b c d", "a b"]:
        assert score("wer", ["a b c"], [references]) == 1 / 4


def test_cer_counts_syllables_and_can_leave_spaces_out():
    assert score("cer", ["\u1112\u1161\u11ab 국"], ["한국어"]) == 2 / 3
    assert score("cer", ["한 국"], ["한국어"], whitespace=False) == 1 / 3


@pytest.mark.parametrize("metric", ["ter", "wer", "cer"])
def test_empty_references(metric):
    assert "the references contain no" in row(metric, ["a"], [" "]).undefined
    assert score(metric, ["a", "b"], ["", "b"]) == 1
    assert segment_scores(metric, ["a", "b"], ["", "c"])[1] == 1


def test_exact_match():
    predictions = ["Paris", " 007\r", "e\u0301", "42", "paris", "7"]
    references = [["Lyon", "Paris"], "007", "é", [42], "Paris", "007"]
    assert segment_scores("exact_match", predictions, references) == [1, 1, 1, 1, 0, 0]
    assert score("exact_match", predictions, references, lowercase=True) == 5 / 6
    assert score("exact_match", predictions, references, normalize="none") == 3 / 6


def test_ten_exact_matches_out_of_ten_leave_doubt():
    interval = row("exact_match", ["a"] * 10, ["a"] * 10, interval=0.95).interval
    assert (interval.low, interval.high) == pytest.approx((0.7225, 1), abs=1e-4)


@pytest.mark.parametrize(
    ("metric", "limit"),
    [
        *((name, 500_000) for name in ("wer", "cer(whitespace=false)", "rougeL")),
        ("ter", 50_000),
        ("rougeLsum", 30_000),
        ("meteor(synonyms=false)", 20_000),
    ],
)
def test_a_segment_past_the_limit_is_refused(metric, limit):
    with pytest.raises(er.InputError, match=rf"target \(row 2.*at most {limit:,}"):
        score(metric, ["a", "b"], ["a", ["b", "x " * (limit + 1)]])
