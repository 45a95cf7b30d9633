import numpy as np
import pytest


@pytest.fixture
def blobs():
    """Makes a pair of maps with blocky regions, whose prediction is shifted and noisy."""

    def make(shape, classes=4, seed=0, noise=0.03):
        random = np.random.default_rng(seed)
        target = random.integers(0, classes, [-(-length // 4) for length in shape], np.uint8)
        for axis in range(len(shape)):
            target = target.repeat(4, axis)
        target = target[tuple(map(slice, shape))].copy()
        wrong = random.integers(0, classes, shape, np.uint8)
        return target, np.where(random.random(shape) < noise, wrong, np.roll(target, 1, -1))

    return make
