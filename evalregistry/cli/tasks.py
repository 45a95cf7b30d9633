"""The ``[tasks.NAME]`` of an evaluation file: each has its own metrics, and all make one result."""

from collections import Counter
from collections.abc import Callable, Mapping, Set
from typing import Any

import attrs

from evalregistry.composer import Composer
from evalregistry.errors import Error, UsageError, suggestion
from evalregistry.registry.request import Request
from evalregistry.results.result import Result
from evalregistry.scoring.gates import Requirements
from evalregistry.scoring.samples import stacked
from evalregistry.settings import settings_of

_OF_GATES = ("require", "baseline", "baseline_data")
_OF_METRICS = ("target", "prediction", "score", "query")
_BY_NAME = ("where", "bins", "roles")  # A task's own entries join the shared ones.


def evaluate_tasks(
    shared: Mapping[str, Any],
    tasks: Mapping[str, Mapping[str, Any]],
    run: Callable[[dict[str, Any]], Result],
) -> Result:
    """``tasks`` has each one's own arguments, which replace the ``shared`` ones."""
    requests = {name: _requests(name, shared, own) for name, own in tasks.items()}
    uses = Counter(request.text for own in requests.values() for request in own)
    for name, declared in requests.items():
        for place, request in enumerate(declared):
            if uses[request.text] > 1:
                declared[place] = attrs.evolve(request, text=f"{name}/{request.text}")
    gates = {key: shared[key] for key in (*_OF_GATES, "interval") if key in shared}
    is_comparison = any(own.keys() & {"systems", "system"} for own in [shared, *tasks.values()])
    settings = attrs.evolve(settings_of(gates), paired=is_comparison)
    everything = [request for own in requests.values() for request in own]
    requirements = Requirements.of(everything, settings)
    _check_used(shared, tasks, requests)
    results = {}
    for name, own in tasks.items():
        given = {*shared, *own}
        inherited = {key: shared[key] for key in shared if _applies(key, given, requests[name])}
        arguments = {**inherited, **own, "metrics": requests[name], "options": None}
        for key in _BY_NAME:
            if key in inherited and key in own:
                arguments[key] = {**inherited[key], **own[key]}
        try:
            results[name] = run(arguments)
        except Error as error:
            error.args = (f"The task {name!r}: {error}",)
            raise
    result = _joined(results)
    return attrs.evolve(result, gates=requirements.check(result))


def _requests(name: str, shared: Mapping[str, Any], own: Mapping[str, Any]) -> list[Request]:
    """The task's metrics. A shared option applies only to the tasks that have it."""
    if not (metrics := own.get("metrics") or shared.get("metrics")):
        raise UsageError(f"The task {name!r} has no metrics. Add metrics = [...] to it.")
    declared = Composer(metrics, options=own.get("options")).requests
    known = {option for request in declared for option in request.options}
    options = {key: value for key, value in shared.get("options", {}).items() if key in known}
    options |= own.get("options", {})
    return list(Composer(declared, options=options).requests)


def _applies(key: str, given: Set[str], requests: list[Request]) -> bool:
    """A shared key is for the tasks that can use it, and the gates are for all tasks together."""
    if key in _OF_METRICS:
        statistics = [statistic for request in requests for statistic in request.statistics]
        return any(key in statistic.roles(given) for statistic in statistics)
    if key in ("search", "gaps"):
        return any(request.metric.higher_is_better is not None for request in requests)
    return key not in _OF_GATES


def _check_used(
    shared: Mapping[str, Any],
    tasks: Mapping[str, Mapping[str, Any]],
    requests: Mapping[str, list[Request]],
) -> None:
    """Refuse a shared option, role or list of metrics that would change nothing."""
    known = {option for own in requests.values() for request in own for option in request.options}
    for option in shared.get("options", {}):
        if option not in known:
            hint = suggestion(option, known)
            raise UsageError(f"No task's metric has the option {option!r}. {hint}")
    for key in ("metrics", "search", *_OF_METRICS):
        users = [name for name in tasks if _applies(key, {*shared, *tasks[name]}, requests[name])]
        if shared.get(key) and all(key in tasks[name] for name in users):
            raise UsageError(
                f"Every task has its own {key}, or no use for any, so {key}={shared[key]!r} would "
                "be ignored. Set it in a task, or leave it out."
            )


def _joined(results: Mapping[str, Result]) -> Result:
    parts: dict[str, Any] = {}
    for name, result in results.items():
        rows = [attrs.evolve(row, task=name) for row in result.results]
        for field, value in (attrs.asdict(result, recurse=False) | {"results": rows}).items():
            if isinstance(value, list):
                parts.setdefault(field, []).extend(value)
    parts["results"].sort(key=lambda row: bool(row.slice))
    provenances = {name: result.provenance for name, result in results.items()}
    provenance = {key: value for own in provenances.values() for key, value in own.items()}
    provenance["inputs"] = {name: own["inputs"] for name, own in provenances.items()}
    for part in "plugins", "metrics":
        provenance[part] = {k: v for own in provenances.values() for k, v in own[part].items()}
    if "searched" in provenance:
        searched = (column for own in provenances.values() for column in own.get("searched", []))
        provenance["searched"] = list(dict.fromkeys(searched))
    tables = {name: own._samples for name, own in results.items() if own._samples is not None}
    return Result(
        **parts, samples=stacked("task", tables) if tables else None, provenance=provenance
    )
