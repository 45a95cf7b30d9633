import numpy as np

from benchmarks.jobs import Job

ATTEMPTS = 10


def answers(random, size):
    """``size`` rows. Each question has its own chance that an attempt finds the answer, 0."""
    query = np.arange(size) // ATTEMPTS
    chances = random.random(size)[query]

    def system():
        given = (random.random(size) > chances) * random.integers(1, 4, size)
        return {"score": (given == 0).astype(float), "prediction": given}

    return {"query": query}, system


def grades(random, size):
    shared, system = answers(random, size)
    return shared, lambda: {"score": system()["score"]}


def tokens(random, size):
    return {"length": np.full(size, 256)}, lambda: {"score": -random.exponential(2, (size, 64))}


JOBS = [
    Job(["mean_score", "mean", "pass@5", "pass_all@5"], grades, 1_000_000),
    Job(["majority_vote"], answers, 1_000_000),
    Job(["perplexity", "bits_per_byte"], tokens, 50_000),
]
