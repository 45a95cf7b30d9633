import math
from collections import Counter

import numpy as np
import pytest
from nltk.translate.nist_score import corpus_nist

import evalregistry as er
from tests.plugins.text.oracles import words_13a
from tests.plugins.text.samples import corpus, row, score, segment_scores


def grams(words, order):
    return Counter(zip(*(words[start:] for start in range(order)), strict=False))


def mteval(predictions, lists, scored):
    """The score of some segments, by the definition, with the weights of all."""
    own, theirs = list(map(words_13a, predictions)), [list(map(words_13a, each)) for each in lists]
    every = [words for each in theirs for words in each]
    counts = Counter(
        gram for words in every for order in range(1, 6) for gram in grams(words, order).elements()
    )
    counts[()] = sum(map(len, every))
    total = 0
    for order in range(1, 6):
        bits = predicted = 0
        for segment, copies in Counter(scored).items():
            most = Counter()
            for words in theirs[segment]:
                most |= grams(words, order)
            matched = grams(own[segment], order) & most
            bits += copies * sum(
                n * math.log2(counts[gram[:-1]] / counts[gram]) for gram, n in matched.items()
            )
            predicted += copies * grams(own[segment], order).total()
        total += bits / max(predicted, 1)
    if not total:
        return 0
    expected = sum(sum(map(len, theirs[segment])) / len(theirs[segment]) for segment in scored)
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


def test_the_interval_and_the_test_keep_the_weights_of_all_the_references():
    from scipy import stats

    predictions, lists = corpus(2, size=25, references=1)
    other = [text.rpartition(" ")[0] for text in predictions]

    def influences(texts):
        """By the definition: the change when a segment loses 1 in 40 of its weight."""
        every = np.arange(25).repeat(40)
        lacking = (mteval(texts, lists, np.delete(every, 40 * n)) for n in range(25))
        return (mteval(texts, lists, every) - np.fromiter(lacking, float)) * 1000

    old, new = influences(predictions), influences(other)
    found = row("nist", predictions, lists, interval=0.95)
    margin = stats.t.ppf(0.975, 24) * stats.sem(old)
    assert found.interval.high - found.value == pytest.approx(margin, 0.01)
    assert found.value - found.interval.low == pytest.approx(margin, 0.01)
    systems = {"old": predictions, "new": other}
    (compared,) = er.compare("nist", target=lists, systems=systems).comparisons
    margin = stats.t.ppf(0.975, 24) * stats.sem(new - old)
    assert compared.interval.high - compared.difference == pytest.approx(margin, 0.01)
