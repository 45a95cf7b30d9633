"""The conformance kit: checks that a metric obeys the laws on which the core relies."""

import functools
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypedDict, Unpack

from evalregistry.adapters.memory.arrays import column_names
from evalregistry.definition.statistic import Options
from evalregistry.errors import Error, PluginError, UsageError, suggestion
from evalregistry.registry.plan import Plan
from evalregistry.registry.registry import Registry, default_registry
from evalregistry.registry.request import Declared, Metrics, listed, requests
from evalregistry.results.result import declared_name
from evalregistry.testing.laws import LAWS
from evalregistry.testing.trial import Broken, Inapplicable, Trial

__all__ = ["LAWS", "Checking", "ConformanceError", "check_metric", "parametrize_laws"]

_OWN_DATA = "data={'target': [...], 'prediction': [...]}"


class ConformanceError(Error, AssertionError):
    """A metric breaks a law, or there is no data on which it could be checked."""

    #: The names of the broken laws.
    laws: tuple[str, ...] = ()


class Checking(TypedDict, total=False):
    """How to check a metric."""

    options: Options
    #: Where to find metrics by name, and the adapter of their kind.
    registry: Registry
    #: The relative difference that counts as rounding. The default is 1e-9.
    tolerance: float
    #: Picks the batches, orders, weights and resamples.
    seed: int


def check_metric(
    metric: Declared,
    data: Any = None,
    *,
    laws: Iterable[str] | None = None,
    skip: Iterable[str] = (),
    **checking: Unpack[Checking],
) -> list[str]:
    """Raise a `ConformanceError` unless a metric obeys the laws. Return those that applied.

    :param metric: A metric's string or function.
    :param data: Each role's values, one for each row, or the name of one of the adapter's examples.
        By default, every example on which the metric has a value is used.
    :param laws: The names of the laws to check, from `LAWS`. By default, all.
    :param skip: The names of laws to leave out.
    :param checking: Options, a registry, a tolerance or a seed: see `Checking`.

    >>> check_metric("mae", laws=["batching", "order"])
    ['batching', 'order']
    """
    return _check(_chosen(laws, skip), lambda: _trials(metric, data, **checking))


def parametrize_laws(
    metrics: Metrics,
    data: Any = None,
    *,
    laws: Iterable[str] | None = None,
    skip: Iterable[str] = (),
    **checking: Unpack[Checking],
) -> Any:
    """A pytest mark with a case for each metric and law. It takes what `check_metric` takes.

    The test calls its argument ``check``::

        @parametrize_laws([my_metric])
        def test_the_laws(check):
            check()
    """
    import pytest

    chosen, cases = _chosen(laws, skip), []
    for metric in listed(metrics):
        trials = functools.cache(functools.partial(_trials, metric, data, **checking))
        for law in chosen:
            check = functools.partial(_check, [law], trials)
            cases.append(pytest.param(check, id=f"{declared_name(metric)}-{law}"))
    if not cases:
        raise UsageError("No metric was given. Pass at least one, such as [my_metric].")
    return pytest.mark.parametrize("check", cases)


def _chosen(laws: Iterable[str] | None, skip: Iterable[str]) -> list[str]:
    wanted, skipped = listed(LAWS if laws is None else laws), listed(skip)
    for name in {*wanted, *skipped} - LAWS.keys():
        raise UsageError(f"There is no law {name!r}. {suggestion(name, LAWS)}")
    if not (chosen := [name for name in wanted if name not in skipped]):
        raise UsageError("No law is left to check. Name one in laws, or skip fewer.")
    return chosen


def _trials(
    metric: Declared,
    data: Any,
    options: Options | None = None,
    registry: Registry = default_registry,
    tolerance: float = 1e-9,
    seed: int = 0,
) -> list[Trial]:
    """The data sets on which the metric has a value, with and without weights."""
    plan = Plan(requests([metric], options or {}, registry), registry)
    usable, reasons, cause = [], [], None
    for name, columns in _data_sets(plan, data).items():
        trial = Trial.of(plan, name, columns, tolerance, seed)
        with warnings.catch_warnings(action="ignore"):  # Most examples are not meant for it.
            reason = trial.why_unusable()
        if reason:
            reasons.append(f"\n- {name}: {reason}")
            cause = reason if isinstance(reason, PluginError) else cause  # For its traceback.
        else:
            usable += [trial, *trial.with_weights()]
    if not usable:
        found = "".join(reasons) or f"\nThe adapter {plan.adapter.name!r} has no examples."
        raise ConformanceError(
            f"{plan.requests[0].text} has no value on any of the data, so no law was checked."
            f"{found}\nPass rows on which it is defined, by role: {_OWN_DATA}."
        ) from cause
    return usable


def _data_sets(plan: Plan, data: Any) -> Mapping[str, Mapping[str, Any]]:
    if data is None or isinstance(data, str):
        examples = plan.adapter.examples()
        if data is not None and data not in examples:
            raise UsageError(f"There is no example {data!r}. {suggestion(data, examples)}")
        return {f"the example {name!r}": examples[name] for name in ([data] if data else examples)}
    if not (roles := column_names(data)):
        raise UsageError(f"The data must map each role to its values, as in {_OWN_DATA}.")
    return {"your data": {role: data[role] for role in roles}}


def _check(laws: Iterable[str], make_trials: Callable[[], list[Trial]]) -> list[str]:
    trials, applied = make_trials(), []
    broken: dict[str, str] = {}
    cause = None
    for law in laws:
        for trial in trials:
            try:
                LAWS[law](trial)
            except Inapplicable:
                continue
            except Exception as error:
                found = str(error)
                if not isinstance(error, Broken):
                    found, cause = f"It raised {type(error).__name__}: {error}", cause or error
                broken[law] = (
                    f"{trial.request.text} breaks the law of {law} on {trial.name}.\n"
                    f"  The law: {LAWS[law].__doc__}\n  {found}"
                )
                break
            applied.append(law)
    if broken:
        failure = ConformanceError("\n\n".join(broken.values()))
        failure.laws = tuple(broken)
        raise failure from cause
    return list(dict.fromkeys(applied))
