"""Tables on which the conformance kit tries a metric."""

import numpy as np

from evalregistry.data.columns import Array

_ROWS = 120


def tables() -> dict[str, dict[str, Array]]:
    """Good but imperfect predictions. The scores are calibrated, and some are tied."""
    random = np.random.default_rng(0)
    chance = (0.02 + 0.96 * random.beta(0.4, 0.5, _ROWS)).round(2)
    chances = (1 + random.multinomial(46, random.dirichlet([0.25] * 4, _ROWS))) / 50
    amount = random.lognormal(2, 0.8, _ROWS).round(1)
    return {
        "binary": {
            "target": random.binomial(1, chance),
            "prediction": (chance >= 0.5).astype(int),
            "score": chance,
        },
        "multiclass": {
            "target": random.multinomial(1, chances).argmax(axis=1),
            "prediction": chances.argmax(axis=1),
            "score": chances,
        },
        "numbers": {"target": amount, "prediction": amount * random.lognormal(0.05, 0.2, _ROWS)},
    }
