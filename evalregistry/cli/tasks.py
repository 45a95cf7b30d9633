"""The ``[tasks.NAME]`` of an evaluation file: each has its own metrics, and all make one result."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import attrs

from evalregistry.composer import Composer
from evalregistry.errors import Error, UsageError
from evalregistry.registry.request import Request
from evalregistry.results.result import Result
from evalregistry.scoring.gates import Requirements
from evalregistry.scoring.samples import stacked
from evalregistry.settings import settings_of

_OF_GATES = ("require", "baseline", "baseline_data")
_OF_METRICS = ("target", "prediction", "score", "query")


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
    results = {}
    for name, own in tasks.items():
        inherited = {key: shared[key] for key in shared if _applies(key, shared, requests[name])}
        arguments = {**inherited, **own, "metrics": requests[name], "options": None}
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
    return list(Composer(declared, options=options).requests)


def _applies(key: str, shared: Mapping[str, Any], requests: list[Request]) -> bool:
    """A shared role is for the tasks that can read it, and the gates are for all tasks together."""
    statistics = [statistic for request in requests for statistic in request.statistics]
    is_read = any(key in statistic.roles(shared.keys()) for statistic in statistics)
    return key not in _OF_GATES and (is_read or key not in _OF_METRICS)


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
    tables = {name: own._samples for name, own in results.items() if own._samples is not None}
    return Result(
        **parts, samples=stacked("task", tables) if tables else None, provenance=provenance
    )
