import numpy as np

from benchmarks.jobs import Job

WORDS = np.array([f"w{number}" for number in range(200)])


def sentences(random, size):
    words = random.choice(WORDS, (size, 10))

    def system():
        said = np.where(random.random(words.shape) < 0.2, "x", words)
        return {"prediction": list(map(" ".join, said.tolist()))}

    return {"target": list(map(" ".join, words.tolist()))}, system


JOBS = [Job(["bleu", "answer_f1"], sentences, 20_000)]
