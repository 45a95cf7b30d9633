import numpy as np

from benchmarks.jobs import Job


def clusters(random, size):
    target = random.integers(0, 5, size)
    return {"target": target}, lambda: {
        "prediction": np.where(random.random(size) < 0.7, target, 5)
    }


JOBS = [Job(["ari"], clusters, 100_000)]
