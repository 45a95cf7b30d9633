"""What XGBoost and LightGBM share."""

from typing import Any

import numpy as np

from evalregistry.integrations.common import MetricSet


def values(
    metrics: MetricSet, target: Any, output: Any, weight: Any, sizes: Any
) -> dict[str, float]:
    """``sizes`` are the numbers of rows of the queries, in a ranking."""
    query = None
    if sizes is not None and len(sizes):
        query = np.arange(len(sizes)).repeat(sizes)
    if weight is not None and len(weight) != len(target):  # None at all, or one for each query.
        weight = weight[query] if len(weight) else None
    return metrics.comparable(metrics.values(target, output, weight=weight, query=query))
