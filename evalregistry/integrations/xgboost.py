"""Evaluation functions for XGBoost.

XGBoost cannot be told a function's direction: it minimises, unless the name begins like one of its
own metrics. So every value is given as a cost, under a name that XGBoost will minimise.
"""

from typing import Any

import numpy as np

import evalregistry as er
from evalregistry.integrations import boosting
from evalregistry.integrations.common import MetricSet

_MAXIMISED = ("auc", "pre", "map", "ndcg")


class CustomMetric:
    """``custom_metric`` for ``xgboost.train`` and ``xgboost.cv``.

    :param metrics: Metric strings or functions. Early stopping follows the last.
    :param options: As for `evalregistry.evaluate`.
    :param registry: As for `evalregistry.evaluate`.

    Example::

        xgboost.train(parameters, train, evals=[(held, "held")], custom_metric=CustomMetric("f1"))
    """

    def __init__(
        self,
        metrics: er.Metrics,
        *,
        options: er.Options | None = None,
        registry: er.Registry | None = None,
    ) -> None:
        self._metrics = MetricSet(metrics, options, registry)
        self._names = _names(self._metrics)

    def __call__(self, predt: Any, data: Any) -> list[tuple[str, float]]:
        target, sizes = data.get_label(), np.diff(data.get_uint_info("group_ptr"))
        costs = _costs(self._metrics, target, predt, data.get_weight(), sizes)
        return list(zip(self._names, costs, strict=True))


class EvalMetric:
    """``eval_metric`` for ``XGBClassifier`` and ``XGBRegressor``.

    :param metric: A metric string or function that gives one number.
    :param options: As for `evalregistry.evaluate`.
    :param registry: As for `evalregistry.evaluate`.

    Example::

        XGBClassifier(eval_metric=EvalMetric("mcc"), early_stopping_rounds=3)
    """

    def __init__(
        self,
        metric: er.Metrics,
        *,
        options: er.Options | None = None,
        registry: er.Registry | None = None,
    ) -> None:
        self._metrics = MetricSet(metric, options, registry)
        if len(self._metrics.keys) > 1:
            raise er.UsageError("XGBoost's estimators take one custom metric. Keep one.")
        (self.__name__,) = _names(self._metrics)

    def __call__(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> float:
        return _costs(self._metrics, y_true, y_pred, sample_weight, None)[0]


def _names(metrics: MetricSet) -> list[str]:
    """A name for each metric, which XGBoost will minimise."""
    keys = metrics.signed(dict.fromkeys(metrics.keys, 0.0), maximize=False)
    return [f"min_{key}" if key.startswith(_MAXIMISED) and key != "mape" else key for key in keys]


def _as_classes(metrics: MetricSet, output: Any) -> Any:
    """``multi:softmax`` and ``binary:hinge`` give classes as floats, which look like scores."""
    if output.ndim > 1 or not (np.abs(output) < 2**24).all() or (output % 1).any():
        return output
    # An output that is the same for all rows may also be the margin of a tree without a split.
    if np.ptp(output) and not all(needs.prediction for needs in metrics.composers):
        raise er.UsageError(
            f"Some of the metrics {metrics} need scores, but the model gives classes. Set the "
            "objective to 'multi:softprob' or 'binary:logistic'."
        )
    return output.astype(np.int64)


def _costs(metrics: MetricSet, target: Any, output: Any, weight: Any, sizes: Any) -> list[float]:
    target = target.reshape(len(output), -1)  # Several targets come flat.
    if sizes is None or not len(sizes):
        output = _as_classes(metrics, output)
    values = boosting.values(metrics, target, output, weight, sizes)
    return list(metrics.signed(values, maximize=False).values())
