"""Battles and ratings on which the conformance kit tries a metric."""

from typing import Any

import numpy as np


def battles() -> dict[str, dict[str, Any]]:
    random, names = np.random.default_rng(0), np.array(["new", "old", "small"])
    a = random.integers(0, 3, 120)
    b = (a + random.integers(1, 3, 120)) % 3
    lead = b - a + random.logistic(size=120)
    winner = np.select([lead > 0.5, lead < -0.5], ["model_a", "model_b"], "tie")
    return {"verdicts": {"model_a": names[a], "model_b": names[b], "winner": winner}}


def ratings() -> dict[str, dict[str, Any]]:
    random = np.random.default_rng(0)
    truth = random.uniform(0, 1, 120)
    stars = np.ceil(5 * (truth[:, None] + random.normal(0, 0.1, (120, 3))).clip(0.1, 1))
    # The labels fall mostly on poor rows, so only a good judge raises their mean.
    labels = np.where(random.random(120) < 0.7 - 0.6 * truth, truth, np.nan)
    return {
        "three raters": {"rating": stars},
        "a judge": {"score": truth + random.normal(0.1, 0.1, 120), "target": labels},
    }
