"""python -m benchmarks.features [WORD ...]: what each way of using a family's metric costs."""

import functools
import json
import sys

import numpy as np

import evalregistry as er
from benchmarks.families import CASES
from benchmarks.harness import SCRATCH, best_time, command_line, milliseconds, print_row

SMALL, UPDATES, SLICES = 500, 10, 20


def accumulate(metric, roles, size):
    accumulator = er.Composer(metric).accumulator()
    for start in range(0, size, size // UPDATES):
        rows = slice(start, start + size // UPDATES)
        accumulator.update(roles={role: values[rows] for role, values in roles.items()})
    return accumulator.compute()


def files(roles):
    """A command's arguments. Arrays go in NumPy's files, and lists in JSON Lines."""
    if isinstance(next(iter(roles.values())), list):
        rows = (dict(zip(roles, row, strict=True)) for row in zip(*roles.values(), strict=True))
        lines = (json.dumps(row, default=np.ndarray.tolist) for row in rows)
        (SCRATCH / "rows.jsonl").write_text("\n".join(lines))
        return [SCRATCH / "rows.jsonl"]
    for role, values in roles.items():
        np.save(SCRATCH / f"{role}.npy", values)
    return [f"--role={role}={SCRATCH / role}.npy" for role in roles]


def uses(metric, make, size):
    random = np.random.default_rng(0)
    shared, system = make(random, size)
    systems = {name: {"roles": system()} for name in ("old", "new")}
    roles = shared | systems["old"]["roles"]
    call = functools.partial(er.evaluate, metric, roles=roles)
    return {
        "`evaluate`": call,
        f"{UPDATES} updates": functools.partial(accumulate, metric, roles, size),
        "Process": functools.partial(command_line, "run", "-m", metric, *files(roles)),
        "Weights": functools.partial(call, weight=random.random(size)),
        f"{SLICES} slices": functools.partial(call, by=random.integers(0, SLICES, size)),
        "Interval": functools.partial(call, interval=0.95),
        "Comparison": functools.partial(er.compare, metric, roles=shared, systems=systems),
    }


def cell(use):
    try:
        return milliseconds(best_time(use, budget=0, most=0.5)[1])
    except er.Error:
        return "refused"


def main(words):
    names = uses("f1", CASES["f1"][0], SMALL)
    print_row("Metric", "Units", *names)
    print("|---|" + "--:|" * (len(names) + 1))
    for metric, (make, large) in CASES.items():
        for size in SMALL, large:
            if all(word in f"{metric} {size:,}" for word in words):
                chosen = uses(metric, make, size)
                chosen["`evaluate`"]()  # It may compile.
                print_row(f"`{metric}`", f"{size:,}", *map(cell, chosen.values()))


if __name__ == "__main__":
    main(sys.argv[1:])
