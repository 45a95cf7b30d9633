"""Small data sets for the conformance kit."""

from typing import Any

import numpy as np


def forecasts() -> dict[str, dict[str, Any]]:
    random = np.random.default_rng(0)
    walks = random.normal(size=(120, 16)).cumsum(axis=1) + random.uniform(0, 50, (120, 1))
    history, target = walks[:, :13], walks[:, 13:]
    guess = target + random.normal(size=target.shape)
    ends = {"lower": guess - 1.5, "upper": guess + 1.5}
    first = {role: column[:, 0] for role, column in {"target": target, **ends}.items()}
    return {
        "series": {"target": target, "prediction": guess, "history": history, **ends},
        "quantiles": {**first, "prediction": guess[:, :1] + [-1.3, 0, 1.3]},
    }
