import functools
import random
import zipfile

import pytest
from nltk.stem import PorterStemmer

import evalregistry as er
from evalregistry_text.alignment import wordnet
from evalregistry_text.alignment.search import fewest_chunks
from evalregistry_text.alignment.stages import Lexicon
from tests.plugins.text import oracles
from tests.plugins.text.oracles import DEBIAN_WORDNET, needs_wordnet
from tests.plugins.text.samples import corpus, row, score, segment_scores

stem = functools.cache(PorterStemmer().stem)


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    return oracles.nltk_wordnet(tmp_path_factory.mktemp("nltk_data"))


@needs_wordnet
@pytest.mark.parametrize("options", [{}, {"alpha": 0.5, "beta": 1, "gamma": 0.2}])
def test_align_nltk_equals_nltk(reader, options):
    data = corpus(0, size=200)
    expected = [oracles.meteor(*pair, reader, **options) for pair in zip(*data, strict=True)]
    assert segment_scores("meteor", *data, align="nltk", **options) == pytest.approx(expected)


@needs_wordnet
def test_wordnet_is_read_as_nltk_reads_it(reader):
    text = (DEBIAN_WORDNET / "sents.vrb").read_text().lower()
    for word in {*text.split(), "geese", "better", "wolves", "galore", "axes", "s"}:
        senses = reader.synsets(word)
        names = {name for sense in senses for name in sense.lemma_names() if "_" not in name}
        assert wordnet.load(None).lemmas(word) == names
        assert len(wordnet.load(None).senses(word)) == len(set(senses))


def exhaustive(own, theirs, senses):
    """The matches and chunks of the best of all alignments."""

    @functools.cache
    def best(i, used, last):
        if i == len(own):
            return 0, 0, 0, 0
        found = [best(i + 1, used, None)]
        for j, word in enumerate(theirs):
            stages = [
                word == own[i],
                stem(word) == stem(own[i]),
                bool(senses(word) & senses(own[i])),
            ]
            if j not in used and any(stages):
                counts = list(best(i + 1, used | {j}, j))
                counts[stages.index(True)] += 1
                counts[3] -= last != j - 1
                found.append(tuple(counts))
        return max(found)

    *matches, chunks = best(0, frozenset(), None)
    return sum(matches), -chunks


@pytest.mark.parametrize(
    "vocabulary", ["a b", "a b c d", "a run runs running x", "cat cats run runs x y z", "w x y z"]
)
def test_the_alignment_is_the_best_of_all(vocabulary):
    meanings = {"w": "1", "x": "12", "y": "23", "z": "3", "runs": "1", "cat": "3", "cats": "2"}
    rng = random.Random(vocabulary)

    def senses(word):
        return frozenset(meanings.get(word, ""))

    for _ in range(250):
        own, theirs = (rng.choices(vocabulary.split(), k=rng.randint(0, 8)) for _ in range(2))
        found = fewest_chunks(own, theirs, Lexicon(stem, senses))
        assert found == (*exhaustive(own, theirs, senses), True)


@needs_wordnet
def test_each_stage_adds_its_matches():
    data = ["the automobile stopped"], ["the car stops"]
    assert score("meteor", *data) == pytest.approx(1 - 0.5 / 27)
    assert score("meteor", *data, synonyms=False) == pytest.approx(2 / 3 * 0.5)


def test_endless_repetition_ends():
    text = "a b " * 2000
    assert score("meteor(synonyms=false)", [text], [text]) == pytest.approx(1)
    plurals = ["cats " * 2000 + "cat " * 2000], ["cat " * 2001 + "cats " * 1999]
    assert score("meteor(synonyms=false, gamma=0)", *plurals) == 1
    rng = random.Random(0)
    own, theirs = (" ".join(rng.choices("ab", k=200)) for _ in range(2))
    assert "too long or repetitive" in row("meteor(synonyms=false)", [own], [theirs]).notes[0]


@needs_wordnet
def test_nltks_zip_file_serves_too(tmp_path):
    with zipfile.ZipFile(tmp_path / "wordnet.zip", "w") as archive:
        for file in DEBIAN_WORDNET.glob("*.*"):
            archive.write(file, f"wordnet/{file.name}")
    assert score("meteor", ["car"], ["automobile"], wordnet=tmp_path / "wordnet.zip") == 0.5


def test_without_wordnet_it_says_how_to_get_it(tmp_path):
    with pytest.raises(er.UsageError, match=r"wordnet-base.*synonyms=false"):
        score("meteor", ["a"], ["a"], wordnet=tmp_path)
