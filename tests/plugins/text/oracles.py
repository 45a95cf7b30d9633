"""The reference tools, set up to take the same input as we do."""

import shutil
import warnings
from pathlib import Path

import pytest
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

DEBIAN_WORDNET = Path("/usr/share/wordnet")

needs_wordnet = pytest.mark.skipif(
    not (DEBIAN_WORDNET / "data.noun").is_file(), reason="needs wordnet-base"
)


def lines(path):
    return path.read_bytes().decode().removesuffix("\n").split("\n")


def nltk_wordnet(folder):
    """NLTK's reader on the files of wordnet-base, with stand-ins for two that it also opens."""
    import nltk
    from nltk.corpus.reader import WordNetCorpusReader

    copy = shutil.copytree(DEBIAN_WORDNET, Path(folder, "corpora", "wordnet"))
    # Neither bears on synonyms: one names 45 topics, the other links versions of WordNet.
    (copy / "lexnames").write_text("".join(f"{n:02} file{n} 0\n" for n in range(45)))
    (copy / "index.sense").write_text("")
    nltk.data.path.insert(0, str(folder))
    with warnings.catch_warnings(action="ignore"):
        return WordNetCorpusReader(str(copy), None)


def words_13a(text, tokenizer=Tokenizer13a()):  # noqa: B008
    return tokenizer(text.rstrip()).split()


def meteor(prediction, references, wordnet, **options):
    from nltk.translate.meteor_score import meteor_score

    references = [words_13a(each.lower()) for each in references]
    return meteor_score(references, words_13a(prediction.lower()), wordnet=wordnet, **options)
