import numpy as np
import pytest


@pytest.fixture(scope="session")
def problem():
    """Features with a noisy target for each task, and weights."""

    class Problem:
        random = np.random.default_rng(0)
        x = random.normal(size=(150, 4)).astype(np.float32)
        real = (x @ [1, -1, 0.5, 0] + random.normal(size=150) * 0.7).astype(np.float32)
        binary = (real > 0).astype(np.int64)
        classes = np.digitize(real, [-0.7, 0.7])
        weight = random.integers(1, 4, 150).astype(np.float64)

    return Problem
