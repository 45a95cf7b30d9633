"""Answers and captions. The row for numeric_match runs only where Inspect is installed."""

import functools
import importlib.util
import re
import string
from collections import Counter

import numpy as np

from benchmarks.harness import Race, benchmark, evaluation


@functools.cache
def _words():
    random = np.random.default_rng(0)
    letters = list("etaoinshrdlcumwfgypbvk")
    made_up = ["".join(random.choice(letters, random.integers(2, 10))) for _ in range(10_000)]
    return np.array(["the", "a", *made_up], object)


def phrases(random, count, shortest, longest):
    """For each unit, the words that its texts are cut from."""
    words = _words()[(random.zipf(1.2, (count, longest)) - 1) % len(_words())].tolist()
    return [own[: random.integers(shortest, longest + 1)] for own in words]


@functools.cache
def questions(count):
    """As in SQuAD: three references of about three words, some with capitals and punctuation."""
    random = np.random.default_rng(1)

    def variant(words):
        text = " ".join(words[random.random() < 0.2 :] or words)
        return text.title() + "," if random.random() < 0.2 else text

    answers = phrases(random, count, 1, 5)
    target = [[variant(words) for _ in range(3)] for words in answers]
    return {"target": target, "prediction": list(map(variant, answers))}


def _cleaned(text):
    marks = set(string.punctuation)
    bare = "".join(letter for letter in text.lower() if letter not in marks)
    return " ".join(re.sub(r"\b(a|an|the)\b", " ", bare).split())


def _f1(answer, text):
    ours, theirs = _cleaned(text).split(), _cleaned(answer).split()
    shared = (Counter(ours) & Counter(theirs)).total()
    return 2 * shared / (len(ours) + len(theirs)) if ours or theirs else 1


@benchmark("answer_match and answer_f1, 50k questions", 30)
def squad():
    roles = questions(50_000)

    def script():
        """SQuAD 2.0's script is in no package, so this takes the same steps."""
        scores = []
        for references, text in zip(*roles.values(), strict=True):
            answers = list(filter(_cleaned, references)) or [""]
            exact = max(_cleaned(answer) == _cleaned(text) for answer in answers)
            scores.append((exact, max(_f1(answer, text) for answer in answers)))
        return np.mean(scores, axis=0)

    ours = evaluation(["answer_match", "answer_f1"], roles)
    return Race(ours, {"SQuAD's script, restated": script})


@benchmark("anls, 10k questions")
def anls():
    from anls import anls_score

    roles = questions(10_000)
    return Race(
        evaluation("anls", roles),
        {"anls": lambda: np.mean(list(map(anls_score, roles["prediction"], roles["target"])))},
    )


def numeric_match():
    from inspect_ai.scorer._common import match_str

    random = np.random.default_rng(2)
    answers = random.integers(1, 5000, 26_000).tolist()
    solutions = [
        f"{' '.join(words)} {answer} - 3 = {answer - 3}.\nA: {answer + (random.random() < 0.4):,}"
        for words, answer in zip(phrases(random, len(answers), 30, 70), answers, strict=True)
    ]
    roles = {"target": list(map(str, answers)), "prediction": solutions}

    def inspect():
        pairs = zip(solutions, roles["target"], strict=True)
        return np.mean([match_str(text, target, numeric=True)[1] for text, target in pairs])

    return Race(evaluation("numeric_match", roles), {"Inspect": inspect})


if importlib.util.find_spec("inspect_ai"):
    benchmark("numeric_match, 26k solutions")(numeric_match)


@benchmark("cider, 5k images", 20)
def cider():
    from pycocoevalcap.cider.cider import Cider

    random = np.random.default_rng(3)

    def caption(words):
        return " ".join(word for word in words if random.random() < 0.6)

    scenes = phrases(random, 5000, 14, 22)
    references = {image: [caption(own) for _ in range(5)] for image, own in enumerate(scenes)}
    captions = {image: [caption(own)] for image, own in enumerate(scenes)}
    # The peer is spared its Java tokenizer: it gets the words, and we get sentences.
    roles = {
        "target": [[f"{text.capitalize()}." for text in own] for own in references.values()],
        "prediction": [f"{text.capitalize()}." for (text,) in captions.values()],
    }
    peers = {"pycocoevalcap": lambda: Cider().compute_score(references, captions)[0]}
    return Race(evaluation("cider", roles), peers)
