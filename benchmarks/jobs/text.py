import itertools

import numpy as np

from benchmarks.jobs import Job

WORDS = np.array(list(map("".join, itertools.product("etaoinshr", repeat=4))), object)
DISTILBERT = "distilbert/distilbert-base-uncased"


def texts_of(length):
    """Texts of so many words, a few common and many rare, that end in a number."""

    def texts(random, size):
        words = WORDS[random.zipf(1.2, (size, length)) % len(WORDS)]
        words[:, -1] = random.integers(0, 1000, size).astype(str)

        def system():
            said = np.where(random.random(words.shape) < 0.2, "x", words)
            return {"prediction": list(map(" ".join, said.tolist()))}

        return {"target": list(map(" ".join, words.tolist()))}, system

    return texts


ROUGES = ["rouge1", "rouge2", "rougeL", "rougeLsum"]
ANSWERS = ["exact_match", "answer_match", "answer_f1", "numeric_match", "anls"]
JOBS = [
    Job(["bleu", "chrf", "ter", "nist", "meteor", "wer", "cer", *ROUGES], texts_of(20), 20_000),
    Job(["meteor(synonyms=false)", f"bertscore(model={DISTILBERT})"], texts_of(10), 200, 20),
    Job(ANSWERS, texts_of(4), 50_000),
    Job(["cider"], texts_of(10), 20_000),
]
