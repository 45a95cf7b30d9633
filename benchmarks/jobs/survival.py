import numpy as np

from benchmarks.jobs import Job


def lifetimes(random, size):
    risk = random.normal(size=size)
    shared = {"target": random.exponential(np.exp(-risk)), "event": random.random(size) < 0.7}
    return shared, lambda: {"score": random.normal(risk)}


JOBS = [Job(["c_index"], lifetimes, 20_000)]
