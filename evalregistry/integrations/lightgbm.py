"""Evaluation functions for LightGBM, which is told each metric's direction."""

from typing import Any

from evalregistry.definition.statistic import Options
from evalregistry.integrations import boosting
from evalregistry.integrations.common import MetricSet
from evalregistry.registry.registry import Registry
from evalregistry.registry.request import Metrics


class EvalMetric:
    """``eval_metric`` for the ``fit`` of LightGBM's scikit-learn estimators."""

    def __init__(
        self, metrics: Metrics, *, options: Options | None = None, registry: Registry | None = None
    ) -> None:
        self._metrics = MetricSet(metrics, options, registry)
        self._directions = {key: self._metrics.higher_is_better(key) for key in self._metrics.keys}

    def __call__(
        self, y_true: Any, y_pred: Any, weight: Any, group: Any
    ) -> list[tuple[str, float, bool]]:
        # LightGBM counts these parameters to decide what to pass.
        values = boosting.values(self._metrics, y_true, y_pred, weight, group)
        return [(key, value, self._directions[key]) for key, value in values.items()]


class Feval:
    """``feval`` for ``lightgbm.train`` and ``lightgbm.cv``."""

    def __init__(
        self, metrics: Metrics, *, options: Options | None = None, registry: Registry | None = None
    ) -> None:
        self._evaluate = EvalMetric(metrics, options=options, registry=registry)

    def __call__(self, preds: Any, data: Any) -> list[tuple[str, float, bool]]:
        fields = [data.get_field(name) for name in ("label", "weight", "group")]
        label, weight, edges = fields  # Unlike get_label and the like, these hold for a subset too.
        return self._evaluate(
            label, preds, weight, None if edges is None else edges[1:] - edges[:-1]
        )
