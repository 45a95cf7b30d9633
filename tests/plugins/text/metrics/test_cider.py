"""CIDEr-D against pycocoevalcap."""

import numpy as np
import pytest

import evalregistry as er
from evalregistry_text import Words
from evalregistry_text.statistics.corpus import _sorted
from tests.plugins.text.samples import corpus, row, score, segment_scores
from tests.reference import DATA, needs_reference


@pytest.mark.parametrize("most", [3, 14, 40])
def test_random_captions_score_as_in_pycocoevalcap(most):
    oracle = pytest.importorskip("pycocoevalcap.cider.cider").Cider()
    predictions, lists = corpus(most, most=most)
    captions = {image: [text] for image, text in enumerate(predictions)}
    mean, scores = oracle.compute_score(dict(enumerate(lists)), captions)
    assert score("cider", predictions, lists, tokenize="none") == pytest.approx(mean, abs=1e-12)
    found = segment_scores("cider", predictions, lists, tokenize="none")
    assert found == pytest.approx(scores.tolist(), abs=1e-12)


def test_perfect_captions_score_10_and_a_short_one_only_for_its_orders():
    captions = ["A cat on a mat.", "two dogs"]
    assert segment_scores("cider", captions, captions) == pytest.approx([10, 5])


def test_weights_that_add_up_to_1_give_the_same_value():
    predictions, lists = corpus(0, size=20)
    weighted = row("cider", predictions, lists, weight=[1 / 20] * 20).value
    assert weighted == pytest.approx(score("cider", predictions, lists))


@pytest.mark.parametrize("references", [["a cat"], ["a cat", "a cat"], ["", ""]])
def test_it_is_undefined_unless_the_references_of_two_images_differ(references):
    assert "at least two images" in row("cider", references, references).undefined


def test_cocos_words_are_those_of_the_treebank_without_punctuation():
    seen = []

    @er.mean_metric(higher_is_better=None)
    def keep(segments: Words):
        seen.extend(segments[0].prediction)
        return [0]

    caption = "A man's \"T-shirt\" isn't 3.5 ft, dogs' -- at 10:30; black/white & $5!"
    score(keep, [caption], ["x"], tokenize="coco")
    expected = "A man 's T-shirt is n't 3.5 ft dogs at 10:30 black/white & $ 5"
    assert seen == expected.split()


def test_keys_too_large_to_pack_are_sorted_alike():
    keys, places = _sorted(np.array([2**62, 5, 2**62]), np.array([2, 1, 0]), 3)
    assert (keys.tolist(), places.tolist()) == ([5, 2**62, 2**62], [1, 0, 2])


def test_the_interval_and_the_test_are_students_on_the_images_scores():
    from scipy import stats

    predictions, lists = corpus(1)
    other = [text.rpartition(" ")[0] for text in predictions]
    old, new = (segment_scores("cider", texts, lists) for texts in (predictions, other))
    interval = row("cider", predictions, lists, interval=0.95).interval
    expected = stats.ttest_1samp(old, 0).confidence_interval()
    assert (interval.low, interval.high) == pytest.approx(tuple(expected))
    systems = {"old": predictions, "new": other}
    (compared,) = er.compare("cider", target=lists, systems=systems).comparisons
    assert compared.p_value == pytest.approx(stats.ttest_rel(old, new).pvalue)
    clustered = row(
        "cider", predictions, lists, interval=0.95, unit=np.argsort(np.argsort(old)) // 6
    )
    assert clustered.interval.low < interval.low


@needs_reference
def test_coco_captions_come_close_to_the_score_after_the_java_tokenizer():
    file = DATA / "text/thumb/captions.jsonl.gz"
    result = er.evaluate("cider", file, target="references", prediction="Up-Down")
    assert result["cider"] == pytest.approx(1.1072209773108552, abs=1e-3)
