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

_scratch = tempfile.TemporaryDirectory(prefix="evalregistry-")
SCRATCH = Path(_scratch.name)
BENCHMARKS = []

# Whole processes, on both sides, start from cached bytecode as they do for users.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@dataclass
class Race:
    """Each side returns a number or a list of numbers."""

    ours: Callable
    peers: dict[str, Callable]
    tolerance: float = 1e-9


def benchmark(title, target=2):
    """Enter a function that returns a `Race`, with the ratio that it should reach."""

    def enter(build):
        BENCHMARKS.append((f"{build.__module__.rpartition('.')[2]}: {title}", target, build))
        return build

    return enter


def values(result):
    """The values of a result's rows, in order."""
    return [row.value for row in result.results]


def python(*arguments):
    """What a fresh Python process prints."""
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def command_line(*arguments):
    """The values from a whole `evalregistry` process."""
    printed = python("-m", "evalregistry", *arguments, "--format", "json")
    return [row["value"] for row in json.loads(printed)["results"]]


def best_time(side, budget=0.5):
    """The value, and the best time after a warm-up. Over five seconds, one run stands for all."""
    times = []
    gc.collect()
    while not times or (times[0] < 5 and (len(times) < 3 or sum(times[1:]) < budget)):
        start = time.perf_counter()
        value = side()
        times.append(time.perf_counter() - start)
    return value, min(times[1:] or times)


def run(race):
    """Our time, the fastest peer's name, and its time."""
    expected, ours = best_time(race.ours)
    peers = {}
    for name, side in race.peers.items():
        value, peers[name] = best_time(side)
        np.testing.assert_allclose(
            expected, value, rtol=race.tolerance, atol=race.tolerance, err_msg=f"against {name}"
        )
    fastest = min(peers, key=peers.get)
    return ours, fastest, peers[fastest]
