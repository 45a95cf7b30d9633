"""Scorers for scikit-learn's ``cross_validate``, ``GridSearchCV`` and the like."""

import functools
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

import evalregistry as er
from evalregistry.integrations.common import MetricSet, Needs

_METHODS = ("predict_proba", "decision_function")


@attrs.frozen(eq=False)  # So it hashes by identity, which HistGradientBoosting needs.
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
        output = functools.cache(lambda: _output(estimator, X, self.methods))

        def route(needs: Needs) -> dict[str, Any]:
            if needs.prediction:
                return {"prediction": prediction()}
            scores = _scores(estimator, *output(), needs)
            return {"score": scores} | ({} if needs.score else {"prediction": prediction()})

        # Neither probabilities nor decision values go through a softmax, as in scikit-learn.
        epoch = self.metrics.epoch(logits=False, labels=_labels(estimator, y))
        epoch.update_with(route, target=y, weight=sample_weight)
        return self._signed(epoch.values())

    def _signed(self, values: dict[str, float]) -> Any:
        values = self.metrics.signed(values, maximize=True)
        return next(iter(values.values())) if self.is_single else values

    # TunedThresholdClassifierCV takes a scorer apart, into the three members that make_scorer's
    # have. It then calls _score_func on the labels that each threshold gives.

    _sign = 1

    @property
    def _kwargs(self) -> dict[str, Any]:
        """Which class the threshold is for. By default it is the last."""
        positive = next(iter(self.metrics.composers)).positive
        return {} if positive is None else {"pos_label": positive}

    def _score_func(
        self, y_true: Any, y_pred: Any, sample_weight: Any = None, pos_label: Any = None
    ) -> Any:
        if not (self.is_single and all(needs.prediction for needs in self.metrics.composers)):
            raise er.UsageError(
                f"A threshold cannot be tuned by {self.metrics}. Give scorer one metric of "
                "predictions, such as 'f1'."
            )
        epoch = self.metrics.epoch()
        epoch.update_with(lambda _: {}, target=y_true, prediction=y_pred, weight=sample_weight)
        # The best threshold is found by argmax, which would pick a NaN.
        return self._signed(self.metrics.comparable(epoch.values()))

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

    :param metric: A metric string or function that gives one number.
    :param options: As for `evalregistry.evaluate`.
    :param registry: As for `evalregistry.evaluate`.
    :param response_method: The estimator's method that gives scores. Of several, the first it has.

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

    :param metrics: Metric strings or functions, each of which gives one number.
    :param options: As for `scorer`.
    :param registry: As for `scorer`.
    :param response_method: As for `scorer`.

    Example::

        cross_validate(model, X, y, scoring=scorers(["f1", "log_loss"]))["test_neg_log_loss"]
    """
    return Scorer(MetricSet(metrics, options, registry), response_method, False)


def _labels(estimator: Any, y: Any) -> list[Any] | None:
    """All the task's classes if this fold lacks some, so that it is scored as the others are."""
    classes, y = getattr(estimator, "classes_", None), np.asarray(y)
    if not isinstance(classes, np.ndarray) or y.size != len(y):  # No classifier, or multilabel.
        return None
    found, known = set(y.ravel().tolist()), classes.tolist()
    return None if found.issuperset(known) else [*known, *sorted(found - {*known}, key=str)]


def _output(estimator: Any, X: Any, methods: str | Sequence[str]) -> tuple[str, Any]:
    """The first of these methods that the estimator has, and what it returns."""
    methods = [methods] if isinstance(methods, str) else methods
    method = next((name for name in methods if hasattr(estimator, name)), None)
    if method is None:
        raise er.UsageError(
            f"{type(estimator).__name__} has no {' or '.join(methods)}, so it gives no scores. "
            "Name a method with response_method=..., or use metrics of predictions."
        )
    return method, getattr(estimator, method)(X)


def _scores(estimator: Any, method: str, output: Any, needs: Needs) -> Any:
    """A method's output as the role ``score``."""
    if isinstance(output, list):  # Multilabel: a pair of columns for each label.
        return np.stack([pair[:, -1] for pair in output], axis=1)
    if not hasattr(estimator, "classes_"):
        return output
    columns = np.asarray(output).reshape(len(output), -1).T
    classes = np.asarray(estimator.classes_).tolist()
    if len(columns) > 1 and (len(columns) != len(classes) or _scores_pairs(estimator, method)):
        raise er.UsageError(
            f"The {len(columns)} columns of {method} are not one for each of the {len(classes)} "
            "classes. Set decision_function_shape='ovr', or name another response_method."
        )
    if len(columns) <= 2 and not needs.picks_positive:
        return columns[-1]  # The second class's, as scikit-learn gives its own metrics.
    # Name the columns, so that they find their classes even in a fold that lacks some.
    names = [str(name) for name in classes]
    if len(columns) == 1 and method == "decision_function" and _is(classes[0], needs.positive):
        return {names[0]: -columns[0]}  # A binary decision value rises with the second class.
    return dict(zip(names[-len(columns) :], columns, strict=True))


def _is(label: Any, positive: Any) -> bool:
    return positive is not None and er.as_label(label) == er.as_label(positive)


def _scores_pairs(estimator: Any, method: str) -> bool:
    """Whether each column is for a pair of classes. With three, their number does not show it."""
    return method == "decision_function" and any(
        name.endswith("decision_function_shape") and value == "ovo"
        for name, value in estimator.get_params().items()
    )
