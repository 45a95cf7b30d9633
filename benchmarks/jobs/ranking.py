import numpy as np

from benchmarks.jobs import Job

ITEMS = 50_000


def candidates(random, size):
    target = random.integers(0, 4, (size, 20)) * (random.random((size, 20)) < 0.3)
    return {"target": target}, lambda: {"score": random.normal(target)}


def recommendations(random, size):
    def items():
        steps = random.integers(1, ITEMS // 10, (size, 10))
        return (random.integers(0, ITEMS, (size, 1)) + steps.cumsum(axis=1)) % ITEMS

    return {}, lambda: {"prediction": items()}


def with_history(random, size):
    """Updates are refused, since each would bring only its own users' part of the history."""
    history = (ITEMS * random.random((size, 10)) ** 3).astype(np.int64)
    return {"history": history}, recommendations(random, size)[1]


MEASURES = """
    ndcg ndcg@10 dcg@10 map mrr precision@10 recall@10 hit_rate@10 judged@10 r_precision err@10
    rbp bpref
"""
JOBS = [
    Job(MEASURES.split(), candidates, 100_000),
    Job([f"catalog_coverage@5(items={ITEMS})"], recommendations, 200_000),
    Job(["novelty@5"], with_history, 200_000),
]
