"""What XGBoost and LightGBM share."""

from typing import Any

import numpy as np

from evalregistry.integrations.common import MetricSet


def values(
    metrics: MetricSet, target: Any, output: Any, weight: Any, sizes: Any
) -> dict[str, float]:
    """The values on one evaluation set. In a ranking, ``sizes`` counts the rows of each query."""
    query = None
    if sizes is not None and len(sizes):
        query = np.arange(len(sizes)).repeat(sizes)
    # XGBoost gives an empty array for no weights, and in a ranking one weight for each query.
    if weight is not None and len(weight) != len(target):
        weight = weight[query] if len(weight) else None
    return metrics.comparable(metrics.values(target, output, weight=weight, query=query))
