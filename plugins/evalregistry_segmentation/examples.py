"""Label maps on which the conformance kit tries a metric."""

import numpy as np

import evalregistry as er


def maps() -> dict[str, dict[str, list[er.Array]]]:
    """Blocks of three classes, and copies that are shifted and have more and more noise."""
    random = np.random.default_rng(0)
    target = random.integers(0, 3, (12, 4, 4), np.uint8).repeat(4, axis=1).repeat(4, axis=2)
    is_noise = random.random(target.shape) < np.linspace(0, 0.05, 12).reshape(-1, 1, 1)
    prediction = np.where(is_noise, 0, np.roll(target, 1, axis=2))
    return {"blocks": {"target": list(target), "prediction": list(prediction)}}
