"""Times our side and the peers' on one input, and checks that they got the same value.

A suite is a module of this folder whose functions are marked with `@benchmark`. Each builds its
input and returns a `Race`, so that only the chosen ones cost anything.
"""

import functools
import gc
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

import evalregistry as er

_scratch = tempfile.TemporaryDirectory(prefix="evalregistry-")
SCRATCH = Path(_scratch.name)
BENCHMARKS = []
BOUND = 2 / 3  # The share of our time that start-up and reading must take, to be its cause.

# Whole processes, on both sides, start from cached bytecode as they do for users.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@dataclass
class Race:
    """Each side returns numbers, a dict of columns, or a function that gives them off the clock.

    ``floors`` are the costs that no faster formula would spare: ``start-up`` is our side on a tiny
    input, and ``memory`` a `bare_read` of the input. They are timed if the target is missed.
    """

    ours: Callable
    peers: dict[str, Callable]
    tolerance: float = 1e-9
    floors: dict[str, Callable] = field(default_factory=dict)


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


def race(metrics, roles, peers, tolerance=1e-9, tiny=None):
    """`evaluate` against peers from `benchmarks.peers`. torchmetrics computes in float32."""
    return Race(
        evaluation(metrics, roles),
        {name: prepare(**roles) for name, prepare in peers.items()},
        max(tolerance, 1e-5) if "torchmetrics" in peers else tolerance,
        {"memory": bare_read(roles)} | ({"start-up": evaluation(metrics, tiny)} if tiny else {}),
    )


@functools.cache
def _threads():
    return ThreadPoolExecutor()


def bare_read(roles):
    """One vectorised pass over the arrays' bytes, on every core."""
    arrays = [each for each in roles.values() if isinstance(each, np.ndarray)]

    def read(part, parts):
        for array in arrays:
            np.array_split(array.reshape(-1).view(np.uint8), parts)[part].max()

    def on_every_core():
        cores = os.cpu_count()
        list(_threads().map(read, range(cores), [cores] * cores))

    # Less than this comes from the cache, and waking the threads would be all that is timed.
    return on_every_core if sum(array.nbytes for array in arrays) > 1 << 23 else lambda: None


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
    #: The seconds of each floor, if the target was missed.
    floors: dict[str, float] = field(default_factory=dict)

    @property
    def ratio(self):
        return self.theirs / self.ours

    @property
    def verdict(self):
        if self.ratio >= self.target:
            return ""
        share = sum(self.floors.values()) / self.ours
        if share < BOUND:
            return "**missed**"
        return f"{max(self.floors, key=self.floors.get)} {min(share, 1):.0%}"


def run(race, target, timer=best_time):
    expected, ours = timer(race.ours)
    peers = {}
    for name, side in race.peers.items():
        value, peers[name] = timer(side)
        check(expected, value, race.tolerance, name)
    fastest = min(peers, key=peers.get)
    standing = Standing(ours, fastest, peers[fastest], target)
    if standing.ratio < target:
        standing.floors = {name: timer(floor)[1] for name, floor in race.floors.items()}
    return standing


def milliseconds(seconds):
    return f"{seconds * 1e3:,.{0 if seconds >= 0.1 else 1 if seconds >= 0.001 else 3}f} ms"


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)
