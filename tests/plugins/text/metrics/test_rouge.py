import random

import numpy as np
import pytest
from nltk.stem import PorterStemmer
from rouge_score.rouge_scorer import RougeScorer

from evalregistry_text.tokens.numbered import Vocabulary
from tests.plugins.text.oracles import DEBIAN_WORDNET, needs_wordnet
from tests.plugins.text.samples import corpus, noise, prose, row, score, segment_scores

NAMES = ["rouge1", "rouge2", "rougeL", "rougeLsum"]


def summary(rng, most):
    return "\n".join(prose(rng, most) for _ in range(rng.randint(0, 4)))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("stemmed", [False, True])
@pytest.mark.parametrize(
    ("make", "size", "most"), [(summary, 80, 9), (summary, 4, 200), (noise, 200, 20)]
)
def test_equals_rouge_score(name, stemmed, make, size, most):
    data = corpus(size, make, size, most=most)
    scorer = RougeScorer([name], use_stemmer=stemmed)
    expected = np.array([scorer.score_multi(b, a)[name] for a, b in zip(*data, strict=True)])
    options = {"stem": stemmed, "ascii_only": make is noise, "normalize": "none"}
    assert segment_scores(name, *data, **options) == pytest.approx(expected[:, 2], abs=1e-12)
    details = row(name, *data, options=options).details
    assert list(details.values()) == pytest.approx(expected.mean(axis=0))
    assert score(name, *data, measure="recall", **options) == pytest.approx(expected[:, 1].mean())


@pytest.mark.parametrize(
    ("prediction", "reference"),
    [
        ("고양이가 창가에서 잔다.", "고양이가 창가에서 논다!"),
        ("Кошка спит дома", "кошка спит тут"),
        ("Bären mögen Äpfel", "bären mögen Öl ❤️"),
        ("बिल्ली सो रही", "बिल्ली सो रहा"),
    ],
)
def test_the_letters_of_every_script_count(prediction, reference):
    assert score("rouge1", [prediction], [reference]) == pytest.approx(2 / 3)


def test_a_tokenizer_keeps_sentences_and_drops_punctuation():
    assert score("rouge1", ["小猫睡。"], ["小猫吃！"], language="zh") == pytest.approx(2 / 3)
    assert score("rougeLsum", ["小猫。\n大狗。"], ["大狗\n小猫"], tokenize="char") == 1
    pytest.importorskip("mecab_ko")
    data = ["개가 짖는다.\n고양이는 잔다."], ["고양이는 잔다\n개가 짖는다"]
    assert score("rougeLsum", *data, language="ko") == 1


def test_lsum_says_when_it_has_no_sentences():
    assert row("rougeLsum", ["a. b.", "a\nb"], ["b. a.", "b a"]).notes[0].endswith("sentence: 1")


@needs_wordnet
def test_the_stemmer_equals_nltks():
    text = "".join((DEBIAN_WORDNET / name).read_text() for name in ("data.verb", "data.adv"))
    words = {word for word in text.lower().split() if word.isalpha()}
    rng = random.Random(0)
    parts = """a b t y w l z o p é 1 \0 ies ied eed ed ing s ss sses alli logi bli ation ion ll e
        ful ness ical at bl iz tional ement biliti ousli sky news dying inning cannings"""
    words |= {"".join(rng.choices(parts.split(), k=rng.randint(1, 5))) for _ in range(40_000)}
    words = [*words, "ba" * 50 + "yying", "b" * 70 + "ating"]
    assert Vocabulary.of(words).stems(3).spelled() == list(map(PorterStemmer().stem, words))
