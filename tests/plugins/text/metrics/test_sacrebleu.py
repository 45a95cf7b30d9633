import math
import random

import pytest
from sacrebleu import BLEU, CHRF, TER

from tests.plugins.text.samples import corpus, noise, prose, row, score, segment_scores, streams


def check(name, oracle, data, segment_oracle=None, **options):
    predictions, lists = data
    expected = oracle.corpus_score(predictions, streams(lists)).score / 100
    assert score(name, *data, normalize="none", **options) == pytest.approx(expected, abs=1e-12)
    scores = segment_scores(name, *data, normalize="none", **options)
    for value, own, theirs in zip(scores, *data, strict=True):
        if name != "ter" or any(map(str.split, theirs)):
            expected = (segment_oracle or oracle).sentence_score(own, theirs).score / 100
            assert value == pytest.approx(expected, abs=1e-12), (own, theirs)


@pytest.mark.parametrize("make", [noise, prose])
@pytest.mark.parametrize(
    "options",
    [
        *({"tokenize": name} for name in ("13a", "intl", "zh", "char", "none")),
        *({"smooth": name} for name in ("none", "floor", "add-k")),
        {"smooth": "floor", "smooth_value": 0.01},
        {"smooth": "add-k", "smooth_value": 2},
        {"lowercase": True},
        {"max_order": 1},
        {"max_order": 20, "effective_order": True},
    ],
    ids=str,
)
def test_bleu(make, options):
    names = {"smooth": "smooth_method", "max_order": "max_ngram_order"}
    theirs = {names.get(name, name): value for name, value in options.items()}
    by_segment = BLEU(**{**theirs, "effective_order": True})
    check("bleu", BLEU(**theirs), corpus(str(options), make), by_segment, **options)


@pytest.mark.parametrize("make", [noise, prose])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"word_order": 2},
        {"whitespace": True},
        {"lowercase": True},
        {"char_order": 9, "beta": 1},
    ],
    ids=str,
)
def test_chrf(make, options):
    check("chrf", CHRF(**options), corpus(str(options), make), **options)


@pytest.mark.parametrize("make", [noise, prose])
@pytest.mark.parametrize("lowercase", [True, False])
def test_ter(make, lowercase):
    check("ter", TER(case_sensitive=not lowercase), corpus(1, make, 150), lowercase=lowercase)


@pytest.mark.parametrize(
    ("own", "theirs", "vocabulary"),
    [(60, 60, 3), (70, 70, 60), (1, 130, 9), (3, 170, 9), (130, 2, 9), (30, 100, 40), (2, 99, 5)],
)
def test_ter_keeps_to_the_beam_and_the_bounds_of_the_search(own, theirs, vocabulary):
    rng = random.Random(own)
    first, second = (" ".join(map(str, rng.choices(range(vocabulary), k=k))) for k in (own, theirs))
    expected = TER().sentence_score(first, [second]).score / 100
    assert score("ter", [first], [second]) == pytest.approx(expected)


@pytest.mark.parametrize("order", [1, 4, 32])
def test_ngrams_match_across_blocks_and_on_both_sides_of_the_switch_to_a_table(order):
    rng = random.Random(order)
    story = rng.choices("ab", k=400)

    def text(length):
        start = rng.randrange(60)
        return " ".join("c" if rng.random() < 0.01 else word for word in story[start:][:length])

    lengths = [0, 31, 33, 34, 63, 64, 65, 66, 128, 129, 299, 300, 301]
    lists = [[text(size), *map(text, rng.sample(lengths, size % 3))] for size in lengths]
    data = list(map(text, rng.sample(lengths, len(lengths)))), lists
    oracle = BLEU(max_ngram_order=order, effective_order=True)
    check("bleu", oracle, data, max_order=order, effective_order=True)
    check("chrf", CHRF(char_order=order), data, char_order=order)


def test_documents():
    data = corpus(2, size=2, most=6000)
    check("bleu", BLEU(effective_order=True), data, effective_order=True)
    check("chrf", CHRF(word_order=2), data, word_order=2)


def test_textbook_bleu():
    data = ["i love sleeping"], ["you love sleeping"]
    found = row("bleu(max_order=2)", *data)
    assert found.value == pytest.approx(math.sqrt(2 / 3 * 1 / 2))
    assert found.details["precision_2"] == 1 / 2
    assert found.details["brevity_penalty"] == 1


@pytest.mark.parametrize("metric", ["bleu", "bleu(smooth=none)"])
def test_a_zero_for_want_of_long_matches_names_max_order(metric):
    found = row(metric, ["i love sleeping"], ["you love sleeping"])
    assert found.value == 0
    assert "max_order=2" in found.notes[0]


def test_the_signature_gives_the_value_again():
    data = corpus(3)
    found = row("bleu(smooth=floor)", *data)
    assert (found.options["tokenize"], found.options["smooth_value"]) == ("13a", 0.1)
    assert score(found.signature, *data) == found.value
