"""Evaluation functions for LightGBM, which is told each metric's direction."""

from typing import Any

import evalregistry as er
from evalregistry.integrations import boosting
from evalregistry.integrations.common import MetricSet


class EvalMetric:
    """``eval_metric`` for the ``fit`` of LightGBM's scikit-learn estimators.

    :param metrics: Metric strings or functions, each of which gives one number.
    :param options: As for `evalregistry.evaluate`.
    :param registry: As for `evalregistry.evaluate`.

    Example::

        model.fit(x, y, eval_X=x_held, eval_y=y_held, eval_metric=EvalMetric("f1"))
    """

    def __init__(
        self,
        metrics: er.Metrics,
        *,
        options: er.Options | None = None,
        registry: er.Registry | None = None,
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
    """``feval`` for ``lightgbm.train`` and ``lightgbm.cv``.

    :param metrics: Metric strings or functions, each of which gives one number.
    :param options: As for `evalregistry.evaluate`.
    :param registry: As for `evalregistry.evaluate`.

    Example::

        lightgbm.train(parameters, train, valid_sets=[held], feval=Feval(["brier", "mcc"]))
    """

    def __init__(
        self,
        metrics: er.Metrics,
        *,
        options: er.Options | None = None,
        registry: er.Registry | None = None,
    ) -> None:
        self._evaluate = EvalMetric(metrics, options=options, registry=registry)

    def __call__(self, preds: Any, data: Any) -> list[tuple[str, float, bool]]:
        # get_field is right for a fold of lightgbm.cv too, unlike get_weight and the like.
        label, weight, edges = map(data.get_field, ("label", "weight", "group"))
        sizes = None if edges is None else edges[1:] - edges[:-1]
        return self._evaluate(label, preds, weight, sizes)
