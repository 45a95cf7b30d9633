import math
from collections import Counter

import numpy as np
import pytest
from nltk.translate.nist_score import corpus_nist

from tests.plugins.text.oracles import words_13a
from tests.plugins.text.samples import corpus, score, segment_scores


def grams(words, order):
    return Counter(zip(*(words[start:] for start in range(order)), strict=False))


def mteval(predictions, lists, scored):
    """The score of some segments, by the definition, with the weights of all."""
    own, theirs = list(map(words_13a, predictions)), [list(map(words_13a, each)) for each in lists]
    every = [words for each in theirs for words in each]
    counts = sum((grams(words, order) for words in every for order in range(1, 6)), Counter())
    counts[()] = sum(map(len, every))
    total = 0
    for order in range(1, 6):
        bits = predicted = 0
        for segment in scored:
            most = Counter()
            for words in theirs[segment]:
                most |= grams(words, order)
            matched = grams(own[segment], order) & most
            bits += sum(
                n * math.log2(counts[gram[:-1]] / counts[gram]) for gram, n in matched.items()
            )
            predicted += grams(own[segment], order).total()
        total += bits / max(predicted, 1)
    if not total:
        return 0
    expected = sum(np.mean(list(map(len, theirs[segment]))) for segment in scored)
    share = min(sum(len(own[segment]) for segment in scored) / expected, 1)
    return total * 0.5 ** (math.log(share) / math.log(2 / 3)) ** 2


@pytest.mark.parametrize("order", [2, 5])
def test_one_reference_as_in_nltk(order):
    predictions, lists = corpus(0, references=1)
    listed = [list(map(words_13a, each)) for each in lists]
    expected = corpus_nist(listed, list(map(words_13a, predictions)), order)
    assert score("nist", predictions, lists, max_order=order) == pytest.approx(expected, abs=1e-12)


def test_several_references_as_in_mteval():
    data = corpus(1, size=25)
    assert score("nist", *data) == pytest.approx(mteval(*data, range(25)), abs=1e-12)
    assert segment_scores("nist", *data) == pytest.approx([mteval(*data, [n]) for n in range(25)])


def test_case_is_kept_unless_asked():
    assert score("nist", ["A B"], ["a b"]) == 0
    assert score("nist", ["A B"], ["a b"], lowercase=True) == 1
