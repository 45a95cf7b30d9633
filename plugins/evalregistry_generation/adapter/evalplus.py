"""The results of EvalPlus, which tests programs on HumanEval+ and MBPP+."""

import itertools
from collections.abc import Iterator
from typing import Any

import evalregistry as er
from evalregistry_generation.adapter import common
from evalregistry_generation.adapter.common import Record

_HARNESS = "EvalPlus"
_PASSED = {"pass": 1, "fail": 0, "timeout": 0, "success": 1, "failed": 0, "timed out": 0}


class EvalPlusResults(er.Adapter):
    """A row for each solution, with ``base`` and ``plus`` as 0 or 1."""

    name = "evalplus"
    suffixes = (".json",)

    def claims(self, start: bytes) -> bool:
        results = common.parse_start(start) if b'"eval"' in start else None
        if not isinstance(results, dict) or not isinstance(results.get("eval"), dict):
            return False
        first = next(iter(results["eval"].values()), None)
        first = first[0] if first and isinstance(first, list) else first
        has_status = isinstance(first, dict) and bool(first.keys() & {"base_status", "nfiles"})
        return has_status or {"date", "hash"} <= results.keys()

    def read(self, source: er.Source) -> Iterator[er.Batch]:
        results = common.parse_file(source)
        with common.known_layout(source.data, _HARNESS):
            rows = [
                _row(source, task, attempt, solution)
                for task in sorted(results["eval"], key=lambda task: (len(task), task))
                for attempt, solution in enumerate(_solutions(source, task, results["eval"][task]))
            ]
        if rows:
            yield common.batch_of(source, rows, "attempt")


def _solutions(source: er.Source, task: str, results: Any) -> list[Record]:
    """A task's results in the present layout. The older one has a list for each set of tests."""
    if isinstance(results, dict):
        base, plus = ([status for status, *_ in results[tests]] for tests in ("base", "plus"))
        pairs = itertools.zip_longest(base, plus)
        results = [{"base_status": base, "plus_status": plus} for base, plus in pairs]
    if not results:
        raise common.incomplete(source.data, f"{task} has no result")
    return list(results)


def _row(source: er.Source, task: str, attempt: int, solution: Record) -> Record:
    base, plus = solution["base_status"], solution.get("plus_status")
    for status in {base, plus or base} - _PASSED.keys():
        raise common.unknown_version(source.data, _HARNESS, f"{task} has the status {status!r}")
    return {
        "query": task,
        "attempt": attempt,
        "prediction": solution.get("solution"),
        "base": _PASSED[base],
        # A run of the base tests alone leaves the others without a status.
        "plus": _PASSED[base] * _PASSED[plus] if plus else None,
    }
