import numpy as np

from benchmarks.jobs import Job


def images(random, size):
    target = random.integers(30, 220, (size, 16, 16, 3), np.uint8)
    return {"target": target}, lambda: {
        "prediction": target + random.integers(0, 30, target.shape, np.uint8)
    }


JOBS = [Job(["psnr"], images, 10_000)]
