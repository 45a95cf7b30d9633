"""Times our side and the peers' on one input, and checks that they got the same value.

A suite is a module of this folder whose functions are marked with `@benchmark`. Each builds its
input and returns a `Race`, so that only the chosen ones cost anything.
"""

import gc
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import evalregistry as er

_scratch = tempfile.TemporaryDirectory(prefix="evalregistry-")
SCRATCH = Path(_scratch.name)
BENCHMARKS = []

# Whole processes, on both sides, start from cached bytecode as they do for users.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@dataclass
class Race:
    """Each side returns numbers, a dict of columns, or a function that gives them off the clock."""

    ours: Callable
    peers: dict[str, Callable]
    tolerance: float = 1e-9


def benchmark(title, target=2):
    """Enter a function that returns a `Race`, with the ratio that it should reach."""

    def enter(build):
        BENCHMARKS.append((title, target, build))
        return build

    return enter


def values(result):
    """The values of a result's rows, in order, or its table."""
    return result.results[0].table or [row.value for row in result.results]


def evaluation(metrics, roles):
    return lambda: values(er.evaluate(metrics, **roles))


def race(metrics, roles, peers, tolerance=1e-9):
    """`evaluate` against peers from `benchmarks.peers`. torchmetrics computes in float32."""
    return Race(
        evaluation(metrics, roles),
        {name: prepare(**roles) for name, prepare in peers.items()},
        max(tolerance, 1e-5) if "torchmetrics" in peers else tolerance,
    )


def python(*arguments):
    """What a fresh Python process prints."""
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def command_line(*arguments):
    """The values from a whole `evalregistry` process."""
    printed = python("-m", "evalregistry", *arguments, "--format", "json")

    def parsed():
        rows = json.loads(printed)["results"]
        return rows[0].get("table") or [row["value"] for row in rows]

    return parsed


def best_time(side, budget=0.5, most=5):
    """The value, and the best of three runs or more. A first run over ``most`` seconds is final."""
    gc.collect()
    value, first = timed(side)
    times, end = [first], time.perf_counter() + budget
    while first < most and (len(times) < 3 or time.perf_counter() < end):
        times.append(timed(side)[1])
    return value() if callable(value) else value, min(times)


def timed(side):
    start = time.perf_counter()
    value = side()
    return value, time.perf_counter() - start


def check(ours, theirs, tolerance, peer):
    """Tables are checked by the sum of the peer's first column."""
    if isinstance(theirs, dict):
        column = next(iter(theirs))
        ours, theirs = np.sum(ours[column]), np.sum(theirs[column])
    np.testing.assert_allclose(ours, theirs, tolerance, tolerance, err_msg=f"against {peer}")


@dataclass
class Standing:
    ours: float
    peer: str
    theirs: float
    target: float

    @property
    def ratio(self):
        return self.theirs / self.ours

    @property
    def verdict(self):
        """Calls under a millisecond have no target."""
        return "**missed**" if self.ratio < self.target and self.ours >= 1e-3 else ""


def run(race, target, timer=best_time):
    expected, ours = timer(race.ours)
    peers = {}
    for name, side in race.peers.items():
        value, peers[name] = timer(side)
        check(expected, value, race.tolerance, name)
    fastest = min(peers, key=peers.get)
    return Standing(ours, fastest, peers[fastest], target)


def milliseconds(seconds):
    return f"{seconds * 1e3:,.{0 if seconds >= 0.1 else 1 if seconds >= 0.001 else 3}f} ms"


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)
