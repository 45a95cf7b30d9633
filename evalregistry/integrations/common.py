"""What all hosts need: flat keys, a direction for each metric, and roles for a model's output."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

import evalregistry as er

_OFFERED = frozenset({"target", "prediction", "score", "query"})


class Needs(NamedTuple):
    """What a metric needs of a host. Metrics with equal needs share an accumulator."""

    #: Whether a prediction alone is enough.
    prediction: bool
    #: Whether a score alone is enough.
    score: bool
    #: Whether its prediction may be a class, rather than a measurement or a text.
    classes: bool
    #: Which of the roles that a host offers it never reads.
    unread: frozenset[str]
    #: Whether it has the option ``positive``, and that option's value.
    picks_positive: bool
    positive: Any
    #: Which it has of the options that a host may know.
    options: frozenset[str]
    #: Whether it reads each example's tokens together, so that a host must not flatten them.
    sequences: bool

    @classmethod
    def of(cls, request: er.Request) -> "Needs":
        statistics, options = request.statistics, request.options

        def read(*offered: str) -> set[str]:
            return {role for found in statistics for role in found.roles({"target", *offered})}

        def is_enough(role: str, other: str) -> bool:
            return other not in read(role) and (role in read(role) or other not in read(other))

        takes_either = is_enough("prediction", "score") and is_enough("score", "prediction")
        # A metric of scores reads `labels` as the order of the columns, and one with `weights` as
        # the order of a scale. A host knows only which classes there are.
        takes_labels = takes_either and not options.get("weights")
        known = {"logits", "ignore", "shift", *["labels"] * takes_labels}
        unread = _OFFERED - read("prediction") - read("score") - read(*_OFFERED)
        return cls(
            is_enough("prediction", "score"),
            is_enough("score", "prediction"),
            all(found.types.get("prediction", "label") == "label" for found in statistics),
            unread - {"target"} if "logits" in options else unread,  # Logits need their target.
            "positive" in options,
            options.get("positive"),
            frozenset(options).intersection(known),
            "shift" in options or any(found.kind != "table" for found in statistics),
        )


class MetricSet:
    """Metrics that give one number each. It pickles, as hosts expect of what they are given."""

    def __init__(
        self,
        metrics: er.Metrics,
        options: er.Options | None = None,
        registry: er.Registry | None = None,
    ) -> None:
        requests = er.Composer(metrics, registry, options=options).requests
        self._requests = {er.flat_key(request.text): request for request in requests}
        if len(self._requests) < len(requests):
            raise er.UsageError("Two of these metrics differ only in punctuation. Keep one.")
        self.keys = list(self._requests)
        # The same output may be a score to one metric and a prediction to another.
        groups: dict[Needs, list[er.Request]] = {}
        for request in requests:
            groups.setdefault(Needs.of(request), []).append(request)
        self.composers = {needs: er.Composer(groups[needs], registry) for needs in groups}

    def __repr__(self) -> str:
        return repr([request.text for request in self._requests.values()])

    def key(self, metric: Any = None) -> str:
        """The flat key of a metric, given as it was declared. By default, the first metric's."""
        for key, request in self._requests.items():
            if metric in (None, request.metric, request.metric.function):
                return key
        key = er.flat_key(str(getattr(metric, "__name__", metric)))
        if key not in self.keys:
            hint = er.suggestion(key, self.keys)
            raise er.UsageError(f"{key!r} is not among the metrics. {hint}")
        return key

    def higher_is_better(self, metric: Any = None) -> bool:
        request = self._requests[self.key(metric)]
        if request.metric.higher_is_better is None:
            raise er.UsageError(
                f"{request.text} is neither better when higher nor when lower, so no model can be "
                "chosen by it. Use another metric."
            )
        return request.metric.higher_is_better

    def monitor(self, metric: Any = None, prefix: str = "") -> dict[str, str]:
        """The arguments of a callback that stops early or saves the best model."""
        mode = "max" if self.higher_is_better(metric) else "min"
        return {"monitor": prefix + self.key(metric), "mode": mode}

    def signed(self, values: Mapping[str, float], maximize: bool) -> dict[str, float]:
        """For a host that only maximises, or only minimises: negate the others, as ``neg_KEY``."""
        return dict(
            (key, value) if self.higher_is_better(key) == maximize else (f"neg_{key}", -value)
            for key, value in values.items()
        )

    def comparable(self, values: Mapping[str, float]) -> dict[str, float]:
        """Replace NaN by the worst value, for a host that would keep a first NaN as its best."""
        worst = {True: -math.inf, False: math.inf, None: math.nan}
        return {
            key: worst[self._requests[key].metric.higher_is_better] if math.isnan(value) else value
            for key, value in values.items()
        }

    def flat(self, results: Iterable[er.Result]) -> dict[str, float]:
        """Each metric's value under its flat key, in the order of their declaration."""
        rows = {row.metric: row for result in results for row in result.results}
        for row in rows.values():
            if row.table is not None or row.chart:
                raise er.UsageError(f"{row.metric} gives a table, but a host takes one number.")
        return {key: rows[request.text].value for key, request in self._requests.items()}

    def epoch(self, **known: Any) -> "Epoch":
        """Start a pass, with what the host knows of ``logits``, ``labels``, ``ignore``, ``shift``.

        These are defaults: an option that the user has set stays as it is.
        """
        accumulators = {}
        for needs, composer in self.composers.items():
            options = {name: known[name] for name in needs.options if known.get(name) is not None}
            accumulators[needs] = composer.accumulator(options=options)
        return Epoch(self, accumulators)

    def values(self, target: Any, output: Any, **roles: Any) -> dict[str, float]:
        """The values on one whole set of examples."""
        epoch = self.epoch()
        epoch.update(target, output, **roles)
        return epoch.values()


class Epoch:
    """One pass over the examples, batch by batch."""

    def __init__(self, metrics: MetricSet, accumulators: Mapping[Needs, er.Accumulator]) -> None:
        self._metrics, self._accumulators = metrics, accumulators

    def update(self, target: Any, output: Any, **roles: Any) -> None:
        """Add a batch, giving each metric the model's output as the role that it reads."""
        self.update_with(lambda needs: as_roles(needs, target, output), **roles)

    def update_with(self, route: Callable[[Needs], Mapping[str, Any]], **roles: Any) -> None:
        """Add a batch. ``route`` returns the roles that differ between the groups of metrics."""
        for needs, accumulator in self._accumulators.items():
            given = {**roles, **route(needs)}
            read = [role for role in given if role not in needs.unread and given[role] is not None]
            accumulator.update(**{role: given[role] for role in read})

    def values(
        self, compute: Callable[[er.Accumulator], er.Result] = er.Accumulator.compute
    ) -> dict[str, float]:
        return self._metrics.flat(map(compute, self._accumulators.values()))


def as_roles(needs: Needs, target: Any, output: Any) -> dict[str, Any]:
    """The target and a model's output, by role.

    Floats are scores where a metric takes those. For a metric that takes none, a score for each
    class becomes the class with the largest, and anything else is the prediction as it is.
    """
    if isinstance(output, list):  # Of texts, or of ranked documents.
        return {"target": target, "prediction": output}
    values = er.as_array(output)
    are_floats = values.dtype.kind == "f"
    if needs.score and (are_floats or not needs.prediction):
        return {"target": target, "score": values}
    is_by_class = are_floats and needs.classes and _width(target) == 1 < _width(values)
    return {"target": target, "prediction": values.argmax(axis=1) if is_by_class else values}


def _width(values: Any) -> int:
    return int(np.prod(np.shape(values)[1:]))
