import sys

import jiwer
import pytest

import evalregistry as er
from evalregistry_text.tokens import cleaning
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


@pytest.mark.parametrize("most", [6, 150])
def test_the_kinds_of_edits_equal_jiwers(most):
    predictions, lists = corpus(most, references=1, most=most)
    references = [own[0] for own in lists]
    for metric, process in ("wer", jiwer.process_words), ("cer", jiwer.process_characters):
        details, theirs = row(metric, predictions, lists).details, process(references, predictions)
        for kind in "substitutions", "deletions", "insertions":
            assert details[kind] == getattr(theirs, kind)


def test_a_segment_that_is_too_long_to_align_has_a_rate_but_no_kinds_of_edits():
    found = row("cer", ["ab" * 10_000, "a"], ["cb" * 9_999 + "cc", "b"])
    assert found.details == {"edits": 10_002, "reference_length": 20_001}
    assert "too long" in found.notes[0]


def test_basic_cleaning_drops_case_punctuation_and_symbols_but_keeps_marks():
    assert score("wer", ["किताब पान"], ["किताब, पानी।"], clean="basic") == 0.5
    references = [["No.", "Don't — pay $5, Zoë! ❤️"], "OK"]
    for metric in "wer", "cer":
        assert score(metric, ["dont pay 5 zoe\u0308", "ok."], references, clean="basic") == 0


def test_whispers_cleaning_spells_numbers_and_contractions_alike(monkeypatch):
    pytest.importorskip("whisper_normalizer")
    said, heard = ["Um, Mr. Lee won't pay twenty dollars [noise]"], ["mister lee will not pay $21"]
    assert score("wer", heard, said, clean="whisper") == 1 / 6
    cleaning._whisper.cache_clear()
    monkeypatch.setitem(sys.modules, "whisper_normalizer.english", None)
    with pytest.raises(er.UsageError, match=r"evalregistry\[whisper\]"):
        score("wer", heard, said, clean="whisper")
