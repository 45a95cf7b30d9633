"""python -m benchmarks.features [--without-process] [WORD ...]: what each use of a metric costs."""

import functools
import itertools
import json
import sys

import numpy as np

import evalregistry as er
from benchmarks.harness import SCRATCH, best_time, command_line, milliseconds, print_row
from benchmarks.jobs import jobs

UPDATES, SLICES = 10, 20
USES = "`evaluate`", "Updates", "Weights", "Slices", "Interval", "Comparison", "Process"


def accumulate(metric, roles, size):
    accumulator = er.Composer(metric).accumulator()
    for start in range(0, size, size // UPDATES):
        rows = slice(start, start + size // UPDATES)
        accumulator.update(roles={role: values[rows] for role, values in roles.items()})
    return accumulator.compute()


def files(roles):
    """A command's arguments. Arrays go in NumPy's files, and lists in JSON Lines."""
    if any(isinstance(values, list) for values in roles.values()):
        rows = (dict(zip(roles, row, strict=True)) for row in zip(*roles.values(), strict=True))
        lines = (json.dumps(row, default=lambda value: value.tolist()) for row in rows)
        (SCRATCH / "rows.jsonl").write_text("\n".join(lines))
        return [SCRATCH / "rows.jsonl"]
    for role, values in roles.items():
        np.save(SCRATCH / f"{role}.npy", values)
    return [f"--role={role}={SCRATCH / role}.npy" for role in roles]


def uses_of(job, size):
    """A function that gives a metric's uses, in the order of `USES`, all on the same data."""
    random = np.random.default_rng(0)
    shared, system = job.make(random, size)
    systems = {name: {"roles": system()} for name in ("old", "new")}
    roles = shared | systems["old"]["roles"]
    weight, by, arguments = random.random(size), random.integers(0, SLICES, size), files(roles)

    def uses(metric):
        call = functools.partial(er.evaluate, metric, roles=roles)
        # Rows that share a key, which the jobs number from 0, must share their weight and slice.
        units = roles.get(er.Composer(metric).requests[0].statistics[0].key, slice(None))
        return [
            call,
            functools.partial(accumulate, metric, roles, size),
            functools.partial(call, weight=weight[units]),
            functools.partial(call, by=by[units]),
            functools.partial(call, interval=0.95),
            functools.partial(er.compare, metric, roles=shared, systems=systems),
            functools.partial(command_line, "run", "-m", metric, *arguments),
        ]

    return uses


def cell(use):
    try:
        return milliseconds(best_time(use, budget=0, most=0.15)[1])
    except er.Error:
        return "refused"


def main(arguments):
    words = [word for word in arguments if word != "--without-process"]
    columns = len(USES) - (words != arguments)
    print_row("Metric", "Units", *USES[:columns])
    print("|---|" + "--:|" * (columns + 1))
    for family, job in jobs():
        for size in job.small, job.large:
            titles = {metric: f"{family}: {metric} {size:,}" for metric in job.metrics}
            chosen = [metric for metric in titles if all(word in titles[metric] for word in words)]
            if not chosen:
                continue
            uses = uses_of(job, size)
            for metric in chosen:
                uses(metric)[0]()  # It may compile.
                cells = map(cell, itertools.islice(uses(metric), columns))
                print_row(f"{family}: `{metric}`", f"{size:,}", *cells)


if __name__ == "__main__":
    main(sys.argv[1:])
