"""Rankings on which the conformance kit tries a metric."""

from typing import Any

import numpy as np

_QUERIES, _DOCUMENTS = 16, 30


def rankings() -> dict[str, dict[str, list[Any]]]:
    """Graded judgments, and scores that follow them loosely, with ties and unjudged documents."""
    random = np.random.default_rng(0)
    targets, runs = [], []
    for _ in range(_QUERIES):
        documents = [f"d{number}" for number in random.permutation(_DOCUMENTS)]
        grades = dict(zip(documents, random.choice([0, 0, 1, 1, 2, 3], 10).tolist(), strict=False))
        retrieved = documents[2 : random.integers(8, 20)]
        targets.append(grades)
        runs.append({name: round(random.normal(grades.get(name, -1)), 1) for name in retrieved})
    lists = [sorted(run, key=run.__getitem__, reverse=True) for run in runs]
    return {
        "scores": {"target": targets, "prediction": runs},
        "lists": {"target": targets, "prediction": lists},
    }
