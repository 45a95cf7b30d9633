"""What hosts have in common: they want flat keys and a direction, and give a model's output."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from evalregistry.accumulator import Accumulator
from evalregistry.adapters.memory.arrays import as_array
from evalregistry.definition.statistic import Options
from evalregistry.errors import UsageError, suggestion
from evalregistry.registry.plan import Plan
from evalregistry.registry.registry import Registry, default_registry
from evalregistry.registry.request import Metrics, Request, listed, requests
from evalregistry.results.result import Result, declared_name, flat_key, numbers
from evalregistry.settings import DEFAULTS


class Reads(NamedTuple):
    """How a metric reads a model's output."""

    #: Whether that role alone will do.
    prediction: bool
    score: bool
    #: Whether its prediction may be a class.
    classes: bool
    #: Whether it picks the positive class's scores from several columns.
    picks_positive: bool

    @classmethod
    def of(cls, request: Request) -> "Reads":
        def read(offered: str) -> set[str]:
            return {role for each in request.statistics for role in each.roles({"target", offered})}

        def will_do(role: str, other: str) -> bool:
            return other not in read(role) and (role in read(role) or other not in read(other))

        classes = all(
            each.types.get("prediction", "label") == "label" for each in request.statistics
        )
        roles = will_do("prediction", "score"), will_do("score", "prediction")
        return cls(*roles, classes, "positive" in request.options)


class MetricSet:
    """Metrics that give one number each. It pickles, as hosts expect of what they are given.

    With ``logits``, scores are read as logits unless the options say otherwise.
    """

    def __init__(
        self,
        metrics: Metrics,
        options: Options | None = None,
        registry: Registry | None = None,
        logits: bool = False,
    ) -> None:
        registry, options = registry or default_registry, options or {}
        found = requests(metrics := listed(metrics), options, registry)
        if logits and any("logits" in request.options for request in found):
            found = requests(metrics, {"logits": True, **options}, registry)
        self._requests = {flat_key(request.text): request for request in found}
        if len(self._requests) < len(found):
            raise UsageError("Two of these metrics differ only in punctuation. Keep one.")
        # The same output may be a score to one metric and a prediction to another.
        readers: dict[Reads, list[Request]] = {}
        for request in found:
            readers.setdefault(Reads.of(request), []).append(request)
        self._plans = {reads: Plan(each, registry) for reads, each in readers.items()}

    def __repr__(self) -> str:
        return repr([request.text for request in self._requests.values()])

    @property
    def keys(self) -> list[str]:
        return list(self._requests)

    def key(self, metric: Any = None) -> str:
        """The flat key of a metric as declared, by default of the first."""
        key = self.keys[0] if metric is None else flat_key(declared_name(metric))
        if key not in self._requests:
            raise UsageError(f"{key!r} is not among the metrics. {suggestion(key, self.keys)}")
        return key

    def higher_is_better(self, metric: Any = None) -> bool:
        request = self._requests[self.key(metric)]
        if request.metric.higher_is_better is None:
            raise UsageError(
                f"{request.text} is neither better when higher nor when lower, so no model can be "
                "chosen by it. Use another metric."
            )
        return request.metric.higher_is_better

    def monitor(self, metric: Any = None, prefix: str = "") -> dict[str, str]:
        """The arguments of a callback that stops early or saves the best model."""
        mode = "max" if self.higher_is_better(metric) else "min"
        return {"monitor": prefix + self.key(metric), "mode": mode}

    def signed(self, values: Mapping[str, float], maximize: bool) -> dict[str, float]:
        """For a host that knows one direction: the other metrics are negated, as ``neg_KEY``."""
        return dict(
            (key, value) if self.higher_is_better(key) == maximize else (f"neg_{key}", -value)
            for key, value in values.items()
        )

    def comparable(self, values: Mapping[str, float]) -> dict[str, float]:
        """Undefined as the worst value, for a host that would never find one better than NaN."""
        worst = {True: -math.inf, False: math.inf, None: math.nan}
        return {
            key: worst[self._requests[key].metric.higher_is_better] if math.isnan(value) else value
            for key, value in values.items()
        }

    def flat(self, results: Iterable[Result]) -> dict[str, float]:
        rows = {row.metric: row for result in results for row in result.results}
        for row in rows.values():
            if not numbers([row]):
                raise UsageError(f"{row.metric} gives a table, but a host takes one number.")
        return {key: rows[request.text].value for key, request in self._requests.items()}

    def epoch(self) -> "Epoch":
        return Epoch(self, self._plans)

    def values(self, target: Any, output: Any, **roles: Any) -> dict[str, float]:
        """The values on one whole set of examples."""
        epoch = self.epoch()
        epoch.update(target, output, **roles)
        return epoch.values()


class Epoch:
    """One pass over the examples, batch by batch."""

    def __init__(self, metrics: MetricSet, plans: Mapping[Reads, Plan]) -> None:
        self._metrics, self._plans = metrics, plans
        self._accumulators = [Accumulator(plan, DEFAULTS, None, None) for plan in plans.values()]

    def update(self, target: Any, output: Any, **roles: Any) -> None:
        """Give each metric the model's output as the role that it reads.

        Floats are scores where a metric takes those. For a metric that takes none, a score for each
        class becomes the class with the largest, and anything else is the prediction as it is.
        """

        def route(reads: Reads) -> dict[str, Any]:
            if isinstance(output, list):  # Of texts, or of ranked documents.
                return {"prediction": output}
            values = as_array(output)
            are_floats = values.dtype.kind == "f"
            if reads.score and (are_floats or not reads.prediction):
                return {"score": values}
            is_by_class = are_floats and reads.classes and _width(target) == 1 < _width(values)
            return {"prediction": values.argmax(axis=1) if is_by_class else values}

        self.update_with(route, target=target, **roles)

    def update_with(self, route: Callable[[Reads], Mapping[str, Any]], **roles: Any) -> None:
        """``route`` gives the roles of the output, for metrics that read it alike."""
        for (reads, plan), accumulator in zip(self._plans.items(), self._accumulators, strict=True):
            given = {**roles, **route(reads)}
            if "query" in given and not any(each.key == "query" for each in plan.owners):
                del given["query"]
            accumulator.update(**{role: each for role, each in given.items() if each is not None})

    def values(
        self, compute: Callable[[Accumulator], Result] = Accumulator.compute
    ) -> dict[str, float]:
        return self._metrics.flat(map(compute, self._accumulators))


def _width(values: Any) -> int:
    return int(np.prod(np.shape(values)[1:]))
