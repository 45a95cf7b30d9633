"""Random sentences on which the conformance kit tries a metric."""

import numpy as np

_TAGS = ["O", "O", "O", "B-PER", "I-PER", "B-LOC", "I-LOC", "B-ORG"]


def sentences() -> dict[str, dict[str, list[list[str]]]]:
    random = np.random.default_rng(0)
    target = [random.choice(_TAGS, random.integers(1, 12)).tolist() for _ in range(40)]
    prediction = [
        np.where(random.random(len(tags)) < 0.8, tags, random.choice(_TAGS, len(tags))).tolist()
        for tags in target
    ]
    return {"tags": {"target": target, "prediction": prediction}}
