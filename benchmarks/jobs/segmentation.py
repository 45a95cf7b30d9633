import numpy as np

from benchmarks.jobs import Job


def masks(random, size):
    target = random.integers(0, 4, (size, 4, 4), np.uint8).repeat(8, 1).repeat(8, 2)
    return {"target": target}, lambda: {
        "prediction": np.where(random.random(target.shape) < random.random((size, 1, 1)), target, 0)
    }


JOBS = [Job(["miou(layout=NHW)"], masks, 5000)]
