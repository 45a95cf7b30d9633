"""Scorers for scikit-learn's ``cross_validate``, ``GridSearchCV`` and the like."""

import functools
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

import evalregistry as er
from evalregistry.integrations.common import MetricSet, Needs

_METHODS = ("predict_proba", "decision_function")


@attrs.frozen
class Scorer:
    """What `scorer` and `scorers` return. scikit-learn maximises, so a loss is negated."""

    metrics: MetricSet
    methods: str | Sequence[str]
    is_single: bool

    def __attrs_post_init__(self) -> None:
        # Refuse a metric without a direction now: in a fold, the error would become a NaN.
        for key in self.metrics.keys:
            self.metrics.higher_is_better(key)
        if self.is_single and len(self.metrics.keys) > 1:
            raise er.UsageError("scorer takes one metric. For several, use scorers.")

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
        prediction = functools.cache(lambda: estimator.predict(X))
        score = functools.cache(lambda: _scores(estimator, X, self.methods))

        def route(needs: Needs) -> dict[str, Any]:
            if needs.prediction:
                return {"prediction": prediction()}
            scores = score()
            if isinstance(scores, dict) and len(scores) == 2 and not needs.picks_positive:
                *_, scores = scores.values()  # The second class's, as for scikit-learn's metrics.
            return {"score": scores} | ({} if needs.score else {"prediction": prediction()})

        epoch = self.metrics.epoch()
        epoch.update_with(route, target=y, weight=sample_weight)
        values = self.metrics.signed(epoch.values(), maximize=True)
        return next(iter(values.values())) if self.is_single else values

    def get_metadata_routing(self) -> Any:
        """Under metadata routing, ask for the weights."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sample_weight", alias=True)
        return request

    def _accept_sample_weight(self) -> bool:
        """Without metadata routing, a search calls this on each scorer of a dict."""
        return True


def scorer(
    metric: er.Metrics,
    *,
    options: er.Options | None = None,
    registry: er.Registry | None = None,
    response_method: str | Sequence[str] = _METHODS,
) -> Scorer:
    """Make a ``scoring`` of one metric. A loss is negated, since scikit-learn maximises.

    Args:
        metric: A metric string or function that gives one number.
        options, registry: As for `evalregistry.evaluate`.
        response_method: The estimator's method that gives scores. Of several, the first it has.

    Example::

        GridSearchCV(model, {"C": [0.1, 1]}, scoring=scorer("log_loss")).fit(X, y)
    """
    return Scorer(MetricSet(metric, options, registry), response_method, True)


def scorers(
    metrics: er.Metrics,
    *,
    options: er.Options | None = None,
    registry: er.Registry | None = None,
    response_method: str | Sequence[str] = _METHODS,
) -> Scorer:
    """Make a ``scoring`` of several metrics, which predicts once. A loss has the key ``neg_KEY``.

    Args:
        metrics: Metric strings or functions, each of which gives one number.
        options, registry, response_method: As for `scorer`.

    Example::

        cross_validate(model, X, y, scoring=scorers(["f1", "log_loss"]))["test_neg_log_loss"]
    """
    return Scorer(MetricSet(metrics, options, registry), response_method, False)


def _scores(estimator: Any, X: Any, methods: str | Sequence[str]) -> Any:
    """The estimator's scores. A classifier's come as a dict with a column for each class."""
    methods = [methods] if isinstance(methods, str) else methods
    method = next((name for name in methods if hasattr(estimator, name)), None)
    if method is None:
        raise er.UsageError(
            f"{type(estimator).__name__} has no {' or '.join(methods)}, so it gives no scores. "
            "Name a method with response_method=..., or use metrics of predictions."
        )
    scores = getattr(estimator, method)(X)
    if isinstance(scores, list):  # Multilabel: a pair of columns for each label.
        return np.stack([pair[:, -1] for pair in scores], axis=1)
    if not hasattr(estimator, "classes_"):
        return scores
    # Name the columns, so that they find their classes even in a fold that lacks some. A single
    # column, as from a binary decision_function, belongs to the last class.
    columns = np.asarray(scores).reshape(len(scores), -1).T
    classes = np.asarray(estimator.classes_).tolist()
    if len(columns) > 1 and (len(columns) != len(classes) or _scores_pairs(estimator, method)):
        raise er.UsageError(
            f"The {len(columns)} columns of {method} are not one for each of the {len(classes)} "
            "classes. Set decision_function_shape='ovr', or name another response_method."
        )
    return dict(zip(map(str, classes[-len(columns) :]), columns, strict=True))


def _scores_pairs(estimator: Any, method: str) -> bool:
    """Whether each column is for a pair of classes. With three, their number does not show it."""
    return method == "decision_function" and any(
        name.endswith("decision_function_shape") and value == "ovo"
        for name, value in estimator.get_params().items()
    )
