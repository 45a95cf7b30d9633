"""What XGBoost and LightGBM share."""

from typing import Any

import numpy as np

from evalregistry.integrations.common import MetricSet, Needs, as_roles


def values(
    metrics: MetricSet, target: Any, output: Any, weight: Any, sizes: Any
) -> dict[str, float]:
    """The values on one evaluation set. In a ranking, ``sizes`` counts the rows of each query."""
    query = query_weight = None
    if weight is not None and not len(weight):  # XGBoost's way to say that there are none.
        weight = None
    if sizes is not None and len(sizes):
        query = np.arange(len(sizes)).repeat(sizes)
    if query is not None and weight is not None:
        if len(weight) != len(target):  # XGBoost has one weight for each query.
            weight = weight[query]
        # LightGBM has one for each row, and its own metrics weigh a query by their mean.
        query_weight = np.bincount(query, weight)[query] / np.asarray(sizes)[query]

    def route(needs: Needs) -> dict[str, Any]:
        weights = weight if query is None or "query" in needs.unread else query_weight
        return {**as_roles(needs, target, output), "weight": weights}

    epoch = metrics.epoch()
    epoch.update_with(route, query=query)
    return metrics.comparable(epoch.values())
