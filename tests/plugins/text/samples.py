"""Seeded random text, and a short way to score it."""

import random

import evalregistry as er

PIECES = [
    *["the", "cat", "Sat", "on", "MAT", "running", "runs", "a", "b", "c", "don't", "it's"],
    *["7", "42", "3.14", "1,000", "5-6", "x-y"],
    *".,.,--'\"!?()[]{}<>&;:/\\_@#$%^*+=|~`",
    *["&quot;", "&amp;", "&lt;", "&gt;", "&amp;lt;", "&AMP;", "<skipped>", "-\n", "...", "\0"],
    *" \t\n\r\x0b\x0c\x1c\x1f\x85\xa0\u1680\u2000\u2003\u2009\u2028\u2029\u202f\u205f\u3000",
    *"\u200b\u200d\ufeff—…„“«»€£©²½٣५。、，！（）İΣßÉK",
    *[
        "ΟΔΟΣ",
        "straße",
        "고양이가",
        "잔다",
        "小猫",
        "睡觉",
        "ねこ",
        "カタカナ",
        "𠀀",
        "हिन्दी",
        "e\u0301",
    ],
    *["😀", "👩‍👩‍👧", "❤️", "🫨", "Donaudampfschifffahrtsgesellschaftskapitän"],
]
WORDS = ["the", "a", "of", "cat", "cats", "dog", "ran", "run", "running", "is", "was", ",", "."]
WORDS += ["big", "large", "car", "automobile"]


def noise(rng, most=14):
    """Awkward Unicode, with and without spaces between the pieces."""
    pieces = rng.choices(PIECES, k=rng.randint(0, most))
    return "".join(piece + rng.choice(["", "", " "]) for piece in pieces)


def prose(rng, most=14):
    return " ".join(rng.choices(WORDS, k=rng.randint(0, most)))


def corpus(seed, make=prose, size=60, references=3, most=14):
    """Predictions, and for each a list of references that share some of its text."""
    rng = random.Random(seed)

    def variant(text):
        low, high = sorted(rng.choices(range(len(text) + 1), k=2))
        parts = [text[:low], text[low:high], text[high:], f" {make(rng, most // 3)} "]
        return "".join(rng.sample(parts, rng.randint(3, 4)) if rng.random() < 0.6 else parts)

    predictions = [make(rng, most) for _ in range(size)]
    lists = [[variant(text) for _ in range(rng.randint(1, references))] for text in predictions]
    return predictions, lists


def streams(lists):
    """References as sacreBLEU takes them."""
    width = max(map(len, lists))
    return list(zip(*(each + [None] * (width - len(each)) for each in lists), strict=True))


def row(metric, predictions, references, **arguments):
    return er.evaluate(metric, target=references, prediction=predictions, **arguments).results[0]


def score(metric, predictions, references, **options):
    return row(metric, predictions, references, options=options).value


def segment_scores(metric, predictions, references, **options):
    result = er.evaluate(
        metric, target=references, prediction=predictions, options=options, samples=True
    )
    return list(result.samples()[metric])
