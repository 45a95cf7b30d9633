"""Scorers for scikit-learn's ``cross_validate``, ``GridSearchCV`` and the like."""

import functools
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from evalregistry.definition.statistic import Options
from evalregistry.errors import UsageError
from evalregistry.integrations.common import MetricSet, Reads
from evalregistry.registry.registry import Registry
from evalregistry.registry.request import Declared, Metrics, listed

_METHODS = ("predict_proba", "decision_function")


@attrs.frozen
class Scorer:
    """scikit-learn maximises, so a loss is negated."""

    metrics: MetricSet
    methods: Sequence[str]
    is_single: bool

    def __attrs_post_init__(self) -> None:
        for key in self.metrics.keys:  # An error in a fold would become a NaN and a warning.
            self.metrics.higher_is_better(key)
        if self.is_single and len(self.metrics.keys) > 1:
            raise UsageError("scorer takes one metric. For several, use scorers.")

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
        prediction = functools.cache(lambda: estimator.predict(X))
        score = functools.cache(lambda: _scores(estimator, X, self.methods))

        def route(reads: Reads) -> dict[str, Any]:
            if reads.prediction:
                return {"prediction": prediction()}
            scores = score()
            if isinstance(scores, dict) and len(scores) == 2 and not reads.picks_positive:
                *_, scores = scores.values()  # As scikit-learn gives its own functions.
            return {"score": scores} | ({} if reads.score else {"prediction": prediction()})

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
        """Without routing, a search asks each scorer in a dict this."""
        return True


def scorer(
    metric: Declared,
    *,
    options: Options | None = None,
    registry: Registry | None = None,
    response_method: str | Sequence[str] = _METHODS,
) -> Scorer:
    """A ``scoring`` of one metric. Scores come from the first ``response_method`` there is."""
    return Scorer(MetricSet(metric, options, registry), listed(response_method), True)


def scorers(
    metrics: Metrics,
    *,
    options: Options | None = None,
    registry: Registry | None = None,
    response_method: str | Sequence[str] = _METHODS,
) -> Scorer:
    """A ``scoring`` of several metrics, which predicts once. A loss has the key ``neg_KEY``."""
    return Scorer(MetricSet(metrics, options, registry), listed(response_method), False)


def _scores(estimator: Any, X: Any, methods: Sequence[str]) -> Any:
    method = next((name for name in methods if hasattr(estimator, name)), None)
    if method is None:
        raise UsageError(
            f"{type(estimator).__name__} has no {' or '.join(methods)}, so it gives no scores. "
            "Name a method with response_method=..., or use metrics of predictions."
        )
    scores = getattr(estimator, method)(X)
    if isinstance(scores, list):  # Multilabel: a pair of columns for each label.
        return np.stack([each[:, -1] for each in scores], axis=1)
    if not hasattr(estimator, "classes_"):
        return scores
    # Named columns find their classes even in a fold that lacks some. A lone one is the last's.
    columns = np.asarray(scores).reshape(len(scores), -1).T
    classes = np.asarray(estimator.classes_).tolist()
    if len(columns) > 1 and (len(columns) != len(classes) or _scores_pairs(estimator, method)):
        raise UsageError(
            f"The {len(columns)} columns of {method} are not one for each of the {len(classes)} "
            "classes. Set decision_function_shape='ovr', or name another response_method."
        )
    return dict(zip(map(str, classes[-len(columns) :]), columns, strict=True))


def _scores_pairs(estimator: Any, method: str) -> bool:
    """Three classes make three pairs, so the number of columns does not tell."""
    return method == "decision_function" and any(
        name.endswith("decision_function_shape") and value == "ovo"
        for name, value in estimator.get_params().items()
    )
