import functools

import numpy as np

from benchmarks.jobs import Job


def images(random, size, side=16):
    target = random.integers(30, 220, (size, side, side, 3), np.uint8)
    return {"target": target}, lambda: {
        "prediction": target + random.integers(0, 30, target.shape, np.uint8)
    }


JOBS = [
    Job(["psnr", "image_mse", "image_mae", "ssim"], images, 10_000),
    Job(["ms_ssim"], functools.partial(images, side=256), 200, 20),
]
