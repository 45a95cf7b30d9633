"""Images on which the conformance kit tries a metric."""

import numpy as np

import evalregistry as er

_COUNT = 6
_BLOCKS, _BLOCK = 21, 8  # 168 pixels a side are enough for the five scales of MS-SSIM.


def images() -> dict[str, dict[str, er.Array]]:
    """Mosaics of random colours, and copies with more and more noise."""
    random = np.random.default_rng(0)
    # The peaks differ, to catch a metric that scales by the brightest pixel of its batch.
    peaks = np.linspace(256, 156, _COUNT, dtype=int).reshape(-1, 1, 1, 1)
    mosaics = random.integers(0, peaks, (_COUNT, _BLOCKS, _BLOCKS, 3), np.uint8)
    target = mosaics.repeat(_BLOCK, axis=1).repeat(_BLOCK, axis=2)
    noise = random.normal(size=target.shape) * np.linspace(3, 30, _COUNT).reshape(-1, 1, 1, 1)
    prediction = (target + noise).clip(0, 255).astype(np.uint8)
    return {"colour": {"target": target, "prediction": prediction}}
